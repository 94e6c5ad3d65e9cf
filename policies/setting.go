package policies

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Setting replaces the value at a dotted path, such as RULE.FIELD, and makes
// it binding.
type Setting struct {
	Path  string
	Value *yamlfile.Node
	// KeepPlans leaves the plans their own values. Otherwise a rule's holds on them all.
	KeepPlans bool
	// Text is the value as it was given to --set.
	Text string
}

// ParseSetting reads the argument of --set.
func ParseSetting(argument string) (Setting, error) {
	path, text, found := strings.Cut(argument, "=")
	if !found || strings.TrimSpace(text) == "" {
		return Setting{}, fmt.Errorf("--set %s: the value is missing; write RULE.FIELD=VALUE, such as organisation.limit=10", yamlfile.Quote(argument))
	}
	value, err := yamlfile.ParseArgument("--set "+argument, text)
	return Setting{Path: strings.TrimSpace(path), Value: value, Text: strings.TrimSpace(text)}, err
}

// ParseSettings is ParseSetting for each argument.
func ParseSettings(arguments []string) (parsed []Setting, _ error) {
	for _, argument := range arguments {
		setting, err := ParseSetting(argument)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, setting)
	}
	return parsed, nil
}

// One of these is in the error for a setting whose path leads to nothing that a policy has.
var (
	ErrNoRule  = errors.New("there is no rule")
	ErrNoField = errors.New("is not RULE.FIELD")
)

// decodeWith applies the settings to tree, and decodes it.
func decodeWith(tree *yamlfile.Node, settings []Setting) (*Policy, error) {
	before := planValues(tree)
	if err := applySettings(tree, settings); err != nil {
		return nil, err
	}
	p, err := decode(tree)
	if err != nil {
		return nil, err
	}
	after := planValues(tree)
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if after[path] == "" && !slices.ContainsFunc(settings, func(s Setting) bool { return within(path, s.Path) }) {
			p.Flattened = append(p.Flattened, path+" ("+before[path]+")")
		}
	}
	return p, nil
}

// planValues returns what the plans state, by path.
func planValues(tree *yamlfile.Node) map[string]string {
	values := map[string]string{}
	for _, plan := range tree.Get("plans").Members() {
		for _, change := range plan.Members() {
			path := "plans." + plan.Key + "." + change.Key + "."
			if change.Kind == yamlfile.Scalar {
				values[path+Change{}.ShortField()] = change.Text
			}
			for _, field := range change.Members() {
				values[path+field.Key] = field.Text
			}
		}
	}
	return values
}

func applySettings(tree *yamlfile.Node, settings []Setting) error {
	// Algorithms first: a new one drops the fields that it does not take, and
	// must not hide a mistake in another setting.
	for _, algorithms := range []bool{true, false} {
		for _, s := range settings {
			if strings.HasSuffix(s.Path, ".algorithm") == algorithms {
				if err := applySetting(tree, s); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func applySetting(tree *yamlfile.Node, s Setting) error {
	if rest, isHeader := strings.CutPrefix(s.Path, "headers."); isHeader {
		name, _, _ := strings.Cut(rest, ".")
		s.Path = "headers." + headerAsSpelt(tree, name) + rest[len(name):]
	}
	if err := checkSpelling(tree, s); err != nil {
		return err
	}
	parent, key, err := put(tree, s)
	if err == nil && !s.KeepPlans && slices.Contains(ruleNodes(tree), parent) {
		dropFromPlans(tree, parent.At("name").Text, key)
	}
	return err
}

// checkSpelling catches the slips on a command line that would otherwise pass: those
// that remove nothing, or add a plan that nobody is on.
func checkSpelling(tree *yamlfile.Node, s Setting) error {
	parent, rest := descend(tree, s.Path)
	key := firstKey(tree, parent, rest)
	addsPlan := parent == tree.Get("plans") && !strings.ContainsAny(key, "0123456789")
	if s.Value.Place.Line > 0 || parent == tree || parent.Get(key) != nil || s.Value.Kind != yamlfile.Null && !addsPlan {
		return nil
	}
	if guess := yamlfile.Guess(key, parent.Names()...); guess != "" {
		return s.Value.Place.Errorf("there is no %s; %s", yamlfile.Quote(key), guess)
	}
	return nil
}

// put sets the value at a path, and returns the map that holds it and its key.
func put(tree *yamlfile.Node, s Setting) (parent *yamlfile.Node, key string, err error) {
	parent, rest := descend(tree, s.Path)
	if parent == tree {
		if err := checkSection(tree, s); err != nil {
			return nil, "", err
		}
	}
	value := s.Value.Clone()
	for key = firstKey(tree, parent, rest); key != rest; key = firstKey(tree, parent, rest) {
		if parent, err = openMap(tree, parent, key, value.Place); err != nil {
			return nil, "", err
		}
		rest = rest[len(key)+1:]
	}
	value.Key, value.KeyPlace = key, value.Place
	replace(tree, parent, value)
	bind(tree, s.Path)
	return parent, key, nil
}

// firstKey returns the key of parent that path begins with, which parent may
// not hold yet.
func firstKey(tree, parent *yamlfile.Node, path string) string {
	if parent.Get(path) != nil || parent == tree.Get("assumed") {
		return path
	}
	key, _, _ := strings.Cut(path, ".")
	if isPlan(tree, parent) {
		for _, name := range ruleNodeNames(tree) {
			if within(path, name) && len(name) > len(key) {
				key = name
			}
		}
	}
	return key
}

func isPlan(tree, n *yamlfile.Node) bool { return slices.Contains(tree.Get("plans").Members(), n) }

// openMap makes a member of parent a map, keeping what its short form said.
func openMap(tree, parent *yamlfile.Node, key string, at yamlfile.Place) (*yamlfile.Node, error) {
	member := &yamlfile.Node{Kind: yamlfile.Map, Place: at, Key: key, KeyPlace: at}
	switch old := parent.Get(key); {
	case old == nil:
	case old.Kind == yamlfile.List:
		return nil, at.Errorf("%s is a list, which has no named parts; set the whole of it, as in %s=[...]", yamlfile.Quote(key), key)
	case parent == tree.Get("headers"):
		member.Children = append(member.Children, old.Clone())
		member.Children[0].Key = Header{}.ShortField()
	case isPlan(tree, parent):
		member.Children = append(member.Children, old.Clone())
		member.Children[0].Key = Change{}.ShortField()
	}
	parent.Put(member)
	return member, nil
}

// checkSection explains a path that begins with neither a rule nor a section.
func checkSection(tree *yamlfile.Node, s Setting) error {
	section, _, _ := strings.Cut(s.Path, ".")
	sections := slices.DeleteFunc(yamlfile.Keys[Policy](), func(key string) bool { return key == "rules" || key == "extends" })
	if slices.Contains(sections, section) {
		return nil
	}
	names, dot := ruleNodeNames(tree), strings.LastIndex(s.Path, ".")
	if dot < 0 || slices.Contains(names, s.Path) {
		return s.Value.Place.Errorf("%s %w; the rules are: %s", yamlfile.Quote(s.Path), ErrNoField, strings.Join(names, ", "))
	}
	remedy := cmp.Or(yamlfile.Guess(s.Path[:dot], names...), yamlfile.Guess(section, sections...), yamlfile.Suggest(s.Path[:dot], names))
	return s.Value.Place.Errorf("%w %s; %s", ErrNoRule, yamlfile.Quote(s.Path[:dot]), remedy)
}
