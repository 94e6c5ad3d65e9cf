package sim

import (
	"fmt"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// A tally counts decisions, which it is given in time order.
type tally struct {
	groups             []*group
	byGroup, byReplica []evidence.Share
	rules              []evidence.Rule
	// peaks is by Limit.ID, and nil for a limit that no traffic spends.
	peaks []*peak
	// affected counts the requests that found the store down.
	affected int64

	timeline evidence.Timeline
	step     int
	stepEnd  time.Duration
}

func newTally(s *scenarios.Scenario, e *reference.Engine, groups []*group) *tally {
	t := &tally{
		groups: groups, rules: make([]evidence.Rule, len(e.Policy.Rules)),
		timeline: evidence.NewTimeline(evidence.FromDuration(time.Duration(s.Duration))),
	}
	t.stepEnd, t.peaks = t.timeline.Step.Duration(), newPeaks(e, groups)
	for _, name := range s.GroupNames() {
		t.byGroup = append(t.byGroup, evidence.Share{Name: name})
	}
	for i := range s.Deployment.Replicas {
		t.byReplica = append(t.byReplica, evidence.Share{Name: fmt.Sprint("replica ", i)})
	}
	return t
}

// advance moves on to the step of the timeline that holds at.
func (t *tally) advance(at time.Duration) {
	for at >= t.stepEnd {
		t.nextStep()
	}
}

func (t *tally) nextStep() {
	for _, p := range t.peaks {
		if p != nil {
			p.beginStep(t.stepEnd)
		}
	}
	t.step, t.stepEnd = t.step+1, t.stepEnd+t.timeline.Step.Duration()
}

// count adds a decision, after any refund. refused says that the backend turned
// the request down.
func (t *tally) count(a scenarios.Arrival, replica int, d *reference.Decision, refused bool) {
	addDecision(&t.byGroup[a.Group].Totals, d, refused)
	addDecision(&t.byReplica[replica].Totals, d, refused)
	switch d.Outcome {
	case reference.Admitted:
		t.timeline.Admitted[t.step]++
	case reference.Rejected:
		t.timeline.Rejected[t.step]++
		t.rules[d.Refused.Limit.RuleIndex].Rejected++
	case reference.Unavailable:
		t.timeline.Rejected[t.step]++
	case reference.Unauthorized:
		t.timeline.Other[t.step]++
	}
	if d.Err != nil {
		t.affected++
	}
	t.countCharges(a, d, refused)
}

func addDecision(t *evidence.Totals, d *reference.Decision, refused bool) {
	t.Requests++
	switch d.Outcome {
	case reference.Rejected, reference.Unavailable:
		t.Rejected++
	case reference.Unauthorized:
		t.Unauthorized++
	case reference.Admitted:
		t.Admitted++
		if d.Unenforced {
			t.Unenforced++
		}
		if d.Replayed {
			t.Replayed++
		}
		if refused {
			t.Refused++
		}
	}
}

func (t *tally) countCharges(a scenarios.Arrival, d *reference.Decision, refused bool) {
	g := t.groups[a.Group]
	for i, counters := range g.counters {
		c := &g.ticket.Charges[i]
		if !spendsAllowance(c) {
			continue
		}
		rule := &t.rules[c.Limit.RuleIndex]
		if c.Charged {
			rule.Charged += c.Cost
		}
		if d.Outcome != reference.Admitted || d.Replayed && c.Limit.Refund {
			continue
		}
		if !d.Unenforced {
			rule.Admitted++
		}
		if at := counters.of(a.Client); at < len(counters.trails) && (!refused || !c.Limit.Refund) {
			t.peaks[c.Limit.ID].admit(&counters.trails[at], a.At, c.Cost)
		}
	}
}

func (t *tally) refund(c *reference.Charge) {
	if spendsAllowance(c) {
		t.rules[c.Limit.RuleIndex].Refunded += c.Cost
	}
}

func spendsAllowance(c *reference.Charge) bool { return c.Limit.Role == reference.Allowance && !c.Gate }
