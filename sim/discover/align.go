package discover

import (
	"math"
	"net/http"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// alignment says where windows begin. A grid is the calendar's if it fits our
// clock, or that of Date.
func (r *run) alignment(found *finding, full *evidence.History) (policies.Align, string) {
	switch c := found.rule; {
	case !c.algorithm.Windowed():
		return "", ""
	case !found.group.aligned():
		return policies.Unspecified, "windows on a grid and from the first request both fit"
	case c.align == policies.FirstRequest:
		return c.align, "a window begins with the request that finds none open"
	case c.align == policies.Unspecified:
		return c.align, "each caller's windows run on from its first request"
	}
	t, all := newTwin(found.rule), tapes(r.lanes, r.blur()/2)
	per := t.period()
	fewest := t.fitPhase(all, per/2, r.random)
	fitted := t.phase
	for _, clock := range []interval[micros]{{micros(r.start.UnixMicro()), micros(r.start.UnixMicro())}, dateAtStart(full)} {
		reach := (clock.hi-clock.lo)/2 + 2*r.blur()
		if t.phase = (clock.lo + clock.hi) / 2 % per; clock.lo == 0 || reach <= 0 || reach > per/4 {
			continue
		}
		gap := (t.phase - fitted + per) % per
		if min(gap, per-gap) <= reach+per/200 || found.rule.algorithm == policies.FixedWindow && r.turnsWith(clock, per) || t.fitPhase(all, reach, r.random) <= fewest {
			return policies.Calendar, "windows begin on the clock"
		}
	}
	return policies.Unspecified, "windows follow a grid, which was not seen to be the clock's"
}

// turnsWith reports that each time a fixed window was seen to end, one did on a clock
// that read within bounds as the run began. Unlike a twin, this is not misled by late answers.
func (r *run) turnsWith(clock interval[micros], per micros) bool {
	const drift = 5000 // A clock may gain or lose one part in so many.
	sharp := false
	for _, l := range r.lanes {
		for i := 1; i < len(l.waves); i++ {
			full, fresh := l.waves[i-1], l.waves[i]
			if full.refused == 0 || fresh.admitted == 0 {
				continue
			}
			from, to := full.span().lo, fresh.span().hi
			blur := evidence.FromDuration(r.Tolerance) + to/drift
			if (clock.lo+from-blur)/per == (clock.hi+to+blur)/per {
				return false
			}
			sharp = sharp || to-from+clock.hi-clock.lo < per/8
		}
	}
	return sharp
}

// dateAtStart bounds what the clock behind Date read as the run began. It is zero
// if there was no Date.
func dateAtStart(h *evidence.History) (bounds interval[micros]) {
	for _, x := range h.Exchanges {
		if date, err := http.ParseTime(http.Header(x.Header).Get("Date")); err == nil {
			at := micros(date.UnixMicro())
			if bounds.lo == 0 {
				bounds.hi = math.MaxInt64
			}
			bounds = interval[micros]{max(bounds.lo, at-x.Received), min(bounds.hi, at+evidence.Second-x.Sent)}
		}
	}
	return bounds
}
