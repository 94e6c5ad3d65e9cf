package conform

import (
	"math"
	"slices"

	"github.com/limitrig/limitrig/reference/limiter"
)

// A bucket bounds the tokens missing from a token bucket. Placing admissions as
// early as they can have been gives the least, and as late gives the most.
//
// A level is kept as missing tokens plus the refill since time 0, which does not
// change as time passes.
type bucket struct {
	*setting
	fast, slow float64 // bounds on the refill, in tokens a microsecond

	// The least is the worst span: the tokens taken by the admissions wholly
	// inside it, less its refill. Spans begin when a request is sent. Those that
	// begin between two requests still in flight fare alike from now on, so each
	// flight keeps the highest level of the spans that begin up to it, and tail
	// that of the spans that begin after the last.
	flights []flight
	tail    float64
	top     float64 // the highest of them all

	late float64 // the level with everything settled placed late
	// recent were answered too lately for the server's clock to have moved.
	recent     queue[mark]
	recentCost int64
	refunds    int64 // the most that open requests may give back
}

type flight struct {
	*stake
	level float64
}

func newBucket(s *setting) *bucket {
	rate := float64(s.Limit.Limit) / float64(s.Period())
	b := &bucket{setting: s, fast: rate * (1 + s.drift) * float64(s.copies), tail: math.Inf(-1), top: math.Inf(-1), late: math.Inf(-1)}
	// Limiters that count in thousandths, as nginx does, round each refill down,
	// and their rate down to a thousandth of a request a second.
	b.slow = rate*(1-s.drift-0.001) - min(0.001/float64(limiter.Second), 0.05*rate)
	if s.used > -far {
		b.late = b.slow*float64(s.used) + float64(s.ceiling())
	}
	return b
}

func (b *bucket) open(s *stake) {
	read := s.sent - b.tolerance
	for len(b.recent.items()) > 0 && b.recent.items()[0].at <= read {
		m := b.recent.pop()
		refilled := b.slow * float64(m.at)
		b.late = min(max(b.late, refilled)+float64(m.cost), refilled+float64(b.ceiling()))
		b.recentCost -= m.cost
	}
	s.before.least = b.top
	s.before.most = max(b.late-b.slow*float64(read), 0) + float64(b.recentCost)
	b.refunds += s.refund
	if s.most > 0 {
		b.flights = append(b.flights, flight{s, max(b.tail, b.fast*float64(read))})
		b.tail, b.top = math.Inf(-1), max(b.top, b.fast*float64(read))
	}
}

// level is the highest of all spans, with cost added to the first n flights'.
func (b *bucket) level(n int, cost float64) float64 {
	level := b.tail
	for i, f := range b.flights {
		if i < n {
			f.level += cost
		}
		level = max(level, f.level)
	}
	return level
}

func (b *bucket) position(s *stake) int {
	return slices.IndexFunc(b.flights, func(f flight) bool { return f.stake == s })
}

func (b *bucket) bound(s *stake, _ span, v *view) {
	cost, now := float64(s.Cost), b.fast*float64(s.received)+float64(b.refunds-s.refund)
	level := min(s.before.least, b.top)
	v.least, v.most = max(level-now, 0), s.before.most
	if others := s.overlapping(); b.Rule.Queue { // It hands out turns in order, so its clock never goes back.
		v.most += float64(others)
	} else if others > 0 {
		// A server may read its clock before it takes its turn, and so decide
		// overlapping requests against the order of their times.
		v.most += float64(others) + b.fast*float64(s.received-s.sent)
	}
	if v.most = min(v.most, float64(b.ceiling())); b.foreign {
		v.most = float64(b.ceiling())
	}
	if v.crowd = v.least + cost; s.passed {
		v.crowd = max(b.level(b.position(s)+1, cost)-now, v.crowd)
	}
	if b.Rule.Queue { // Answers leave a queue one at a time, whatever it holds.
		v.crowd += b.capacity() - cost
	}

	// A header may be written as late as the response.
	least := max(level, b.fast*float64(s.sent-b.tolerance)) + float64(s.shown.least) - now
	if !s.passed {
		least = v.least
	}
	most := min(v.most+float64(s.shown.most), float64(b.ceiling()))
	until := func(missing float64) span {
		return span{micros(max(least-missing, 0) / b.fast), micros(math.Ceil(max(most-missing, 0) / b.slow))}
	}
	v.reset, v.retry = until(0), until(max(b.capacity()-cost, 0))
	v.next = span{0, micros(math.Ceil(1 / b.slow))}
}

func (b *bucket) close(s *stake) {
	b.refunds -= s.refund
	if s.most > 0 {
		b.recent.push(mark{at: s.received, cost: s.most})
		b.recentCost += s.most
	}
	i := b.position(s)
	if i < 0 {
		return
	}
	if s.passed {
		for j := range b.flights[:i+1] {
			b.flights[j].level += float64(s.least)
		}
	}
	if s.refund > 0 {
		// A refund gives back the whole cost, though some has refilled meanwhile.
		credit := min(float64(s.refund), b.fast*float64(s.received-s.sent+b.tolerance))
		for j := i + 1; j < len(b.flights); j++ {
			b.flights[j].level -= credit
		}
		b.tail -= credit
	}
	if i+1 < len(b.flights) {
		b.flights[i+1].level = max(b.flights[i+1].level, b.flights[i].level)
	} else {
		b.tail = max(b.tail, b.flights[i].level)
	}
	if b.flights = slices.Delete(b.flights, i, i+1); s.passed || s.refund > 0 {
		b.top = b.level(0, 0)
	}
}
