package lint

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A relation says whether a rule is at fault beside one of its guards on a plan.
type relation func(on plan, rule, guard int) bool

// bounds reports whether, on a plan, all that a counter of the rule admits is
// also counted by one counter of the guard.
func (l *linter) bounds(on plan, rule, guard int) bool {
	r, g := l.Rules[rule], l.Rules[guard]
	spared := g.Refund && !r.Refund // What the backend refuses, and replays, spend r alone.
	return holds(on.guards[rule], guard) && !spared && outspends(g, r) && l.encloses(g, r)
}

// pairs gives each rule a finding for the guard beside which it is most at fault.
func (l *linter) pairs(faulty relation, describe func(r, guard limit) (message, hint string)) (found []evidence.Finding) {
	for i := range l.Rules {
		live := l.where(func(on plan) bool { return on.charged[i] && on.limits[i].counts() })
		worst, culprit := l.worstGuard(i, live, faulty)
		if worst != nil {
			message, hint := describe(worst[0].limits[i], worst[0].limits[culprit])
			f := l.warn(i, worst, message, hint)
			f.Seen = l.Rules[culprit].Name + " is " + l.clause(culprit, worst[0])
			found = append(found, f)
		}
	}
	return found
}

// worstGuard returns the guard beside which a rule is at fault on most plans. A
// rule with one amount for all plans may be a ceiling that only some callers
// meet, so it must be at fault for everyone.
func (l *linter) worstGuard(rule int, live []plan, faulty relation) (worst []plan, culprit int) {
	varies := l.varies(rule)
	for j, guard := range l.Rules {
		var found []plan
		for _, on := range live {
			if holds(on.guards[rule], j) && faulty(on, rule, j) && l.bounds(on, rule, j) {
				found = append(found, on)
			} else if !varies {
				break
			}
		}
		if len(found) > len(worst) && (varies || len(found) == len(live) && l.overridden[guard.Name] == 0) {
			worst, culprit = found, j
		}
		if len(worst) == len(live) {
			break
		}
	}
	return worst, culprit
}

// trap reports whether a rule is there for callers who go on sending after the
// guard refuses them: it comes first, and either locks them out or shields the
// work that finds out whether they spend the guard.
func (l *linter) trap(rule, guard int) bool {
	return rule < guard && (l.Rules[rule].Lockout > 0 || l.Rules[guard].ChargedBy != nil)
}

func (l *linter) unreachable() []evidence.Finding {
	return l.pairs(func(on plan, i, j int) bool {
		return on.limits[j].tighter(on.limits[i]) && !l.trap(i, j)
	}, func(r, guard limit) (string, string) {
		return fmt.Sprintf("%s is unreachable: the same requests must pass %s, which is tighter.", r.rule.Name, guard.rule.Name),
			fmt.Sprintf("Raise %s, keep these requests out of it with except, or lower %s to what callers can get.", guard.rule.Name, r.rule.Name)
	})
}

func (l *linter) usedUp() []evidence.Finding {
	return l.pairs(func(on plan, i, j int) bool {
		r, guard := on.limits[i], on.limits[j]
		return r.paces() && guard.paces() && r.Per.Length < guard.Per.Length && r.Limit >= guard.Limit &&
			r.rule.Cost == guard.rule.Cost && !guard.tighter(r) && !l.trap(i, j)
	}, func(r, guard limit) (string, string) {
		return fmt.Sprintf("one %s's quota of %s uses up the %s's of %s.", period(r.Per), r.rule.Name, period(guard.Per), guard.rule.Name),
			fmt.Sprintf("Lower %s, so that it spreads the longer quota, or raise %s.", r.rule.Name, guard.rule.Name)
	})
}

func (l *linter) starvation() []evidence.Finding {
	return l.pairs(func(on plan, i, j int) bool {
		r, guard := on.limits[i], on.limits[j]
		return on.breadth[i] < on.breadth[j] && guard.counts() && r.paces() == guard.paces() && r.Per == guard.Per && r.Limit >= guard.Limit &&
			r.rule.Cost == guard.rule.Cost && l.encloses(r.rule, guard.rule) && !guard.tighter(r) && !l.trap(i, j)
	}, func(r, guard limit) (string, string) {
		return fmt.Sprintf("%s allows the whole rate of %s, so its requests can starve the others that %[2]s counts.", r.rule.Name, guard.rule.Name),
			fmt.Sprintf("Set %s below %s, to keep room for the others.", r.rule.Name, guard.rule.Name)
	})
}

// unreachableOverrides finds, for each rule, the first override that gives more
// than the caller can get on any plan.
func (l *linter) unreachableOverrides() (found []evidence.Finding) {
	for i, r := range l.Rules {
		for n, o := range l.Overrides {
			if _, changed := o.Rules[r.Name]; !changed {
				continue
			}
			if guard := l.capOn(o, i); guard != nil {
				found = append(found, evidence.Finding{
					Rule: r.Name, Clause: r.Describe(r.Amount().With(o.Rules[r.Name])),
					Message: fmt.Sprintf("Override %d gives %s an amount that is unreachable: the same requests must pass %s, which is tighter.", n+1, r.Name, guard.Name),
					Hint:    fmt.Sprintf("Raise %s for this caller too, or promise less.", guard.Name),
				})
				break
			}
		}
	}
	return found
}

// capOn returns a rule that keeps the callers of an override from its amount.
func (l *linter) capOn(o policies.Override, rule int) *policies.Rule {
	plans := l.where(func(on plan) bool {
		name, named := o.For[policies.AttrPlan]
		return !named || name == on.name
	})
	if len(plans) == 0 {
		return nil
	}
	for _, j := range plans[0].guards[rule] {
		guard := l.Rules[j]
		_, changed := o.Rules[guard.Name]
		reached := func(on plan) bool {
			at := func(i int) limit { return limit{l.Rules[i], on.limits[i].With(o.Rules[l.Rules[i].Name])} }
			return !at(j).tighter(at(rule)) || !l.bounds(on, rule, j)
		}
		// Another override may raise the guard for the same callers.
		if (changed || l.overridden[guard.Name] == 0) && !l.trap(rule, j) && !slices.ContainsFunc(plans, reached) {
			return guard
		}
	}
	return nil
}
