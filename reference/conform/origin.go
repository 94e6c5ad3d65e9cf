package conform

import (
	"math"
	"slices"
)

// A grid is the origin of windows that all keys share. Its phase is found from
// behaviour alone, since neither our clock nor Date need be the limiter's.
type grid struct {
	period, lag micros
	drift       float64
	phases      []phase // by lens
}

// A phase is where windows begin, within the first period. It is nil while
// nothing is known.
type phase struct {
	spans   spanSet
	learned micros
}

func (g *grid) open(*stake, micros) {}

// close knows more than the time sent if the last window was too full for s. No
// other can begin until a period after its own, so it may be placed later. Going
// only a little way keeps the marks in order.
func (g *grid) close(s *stake, _ span) micros {
	if s.began == (span{}) {
		return s.sent - g.lag
	}
	return max(s.sent-g.lag, min(s.began.lo+g.period-2-driftedBy(g.drift, 0, g.period), s.began.hi+g.period/16))
}

func (g *grid) starts(starts []span, s *stake, l lens, within span) []span {
	p := g.phases[l]
	if p.spans == nil && l != behaviour {
		p = g.phases[behaviour]
	}
	blur := driftedBy(g.drift, p.learned, s.received)
	for _, part := range p.spans {
		starts = part.widen(blur).repeats(starts, g.period, 0, within)
	}
	return normalise(starts)
}

func (g *grid) learn(s *stake, l lens, starts spanSet) {
	if l == behaviour && len(starts) > 0 {
		s.began = starts[0].hull(starts[len(starts)-1])
	}
	folded := g.phases[l].spans[:0]
	for _, start := range starts {
		folded = start.repeats(folded, g.period, 0, span{0, g.period - 1})
	}
	if g.phases[l] = (phase{normalise(folded), s.received}); len(folded) == 0 {
		g.phases[l].spans = nil
	}
}

// An anchor is the origin of one key's windows, where a request that finds the
// counter expired begins one.
type anchor struct {
	*setting
	// runsOn says that a window may also begin just where the last one ended, as
	// a sliding counter's does.
	runsOn bool
	// latest is, for each lens, where the window of the last request answered began.
	latest []spanSet
	closed int
}

func newAnchor(s *setting, runsOn bool, lenses int) *anchor {
	before := spanSet{{-far, max(s.used, -far)}}
	return &anchor{setting: s, runsOn: runsOn, latest: slices.Repeat([]spanSet{before}, lenses)}
}

func (a *anchor) open(s *stake, oldestFlight micros) {
	s.before.starts, s.before.closed, s.before.oldestFlight = a.latest, a.closed, oldestFlight
	s.starts = append(s.starts[:0], make([]spanSet, len(a.latest))...)
}

func (a *anchor) starts(starts []span, s *stake, l lens, within span) []span {
	known := s.before.starts[l]
	for _, part := range known {
		if starts = append(starts, part.meet(within)); a.runsOn && part.hi > -far {
			part.lo = max(part.lo, part.hi-a.period)
			blur := micros(math.Ceil(a.drift * float64(a.period)))
			starts = part.repeats(starts, a.period, blur, within.meet(span{part.lo, far}))
		}
	}
	// Any request not yet answered when s was sent may have begun a new window.
	fresh := span{max(known[0].lo+a.recovery-(a.lag-a.tolerance), s.before.oldestFlight-a.lag), far}
	if a.foreign {
		fresh.lo = known[0].lo + a.period - a.lag
	}
	return normalise(append(starts, fresh.meet(within)))
}

func (a *anchor) learn(s *stake, l lens, starts spanSet) {
	if len(starts) == 0 && l == behaviour {
		starts = spanSet{{s.sent - a.lag - a.period, s.received}}
	} else if len(starts) == 0 {
		starts = s.starts[behaviour]
	}
	s.keep(l, starts)
}

// keep stores where the stake's window began, sharing an equal set if there is one.
func (s *stake) keep(l lens, starts spanSet) {
	switch {
	case slices.Equal(starts, s.starts[l]):
	case slices.Equal(starts, s.before.starts[l]):
		s.starts[l] = s.before.starts[l]
	default:
		s.starts[l] = slices.Clone(starts)
	}
}

func (a *anchor) close(s *stake, within span) micros {
	shared := true // with the stakes that are open
	for l := range lens(len(a.latest)) {
		if s.starts[l] == nil {
			a.scratch.starts = a.starts(a.scratch.starts[:0], s, l, within)
			s.keep(l, a.scratch.starts)
		}
		if slices.Equal(s.starts[l], a.latest[l]) {
			continue
		}
		if shared {
			a.latest, shared = slices.Clone(a.latest), false
		}
		a.latest[l] = a.after(s, l, within)
	}
	a.closed++
	// No other window can begin until a period after its own did.
	return max(s.sent-a.lag, s.starts[behaviour][0].lo+a.period-1-(a.lag-a.tolerance))
}

// after returns where the latest window began, once s has been answered.
func (a *anchor) after(s *stake, l lens, within span) spanSet {
	own := s.starts[l]
	switch {
	case len(own) == 0:
		own = spanSet{within}
		s.starts[l] = own
		fallthrough
	case s.least == 0 && (!s.refused || s.hopeless() || s.counter.lockout > 0): // It may have left the counter as it was.
		return normalise(slices.Concat(a.latest[l], own))
	case s.before.closed == a.closed:
		return own
	}
	// It overlapped others: the latest window is its own or theirs.
	floor, both := span{max(own[0].lo, a.latest[l][0].lo), far}, slices.Concat(a.latest[l], own)
	for i := range both {
		both[i] = both[i].meet(floor)
	}
	return normalise(both)
}
