package conform

import (
	"fmt"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

const (
	tooEarly       = "a client that obeys it comes back too early"
	roundedDown    = "It looks rounded down; " + tooEarly + "."
	leftOut        = "It may leave out the current request."
	inMilliseconds = "It looks like milliseconds, where seconds are due."
)

func (p *pass) wrongValue(s *stake, header int, c wire.Claim) {
	h, v := p.format.Headers[header], s.view(behaviour)
	var earlier *evidence.Exchange
	plain := !p.claimFits(s, header, c, v)
	if !plain { // Behaviour allows it, but not along with what the header said before.
		if earlier = p.headers[header].latest[s.counter.RuleIndex]; !c.Quantity.Timed() { // For a time, that view may be of the wrong window.
			v = s.view(lensOf(header))
		}
	}
	allowed := p.allowed(s, header, c.Quantity, v)
	if f := p.flaws.misstatement(h); plain && f != nil && f.claim.Quantity == c.Quantity {
		s.reviseGuess(f, h, c, allowed)
	}
	f := p.report(s, flawKey{check: headerCheck(h), rule: s.rule().Name, kind: wrongValue}, func(f *evidence.Finding) {
		f.Clause = fmt.Sprintf("%s states %s, of: %s", h.Name, describeHeader(h), f.Clause)
		f.Allowed, f.Seen, f.Hint = describeRange(h, c.Quantity, allowed), p.excerpt(c.Text), s.guess(h, c, allowed)
		switch stated := meant(h, c); {
		case stated.hi < allowed.lo:
			f.Message = misstates(h, c, "is too low")
		case stated.lo > allowed.hi:
			f.Message = misstates(h, c, "is too high")
		case !s.onCalendar(h, c):
			f.Message = misstates(h, c, "is not the end of a calendar window")
		default:
			f.Message, f.Allowed, f.Hint = misstates(h, c, "does not agree with its earlier values"), "values that agree on when each window ends", ""
			if earlier != nil && earlier.Header[h.Key] != nil {
				f.Seen += fmt.Sprintf(", after %s in request %d", p.excerpt(earlier.Header[h.Key][0]), earlier.Seq)
			}
		}
		if !s.onCalendar(h, c) {
			f.Allowed = fmt.Sprintf("the end of a calendar %s", s.counter.Per)
		}
	}, earlier)
	if f == nil {
		return
	}
	if f.claim = c; f.assumption == "" {
		at := "headers." + h.Name + "."
		f.assumption = p.policy.Assumes(at+"value", at+"as", at+"round", at+"accuracy")
	}
}

func misstates(h *wire.Header, c wire.Claim, how string) string {
	if h.Value.Sole() == "" || h.Each.Source != "" {
		return fmt.Sprintf("In %s, %s %s.", h.Name, c.Quantity, how)
	}
	return fmt.Sprintf("%s %s.", h.Name, how)
}

// misstatement returns the first wrong value of a header, or nil.
func (fs flaws) misstatement(h *wire.Header) *flaw {
	if i := slices.IndexFunc(fs, func(f *flaw) bool { return f.kind == wrongValue && f.check == headerCheck(h) }); i >= 0 {
		return fs[i]
	}
	return nil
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

// reviseGuess withdraws a guess at an error of one step, which is often made by
// chance, if a later value is wrong in another way.
func (s *stake) reviseGuess(f *flaw, h *wire.Header, c wire.Claim, allowed span) {
	if (f.Hint == leftOut && s.passed || f.Hint == roundedDown) && s.guess(h, c, allowed) != f.Hint {
		f.Hint = ""
	}
}

// guess explains one wrong value by a common mistake, if one fits.
func (s *stake) guess(h *wire.Header, c wire.Claim, allowed span) string {
	const year = 365 * 24 * 60 * limiter.Minute
	value, step, absolute := micros(c.Value), h.Notation.Step(), h.Notation.Unit.Absolute()
	switch {
	case c.Quantity == policies.QRemaining && s.passed && value == allowed.hi+micros(s.Cost):
		return leftOut
	case c.Quantity == policies.QWindow && value == s.counter.period/limiter.Millisecond:
		return inMilliseconds
	case !c.Quantity.Timed():
	case absolute && value >= far && h.Notation.Unit == policies.AsEpoch, value > 20*step && allowed.widen(step).touches(span{value / 1000, value / 1000}):
		return inMilliseconds
	case !absolute && value > 30*year:
		return "It looks like an epoch time, where a wait is due."
	case absolute && value < year && value > 0:
		return "It looks like a wait, where a time since the epoch is due."
	case absolute:
		return guessZone(value, allowed)
	case h.Round == policies.RoundUp && allowed.touches(meant(h, c).shift(step)):
		return roundedDown
	}
	return ""
}

// guessZone explains an instant that is off by what time zones differ by.
func guessZone(value micros, allowed span) string {
	off := (value - (allowed.lo+allowed.hi)/2).Duration().Round(30 * time.Minute)
	if off == 0 || off.Abs() > 14*time.Hour || !allowed.shift(limiter.Length(off)).touches(span{value, value}) {
		return ""
	}
	return fmt.Sprintf("It is off by about %s, as if local time were taken for UTC.", policies.Duration(off.Abs()))
}
