package sim

import (
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// result returns all but the checks. It has a verdict only if logs left it hollow.
func (r *run) result() *evidence.Result {
	r.merge()
	s := r.scenario
	groups, calls := r.groups()
	result := &evidence.Result{
		Version: evidence.Version, Mode: evidence.Simulation, Partial: r.stopped(),
		PolicyName: r.engine.Policy.Name, Scenario: s.Name, Question: s.Description, Seed: r.seed,
		Start: time.Time(s.Start), Duration: evidence.FromDuration(r.end),
		Groups: groups, Plans: r.planShares(groups), Replicas: r.replicas(), Affected: r.affected(),
		Checks: []evidence.Check{}, Findings: []evidence.Finding{},
		Timeline: r.timeline(), Notes: r.notes(),
	}
	for _, g := range result.Groups {
		result.Totals.Add(g.Totals)
	}
	result.Calls = calls.evidence(result.Totals.Requests)
	if b := r.loops[0].backend; b != nil {
		result.Backend = &evidence.Backend{Capacity: b.Capacity, Queue: b.Queue, Peak: int64(b.peak), Served: b.served}
	}
	for i, rule := range r.engine.Policy.Rules {
		result.Rules = append(result.Rules, r.rule(rule, r.tally.rules[i]))
	}
	thinUsage(result.Rules)
	result.Summary = r.summarise(result)
	if r.logs != nil {
		r.describeLogs(result)
	}
	r.warnOfGaps(result)
	result.Summary += result.Beware()
	return result
}

// maxUsages keeps a comparison of the largest policies small enough to read back.
const maxUsages = 50

// thinUsage drops the usage over time of all but the fullest rules.
func thinUsage(rules []evidence.Rule) {
	if len(rules) <= maxUsages {
		return
	}
	for i, rule := range evidence.Fullest(rules) {
		if i >= maxUsages {
			rule.Peak.Usage = nil
		}
	}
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

// rule completes a rule's counts. Where plans differ, it describes the one that came
// nearest its own limit.
func (r *run) rule(rule *policies.Rule, counts evidence.Rule) evidence.Rule {
	p := r.engine.Policy
	amount := rule.Amount().With(p.Plans[p.DefaultPlan][rule.Name])
	if peaks := r.peaksOf(rule); peaks != nil {
		fullest := nearest(peaks)
		if amount = fullest.stated; fullest.most > 0 {
			counts.Peak = r.describePeak(fullest)
			counts.Peak.Sampled = slices.ContainsFunc(peaks, (*peak).sampled)
		}
	}
	if rule.Algorithm == policies.Concurrency && r.scenario.Deployment.Backend == nil {
		counts.Lacks = []string{serviceTime}
	}
	counts.Name, counts.Limit = rule.Name, rule.Describe(amount)
	return counts
}

func (r *run) describePeak(p *peak) *evidence.Peak {
	e := p.limit.Peak(p.stated)
	e.Admitted, e.Within, e.At, e.Usage = p.most, evidence.FromDuration(p.within()), evidence.FromDuration(p.first), p.usage
	e.Plan = r.plansOn(p.limit)
	_, e.AcrossReset = r.resetWithin(p)
	return &e
}

// resetWithin returns when a calendar window ended during a peak that is over the limit.
func (r *run) resetWithin(p *peak) (at time.Duration, found bool) {
	if !onCalendar(p.limit) || p.most <= p.allowed() {
		return 0, false
	}
	start := r.loops[0].deployment.start
	_, began := p.limit.Window.Index(start + limiter.Length(p.first))
	at = (p.limit.Window.End(began) - start).Duration()
	return at, at <= p.last
}

func (r *run) timeline() evidence.Timeline {
	t := evidence.Timeline{Step: evidence.FromDuration(r.tally.step), Outages: r.outages()}
	for _, step := range r.tally.steps {
		totals := step.totals(evidence.Totals{})
		t.Admitted, t.Rejected, t.Other = append(t.Admitted, totals.Admitted), append(t.Rejected, totals.Rejected), append(t.Other, totals.Unauthorized)
	}
	if r.scenario.Deployment.Backend != nil { // There is then one loop.
		t.Overloaded = r.tally.overloaded[:len(t.Admitted)]
	}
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
	start := r.loops[0].deployment.start
	_, first := w.Index(start)
	for edge := w.End(first); edge < start+limiter.Length(r.end); edge = w.End(edge) {
		if edges = append(edges, evidence.Micros(edge-start)); len(edges) > evidence.MaxEdges {
			return nil
		}
	}
	return edges
}
