// Package lint explains a policy in words, and finds faults in its design.
//
// What a rule applies to is never reasoned out a second time: the engine matches
// one request of every kind that the policy can tell apart.
package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A check finds one kind of fault. Run fills in the Check of its findings.
type check struct {
	name string
	find func(*linter) []evidence.Finding
	// compares says that it needs the kinds of request.
	compares bool
}

var checks = []check{
	{"never-matches", (*linter).neverMatches, true},
	{"unknown-method", (*linter).unknownMethods, false},
	{"never-fits", (*linter).neverFits, false},
	{"unreachable", (*linter).unreachable, true},
	{"unreachable-override", (*linter).unreachableOverrides, true},
	{"quota-used-up", (*linter).usedUp, true},
	{"starvation", (*linter).starvation, true},
	{"shared-counter", (*linter).drainable, true},
	{"window-boundary", (*linter).boundary, true},
	{"key-optional", (*linter).keyOptional, true},
	{"spoofable-address", (*linter).spoofable, false},
	{"per-replica", (*linter).perReplica, false},
	{"fails-open", (*linter).failsOpen, false},
	{"early-retry", (*linter).earlyRetry, false},
}

const tooManyKinds = "the policy tells apart too many kinds of request to compare its rules; name fewer attributes, wildcards and plans"

// Run lints a policy. Its findings are warnings, which fail it only if strict.
func Run(p *policies.Policy, strict bool) *evidence.Result {
	l := newLinter(p)
	r := &evidence.Result{
		Version: evidence.Version, Mode: evidence.Lint, Verdict: evidence.Pass,
		PolicyName: p.Name, Rules: l.explainRules(), Notes: explainPolicy(p),
	}
	for _, c := range checks {
		if c.compares && !l.complete {
			r.Checks = append(r.Checks, evidence.Check{Name: c.name, Outcome: evidence.Skipped, Detail: tooManyKinds})
			continue
		}
		found := c.find(l)
		for _, f := range found {
			f.Check, f.Evidence = c.name, []evidence.Exchange{}
			r.Findings = append(r.Findings, f)
		}
		r.Checks = append(r.Checks, outcomes(c.name, found, strict)...)
	}
	conclude(r, strict, l.complete)
	return r
}

// outcomes gives a check for each finding, or one for having none.
func outcomes(name string, found []evidence.Finding, strict bool) (all []evidence.Check) {
	if len(found) == 0 {
		return []evidence.Check{{Name: name, Outcome: evidence.Passed, Detail: "no warning"}}
	}
	outcome := evidence.Passed
	if strict {
		outcome = evidence.Failed
	}
	for _, f := range found {
		all = append(all, evidence.Check{Name: name, Rule: f.Rule, Outcome: outcome, Detail: "warning: " + f.Message})
	}
	return all
}

func conclude(r *evidence.Result, strict, complete bool) {
	r.Summary = fmt.Sprintf("%s has %s and %s.", r.PolicyName, counted(len(r.Rules), "rule"), counted(len(r.Findings), "warning"))
	if !complete {
		r.Summary += " Some checks were skipped: " + tooManyKinds + "."
	}
	switch {
	case len(r.Findings) > 0 && strict:
		r.Verdict = evidence.Fail
	case len(r.Findings) > 0:
		r.Summary += " With --strict, a warning fails."
	case !complete && strict:
		r.Verdict = evidence.Inconclusive
	}
}

type linter struct {
	*policies.Policy
	plans []plan
	// complete says that every plan has its traffic, and that its rules can be compared.
	complete bool
	// overridden counts, by rule, the overrides that change it.
	overridden map[string]int
}

// A plan is the policy as some callers meet it. The name is empty for those on
// no plan.
type plan struct {
	name   string
	limits []limit // by rule
	*traffic
}

func newLinter(p *policies.Policy) *linter {
	l := &linter{Policy: p, complete: true, overridden: map[string]int{}}
	names := slices.Sorted(maps.Keys(p.Plans))
	if p.DefaultPlan == "" {
		names = append(names, "")
	}
	s := newSurvey(p)
	for _, name := range names {
		on := plan{name: name, traffic: s.onPlan(name)}
		for _, r := range p.Rules {
			on.limits = append(on.limits, limit{r, r.Amount().With(p.Plans[name][r.Name])})
		}
		l.plans, l.complete = append(l.plans, on), l.complete && on.traffic != nil
	}
	l.complete = l.complete && l.comparisons() <= maxComparisons
	for _, o := range p.Overrides {
		for name := range o.Rules {
			l.overridden[name]++
		}
	}
	return l
}

// maxComparisons bounds the checks on pairs of rules to a few seconds.
const maxComparisons = 10_000_000

// comparisons counts, on each plan, the pairs of rules that the same requests spend.
func (l *linter) comparisons() (count int) {
	for _, on := range l.plans {
		for _, guards := range on.guards {
			count += len(guards)
		}
	}
	return count
}

// where returns the plans for which a condition holds.
func (l *linter) where(holds func(plan) bool) (found []plan) {
	for _, on := range l.plans {
		if holds(on) {
			found = append(found, on)
		}
	}
	return found
}

// varies reports whether plans give a rule different amounts.
func (l *linter) varies(rule int) bool {
	return slices.ContainsFunc(l.plans, func(on plan) bool { return on.limits[rule] != l.plans[0].limits[rule] })
}

// warn describes a fault in a rule, which shows on the given plans.
func (l *linter) warn(rule int, on []plan, message, hint string) evidence.Finding {
	if len(on) < len(l.plans) {
		message = "On " + planNames(on) + ", " + message
	} else if !strings.HasPrefix(message, l.Rules[rule].Name+" ") {
		message = capitalised(message)
	}
	return evidence.Finding{Rule: l.Rules[rule].Name, Message: message, Clause: l.clause(rule, on[0]), Hint: hint}
}

// clause states a rule as it stands on a plan.
func (l *linter) clause(rule int, on plan) string {
	if l.varies(rule) {
		return fmt.Sprintf("%s (on %s)", on.limits[rule], planNames([]plan{on}))
	}
	return on.limits[rule].String()
}
