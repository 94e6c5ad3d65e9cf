package conform

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

func (j *judge) result(sole, proven *pass) *evidence.Result {
	policy, v := j.policy, j.decide(sole, proven)
	r := &evidence.Result{
		Version: evidence.Version, Mode: evidence.Attack, PolicyName: policy.Name, Start: j.history.Start.UTC(),
		Targets: j.history.Targets, Partial: j.history.Interrupted,
		Findings: v.findings, Notes: v.notes, Bands: sole.plotted(),
	}
	r.Verdict, r.Summary = v.conclude()
	r.Checks = v.checks
	engine := reference.New(policy)
	for i, tally := range sole.rules {
		rule, amount := policy.Rules[i], policy.Rules[i].Amount()
		if tally.limit != nil {
			amount = tally.limit.Amount
		} else if base := engine.Base(rule.Name); base != nil {
			amount = base.Amount
		}
		r.Rules = append(r.Rules, evidence.Rule{Name: rule.Name, Limit: rule.Describe(amount), Admitted: tally.admitted, Rejected: tally.rejected})
	}
	j.count(r, sole)
	return r
}

// count fills in the totals and the timeline.
func (j *judge) count(r *evidence.Result, p *pass) {
	for _, x := range j.exchanges {
		r.Duration = max(r.Duration, x.Sent, x.Received)
	}
	r.Timeline = evidence.NewTimeline(r.Duration + 1)
	for _, o := range j.history.Outages {
		r.Timeline.Outages = append(r.Timeline.Outages, o.Possible)
	}
	share := func(shares *[]evidence.Share, name string) *evidence.Totals {
		i := slices.IndexFunc(*shares, func(s evidence.Share) bool { return s.Name == name })
		if i < 0 {
			i, *shares = len(*shares), append(*shares, evidence.Share{Name: name})
		}
		return &(*shares)[i].Totals
	}
	for i, x := range j.exchanges {
		one, series := evidence.Totals{Requests: 1}, r.Timeline.Other
		switch p.kinds[i] {
		case Admitted:
			one.Admitted, series = 1, r.Timeline.Admitted
		case Rejected:
			one.Rejected, series = 1, r.Timeline.Rejected
		case Unauthorized:
			one.Unauthorized = 1
		case Unknown:
			one.Unknown = 1
		}
		series[max(x.Sent, 0)/r.Timeline.Step]++
		r.Totals.Add(one)
		share(&r.Replicas, fmt.Sprint("replica ", x.Replica)).Add(one)
		if x.Probe != "" {
			share(&r.Groups, x.Probe).Add(one)
		}
	}
}
