package conform

import (
	"fmt"
	"math"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// addCounts decides the count check of each rule that was probed, or that
// refused something. It passes only if admissions and refusals pin the capacity.
func (v *verdict) addCounts(p *pass) {
	for i, tally := range p.rules {
		name := p.policy.Rules[i].Name
		if doubt := v.prompt.unresolved(i); doubt != "" {
			c := v.find(CheckCount, name)
			c.Outcome, c.Detail = evidence.Undecided, doubt
			continue
		}
		planned := slices.IndexFunc(v.checks, func(c evidence.Check) bool { return c.Name == CheckCount && c.Rule == name })
		unplanned := tally.rejected == 0 && (!v.Load || tally.admitted == 0) || v.history.Probes != nil
		if planned >= 0 && v.checks[planned].Outcome != evidence.Passed || planned < 0 && unplanned {
			continue
		}
		c := v.find(CheckCount, name)
		if c.Outcome, c.Detail = p.resolution(&tally); p.unfilled(&tally) && (v.prompt == nil || v.prompt.unfilled(&v.prompt.rules[i])) {
			v.unfilled = append(v.unfilled, name)
		}
	}
}

// resolution says how closely the evidence pins a rule.
func (p *pass) resolution(t *ruleTally) (evidence.Outcome, string) {
	if p.Load && t.rejected == 0 {
		return evidence.Passed, fmt.Sprintf("%d admitted, as the rule allows, and none refused", t.admitted)
	}
	if t.admitted == 0 || t.rejected == 0 {
		return evidence.Undecided, fmt.Sprintf("%d admitted and %d refused under this rule; it takes both to judge it", t.admitted, t.rejected)
	}
	if t.limit.Concurrent {
		return evidence.Passed, fmt.Sprintf("%d admitted and %d refused, as the requests in flight lead one to expect", t.admitted, t.rejected)
	}
	if p.passive() {
		return evidence.Passed, p.observed(t)
	}
	capacity := float64(t.limit.Capacity())
	lo, hi := min(math.Ceil(t.atLeast-epsilon), capacity), max(math.Ceil(t.below-epsilon)-1, capacity)
	blur, coarsest := p.tolerance+t.latency, t.limit.Recovery()/2
	detail := fmt.Sprintf("capacity is exactly %.0f", capacity)
	if lo < hi {
		detail = fmt.Sprintf("capacity is from %.0f to %.0f", lo, hi)
	}
	if t.limit.Bucket != nil {
		coarsest = max(coarsest, t.limit.Period()/micros(t.limit.Limit)) // Under one token, an extra one would show.
		detail += fmt.Sprintf("; resolution +/- %s tokens", figure(float64(blur)*float64(t.limit.Limit)/float64(t.limit.Period())))
	} else {
		detail += fmt.Sprintf("; times resolved to +/- %s", evidence.Micros(blur))
	}
	switch {
	case t.below == 0 && lo == capacity && p.copies == 1:
		return evidence.Passed, fmt.Sprintf("all %.0f were admitted, and then one refused; earlier traffic could hide a higher capacity", capacity)
	case t.below == 0:
		return evidence.Undecided, "the refusals all came while earlier traffic may have filled the counter; leave out --quick, or raise --max-duration"
	case lo < capacity/2 && p.outOfPlaces():
		return evidence.Undecided, "the evidence is too weak: " + detail + "; a concurrency rule refused requests first, so give a URL that answers sooner"
	case lo < capacity/2 && p.copies == 1 && t.limit.Bucket != nil && !t.limit.Rule.Queue:
		return evidence.Undecided, "the evidence is too weak: " + detail + "; if the target delays what it admits, the rule needs queue: true"
	case (lo < capacity/2 || hi > 1.5*capacity+1) && p.copies == 1, blur > coarsest:
		return evidence.Undecided, "the evidence is too weak: " + detail
	}
	return evidence.Passed, detail
}

// observed says what unplanned traffic shows of a rule that admitted and refused.
func (p *pass) observed(t *ruleTally) string {
	detail := fmt.Sprintf("%d admitted and %d refused, never past the capacity", t.admitted, t.rejected)
	switch {
	case p.foreign:
		detail += "; an early refusal is not ruled out, as other traffic may have spent from the counter"
	case p.unfilled(t):
		detail += fmt.Sprintf("; only %.0f of its %d were seen at once, as the counter may have been in use before the run", math.Ceil(t.atLeast-epsilon), t.limit.Capacity())
	}
	return detail
}

// unfilled reports a rule that refused unplanned traffic without having shown its
// capacity, where only what came before the run can excuse that.
func (p *pass) unfilled(t *ruleTally) bool {
	if !p.passive() || !p.supplied || t.rejected == 0 || t.limit.Concurrent || t.limit.Rule.Queue {
		return false
	}
	capacity := float64(t.limit.Capacity())
	return t.below == 0 && t.atLeast+epsilon < capacity || t.limit.Bucket != nil && 2*t.atLeast < capacity
}
