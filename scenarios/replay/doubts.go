package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

var english = message.NewPrinter(language.English)

// Lacks lists what a rule of p needs and no request has, such as "key" or "path". Such a
// rule is not properly tried. A default makes up for all but a cost, and a plan that
// some unread column seems to hold.
func (t *Table) Lacks(p *policies.Policy, r *policies.Rule) []string {
	return slices.DeleteFunc(needs(p, r), func(name string) bool {
		switch {
		case t.has[name]:
			return true
		case name == policies.AttrPlan:
			return t.likely[name] == nil && (p.DefaultPlan != "" || !slices.Contains(selectors(r), name))
		case name == policies.AttrOrganisation && t.has[policies.AttrKey]:
			return true
		}
		return name != r.Cost.Attribute && p.Attributes[name].Default != ""
	})
}

// selectors lists what a rule counts by, matches on or is charged by.
func selectors(r *policies.Rule) []string {
	names := slices.Clone(r.By)
	for _, m := range slices.Concat(r.Match, r.ChargedBy) {
		names = slices.AppendSeq(names, maps.Keys(m.Where))
		if m.Methods != nil {
			names = append(names, policies.AttrMethod)
		}
		if m.Paths != nil {
			names = append(names, policies.AttrPath)
		}
	}
	return names
}

// needs lists the attributes that decide what a rule does.
func needs(p *policies.Policy, r *policies.Rule) []string {
	names := selectors(r)
	if r.Cost.Attribute != "" {
		names = append(names, r.Cost.Attribute)
	}
	if p.Identify.Key != nil && p.Identify.MissingKey == policies.MissingUnauthorized {
		names = append(names, policies.AttrKey)
	}
	for _, changes := range p.Plans {
		if changes[r.Name] != (policies.Change{}) {
			names = append(names, policies.AttrPlan)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Remedy says how to supply an attribute, and names the columns that seem to hold it.
func (t *Table) Remedy(name string) string {
	likely := t.likely[name]
	if likely == nil {
		return fmt.Sprintf("If a column holds it, give --column %s=COLUMN.", name)
	}
	var quoted []string
	for _, column := range likely {
		quoted = append(quoted, yamlfile.Quote(column))
	}
	column := likely[0]
	if len(likely) > 1 {
		column = "COLUMN"
	} else if strings.ContainsAny(column, " ()") {
		column = quoted[0]
	}
	return fmt.Sprintf("The column %s seems to hold it; give --column %s=%s.", strings.Join(quoted, " or "), name, column)
}

// A Doubt is a way in which a policy may take a log for other traffic than it was.
type Doubt struct {
	// Fact is a clause, and Remedy a sentence.
	Fact, Remedy string
	// Slight says that it touches under 1% of the requests.
	Slight bool
}

// Doubts lists those that Lacks does not show. given holds the attributes of requests
// that have none of their own.
func (t *Table) Doubts(p *policies.Policy, given map[string]string) (doubts []Doubt) {
	needed, counted, lacked := map[string]bool{}, map[string]bool{policies.AttrPlan: true}, map[string]bool{}
	for _, r := range p.Rules {
		for _, name := range needs(p, r) {
			needed[name], counted[name] = true, counted[name] || slices.Contains(r.By, name)
		}
		for _, name := range t.Lacks(p, r) {
			lacked[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		usual := p.Attributes[name].Default
		if name == policies.AttrPlan {
			usual = cmp.Or(p.DefaultPlan, "none")
		}
		switch {
		case given[name] != "" || lacked[name]:
		case t.has[name]:
			doubts = append(doubts, t.filesWithout(name)...)
		case counted[name] && usual != "":
			doubts = append(doubts, Doubt{Fact: fmt.Sprintf("the log has no %s, so every request is taken to have the default (%s)", name, usual), Remedy: t.Remedy(name)})
		}
	}
	if needed[policies.AttrPlan] && len(p.Plans) > 0 {
		doubts = append(doubts, t.strangePlans(p)...)
	}
	return append(doubts, t.strangeMethods(p)...)
}

// filesWithout finds the logs that lack a column which others have.
func (t *Table) filesWithout(name string) []Doubt {
	if name == policies.AttrMethod { // A request line holds it, in no column of its own.
		return nil
	}
	column := name
	if name == policies.AttrIP {
		column = "client"
	}
	files := map[string]int{}
	for _, f := range t.Files {
		if f.Requests > 0 && f.Columns[column] == "" {
			files[f.Name] = f.Requests
		}
	}
	return t.doubt(files, "have no "+name+", as no line of %s has one", "Give the column one name in all the logs, or replay them apart.")
}

func (t *Table) strangePlans(p *policies.Policy) []Doubt {
	strange := maps.Clone(t.plans)
	maps.DeleteFunc(strange, func(plan string, _ []int32) bool {
		_, listed := p.Plans[plan]
		return listed
	})
	if len(strange) == 0 {
		return nil
	}
	requests, counts := make([]int, len(t.Callers)), map[string]int{}
	for row := range t.All() {
		requests[row.Caller]++
	}
	for plan, callers := range strange {
		shown := cmp.Or(t.labels[attribute{policies.AttrPlan, plan}], plan)
		for _, caller := range callers {
			counts[shown] += requests[caller]
		}
	}
	return t.doubt(counts, "are on a plan that the policy lacks (%s), and get the rules' own amounts",
		"List it under plans, as NAME: {} if those amounts are meant.")
}

var standardMethods = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY")

// strangeMethods finds the requests that slip past every match on methods.
func (t *Table) strangeMethods(p *policies.Policy) []Doubt {
	known := slices.Clone(standardMethods)
	for _, m := range p.Matches() {
		for _, method := range m.Methods {
			known = append(known, string(method))
		}
		known = append(known, m.Where[policies.AttrMethod]...)
	}
	strange := func(route Route) bool { return !slices.Contains(known, route.Method) }
	if len(known) == len(standardMethods) || !t.has[policies.AttrMethod] || !slices.ContainsFunc(t.Routes, strange) {
		return nil
	}
	requests, counts := make([]int, len(t.Routes)), map[string]int{}
	for row := range t.All() {
		requests[row.Route]++
	}
	for i, route := range t.Routes {
		if strange(route) {
			counts[route.Method] += requests[i]
		}
	}
	return t.doubt(counts, "have an unknown method or none (%s), so no match on methods takes them",
		"If they are real requests, mend the log, or name the right column with --column method=COLUMN.")
}

// doubt says something of the requests that have some values, and names the commonest.
func (t *Table) doubt(requests map[string]int, predicate, remedy string) []Doubt {
	const few = 3
	if len(requests) == 0 {
		return nil
	}
	var total int
	var names []string
	for _, value := range slices.SortedFunc(maps.Keys(requests), func(a, b string) int { return cmp.Or(requests[b]-requests[a], cmp.Compare(a, b)) }) {
		if total += requests[value]; len(names) < few {
			names = append(names, yamlfile.Quote(value))
		}
	}
	if len(requests) > few {
		names = append(names, english.Sprintf("%d more", len(requests)-few))
	}
	fact := english.Sprintf("%d of the %d logged requests ", total, t.Len()) + strings.Replace(predicate, "%s", strings.Join(names, ", "), 1)
	return []Doubt{{Fact: fact, Remedy: remedy, Slight: total < t.Len()/100}}
}
