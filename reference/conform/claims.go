package conform

import (
	"math"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// slack allows for a server that keeps time in whole milliseconds.
const slack = limiter.Millisecond

func constant(q policies.Quantity) bool {
	return q == policies.QLimit || q == policies.QRate || q == policies.QWindow
}

// allowed bounds a quantity under a view: a count, a wait, or for an absolute
// header an instant on the server's clock.
func (p *pass) allowed(s *stake, header int, q policies.Quantity, v *view) span {
	k, h := s.counter, p.format.Headers[header]
	exactly := func(n int64) span { return span{micros(n), micros(n)} }
	switch q {
	case policies.QLimit:
		return exactly(k.Capacity())
	case policies.QRate:
		return exactly(int64(k.Limit.Limit))
	case policies.QWindow:
		return span{k.period / limiter.Second, (k.period + limiter.Second - 1) / limiter.Second}
	case policies.QRemaining:
		return s.remaining(v)
	case policies.QUsed:
		remaining := s.remaining(v)
		if k.CountRejections && remaining.lo == 0 {
			remaining.lo = -far // The count may run on past the limit.
		}
		return span{micros(k.Capacity()) - remaining.hi, micros(k.Capacity()) - remaining.lo}
	default:
	}
	wait := s.wait(h, q, v)
	if !h.Notation.Unit.Absolute() {
		return wait
	}
	at, offset := s.instant(wait), p.clockOf(header, s).offset
	return span{at.lo + offset.lo, at.hi + offset.hi}
}

func (s *stake) remaining(v *view) span {
	k := s.counter
	lo := math.Floor(k.capacity() - v.most - float64(s.shown.most))
	hi := math.Floor(float64(k.ceiling()) - v.least - float64(s.shown.least) + epsilon)
	if s.refused {
		hi = min(hi, float64(s.Cost-1))
	}
	if !s.passed && k.lockout > 0 {
		lo = 0
	}
	hi = max(min(hi, k.capacity()), 0)
	return span{micros(min(max(lo, 0), hi)), micros(hi)}
}

func (s *stake) wait(h *wire.Header, q policies.Quantity, v *view) span {
	wait := v.reset
	switch {
	case q == policies.QRetryAfter && s.kind != Rejected:
		wait = span{0, max(v.retry.hi, v.reset.hi)}
	case q == policies.QRetryAfter, q == policies.QNext && s.refused && s.Cost == 1:
		wait = v.retry
	case q == policies.QNext:
		wait = v.next
	}
	period := s.counter.period
	if h.Accuracy == policies.WholeWindow {
		wait = span{max(wait.lo, period), max(wait.hi, period)}
	}
	wait.hi += s.counter.skew // It may count from what a clock ahead of its own wrote.
	if wait = wait.widen(slack); h.Accuracy == policies.AtLeast {
		wait.hi = max(wait.hi, period)
	}
	return wait
}

// instant is when a wait from the decision ends, on our clock.
func (s *stake) instant(wait span) span {
	return span{s.sent - s.counter.tolerance + wait.lo, s.received + wait.hi}
}

// meant is what a claim can stand for, before rounding.
func meant(h *wire.Header, c wire.Claim) span {
	if !c.Quantity.Timed() {
		return span{micros(c.Value), micros(c.Value)}
	}
	lo, hi := h.Unrounded(micros(c.Value))
	return span{lo, hi}
}

func (p *pass) claimFits(s *stake, header int, c wire.Claim, v *view) bool {
	h := p.format.Headers[header]
	return p.allowed(s, header, c.Quantity, v).touches(meant(h, c)) && s.onCalendar(h, c)
}

// onCalendar reports that an absolute reset is the end of some calendar window.
// That holds whatever the server's clock says.
func (s *stake) onCalendar(h *wire.Header, c wire.Claim) bool {
	boundary, bound := s.boundary(h, c)
	return !bound || boundary >= meant(h, c).lo
}

// boundary returns the last end of a calendar window that a claim can mean, and
// whether it has to mean one. Of windows shorter than its step it may mean several.
func (s *stake) boundary(h *wire.Header, c wire.Claim) (at micros, bound bool) {
	k := s.counter
	if c.Quantity != policies.QReset || !h.Notation.Unit.Absolute() || h.Accuracy != policies.Exact ||
		!k.Calendar() || k.Rule.Align != policies.Calendar || k.lockout > 0 || k.period < h.Notation.Step() {
		return 0, false
	}
	_, at = k.Window.Index(max(meant(h, c).hi, 0))
	return at, true
}

func (p *pass) fits(s *stake, said saying, learn bool) bool {
	return s.explains(lensOf(said.header), func(v *view) bool {
		for _, c := range said.Claims {
			if !p.claimFits(s, said.header, c, v) {
				return false
			}
		}
		return s.behaves(v)
	}, learn)
}

// judgeSaying checks a statement that can only be about the stake's rule.
func (p *pass) judgeSaying(s *stake, said saying) {
	if len(s.heard) == 0 {
		s.heard = append(s.heard, make([]bool, len(p.headers))...)
	}
	varies := func(c wire.Claim) bool { return !constant(c.Quantity) || !p.claimFits(s, said.header, c, &view{}) }
	if s.heard[said.header] = true; !slices.ContainsFunc(said.Claims, varies) {
		return // It is right, and teaches nothing of the counter.
	}
	fits := p.fits(s, said, false)
	for _, c := range said.Claims {
		holds := fits || s.explains(lensOf(said.header), func(v *view) bool { return p.claimFits(s, said.header, c, v) }, false)
		if p.sample(s, said.header, c, holds); !holds {
			p.wrongValue(s, said.header, c)
		} else {
			p.judgeTwins(s, said.header, c)
		}
	}
	if fits {
		p.setClock(s, said)
	}
	if s.counter.window != nil && !s.hurried {
		p.fits(s, said, true)
	}
	p.headers[said.header].latest[s.counter.RuleIndex] = s.Exchange
}
