package policies

import (
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// within reports whether a dotted path is at or below another.
func within(path, above string) bool {
	rest, found := strings.CutPrefix(path, above)
	return found && (rest == "" || rest[0] == '.')
}

// find returns the value at a dotted path, or nil.
func find(tree *yamlfile.Node, path string) *yamlfile.Node {
	parent, rest := descend(tree, path)
	return parent.Get(rest)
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
			if child.Kind == yamlfile.Map && len(name) > len(taken) && len(name) < len(path) && within(path, name) {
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

func ruleNodes(tree *yamlfile.Node) []*yamlfile.Node { return tree.Get("rules").Members() }

func ruleNodeNames(tree *yamlfile.Node) []string {
	var names []string
	for _, rule := range ruleNodes(tree) {
		names = append(names, rule.At("name").Text)
	}
	return names
}

// replace puts member into parent, or removes its key if it is null. A new
// algorithm, or way to fail, takes with it the fields that only the old one had.
func replace(tree, parent, member *yamlfile.Node) {
	if member.Kind == yamlfile.Null {
		parent.Delete(member.Key)
	} else {
		parent.Put(member)
	}
	drop := func(prefix, key string) {
		parent.Delete(key)
		bind(tree, prefix+"."+key)
	}
	var algorithm Algorithm
	var onFailure OnFailure
	switch {
	case member.Key == "on-failure" && parent == tree.Get("store") && member.Decode(&onFailure) == nil && onFailure != FailLocal:
		drop("store", "fallback-algorithm")
	case member.Key == "algorithm" && slices.Contains(ruleNodes(tree), parent) && member.Decode(&algorithm) == nil:
		name := parent.At("name").Text
		for _, field := range algorithmFields {
			if !slices.Contains(field.takes, algorithm) {
				drop(name, field.key)
				dropFromPlans(tree, name, field.key)
			}
		}
	}
}

// dropFromPlans makes a rule's own value of a field hold on every plan.
func dropFromPlans(tree *yamlfile.Node, rule, field string) {
	for _, plan := range tree.Get("plans").Members() {
		path := "plans." + plan.Key + "." + rule
		if change := plan.Get(rule); change != nil && change.Kind == yamlfile.Scalar && field == "limit" {
			plan.Delete(rule)
			bind(tree, path)
		} else if change.Get(field) != nil {
			change.Delete(field)
			bind(tree, path+"."+field)
		}
	}
}

// headerAsSpelt returns the name of a header in the letter case that the tree has it in.
func headerAsSpelt(tree *yamlfile.Node, name string) string {
	for _, header := range tree.Get("headers").Members() {
		if strings.EqualFold(header.Key, name) {
			return header.Key
		}
	}
	return name
}
