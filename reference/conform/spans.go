package conform

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/reference/limiter"
)

// micros is an instant since the start of the run, on our clock, or a length.
type micros = limiter.Time

// far is beyond any instant or count, and safe to add to.
const far = 1 << 58

// A span holds every value from lo to hi, both included.
type span struct{ lo, hi micros }

func (s span) empty() bool { return s.lo > s.hi }

func (s span) meet(other span) span { return span{max(s.lo, other.lo), min(s.hi, other.hi)} }

func (s span) touches(other span) bool { return !s.meet(other).empty() }

func (s span) hull(other span) span { return span{min(s.lo, other.lo), max(s.hi, other.hi)} }

func (s span) shift(by micros) span { return span{s.lo + by, s.hi + by} }

func (s span) widen(by micros) span { return span{s.lo - by, s.hi + by} }

// A spanSet is a list of spans in order, none touching the next. One that an
// anchor has stored is never changed.
type spanSet []span

func (set spanSet) widen(by micros) (wider spanSet) {
	for _, s := range set {
		wider = append(wider, s.widen(by))
	}
	return wider
}

// normalise sorts and merges spans in place. Of very many it joins the nearest,
// which only forgets knowledge.
func normalise(spans []span) spanSet {
	const most = 32
	if len(spans) == 1 && !spans[0].empty() {
		return spans
	}
	spans = slices.DeleteFunc(spans, span.empty)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	for gap := micros(1); ; gap *= 8 {
		merged := spans[:0]
		for _, s := range spans {
			if last := len(merged) - 1; last >= 0 && s.lo <= merged[last].hi+gap {
				merged[last] = merged[last].hull(s)
			} else {
				merged = append(merged, s)
			}
		}
		if spans = merged; len(spans) <= most {
			return spans
		}
	}
}

// repeats appends the parts of within that are s moved by a whole number of
// periods, each move widening it by blur.
func (s span) repeats(out []span, period, blur micros, within span) []span {
	const most = 64 // A response slower than this many windows says nothing of the phase.
	first, last := floorDiv(within.lo-s.hi, period), floorDiv(within.hi-s.lo, period)+1
	if last-first > most {
		return append(out, within)
	}
	for k := first; k <= last; k++ {
		if part := s.shift(k * period).widen(max(k, -k) * blur).meet(within); !part.empty() {
			out = append(out, part)
		}
	}
	return out
}

func floorDiv(a, b micros) micros {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

// shave cuts from both ends of s what test refutes. test must hold for a span if
// it holds for any point in it, so nothing possible is ever cut.
// It may leave as much as fine at each end.
func (s span) shave(test func(span) bool, fine micros) span {
	// edge returns the first value, going from start to end, that is not refuted.
	edge := func(start, end micros) micros {
		if test(span{start, start}) {
			return start
		}
		for max(end-start, start-end) > fine {
			middle := start + (end-start)/2
			if test(span{min(start, middle), max(start, middle)}) {
				end = middle
			} else {
				start = middle
			}
		}
		return start
	}
	if !test(s) {
		return span{1, 0}
	}
	s.lo = edge(s.lo, s.hi)
	s.hi = edge(s.hi, s.lo)
	return s
}
