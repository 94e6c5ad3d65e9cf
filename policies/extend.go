package policies

import (
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// extend merges child onto base. Rules are merged by name and maps by key, one
// level down. What the child states is binding unless it assumes it itself.
func extend(base, child *yamlfile.Node) error {
	base.Delete("description")
	for _, section := range child.Children {
		switch old := base.Get(section.Key); {
		case section.Key == "assumed":
		case section.Key == "rules" && old != nil && old.Kind == yamlfile.List && section.Kind == yamlfile.List:
			for _, rule := range ruleNodes(child) {
				if err := extendRule(base, rule); err != nil {
					return err
				}
			}
		case old != nil && old.Kind == yamlfile.Map && section.Kind == yamlfile.Map:
			for _, member := range section.Children {
				if section.Key == "headers" && section.Get(headerAsSpelt(base, member.Key)) == nil { // Or it removes one spelling and adds another.
					member.Key = headerAsSpelt(base, member.Key)
				}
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
	rules, names := base.Get("rules"), ruleNodeNames(base)
	if rule.Get("name") == nil {
		return rule.Place.Errorf(`a rule needs "name"; add name: with that of an inherited rule, or a new one`)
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
	if rule.Get("algorithm") == nil {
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
