// Package yamlfile reads limitrig's YAML files strictly. Every value keeps its
// file, line and column, so that an error can give place, value and remedy even
// after files have been merged and overridden.
package yamlfile

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A Kind is the shape of a Node.
type Kind int

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// A Node is one value of a file, with aliases expanded.
type Node struct {
	Kind  Kind
	Place Place
	// Key is set on the members of a map, and KeyPlace is where it stands.
	Key      string
	KeyPlace Place
	// Text is a scalar as written. Literal says that YAML reads it as a number
	// or a boolean.
	Text    string
	Literal bool
	// Secret keeps the text and the key out of errors.
	Secret bool
	// Children are the items of a list or the members of a map, in order.
	Children []*Node
}

// Get returns the member of a map with this key, or nil. n may be nil.
func (n *Node) Get(key string) *Node {
	if i := n.index(key); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// Put sets a member of a map, in the place of any with the same key.
func (n *Node) Put(member *Node) {
	if i := n.index(member.Key); i >= 0 {
		n.Children[i] = member
		return
	}
	n.Children = append(n.Children, member)
}

// Delete removes a member of a map, if it is there. n may be nil.
func (n *Node) Delete(key string) {
	if i := n.index(key); i >= 0 {
		n.Children = slices.Delete(n.Children, i, i+1)
	}
}

func (n *Node) index(key string) int {
	if n == nil || n.Kind != Map {
		return -1
	}
	return slices.IndexFunc(n.Children, func(c *Node) bool { return c.Key == key })
}

// Members returns the children of n, which may be nil.
func (n *Node) Members() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Items returns the items of a list, or n alone where one value stands for a list of
// one. n may be nil.
func (n *Node) Items() []*Node {
	if n == nil || n.Kind == List {
		return n.Members()
	}
	return []*Node{n}
}

// Names lists the keys of a map in order. n may be nil.
func (n *Node) Names() (names []string) {
	for _, member := range n.Members() {
		names = append(names, member.Key)
	}
	return names
}

// At returns the value at a path of keys, or the nearest above it that the file
// holds. It serves to place an error.
func (n *Node) At(keys ...string) *Node {
	for _, key := range keys {
		next := n.Get(key)
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// Item returns item i of a list, or n itself where one value stands for a list
// of one.
func (n *Node) Item(i int) *Node {
	if n.Kind == List && i < len(n.Children) {
		return n.Children[i]
	}
	return n
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	clone := *n
	clone.Children = make([]*Node, len(n.Children))
	for i, c := range n.Children {
		clone.Children[i] = c.Clone()
	}
	return &clone
}

// Marshal writes n as a YAML document.
func (n *Node) Marshal() ([]byte, error) {
	return yaml.Dump(n.toYAML(), yaml.WithV4Defaults(), yaml.WithLineWidth(-1))
}

// Inline writes n on one line, for a label.
func (n *Node) Inline() string {
	var parts []string
	for _, c := range n.Children {
		if parts = append(parts, c.Inline()); n.Kind == Map {
			parts[len(parts)-1] = c.Key + ": " + parts[len(parts)-1]
		}
	}
	inside := strings.Join(parts, ", ")
	return [...]string{Null: "null", Scalar: n.Text, List: "[" + inside + "]", Map: "{" + inside + "}"}[n.Kind]
}

func (n *Node) toYAML() *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case Null:
		out.Value = "null"
	case Scalar:
		if !n.Literal {
			out.Tag = "!!str"
		}
	case List:
		out.Kind, out.Style = yaml.SequenceNode, yaml.FlowStyle
	case Map:
		out.Kind = yaml.MappingNode
	}
	for _, c := range n.Children {
		if n.Kind == Map {
			out.Content = append(out.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: c.Key})
		}
		if c.Kind == Map {
			out.Style = 0
		}
		out.Content = append(out.Content, c.toYAML())
	}
	return out
}

// describe names the value of n in a message.
func (n *Node) describe() string {
	switch n.Kind {
	case List:
		return "a list"
	case Map:
		return "a map"
	case Null:
		return "an empty value"
	default:
		if n.Secret {
			return "the value"
		}
		return Quote(n.Text)
	}
}

// QuoteKey names the key of n in a message.
func (n *Node) QuoteKey() string {
	if n.Secret {
		return "(not shown)"
	}
	return Quote(n.Key)
}

// Quote quotes a value for a message, shortened if it is long.
func Quote(text string) string {
	const longest = 80
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return strconv.Quote(text)
}
