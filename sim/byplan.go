package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// noPlan stands for the plan of callers that are on none of the policy's.
const noPlan = "(no plan)"

// A fate is the worst that happened to a client of a log while on one plan. It is 0 for
// one that never was.
type fate uint8

const (
	unharmed fate = iota + 1
	harmed
)

// fatesOn returns the fates of a log's clients on a plan. A client may change plans.
func (g *group) fatesOn(plan string) []fate {
	if g.fates[plan] == nil {
		g.fates[plan] = make([]fate, g.Clients)
	}
	return g.fates[plan]
}

// planShares returns the share of each plan that some traffic is on, by name. groups
// has those of the groups.
func (r *run) planShares(groups []evidence.Share) (shares []evidence.Share) {
	if len(r.engine.Policy.Plans) == 0 {
		return nil
	}
	byName := map[string]*evidence.Share{}
	for i, kinds := range r.kinds {
		for _, m := range kinds {
			if byName[m.planName] == nil {
				byName[m.planName] = &evidence.Share{Name: m.planName}
			}
		}
		if r.scenario.Traffic[i].Log != nil {
			r.addLogged(byName, i)
			continue
		}
		share := byName[kinds[0].planName]
		share.Add(groups[i].Totals)
		share.Clients, share.Hurt = share.Clients+groups[i].Clients, share.Hurt+groups[i].Hurt
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		shares = append(shares, *byName[name])
	}
	return shares
}

func (r *run) addLogged(byName map[string]*evidence.Share, group int) {
	g := &r.loops[0].groups[group]
	for i, k := range g.kinds {
		byName[r.kinds[group][i].planName].Add(k.outcomes.totals(k.extra))
	}
	for plan, fates := range g.fates {
		share := byName[plan]
		for _, f := range fates {
			share.Clients, share.Hurt = share.Clients+int(bit(f >= unharmed)), share.Hurt+int(bit(f == harmed))
		}
	}
}

// plansOn names the plans in the traffic that have a limit's amount, if the rule has another.
func (p *plan) plansOn(l *reference.Limit) string {
	policy, differs := p.engine.Policy, false
	var names []string
	for name, changes := range policy.Plans {
		inUse := func(m matched) bool { return m.planName == name }
		if l.Rule.Amount().With(changes[l.Rule.Name]) != l.Original {
			differs = true
		} else if slices.ContainsFunc(p.kinds, func(kinds []matched) bool { return slices.ContainsFunc(kinds, inUse) }) {
			names = append(names, name)
		}
	}
	if slices.Sort(names); !differs {
		return ""
	}
	return strings.Join(names, ", ")
}
