package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// An expectation is a bound of the scenario, beside the figure that it bounds.
type expectation struct {
	name  string
	bound *scenarios.Count
	seen  int64

	rule string
	// atLeast says that the true figure may be higher than seen.
	atLeast bool
}

// judge fills in the checks and the verdict.
func (r *run) judge(result *evidence.Result, skip bool) {
	for _, e := range r.expectations(result) {
		check := evidence.Check{Name: e.name, Rule: e.rule}
		switch {
		case e.bound == nil:
			continue
		case skip:
			check.Outcome, check.Detail = evidence.Skipped, "the expectation describes the scenario's own policy, unchanged"
		case result.Partial:
			check.Outcome, check.Detail = evidence.Undecided, fmt.Sprintf("expected %s, seen %d when the run was stopped", e.bound, e.seen)
		case e.rule != "" && r.engine.Policy.Rule(e.rule) == nil:
			check.Outcome, check.Detail = evidence.Failed, fmt.Sprintf("expected %s, and the policy has no such rule", e.bound)
		default:
			check.Outcome, check.Detail = e.compare()
		}
		result.Checks = append(result.Checks, check)
	}
	result.Verdict = verdict(result.Checks)
}

func (e expectation) compare() (evidence.Outcome, string) {
	detail := fmt.Sprintf("expected %s, seen %d", e.bound, e.seen)
	switch settled := e.bound.Exactly == nil && e.bound.Max == nil && !e.bound.TooLow(e.seen); {
	case e.bound.TooHigh(e.seen):
		return evidence.Failed, detail
	case e.atLeast && !settled:
		return evidence.Undecided, detail + ", and the true peak may be higher; use fewer clients or less traffic, or expect only a min"
	case e.bound.TooLow(e.seen):
		return evidence.Failed, detail
	default:
		return evidence.Passed, detail
	}
}

func verdict(checks []evidence.Check) evidence.Verdict {
	has := func(o evidence.Outcome) bool {
		return slices.ContainsFunc(checks, func(c evidence.Check) bool { return c.Outcome == o })
	}
	switch {
	case has(evidence.Failed):
		return evidence.Fail
	case has(evidence.Undecided):
		return evidence.Inconclusive
	case has(evidence.Passed):
		return evidence.Pass
	default:
		return ""
	}
}

// expectations lists the totals, then the groups, then the rules by name. A
// figure that the scenario says nothing of has a nil bound.
func (r *run) expectations(result *evidence.Result) []expectation {
	expect := r.scenario.Expect
	all := onTotals("", expect.Counts, result.Totals)
	for _, g := range result.Groups {
		all = append(all, onTotals("group:"+g.Name+":", expect.Groups[g.Name].Counts, g.Totals)...)
	}
	for _, name := range slices.Sorted(maps.Keys(expect.Rules)) {
		var seen evidence.Rule
		var inexact bool
		if i := slices.Index(r.engine.Policy.RuleNames(), name); i >= 0 {
			seen = result.Rules[i]
			inexact = slices.ContainsFunc(r.peaksOf(r.engine.Policy.Rules[i]), func(p *peak) bool { return p.sampled() || p.grain() > 0 })
		}
		all = append(all, onRule(name, expect.Rules[name], seen, inexact)...)
	}
	return all
}

func onTotals(prefix string, want scenarios.Counts, seen evidence.Totals) []expectation {
	return []expectation{
		{name: prefix + "requests", bound: want.Requests, seen: seen.Requests},
		{name: prefix + "admitted", bound: want.Admitted, seen: seen.Admitted},
		{name: prefix + "rejected", bound: want.Rejected, seen: seen.Rejected},
		{name: prefix + "unauthorized", bound: want.Unauthorized, seen: seen.Unauthorized},
		{name: prefix + "unenforced", bound: want.Unenforced, seen: seen.Unenforced},
		{name: prefix + "refused-downstream", bound: want.Refused, seen: seen.Refused},
		{name: prefix + "replayed", bound: want.Replayed, seen: seen.Replayed},
	}
}

func onRule(rule string, want scenarios.RuleCounts, seen evidence.Rule, inexactPeak bool) []expectation {
	var peak int64
	if seen.Peak != nil {
		peak = seen.Peak.Admitted
	}
	return []expectation{
		{rule: rule, name: "admitted", bound: want.Admitted, seen: seen.Admitted},
		{rule: rule, name: "rejected", bound: want.Rejected, seen: seen.Rejected},
		{rule: rule, name: "charged", bound: want.Charged, seen: seen.Charged},
		{rule: rule, name: "refunded", bound: want.Refunded, seen: seen.Refunded},
		{rule: rule, name: "peak", bound: want.Peak, seen: peak, atLeast: inexactPeak},
	}
}
