package conform

import (
	"fmt"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

func (p *pass) wrongValue(s *stake, header int, c wire.Claim) {
	h, v := p.format.Headers[header], s.view(behaviour)
	var earlier *evidence.Exchange
	if p.claimFits(s, header, c, v) { // Behaviour allows it, but not along with what the header said before.
		v, earlier = s.view(lensOf(header)), p.headers[header].latest[s.counter.RuleIndex]
	}
	allowed := p.allowed(s, header, c.Quantity, v)
	f := p.report(s, flawKey{check: headerCheck(h), rule: s.rule().Name, kind: wrongValue}, func(f *evidence.Finding) {
		direction := "does not agree with its earlier values"
		switch stated := meant(h, c); {
		case stated.hi < allowed.lo:
			direction = "is too low"
		case stated.lo > allowed.hi:
			direction = "is too high"
		case !s.onCalendar(h, c):
			direction = "is not the end of a calendar window"
		}
		f.Message = fmt.Sprintf("%s %s.", h.Name, direction)
		if h.Value.Sole() == "" || h.Each.Source != "" {
			f.Message = fmt.Sprintf("In %s, %s %s.", h.Name, c.Quantity, direction)
		}
		f.Clause = fmt.Sprintf("%s states %s, of: %s", h.Name, describeHeader(h), f.Clause)
		f.Allowed, f.Seen, f.Hint = describeRange(h, c.Quantity, allowed), p.excerpt(c.Text), s.guess(h, c, allowed)
		if !s.onCalendar(h, c) {
			f.Allowed = fmt.Sprintf("the end of a calendar %s", s.counter.Per)
		}
	}, earlier)
	if f != nil && f.assumption == "" {
		at := "headers." + h.Name + "."
		f.assumption = p.policy.Assumes(at+"value", at+"as", at+"round", at+"accuracy")
	}
}

func describeRange(h *wire.Header, q policies.Quantity, allowed span) string {
	lo, hi := fmt.Sprint(allowed.lo), fmt.Sprint(allowed.hi)
	if q.Timed() {
		lo, hi = h.Notation.Write(allowed.lo), h.Notation.Write(allowed.hi)
	}
	switch {
	case lo == hi:
		return lo
	case allowed.hi >= far:
		return "at least " + lo
	}
	return lo + " to " + hi
}

// guess explains a wrong value by a common mistake, if one fits.
func (s *stake) guess(h *wire.Header, c wire.Claim, allowed span) string {
	const year = 365 * 24 * 60 * limiter.Minute
	value, step := micros(c.Value), h.Notation.Step()
	switch {
	case c.Quantity == policies.QRemaining && s.passed && value == allowed.hi+micros(s.Cost):
		return "It may leave out the current request."
	case !c.Quantity.Timed():
	case value > 20*step && allowed.widen(step).touches(span{value / 1000, value / 1000}):
		return "It looks like milliseconds."
	case !h.Notation.Unit.Absolute() && value > 30*year:
		return "It looks like an epoch time, where a wait is due."
	case h.Notation.Unit.Absolute() && value < year && value > 0:
		return "It looks like a wait, where a time since the epoch is due."
	case h.Round == policies.RoundUp && allowed.touches(meant(h, c).shift(step)):
		return "It looks rounded down; a client that obeys it comes back too early."
	case !h.Notation.Unit.Absolute() && value == h.Notation.Rounded(s.counter.period):
		return "It looks like the whole window, not what is left of it."
	}
	return ""
}
