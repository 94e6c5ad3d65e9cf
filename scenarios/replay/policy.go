package replay

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

// Union returns a policy for Read and Classes only, whose table serves all those
// given. It is nil if they take something from different places in a request, or spell
// a plan differently.
func Union(all []*policies.Policy) *policies.Policy {
	u := &policies.Policy{Attributes: map[string]policies.Source{}, Plans: map[string]map[string]policies.Change{}}
	u.Identify.IP = all[0].Identify.IP
	spellings := map[string]string{}
	for _, p := range all {
		u.Identify.Key, u.Idempotency = cmp.Or(u.Identify.Key, p.Identify.Key), cmp.Or(u.Idempotency, p.Idempotency)
		if !reflect.DeepEqual(u.Identify.IP, p.Identify.IP) || p.Identify.Key != nil && *p.Identify.Key != *u.Identify.Key ||
			p.Idempotency != nil && p.Idempotency.Header != u.Idempotency.Header {
			return nil
		}
		for name, source := range p.Attributes {
			if known, found := u.Attributes[name]; found && !reflect.DeepEqual(known, source) {
				return nil
			}
			u.Attributes[name] = source
		}
		for plan := range p.Plans {
			if spelt := cmp.Or(spellings[strings.ToLower(plan)], plan); spelt != plan && p != all[0] {
				return nil
			}
			spellings[strings.ToLower(plan)] = plan
		}
		maps.Copy(u.Plans, p.Plans)
		u.Rules, u.Exempt, u.Overrides = append(u.Rules, p.Rules...), append(u.Exempt, p.Exempt...), append(u.Overrides, p.Overrides...)
		u.Identify.Public = append(u.Identify.Public, p.Identify.Public...)
	}
	return u
}

// Classes numbers the routes so that p treats any two with one number alike.
func (t *Table) Classes(p *policies.Policy) []int32 {
	patterns, named := slices.Clone(p.Identify.Public), map[string]bool{}
	for _, m := range p.Matches() {
		patterns = append(patterns, m.Paths...)
		for _, method := range m.Methods {
			named[string(method)] = true
		}
		for _, value := range slices.Concat(m.Where[policies.AttrMethod], m.Where[policies.AttrPath]) {
			named[value] = true
		}
	}
	for _, o := range p.Overrides {
		named[o.For[policies.AttrMethod]], named[o.For[policies.AttrPath]] = true, true
	}
	slices.Sort(patterns)
	patterns = slices.Compact(patterns)
	byMethod, byPath := countingBy(p, policies.AttrMethod), countingBy(p, policies.AttrPath)

	classes := make([]int32, len(t.Routes))
	var numbers interner
	var marks []byte
	for i, route := range t.Routes {
		path := policies.CleanPath(route.Path)
		marks = marks[:0]
		if named[route.Method] || mayMatch(byMethod, path) {
			marks = append(marks, route.Method...)
		}
		if marks = append(marks, ' '); named[path] || mayMatch(byPath, path) {
			marks = append(marks, path...)
		}
		for _, pattern := range patterns {
			if marks = append(marks, '-'); pattern.Matches(path) {
				marks[len(marks)-1] = '+'
			}
		}
		classes[i] = numbers.handle(asString(marks))
	}
	return classes
}

// countingBy lists the matches of the rules that count by an attribute.
func countingBy(p *policies.Policy, attribute string) (matches []policies.Match) {
	for _, r := range p.Rules {
		switch {
		case !slices.Contains(r.By, attribute):
		case r.Match == nil:
			return []policies.Match{{}}
		default:
			matches = append(matches, r.Match...)
		}
	}
	return matches
}

func mayMatch(matches []policies.Match, path string) bool {
	return slices.ContainsFunc(matches, func(m policies.Match) bool {
		return m.Paths == nil || slices.ContainsFunc(m.Paths, func(p policies.Pattern) bool { return p.Matches(path) })
	})
}
