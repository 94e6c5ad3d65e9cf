package conform

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// furthestClock is how far a limiter's clock may be from both ours and Date
// before its absolute times are simply wrong.
const furthestClock = 30 * limiter.Second

// dates is what the Date headers say of the target's clock. They may come from a
// proxy, so they never place a window.
type dates struct {
	seen bool
	// offset bounds Date's clock less ours, and is empty if readings conflict.
	// spread holds every reading.
	offset, spread span
	// latest is the most that the offset is, if Date is written afresh each time.
	latest micros
	// several says that Date went back between two responses in a row, so that
	// more than one clock is answering.
	several bool

	// text and date are the last reading. newest is the highest, and came at answered.
	text         string
	date, newest micros
	answered     evidence.Micros
}

func newDates() *dates { return &dates{offset: span{-far, far}, spread: span{far, -far}, latest: far} }

// read takes exchanges in the order sent.
func (d *dates) read(x *evidence.Exchange) {
	lines := x.Header["Date"]
	if len(lines) != 1 {
		return
	}
	if lines[0] != d.text || !d.seen {
		t, err := http.ParseTime(lines[0])
		if err != nil {
			return
		}
		d.text, d.date = lines[0], limiter.At(t)
	}
	// Date is cut to the second, and some servers renew it only once in one.
	blur := drifted(0, micros(x.Received))
	reading := span{d.date - micros(x.Received), d.date - micros(x.Sent)}
	d.offset = d.offset.meet(span{reading.lo - blur, reading.hi + 2*limiter.Second + blur})
	d.latest = min(d.latest, reading.hi+limiter.Second)
	d.spread, d.several = d.spread.hull(reading), d.several || d.date < d.newest && x.Sent >= d.answered
	if d.seen = true; d.date > d.newest {
		d.newest, d.answered = d.date, x.Received
	}
}

// apart is how far the clocks may be from each other.
func (d *dates) apart() micros { return d.spread.hi - d.spread.lo }

// A headerClock bounds the clock that a header's absolute times are on.
type headerClock struct {
	// offset is that clock less ours.
	offset span
	at     micros
	stake  *stake // the last that narrowed it
	// exact says that its times fall on whole steps, so that rounding cannot show.
	exact bool
}

func (p *pass) clockOf(header int, s *stake) *headerClock {
	tally := &p.headers[header]
	c := tally.clocks[s.Replica]
	if c == nil {
		start := limiter.At(p.history.Start)
		c = &headerClock{offset: span{start, start}.hull(p.dates.spread).widen(furthestClock), at: s.received}
		if tally.clocks == nil {
			tally.clocks = map[int]*headerClock{}
		}
		tally.clocks[s.Replica] = c
	}
	c.offset, c.at = c.offset.widen(drifted(c.at, s.received)), max(c.at, s.received)
	return c
}

// setClock narrows a header's clock by a statement that fits.
func (p *pass) setClock(s *stake, said saying) {
	h := p.format.Headers[said.header]
	for _, claim := range said.Claims {
		if claim.Quantity.Timed() && h.Notation.Unit.Absolute() {
			c, stated := p.clockOf(said.header, s), meant(h, claim)
			if boundary, bound := s.boundary(h, claim); bound {
				stated, c.exact = span{boundary, boundary}, s.counter.period%h.Notation.Step() == 0
			}
			at := s.instant(s.wait(h, claim.Quantity, s.view(lensOf(said.header))))
			if narrowed := c.offset.meet(span{stated.lo - at.hi, stated.hi - at.lo}); narrowed != c.offset && !narrowed.empty() {
				c.offset, c.stake, s.kept = narrowed, s, true
			}
		}
	}
}

// keepsTime reports that a clock so far from ours may be ours or Date's, or that
// Date is no guide.
func (p *pass) keepsTime(offset span) bool {
	start := limiter.At(p.history.Start)
	offset = offset.widen(p.tolerance)
	return p.dates.offset.empty() || offset.touches(span{start, start}) || p.dates.seen && offset.touches(p.dates.offset)
}

// judgeClocks compares each header's clock with ours and with Date's. One that is
// steadily off from both may just be a wrong clock, which is no violation, unless
// the gap is that of a known mistake.
func (p *pass) judgeClocks() {
	start := limiter.At(p.history.Start)
	for i, h := range p.format.Headers {
		for _, replica := range slices.Sorted(maps.Keys(p.headers[i].clocks)) {
			c := p.headers[i].clocks[replica]
			if c.stake == nil || p.keepsTime(c.offset) {
				continue
			}
			// Of the times that Date allows, the earliest is the one that it proves.
			truth, step, period := span{start, start}, h.Notation.Step(), c.stake.counter.period
			if p.dates.seen {
				truth = span{p.dates.offset.lo, min(max(p.dates.latest, p.dates.offset.lo), p.dates.offset.lo+limiter.Second/2)}
			}
			f := p.report(c.stake, flawKey{check: headerCheck(h), rule: c.stake.rule().Name, kind: wrongValue}, func(f *evidence.Finding) {
				gap := (c.offset.lo+c.offset.hi)/2 - truth.lo
				f.Message = fmt.Sprintf("%s is steadily about %s %s.", h.Name, max(gap, -gap).Duration().Round(1e8), map[bool]string{true: "early", false: "late"}[gap < 0])
				f.Allowed, f.Seen = describeHeader(h)+", by Date or by this machine's clock", p.quote(c.stake.Header[h.Key][0])
			})
			off := func(by micros) bool {
				return p.dates.seen && c.stake.counter.skew == 0 && c.offset.widen(p.tolerance).touches(truth.shift(by))
			}
			switch {
			case f == nil:
			case off(-step) && !c.exact && h.Round != policies.RoundDown:
				f.Hint = "It looks rounded down, or is on a clock that far behind Date; a client that obeys it comes back too early."
			case off(-step/2) && !c.exact && h.Round == policies.RoundUp:
				f.Hint = "It looks rounded to the nearest, or is on a clock that far behind Date; a client that obeys it may come back too early."
			case off(period) || off(-period):
				f.Hint = "It is off by one window."
			default:
				f.assumption = "the limiter's clock agreeing with Date or with this machine's"
			}
		}
	}
}
