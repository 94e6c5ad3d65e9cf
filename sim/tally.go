package sim

import (
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// outcomes counts decisions by reference.Outcome.
type outcomes [4]int64

func (o *outcomes) add(other outcomes) {
	for i, n := range other {
		o[i] += n
	}
}

// totals completes extra, which counts parts of the admitted.
func (o *outcomes) totals(extra evidence.Totals) evidence.Totals {
	extra.Admitted, extra.Rejected, extra.Unauthorized = o[reference.Admitted], o[reference.Rejected]+o[reference.Unavailable], o[reference.Unauthorized]
	extra.Requests = extra.Admitted + extra.Rejected + extra.Unauthorized
	return extra
}

type replicaTally struct {
	outcomes outcomes
	extra    evidence.Totals
}

type kindTally struct {
	replicaTally
	// plain counts the admitted requests that spent all their charges. They are
	// added to the rules at the end.
	plain int64
	// plainCosts sums each of their charges, if those differ between requests.
	plainCosts []int64
}

type clientTally struct{ requests, rejected int64 }

// A tally counts one loop's decisions by time and by rule.
type tally struct {
	rules []evidence.Rule
	// peaks is by Limit.ID, and nil for a limit that no traffic spends.
	peaks  []*peak
	budget budget
	// refusals is by Limit.ID, and nil where they are not wanted.
	refusals []*refusals
	// affected counts the requests that found the store down.
	affected int64

	// steps has an item for each step of the timeline so far, and the last is current.
	steps      []outcomes
	current    *outcomes
	overloaded []int64
	step, end  time.Duration
	// marks are the ends of the spans that the scenario has expectations on, and
	// before holds the counts up to each that has passed.
	marks  []time.Duration
	before []outcomes
}

func (p *plan) newTally(b budget) *tally {
	s, e := p.scenario, p.engine
	shape := evidence.NewTimeline(evidence.FromDuration(time.Duration(s.Duration)))
	t := &tally{
		rules: apart[evidence.Rule](len(e.Policy.Rules)), peaks: make([]*peak, len(e.Limits)), refusals: make([]*refusals, len(e.Limits)), budget: b,
		steps: make([]outcomes, 1, len(shape.Admitted)), overloaded: make([]int64, len(shape.Admitted)), step: shape.Step.Duration(), end: time.Duration(s.Duration),
	}
	for id, l := range e.Limits {
		if p.countsRefusals(l) {
			t.refusals[id] = &refusals{}
		}
	}
	for _, span := range s.Expect.During {
		t.marks = append(t.marks, time.Duration(span.From), time.Duration(span.Until))
	}
	slices.Sort(t.marks)
	t.marks, t.current = slices.Compact(t.marks), &t.steps[0]
	return t
}

func (t *tally) stepEnd() time.Duration { return time.Duration(len(t.steps)) * t.step }

// due is when the tally must next advance.
func (t *tally) due() time.Duration {
	if len(t.before) < len(t.marks) {
		return min(t.marks[len(t.before)], t.stepEnd())
	}
	return t.stepEnd()
}

// advance moves on to the time at.
func (t *tally) advance(at time.Duration) {
	for len(t.before) < len(t.marks) && t.marks[len(t.before)] <= at {
		t.before = append(t.before, t.sum())
	}
	for t.stepEnd() <= at {
		for _, p := range t.peaks {
			if p != nil {
				p.beginStep(t.stepEnd())
			}
		}
		t.steps = append(t.steps, outcomes{})
		t.current = &t.steps[len(t.steps)-1]
	}
}

func (t *tally) sum() (sum outcomes) {
	for _, step := range t.steps {
		sum.add(step)
	}
	return sum
}

// upTo returns the counts before one of the marks.
func (t *tally) upTo(mark time.Duration) evidence.Totals {
	if i := slices.Index(t.marks, mark); i < len(t.before) {
		return t.before[i].totals(evidence.Totals{})
	}
	sum := t.sum()
	return sum.totals(evidence.Totals{})
}

func (t *tally) count(k *kind, r *replica, c *clientTally, o reference.Outcome) {
	k.outcomes[o]++
	r.outcomes[o]++
	t.current[o]++
	c.requests++
}

// isPlain reports whether a request was admitted and spent all its charges.
func isPlain(d *reference.Decision) bool {
	return d.Outcome == reference.Admitted && d.Err == nil && !d.Replayed
}

// countUnusual adds the details of any decision but a plain admission.
func (t *tally) countUnusual(k *kind, r *replica, c *clientTally, d *reference.Decision, at time.Duration) {
	switch d.Outcome {
	case reference.Admitted:
		countAdmission(&k.extra, d)
		countAdmission(&r.extra, d)
	case reference.Rejected:
		t.rules[d.Refused.Limit.RuleIndex].Rejected++
		if c.rejected++; t.refusals[d.Refused.Limit.ID] != nil {
			t.refusals[d.Refused.Limit.ID].count(d.Refused, at)
		}
	case reference.Unavailable:
		c.rejected++
	default:
	}
	if d.Err != nil {
		t.affected++
	}
	t.countCharges(&k.ticket, d)
}

func countAdmission(t *evidence.Totals, d *reference.Decision) {
	if d.Unenforced {
		t.Unenforced++
	}
	if d.Replayed {
		t.Replayed++
	}
}

func (t *tally) countCharges(ticket *reference.Ticket, d *reference.Decision) {
	for i := range ticket.Charges {
		c := &ticket.Charges[i]
		if !c.Reached && !c.Refunded || !spendsAllowance(c) {
			continue
		}
		switch rule := &t.rules[c.Limit.RuleIndex]; {
		case c.Refunded:
			rule.Refunded += c.Cost
		case c.Charged && d.Outcome == reference.Admitted:
			rule.Charged, rule.Admitted = rule.Charged+c.Cost, rule.Admitted+1
		case c.Charged:
			rule.Charged += c.Cost
		case d.Unenforced && (!d.Replayed || !c.Limit.Refund):
			rule.Unenforced++
		}
	}
}

// refund counts what was given back after an admission.
func (t *tally) refund(ticket *reference.Ticket) {
	for i := range ticket.Charges {
		if c := &ticket.Charges[i]; c.Refunded && spendsAllowance(c) {
			rule := &t.rules[c.Limit.RuleIndex]
			rule.Charged, rule.Refunded = rule.Charged-c.Cost, rule.Refunded+c.Cost
		}
	}
}

// overload counts a request that was sent at the time at, and found no room.
func (t *tally) overload(at time.Duration) { t.overloaded[at/t.step]++ }
