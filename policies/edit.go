package policies

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Setting replaces the value at a dotted path, such as RULE.FIELD, and makes
// it binding.
type Setting struct {
	Path  string
	Value *yamlfile.Node
}

// ParseSetting reads the argument of --set.
func ParseSetting(argument string) (Setting, error) {
	path, text, found := strings.Cut(argument, "=")
	if !found || strings.TrimSpace(text) == "" {
		return Setting{}, fmt.Errorf("--set %s: the value is missing; write RULE.FIELD=VALUE, such as organisation.limit=10", yamlfile.Quote(argument))
	}
	value, err := yamlfile.ParseArgument("--set "+argument, text)
	return Setting{strings.TrimSpace(path), value}, err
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
	parent, rest := descend(tree, s.Path)
	if parent == tree {
		if err := checkSection(tree, s); err != nil {
			return err
		}
	}
	value := s.Value.Clone()
	keys := strings.Split(rest, ".")
	if parent.Get(rest) != nil || parent.Key == "assumed" {
		keys = []string{rest}
	}
	for _, key := range slices.Backward(keys[1:]) {
		value.Key, value.KeyPlace = key, value.Place
		value = &yamlfile.Node{Kind: yamlfile.Map, Place: value.Place, Children: []*yamlfile.Node{value}}
	}
	value.Key, value.KeyPlace = keys[0], value.Place
	if old := parent.Get(value.Key); parent.Key == "headers" && len(keys) > 1 && old != nil {
		old.Key = "value" // The header was written as its value alone.
		value.Children = slices.Insert(value.Children, 0, old)
		if keys[1] == "value" {
			value.Children = value.Children[1:]
		}
	}
	replace(tree, parent, value)
	if slices.Contains(ruleNodes(tree), parent) {
		dropFromPlans(tree, parent.Get("name").Text, value.Key)
	}
	bind(tree, s.Path)
	return nil
}

// checkSection explains a path that begins with neither a rule nor a section.
func checkSection(tree *yamlfile.Node, s Setting) error {
	section, _, _ := strings.Cut(s.Path, ".")
	if section != "rules" && section != "extends" && slices.Contains(yamlfile.Keys[Policy](), section) {
		return nil
	}
	var names []string
	for _, rule := range ruleNodes(tree) {
		names = append(names, rule.At("name").Text)
	}
	dot := strings.LastIndex(s.Path, ".")
	if dot < 0 || slices.Contains(names, s.Path) {
		return s.Value.Place.Errorf("%s is not RULE.FIELD; the rules are: %s", yamlfile.Quote(s.Path), strings.Join(names, ", "))
	}
	return s.Value.Place.Errorf("there is no rule %s; %s", yamlfile.Quote(s.Path[:dot]), yamlfile.Suggest(s.Path[:dot], names))
}

// dropFromPlans makes a rule's own value of a field hold on every plan.
func dropFromPlans(tree *yamlfile.Node, rule, field string) {
	for _, plan := range tree.Get("plans").Members() {
		if change := plan.Get(rule); change != nil && change.Kind == yamlfile.Scalar && field == "limit" {
			plan.Delete(rule)
		} else {
			change.Delete(field)
		}
	}
}

// descend follows a dotted path through maps for as long as more of it remains,
// and returns where it stopped and the rest. A rule's name leads into that
// rule. Names may hold dots, so the longest that fits is taken.
func descend(tree *yamlfile.Node, path string) (*yamlfile.Node, string) {
	n := tree
	for n.Get(path) == nil {
		var next *yamlfile.Node
		var taken string
		consider := func(name string, child *yamlfile.Node) {
			if child.Kind == yamlfile.Map && len(name) > len(taken) && strings.HasPrefix(path, name+".") {
				next, taken = child, name
			}
		}
		if n == tree {
			for _, rule := range ruleNodes(tree) {
				consider(rule.At("name").Text, rule)
			}
		}
		for _, child := range n.Children {
			consider(child.Key, child)
		}
		if next == nil {
			break
		}
		n, path = next, path[len(taken)+1:]
	}
	return n, path
}

