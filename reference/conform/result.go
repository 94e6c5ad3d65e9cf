package conform

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

func (j *judge) result(sole, proven *pass, c *census) *evidence.Result {
	policy, v := j.policy, j.decide(sole, proven)
	r := &evidence.Result{
		Version: evidence.Version, Mode: evidence.Attack, PolicyName: policy.Name, Start: j.history.Start.UTC(),
		Targets: j.history.Targets, Partial: j.history.Interrupted,
		Findings: v.findings, Notes: v.notes, Bands: sole.plotted(v.findings),
	}
	r.Verdict, r.Summary = v.conclude()
	r.Checks = v.checks
	if j.history.Stopped != "" && !slices.ContainsFunc(j.exchanges, func(x *evidence.Exchange) bool { return x.Probe != Preflight }) && j.history.Probes != nil {
		// The request may never have met the limiter, so it proves nothing of it.
		r.Verdict, r.Summary, r.Checks, r.Findings, r.Notes, r.Bands = evidence.Inconclusive, j.history.Stopped, nil, nil, nil, nil
	}
	engine := reference.New(policy)
	for i, tally := range cmp.Or(j.whole, sole).rules {
		rule, amount := policy.Rules[i], policy.Rules[i].Amount()
		if tally.limit != nil {
			amount = tally.limit.Amount
		} else if base := engine.Base(rule.Name); base != nil {
			amount = base.Amount
		}
		r.Rules = append(r.Rules, evidence.Rule{Name: rule.Name, Limit: rule.Describe(amount), Admitted: tally.admitted, Rejected: tally.rejected})
	}
	c.fill(r)
	r.Timeline.Edges = sole.edges(r.Duration)
	for _, o := range j.history.Outages {
		t, rest := &r.Timeline, evidence.Span{From: min(o.Possible.From, r.Duration), To: min(o.Possible.To, r.Duration)}
		if end := min(o.Certain.To, rest.To); end > rest.From {
			t.Outages, rest.From = append(t.Outages, evidence.Span{From: rest.From, To: end}), end
		}
		if rest.From < rest.To {
			t.Unjudged = append(t.Unjudged, rest)
		}
	}
	return r
}

// A census counts exchanges as they come.
type census struct {
	duration evidence.Micros
	timeline evidence.Timeline
	replicas map[int]*evidence.Totals
	probes   []evidence.Share
	usage    usage
}

func (j *judge) newCensus() *census {
	t := evidence.NewTimeline(evidence.Micros(j.horizon) + 1)
	u := usage{step: micros(t.Step), steps: len(t.Other), tolerance: j.base().tolerance}
	return &census{timeline: t, replicas: map[int]*evidence.Totals{}, usage: u}
}

func (c *census) add(v *visit, kind Kind, ticket *reference.Ticket) {
	x, series := v.Exchange, c.timeline.Other
	switch kind {
	case Admitted:
		series = c.timeline.Admitted
		c.usage.add(v, ticket)
	case Rejected:
		series = c.timeline.Rejected
	default:
	}
	series[min(int(max(x.Sent, 0)/c.timeline.Step), len(series)-1)]++
	c.duration = max(c.duration, x.Sent, x.Received)
	replica := c.replicas[x.Replica]
	if replica == nil {
		replica = &evidence.Totals{}
		c.replicas[x.Replica] = replica
	}
	if kind.Count(replica); x.Probe == "" {
		return
	}
	i := slices.IndexFunc(c.probes, func(s evidence.Share) bool { return s.Name == x.Probe })
	if i < 0 {
		i, c.probes = len(c.probes), append(c.probes, evidence.Share{Name: x.Probe})
	}
	kind.Count(&c.probes[i].Totals)
}

// fill sets the totals, the timeline and the peak of each rule.
func (c *census) fill(r *evidence.Result) {
	t := c.timeline
	steps := min(int(c.duration/t.Step)+1, len(t.Other))
	t.Admitted, t.Rejected, t.Other = t.Admitted[:steps], t.Rejected[:steps], t.Other[:steps]
	r.Duration, r.Timeline, r.Groups = c.duration, t, c.probes
	for i := range r.Rules {
		r.Rules[i].Peak = c.usage.peakOf(i, steps)
	}
	for _, i := range slices.Sorted(maps.Keys(c.replicas)) {
		r.Totals.Add(*c.replicas[i])
		r.Replicas = append(r.Replicas, evidence.Share{Name: fmt.Sprint("replica ", i), Totals: *c.replicas[i]})
	}
}
