package conform

import (
	"slices"

	"github.com/limitrig/limitrig/reference/limiter"
)

// A window bounds a fixed window or a sliding counter. Given where the window
// began, the count is plain. That is unknown, so each lens keeps the set of
// beginnings that nothing has refuted, and a request is illegal when none is left.
type window struct {
	ledger
	origin origin
	// low and high round the weighted count down and up: a server may do either.
	low, high limiter.Window
}

// An origin knows where the window of a request can have begun.
type origin interface {
	open(s *stake, oldestFlight micros)
	// starts appends to room the beginnings that the lens allows, among those within.
	starts(room []span, s *stake, l lens, within span) []span
	learn(s *stake, l lens, starts spanSet)
	// close returns the latest beginning of a window that surely holds s, if it
	// holds a later request.
	close(s *stake, within span) micros
}

func newWindow(s *setting, o origin) *window {
	w := &window{ledger: newLedger(s), origin: o, low: *s.Window}
	w.low.Anchor, w.low.Bias = limiter.FirstRequest, 0 // The state that it is given says where it began.
	w.high = w.low
	w.high.Bias = w.high.Per - 1
	if s.exact {
		w.low.Bias, w.high.Bias = s.Window.Bias, s.Window.Bias
	}
	return w
}

func (w *window) open(s *stake) {
	w.ledger.open(s)
	w.origin.open(s, w.oldestFlight(s.sent))
}

func (w *window) close(s *stake) { w.settle(s, w.origin.close(s, w.within(s))) }

// within is where any window that holds s began.
func (w *window) within(s *stake) span { return span{s.sent - w.lag - w.period + 1, s.received} }

// starts returns the possible beginnings. They last until the next call.
func (w *window) starts(s *stake, l lens) []span {
	within := w.within(s)
	starts := w.origin.starts(w.scratch.starts[:0], s, l, within)
	if len(starts) == 0 { // A contradiction has been reported; begin afresh.
		starts = append(starts, within)
	}
	w.scratch.starts = starts
	return starts
}

// grain is how finely start is cut. A weighted count does not move one way with the
// beginning, so for one the pieces must be small enough to shave.
func (w *window) grain(s *stake, start span) micros {
	if !w.Window.Sliding || w.late.since(w.within(s).lo-w.period) == 0 || w.brief && w.roomy(s) {
		return far
	}
	return max(max(w.period, start.hi-start.lo)/48, (w.lag-w.tolerance)/2) + 1 // Drift blurs any finer.
}

// cut returns starts in pieces, which last until the next call.
func (w *window) cut(s *stake, starts []span) []span {
	pieces := w.scratch.pieces[:0]
	for _, start := range starts {
		for lo, grain := start.lo, w.grain(s, start); lo <= start.hi; lo += grain {
			pieces = append(pieces, span{lo, min(lo+grain-1, start.hi)})
		}
	}
	w.scratch.pieces = pieces
	return pieces
}

// roomy reports an admission that fits wherever the window began, and so says
// nothing of that unless its headers are judged.
func (w *window) roomy(s *stake) bool {
	return s.passed && w.early.since(w.within(s).lo+w.period-w.recovery)+s.Cost <= w.Capacity()
}

// telling reports a request whose fate may show which of two windows it fell in.
func (w *window) telling(s *stake) bool {
	starts := w.starts(s, behaviour)
	_, shared := w.origin.(*grid)
	return (len(starts) > 1 || starts[0].hi-starts[0].lo > w.period/2) && (!shared || !w.roomy(s))
}

func (w *window) view(s *stake, l lens) *view {
	pieces := w.starts(s, l)
	if !s.hurried {
		pieces = w.cut(s, pieces)
	}
	if len(pieces) == 1 {
		return s.given(pieces[0])
	}
	v := &w.scratch.hull
	*v = *s.given(pieces[0])
	for _, piece := range pieces[1:] {
		v.include(s.given(piece))
	}
	return v
}

func (w *window) explains(s *stake, l lens, test func(*view) bool, learn bool) bool {
	starts := w.starts(s, l)
	if s.hurried {
		first, fits := starts[0], func(start span) bool { return test(s.given(start)) }
		if fits(span{first.lo, min(first.lo+w.grain(s, first)-1, first.hi)}) {
			return true
		}
		if !learn && !slices.ContainsFunc(starts, fits) {
			return false
		}
		s.hurried = false
	}
	holds := func(start span) bool {
		if w.effort != nil {
			w.effort.spent++
		}
		return test(s.given(start))
	}
	pieces := w.cut(s, starts)
	if !learn {
		return slices.ContainsFunc(pieces, holds)
	}
	if !w.brief || !w.roomy(s) || !holds(pieces[0]) { // A lock-out fails it wherever the window began.
		for i, piece := range pieces {
			pieces[i] = piece.shave(holds, max(200, (w.lag-w.tolerance)/4)) // µs; far below the blur of any clock
		}
	}
	left := normalise(pieces)
	w.origin.learn(s, l, left)
	return len(left) > 0
}

func (w *window) bound(s *stake, start span, v *view) {
	per := w.period
	now := span{max(s.sent-w.lag, start.lo), s.received}
	end := start.shift(per)
	// The least is at the end of the request in the earliest window, with what is
	// in doubt put in the window before; the most is the other way about.
	atLeast, atMost := min(now.hi, end.lo-1), max(now.lo, start.hi)
	counts := func(at micros, count func(since micros) int64, since micros) limiter.Counts {
		c := limiter.Counts{Start: at, Current: count(since)}
		if w.Window.Sliding {
			c.Previous = count(since-per) - c.Current
		}
		return c
	}
	least := counts(start.lo, func(since micros) int64 { return w.surely(s, since) }, start.hi)
	most := counts(start.hi, func(since micros) int64 { return w.possible(s, since) }, start.lo)
	if w.foreign && w.Window.Sliding {
		most.Previous = unknownCost
	}
	most.Current, most.Previous = w.capped(most.Current), w.capped(most.Previous)
	crowd := least
	if now.hi < end.lo && s.passed {
		crowd = counts(start.lo, func(since micros) int64 { return w.crowded(s, since) }, start.hi)
	}
	if w.skew > 0 { // A clock that is ahead may have put earlier requests in the next window.
		ahead := w.late.since(end.lo)
		least.Current, crowd.Current = max(least.Current-ahead, 0), max(crowd.Current-ahead, 0)
	}
	v.least, v.most = float64(w.low.Used(least, atLeast)), float64(w.high.Used(most, atMost))
	v.crowd, v.reset = float64(w.low.Used(crowd, atLeast)+s.Cost), span{max(end.lo-now.hi, 0), min(end.hi-now.lo, per)}
	if v.next, v.retry = v.reset, v.reset; least.Current+s.shown.least == 0 { // Remaining may have nowhere to rise.
		v.next.lo = 0
	}
	if w.Window.Sliding && !w.brief {
		least.Current, most.Current = least.Current+s.shown.least, most.Current+s.shown.most
		cost := min(s.Cost, w.Capacity())
		v.next = span{0, w.recovery}
		v.retry = span{
			max(w.low.Status(least, atLeast, cost).Retry-now.hi, 0),
			min(w.high.Status(most, atMost, cost).Retry-now.lo, w.recovery),
		}
	}
}