func ruleNodes(tree *yamlfile.Node) []*yamlfile.Node {
	rules := tree.Get("rules")
	if rules != nil && rules.Kind == yamlfile.Map {
		return []*yamlfile.Node{rules}
	}
	return rules.Members()
}

// replace puts member into parent, or removes its key if it is null. A rule's
// new algorithm takes with it the fields that only the old one had.
func replace(tree, parent, member *yamlfile.Node) {
	if member.Kind == yamlfile.Null {
		parent.Delete(member.Key)
		return
	}
	parent.Put(member)
	var algorithm Algorithm
	if member.Key != "algorithm" || member.Decode(&algorithm) != nil {
		return
	}
	name := parent.At("name").Text
	for _, field := range algorithmFields {
		if !slices.Contains(field.takes, algorithm) {
			parent.Delete(field.key)
			dropFromPlans(tree, name, field.key)
			bind(tree, name+"."+field.key)
		}
	}
}

// bind drops the assumptions at and below a path.
func bind(tree *yamlfile.Node, path string) {
	if assumed := tree.Get("assumed"); assumed != nil {
		assumed.Children = slices.DeleteFunc(assumed.Children, func(a *yamlfile.Node) bool {
			return a.Key == path || strings.HasPrefix(a.Key, path+".")
		})
	}
}

// extend merges child onto base. Rules are merged by name and maps by key, one
// level down. What the child states is binding unless it assumes it itself.
func extend(base, child *yamlfile.Node) error {
	base.Delete("description")
	for _, section := range child.Children {
		switch old := base.Get(section.Key); {
		case section.Key == "assumed":
		case section.Key == "rules" && old != nil && old.Kind == yamlfile.List && section.Kind != yamlfile.Null && section.Kind != yamlfile.Scalar:
			for _, rule := range ruleNodes(child) {
				if err := extendRule(base, rule); err != nil {
					return err
				}
			}
		case old != nil && old.Kind == yamlfile.Map && section.Kind == yamlfile.Map:
			for _, member := range section.Children {
				replace(base, old, member)
				bind(base, section.Key+"."+member.Key)
			}
		default:
			replace(base, base, section)
			bind(base, section.Key)
		}
	}
	if assumed, old := child.Get("assumed"), base.Get("assumed"); assumed != nil && (old == nil || assumed.Kind != yamlfile.Map) {
		replace(base, base, assumed)
	} else {
		for _, member := range assumed.Members() {
			replace(base, old, member)
		}
	}
	return nil
}

func extendRule(base, rule *yamlfile.Node) error {
	rules := base.Get("rules")
	names := make([]string, len(rules.Children))
	for i, r := range rules.Children {
		names[i] = r.At("name").Text
	}
	name, before := rule.At("name").Text, rule.Get("before")
	rule.Delete("before")
	if i := slices.Index(names, name); i >= 0 {
		if before != nil {
			return before.Invalid("cannot move the inherited rule %s; remove this line", yamlfile.Quote(name))
		}
		if algorithm := rule.Get("algorithm"); algorithm != nil {
			replace(base, rules.Children[i], algorithm)
		}
		for _, member := range rule.Children {
			if member.Key != "algorithm" {
				replace(base, rules.Children[i], member)
			}
			bind(base, name+"."+member.Key)
		}
		return nil
	}
	if rule.Get("name") != nil && rule.Get("algorithm") == nil {
		return rule.At("name").Invalid("is not an inherited rule, and as a new one it lacks an algorithm; %s", yamlfile.Suggest(name, names))
	}
	at := len(names)
	if before != nil {
		if at = slices.Index(names, before.Text); at < 0 {
			return before.Invalid("is not an inherited rule; %s", yamlfile.Suggest(before.Text, names))
		}
	}
	rules.Children = slices.Insert(rules.Children, at, rule)
	return nil
}
