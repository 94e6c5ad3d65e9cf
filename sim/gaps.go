package sim

import (
	"iter"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// findGaps lists, by group, the rules that match it and can count none of its requests.
func (p *plan) findGaps() [][]evidence.Gap {
	gaps := make([][]evidence.Gap, len(p.kinds))
	for _, rule := range p.engine.Policy.Rules {
		needed := slices.DeleteFunc(slices.Clone(rule.By), func(name string) bool { return !p.mustBeGiven(name) })
		for i, g := range p.scenario.Traffic {
			if lacks := p.lacks(i, rule, unstated(g, p.engine.Policy, rule, needed)); lacks != nil {
				gaps[i] = append(gaps[i], evidence.Gap{Rule: rule.Name, Lacks: lacks})
			}
		}
	}
	return gaps
}

// mustBeGiven reports whether traffic without an attribute looks like an oversight. Callers
// without a sub-account or an environment are usual beside those with one.
func (p *plan) mustBeGiven(name string) bool {
	if source, own := p.engine.Policy.Attributes[name]; own {
		return source.Default == ""
	}
	gives := func(g *scenarios.Group) bool { return g.All()[name] != "" }
	return (name == policies.AttrSubAccount || name == policies.AttrEnvironment) && !slices.ContainsFunc(p.scenario.Traffic, gives)
}

// unstated keeps those of a rule's attributes that no request of a group has. One that is
// written as empty is meant to be absent.
func unstated(g *scenarios.Group, p *policies.Policy, rule *policies.Rule, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return g.Log != nil && !slices.Contains(g.Lacks(p, rule), name) || slices.ContainsFunc(g.Mix, func(k *scenarios.Kind) bool {
			_, written := g.CallerOf(k).Attributes[name]
			return written
		})
	})
}

// lacks returns the absent attributes if the rule would count some request of a group that
// had them, and no later rule of its one-of does so in its place.
func (p *plan) lacks(group int, rule *policies.Rule, absent []string) []string {
	if len(absent) == 0 {
		return nil
	}
	covers := func(c reference.Charge) bool {
		return c.Limit.Rule == rule || rule.OneOf != "" && c.Limit.Rule != nil && c.Limit.Rule.OneOf == rule.OneOf
	}
	for r := range p.requestsOf(group) {
		covered := slices.ContainsFunc(p.engine.Match(r).Charges, covers)
		for _, name := range absent {
			r.Attributes[name] = ownMark(group)
		}
		if !covered && slices.ContainsFunc(p.engine.Match(r).Charges, covers) {
			return absent
		}
	}
	return nil
}

// requestsOf yields a request of each kind in a group's mix, or of each route among its shapes.
func (p *plan) requestsOf(group int) iter.Seq[reference.Request] {
	g := p.scenario.Traffic[group]
	return func(yield func(reference.Request) bool) {
		if g.Log == nil {
			for _, k := range g.Mix {
				if !k.WebSocket && !yield(request(g, k, p.engine.Policy, ownMark(group))) {
					return
				}
			}
			return
		}
		seen := make([]bool, len(g.Log.Table.Routes))
		for _, shape := range g.Log.Shapes {
			if !seen[shape.Route] && !yield(p.loggedRequest(g, shape)) {
				return
			}
			seen[shape.Route] = true
		}
	}
}

// GapWords says what a gap means for a group.
func GapWords(group string, gap evidence.Gap) string {
	return english.Sprintf("the rule %s never counts the group %s, which has no %s", gap.Rule, group, strings.Join(gap.Lacks, " or "))
}

// warnOfGaps gives each gap a note, and puts the first where it cannot be missed. Logs have
// warnings of their own.
func (p *plan) warnOfGaps(result *evidence.Result) {
	var notes []string
	for i, g := range p.scenario.Traffic {
		if g.Log != nil {
			continue
		}
		for _, gap := range p.gaps[i] {
			if notes == nil {
				result.Caveats = append(result.Caveats, GapWords(g.Name, gap))
			}
			notes = append(notes, "WARNING: "+GapWords(g.Name, gap)+". "+p.gapRemedy(gap.Lacks[0]))
		}
	}
	result.Notes = append(notes, result.Notes...)
}

func (p *plan) gapRemedy(attribute string) string {
	if _, own := p.engine.Policy.Attributes[attribute]; own {
		return english.Sprintf(`Give it attributes: {%s: VALUE}, where "user-{n}" gives each client its own, or {%[1]s: ""} if it is meant to have none.`, attribute)
	}
	return english.Sprintf("Give it %s: VALUE.", attribute)
}

// doubt leaves undecided the expectations that are met and may not be once the gaps of
// some groups are closed.
func doubt(figures []figure, groups ...evidence.Share) []figure {
	i := slices.IndexFunc(groups, func(g evidence.Share) bool { return g.Uncounted != nil })
	for j := range figures {
		if f := &figures[j]; i >= 0 && f.outcome == evidence.Passed {
			f.outcome, f.detail = evidence.Undecided, f.detail+", but "+GapWords(groups[i].Name, groups[i].Uncounted[0])
		}
	}
	return figures
}

// missedBy keeps the gaps of one rule.
func missedBy(rule string, groups []evidence.Share) (missed []evidence.Share) {
	for _, g := range groups {
		if i := slices.IndexFunc(g.Uncounted, func(gap evidence.Gap) bool { return gap.Rule == rule }); i >= 0 {
			missed = append(missed, evidence.Share{Name: g.Name, Uncounted: g.Uncounted[i:]})
		}
	}
	return missed
}
