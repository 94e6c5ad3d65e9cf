package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// maxEdges is the most window edges of one limit that are worth drawing.
const maxEdges = 30

// result returns all but the checks and the verdict.
func (r *run) result() *evidence.Result {
	s := r.scenario
	result := &evidence.Result{
		Version: evidence.Version, Mode: evidence.Simulation, Partial: r.stopped,
		PolicyName: r.engine.Policy.Name, Scenario: s.Name, Question: s.Description, Seed: r.seed,
		Start: time.Time(s.Start), Duration: evidence.FromDuration(r.end),
		Groups: r.tally.byGroup, Replicas: r.tally.byReplica,
		Checks: []evidence.Check{}, Findings: []evidence.Finding{},
		Timeline: r.timeline(), Notes: r.notes(),
	}
	for _, g := range result.Groups {
		result.Totals.Add(g.Totals)
	}
	for i, rule := range r.engine.Policy.Rules {
		result.Rules = append(result.Rules, r.rule(rule, r.tally.rules[i]))
	}
	result.Summary = summarise(result, r.peaksOf(nil))
	return result
}

// peaksOf lists the peaks of a rule, one for each of its amounts in use, or of
// all rules for nil.
func (r *run) peaksOf(rule *policies.Rule) (peaks []*peak) {
	for _, p := range r.tally.peaks {
		if p != nil && (rule == nil || p.limit.Rule == rule) {
			peaks = append(peaks, p)
		}
	}
	return peaks
}

// rule completes a rule's counts. Where plans differ, it describes the amount
// that had the highest peak.
func (r *run) rule(rule *policies.Rule, counts evidence.Rule) evidence.Rule {
	p := r.engine.Policy
	amount := rule.Amount().With(p.Plans[p.DefaultPlan][rule.Name])
	if peaks := r.peaksOf(rule); peaks != nil {
		highest := slices.MaxFunc(peaks, func(a, b *peak) int {
			return cmp.Or(cmp.Compare(a.most, b.most), cmp.Compare(a.load(), b.load()))
		})
		if amount = highest.limit.Amount; highest.most > 0 {
			counts.Peak = highest.evidence()
			counts.Peak.Sampled = slices.ContainsFunc(peaks, (*peak).sampled)
		}
	}
	counts.Name, counts.Limit = rule.Name, rule.Describe(amount)
	return counts
}

func (r *run) timeline() evidence.Timeline {
	t, steps := r.tally.timeline, r.tally.step+1
	t.Admitted, t.Rejected, t.Other = t.Admitted[:steps], t.Rejected[:steps], t.Other[:steps]
	t.Outages = r.outages()
	for _, p := range r.peaksOf(nil) {
		if p.limit.Calendar() {
			t.Edges = append(t.Edges, r.edges(p.limit.Window)...)
		}
	}
	slices.Sort(t.Edges)
	t.Edges = slices.Compact(t.Edges)
	return t
}

// outages lists those that began before the run ended.
func (r *run) outages() (spans []evidence.Span) {
	for _, o := range r.scenario.Outages() {
		if o.From < r.end {
			spans = append(spans, evidence.Span{From: evidence.FromDuration(o.From), To: evidence.FromDuration(min(o.To, r.end))})
		}
	}
	return spans
}

// edges lists when a window begins during the run, or nothing if that is often.
func (r *run) edges(w *limiter.Window) (edges []evidence.Micros) {
	start := r.deployment.start
	_, first := w.Index(start)
	for edge := w.End(first); edge < start+limiter.Length(r.end); edge = w.End(edge) {
		if edges = append(edges, evidence.Micros(edge-start)); len(edges) > maxEdges {
			return nil
		}
	}
	return edges
}
