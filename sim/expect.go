package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// A figure is one number of a result, and how it met the scenario's bound on it.
type figure struct {
	name, rule string
	value      float64
	// time says that the value is in microseconds.
	time bool
	// outcome is empty if there is no bound.
	outcome evidence.Outcome
	detail  string
}

func measure[T scenarios.Figure](name string, bound *scenarios.Bound[T], seen T) figure {
	f := figure{name: name, value: float64(seen)}
	if bound != nil {
		if f.outcome, f.detail = evidence.Passed, fmt.Sprintf("expected %s, seen %v", bound, seen); bound.TooLow(seen) || bound.TooHigh(seen) {
			f.outcome = evidence.Failed
		}
	}
	return f
}

// figures lists the totals, then those of groups, replicas, spans and rules. Every
// run of one scenario and policy has the same list.
func (r *run) figures(result *evidence.Result) []figure {
	expect := &r.scenario.Expect
	all := onOutcomes("", expect.Outcomes, result.Totals, result.Calls)
	var worst, load int64
	if result.Affected.Rejected > 0 {
		worst = result.Affected.Most[0].Rejected
	}
	if result.Backend != nil {
		load = result.Backend.Peak
	}
	all = append(all, measure("most-affected", expect.MostAffected, worst), measure("backend-peak", expect.BackendPeak, load))
	all = doubt(all, result.Groups...)
	for _, g := range result.Groups {
		if want, wanted := expect.Groups[g.Name]; wanted || len(result.Groups) > 1 {
			all = append(all, doubt(onOutcomes("group:"+g.Name+":", want, g.Totals, g.Calls), g)...)
		}
	}
	for i, replica := range result.Replicas {
		if want, wanted := expect.Replicas[strconv.Itoa(i)]; wanted {
			all = append(all, doubt(onTotals(fmt.Sprintf("replica:%d:", i), want, replica.Totals), result.Groups...)...)
		}
	}
	all = slices.Concat(all, doubt(r.onSpans(), result.Groups...), r.onRules(result))
	for i := range all {
		if f := &all[i]; result.Partial && f.outcome != "" {
			f.outcome, f.detail = evidence.Undecided, f.detail+" when the run was stopped"
		}
	}
	return all
}

func onTotals(prefix string, want scenarios.Counts, seen evidence.Totals) []figure {
	return []figure{
		measure(prefix+"requests", want.Requests, seen.Requests),
		measure(prefix+"admitted", want.Admitted, seen.Admitted),
		measure(prefix+"rejected", want.Rejected, seen.Rejected),
		measure(prefix+"unauthorized", want.Unauthorized, seen.Unauthorized),
		measure(prefix+"unenforced", want.Unenforced, seen.Unenforced),
		measure(prefix+"refused-downstream", want.Refused, seen.Refused),
		measure(prefix+"replayed", want.Replayed, seen.Replayed),
		measure(prefix+"delayed", want.Delayed, seen.Delayed),
		measure(prefix+"overloaded", want.Overloaded, seen.Overloaded),
	}
}

func onOutcomes(prefix string, want scenarios.Outcomes, totals evidence.Totals, seen *evidence.Calls) []figure {
	onTime := func(name string, bound *scenarios.Bound[policies.Duration], took evidence.Micros) figure {
		f := measure(prefix+name, bound, policies.Duration(took.Duration()))
		if f.value, f.time = float64(took), true; bound != nil && seen.Succeeded == 0 {
			f.outcome, f.detail = evidence.Failed, fmt.Sprintf("expected %s, and no call succeeded", bound)
		}
		return f
	}
	return append(onTotals(prefix, want.Counts, totals),
		measure(prefix+"messages", want.Messages, seen.Messages),
		measure(prefix+"retries", want.Retries, seen.Retries),
		measure(prefix+"succeeded", want.Succeeded, seen.Succeeded),
		measure(prefix+"abandoned", want.Abandoned, seen.Abandoned),
		measure(prefix+"unfinished", want.Unfinished, seen.Unfinished),
		measure(prefix+"amplification", want.Amplification, scenarios.Number(seen.Amplification)),
		onTime("p50", want.P50, seen.P50), onTime("p99", want.P99, seen.P99),
	)
}

func (r *run) onSpans() (all []figure) {
	for _, want := range r.scenario.Expect.During {
		from, until := r.tally.upTo(time.Duration(want.From)), r.tally.upTo(time.Duration(want.Until))
		prefix := fmt.Sprintf("during:%s-%s:", want.From, want.Until)
		all = append(all, measure(prefix+"admitted", want.Admitted, until.Admitted-from.Admitted), measure(prefix+"rejected", want.Rejected, until.Rejected-from.Rejected))
	}
	return all
}

func (r *run) onRules(result *evidence.Result) (all []figure) {
	policy, expect := r.engine.Policy, r.scenario.Expect.Rules
	for i, seen := range result.Rules {
		all = append(all, doubt(onRule(expect[seen.Name], seen, r.peaksOf(policy.Rules[i])), missedBy(seen.Name, result.Groups)...)...)
	}
	for _, name := range slices.Sorted(maps.Keys(expect)) {
		for _, f := range onRule(expect[name], evidence.Rule{Name: name}, nil) {
			if f.outcome != "" && policy.Rule(name) == nil {
				f.outcome, f.detail = evidence.Failed, "the policy has no such rule"
				all = append(all, f)
			}
		}
	}
	return all
}

// onRule takes the highest of the peaks, on whatever plan.
func onRule(want scenarios.RuleCounts, seen evidence.Rule, peaks []*peak) []figure {
	var most int64
	var inexactPeak bool
	for _, p := range peaks {
		most, inexactPeak = max(most, p.most), inexactPeak || p.sampled() || p.grain() > 0
	}
	peak := measure("peak", want.Peak, most)
	if b := want.Peak; b != nil && inexactPeak && !b.TooHigh(most) && (b.Exactly != nil || b.Max != nil || b.TooLow(most)) {
		peak.outcome = evidence.Undecided
		peak.detail += ", and the true peak may be higher; use fewer clients or less traffic, or expect only a min"
	}
	all := []figure{
		measure("admitted", want.Admitted, seen.Admitted), measure("rejected", want.Rejected, seen.Rejected),
		measure("charged", want.Charged, seen.Charged), measure("refunded", want.Refunded, seen.Refunded), peak,
	}
	for i := range all {
		all[i].rule = seen.Name
	}
	return all
}
