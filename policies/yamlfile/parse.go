package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on one file, far above real use.
const (
	MaxBytes   = 8 << 20
	maxValues  = 500_000       // after aliases are expanded
	maxText    = 2 * MaxBytes  // likewise
	maxMarks   = 2 * maxValues // that may begin a value
	maxMembers = 5000          // of one map
	maxDepth   = 40
)

// parse reads the one document in the source.
func (s Source) parse() (*Node, error) {
	file, data := s.File, s.Data
	// The library builds the whole tree before its size can be judged.
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > maxMarks {
		return nil, fmt.Errorf("%s: the file holds more than %d lines, list items and brackets; check that it is the one you meant", file, maxMarks)
	}
	loader, err := yaml.NewLoader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	root := &Node{Place: Place{file, 1, 1}}
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, s.syntaxError(err)
		}
		c := converter{file: file, secret: s.Secret}
		node, err := c.convert(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case node.Kind == Null:
		case root.Kind != Null:
			return nil, node.Errorf("a second document begins here; keep one in each file, and remove the --- line")
		default:
			root = node
		}
	}
}

// ParseArgument reads a value given on the command line. Errors about it quote
// the argument instead of a place in a file.
func ParseArgument(argument, value string) (*Node, error) {
	root, err := Source{File: argument, Data: []byte(value)}.parse()
	if err != nil {
		return nil, err
	}
	var strip func(*Node)
	strip = func(n *Node) {
		n.Place, n.KeyPlace = Place{File: argument}, Place{File: argument}
		for _, c := range n.Children {
			strip(c)
		}
	}
	strip(root)
	return root, nil
}

func (s Source) syntaxError(err error) error {
	file, data := s.File, s.Data
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		return fmt.Errorf("%s: %w; check the YAML syntax", file, err)
	}
	if load.Stage == yaml.ReaderStage {
		before := data[:min(load.Mark.Index, len(data))]
		place := Place{file, bytes.Count(before, []byte("\n")) + 1, len(before) - bytes.LastIndexByte(before, '\n')}
		return place.Errorf("%s; save the file as UTF-8 text", load.Message)
	}
	place := Place{file, max(load.Mark.Line, 1), max(load.Mark.Column, 1)}
	remedy := syntaxRemedy(strings.Split(string(data), "\n"), place.Line-1)
	if strings.HasPrefix(load.Message, "exceeded max depth") {
		return place.Errorf("the file is nested more than %d levels deep; use less nesting", maxDepth)
	}
	if s.Secret { // The library's message may quote the text.
		return place.Errorf("not valid YAML; %s", remedy)
	}
	if load.ContextMsg != "" && load.ContextMark.Line > 0 && load.ContextMark.Line != place.Line {
		return place.Errorf("not valid YAML: %s (%s from line %d); %s", load.Message, load.ContextMsg, load.ContextMark.Line, remedy)
	}
	return place.Errorf("not valid YAML: %s; %s", load.Message, remedy)
}

// syntaxRemedy guesses at what spoils line i. The parser may notice a line late.
func syntaxRemedy(lines []string, i int) string {
	var line, before string
	if i < len(lines) {
		line, before = lines[i], lines[max(i-1, 0)]
	}
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines, which belong to Markdown"
	case strings.Contains(before+line, "\u00a0"):
		return "replace the no-break spaces on this line or the one before with plain ones"
	}
	return "check the indentation and brackets, and quote a value that holds : # { [ * or @"
}

type converter struct {
	file         string
	secret       bool
	values, text int
}

func (c *converter) convert(in *yaml.Node, depth int) (*Node, error) {
	n := &Node{Place: Place{c.file, in.Line, in.Column}, Secret: c.secret}
	c.values, c.text = c.values+1, c.text+len(in.Value)
	switch {
	case c.values > maxValues || c.text > maxText || depth > maxDepth:
		return nil, n.Errorf("with aliases expanded, the file holds more than %d values, %d MB or %d levels; use fewer aliases or less nesting", maxValues, maxText>>20, maxDepth)
	case in.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(in.ShortTag(), "!!"):
		return nil, n.Errorf("a YAML tag means nothing here; remove it, or quote a value that begins with !")
	}
	switch in.Kind {
	case yaml.AliasNode:
		return c.convert(in.Alias, depth+1)
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range in.Content {
			child, err := c.convert(item, depth+1)
			if err != nil {
				return nil, err
			}
			n.Children = append(n.Children, child)
		}
	case yaml.MappingNode:
		n.Kind = Map
		return n, c.convertMembers(n, in.Content, depth+1)
	default:
		if tag := in.ShortTag(); tag != "!!null" {
			n.Kind, n.Text, n.Literal = Scalar, in.Value, tag == "!!int" || tag == "!!float" || tag == "!!bool"
			if tag == "!!bool" {
				n.Text = strings.ToLower(n.Text) // Attributes are compared as text.
			}
		}
	}
	return n, nil
}

func (c *converter) convertMembers(n *Node, pairs []*yaml.Node, depth int) error {
	seen := map[string]*Node{}
	var merged []*Node
	for i := 0; i+1 < len(pairs); i += 2 {
		key := pairs[i]
		member, err := c.convert(pairs[i+1], depth)
		if err != nil {
			return err
		}
		member.Key, member.KeyPlace = key.Value, Place{c.file, key.Line, key.Column}
		c.text += len(key.Value)
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return member.KeyPlace.Errorf("a key must be a plain word; quote a value that begins with { or [")
		case n.splitsNumber(member):
			return member.KeyPlace.Errorf("a comma inside braces ends the value before it; write the number without commas")
		case first != nil:
			return member.KeyPlace.Errorf("%s is given twice, first on line %d; keep one", member.QuoteKey(), first.KeyPlace.Line)
		case key.ShortTag() == "!!merge":
			for _, item := range member.Items() {
				if item.Kind != Map {
					return member.Invalid("cannot be merged; give an alias of a map")
				}
				merged = append(merged, item.Children...)
			}
		default:
			seen[key.Value] = member
			n.Children = append(n.Children, member)
		}
	}
	for _, member := range merged {
		if seen[member.Key] == nil {
			seen[member.Key] = member
			n.Children = append(n.Children, member)
		}
	}
	if len(n.Children) > maxMembers {
		return n.Errorf("this map has %d keys; write at most %d", len(n.Children), maxMembers)
	}
	return nil
}

// splitsNumber reports whether the next member of n is the end of a number with
// a comma in it, as in {limit: 1,000}.
func (n *Node) splitsNumber(next *Node) bool {
	if len(n.Children) == 0 || next.Kind != Null {
		return false
	}
	last := n.Children[len(n.Children)-1]
	return last.Place.Line == next.KeyPlace.Line && grouped.MatchString(last.Text+","+next.Key)
}
