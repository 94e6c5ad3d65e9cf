package conform

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A gauge follows at most so many counters at once, each in so many marks.
const (
	mostTrails     = 512
	mostTrailMarks = 256
)

// A usage finds, for a plot, the most that one counter admitted in a rolling
// window, summed over replicas. It has no part in the verdict. It counts only
// what was surely decided within one window, so that no delay can show a target
// as over its limit.
type usage struct {
	step, tolerance micros
	steps           int
	// gauges is by limit, and nil for one that has admitted nothing.
	gauges []*gauge
}

// A gauge is the usage of one limit.
type gauge struct {
	*reference.Limit
	// reach is the window, less what the target's clock may have lagged.
	reach  micros
	trails map[string]*trail
	peak   evidence.Peak
}

// A trail is what one counter admitted lately, by when it was sent.
type trail struct {
	marks    queue[mark]
	sum      int64
	answered micros // the latest
}

// add takes admitted requests, in the order sent.
func (u *usage) add(v *visit, ticket *reference.Ticket) {
	refundable := v.Status >= http.StatusBadRequest || v.operation != nil && v.operation.first != v
	for i := range ticket.Charges {
		c := &ticket.Charges[i]
		if l := c.Limit; l.Role == reference.Allowance && !l.Concurrent && !c.Gate && (!l.Refund || !refundable) {
			g := u.gauge(l)
			g.advance(min(micros(v.Sent), micros(u.steps-1)*u.step), u.step)
			g.admit(c, v.Exchange)
		}
	}
}

func (u *usage) gauge(l *reference.Limit) *gauge {
	for len(u.gauges) <= l.ID {
		u.gauges = append(u.gauges, nil)
	}
	if u.gauges[l.ID] == nil {
		peak := l.Peak(l.Amount)
		window := micros(peak.Window)
		u.gauges[l.ID] = &gauge{Limit: l, reach: window - min(u.tolerance, window/2), trails: map[string]*trail{}, peak: peak}
	}
	return u.gauges[l.ID]
}

// advance begins each step up to now with what is still in the window, and lets go
// of the counters that have nothing in it.
func (g *gauge) advance(now, step micros) {
	for at := micros(len(g.peak.Usage)) * step; at <= max(now, 0); at += step {
		var most int64
		for name, t := range g.trails {
			if t.forget(at - g.reach); t.sum == 0 {
				delete(g.trails, name)
			}
			most = max(most, t.sum)
		}
		g.peak.Usage = append(g.peak.Usage, most)
	}
}

func (g *gauge) admit(c *reference.Charge, x *evidence.Exchange) {
	t := g.trails[c.Name]
	if t == nil && len(g.trails) == mostTrails {
		g.peak.Sampled = true
		return
	}
	if t == nil {
		t = &trail{}
		g.trails[c.Name] = t
	}
	at := micros(x.Sent)
	if t.answered = max(t.answered, at, micros(x.Received)); g.Rule.Queue { // It got through when its turn came.
		at = t.answered
	}
	t.add(at, c.Cost, g.reach/mostTrailMarks)
	t.forget(t.answered - g.reach)
	step := &g.peak.Usage[len(g.peak.Usage)-1]
	if *step = max(*step, t.sum); t.sum > g.peak.Admitted {
		first := t.marks.items()[0].at
		g.peak.Admitted, g.peak.At, g.peak.Within = t.sum, evidence.Micros(first), evidence.Micros(t.answered-first)
	}
}

// add joins a cost to the last mark if that is within grain, which only has it
// forgotten sooner.
func (t *trail) add(at micros, cost int64, grain micros) {
	if marks := t.marks.items(); len(marks) > 0 && at-marks[len(marks)-1].at <= grain {
		marks[len(marks)-1].cost += cost
	} else {
		t.marks.push(mark{at: at, cost: cost})
	}
	t.sum += cost
}

func (t *trail) forget(until micros) {
	for len(t.marks.items()) > 0 && t.marks.items()[0].at <= until {
		t.sum -= t.marks.pop().cost
	}
}

// peakOf returns nil if the rule surely admitted nothing. Where plans differ, it
// describes the amount that was fullest.
func (u *usage) peakOf(rule, steps int) *evidence.Peak {
	gauges := slices.DeleteFunc(slices.Clone(u.gauges), func(g *gauge) bool { return g == nil || g.RuleIndex != rule || g.peak.Admitted == 0 })
	if len(gauges) == 0 {
		return nil
	}
	g := slices.MaxFunc(gauges, func(a, b *gauge) int { return cmp.Compare(a.peak.Load(), b.peak.Load()) })
	g.advance(micros(steps-1)*u.step, u.step)
	peak := g.peak
	peak.Usage = peak.Usage[:steps]
	return &peak
}
