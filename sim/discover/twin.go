package discover

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A counter is one key's state under a reference algorithm, on the run's clock.
type counter interface {
	// status returns what fits at an instant, and when one more request will.
	status(at micros) (remaining int64, retry micros)
	charge(at micros, n int64)
	clone() counter
}

type stateOf[S any] struct {
	algorithm limiter.Algorithm[S]
	state     S
	// origin is the algorithm's time at the start of the run.
	origin limiter.Time
}

func (c *stateOf[S]) status(at micros) (int64, micros) {
	status := c.algorithm.Status(c.state, c.origin+limiter.Time(at), 1)
	return status.Remaining, micros(status.Retry - c.origin)
}

func (c *stateOf[S]) charge(at micros, n int64) {
	if n > 0 {
		c.state = c.algorithm.Charge(c.state, c.origin+limiter.Time(at), n)
	}
}

func (c *stateOf[S]) clone() counter {
	clone := *c
	if entries, isLog := any(&clone.state).(*limiter.Entries); isLog {
		*entries = entries.Clone()
	}
	return &clone
}

// A twin is a survivor made to run, to predict what the target would do if it
// followed that rule. Twins only choose probes: they refute nothing.
type twin struct {
	candidate
	limit *reference.Limit
	// phase is how long before the run a window began.
	phase micros
	// now is its counter as the next probe will find it.
	now counter
}

func newTwin(c candidate) *twin {
	if c.align == policies.Unspecified { // Fresh callers begin their own windows.
		c.align = policies.FirstRequest
	}
	return &twin{candidate: c, limit: reference.New(c.policy()).Limits[0]}
}

func (t *twin) period() micros { return micros(t.limit.Period()) }

func (t *twin) newCounter() counter {
	origin := 4*t.limit.Period() + limiter.Time(t.phase) + limiter.Minute/t.limit.Period()*t.limit.Period()
	switch l := t.limit; {
	case l.Bucket != nil:
		return &stateOf[limiter.Level]{algorithm: l.Bucket, origin: origin}
	case l.Log != nil:
		return &stateOf[limiter.Entries]{algorithm: l.Log, origin: origin}
	default:
		return &stateOf[limiter.Counts]{algorithm: l.Window, origin: origin}
	}
}

// A beat is the waves of one lane that came too close together to tell apart.
type beat struct {
	at                micros
	admitted, refused int64
}

type tape struct {
	fresh bool
	beats []beat
}

// tapes shortens the lanes for replay.
func tapes(lanes []*lane, within micros) (all []tape) {
	for _, l := range lanes {
		t := tape{fresh: l.fresh}
		for _, w := range l.waves {
			n := len(t.beats)
			if n == 0 || w.at()-t.beats[n-1].at > within || t.beats[n-1].refused > 0 && w.admitted > 0 {
				t.beats, n = append(t.beats, beat{at: w.at()}), n+1
			}
			t.beats[n-1].admitted += w.admitted
			t.beats[n-1].refused += w.refused
		}
		all = append(all, t)
	}
	return all
}

// replay charges the twin as the target was charged, and counts the beats that it
// would have decided otherwise, up to most. It returns the last lane's counter.
func (t *twin) replay(all []tape, most int) (last counter, misses int) {
	for _, lane := range all {
		last = t.newCounter()
		if !lane.fresh && t.align == policies.FirstRequest && t.phase < t.period()/2 {
			last.charge(-2*t.phase, 1) // Half the phases stand for a window that was open already.
		}
		for _, b := range lane.beats {
			remaining, _ := last.status(b.at)
			unused := remaining - b.admitted
			switch last.charge(b.at, b.admitted); {
			case unused > 0 && b.refused > 0 && !lane.fresh && b.at < t.fill():
				last.charge(b.at, unused) // It was spent before the run.
			case unused > 0 && b.refused > 0, unused < 0:
				if misses++; misses > most {
					return nil, misses
				}
			}
			for i := int64(0); t.counts && i < b.refused; i += t.limit.Capacity() {
				last.charge(b.at, min(b.refused-i, t.limit.Capacity()))
			}
		}
	}
	return last, misses
}

// fitPhase places the twin's windows where they best explain the tapes, among
// phases within reach of its own, and returns its misses.
func (t *twin) fitPhase(all []tape, reach micros, random *rand.Rand) int {
	const tries, closer = 40, 12
	best, fewest, per := t.phase, math.MaxInt, t.period()
	for n := tries; fewest > 0 && reach > 0; n, reach = closer, reach/micros(n)*2 {
		around, shift := best, random.Float64()
		for _, i := range random.Perm(n) {
			t.phase = ((around+micros((2*(float64(i)+shift)/float64(n)-1)*float64(reach)))%per + per) % per
			if _, misses := t.replay(all, fewest-1); misses < fewest {
				best, fewest = t.phase, misses
			}
		}
		if reach < per/500 {
			break
		}
	}
	t.phase = best
	return fewest
}

// mostTwins is the size of a twinSet.
const mostTwins = 64

// twins returns survivors from all over the field, ready for the next probe.
func (r *run) twins() (twins []*twin) {
	alive := r.field.alive()
	all := tapes(r.lanes, r.blur()/2)
	for _, fam := range alive {
		for _, t := range r.fittest(fam, min(mostTwins/len(alive), 32), all) {
			if t.now = t.newCounter(); !r.keying.minted {
				t.now, _ = t.replay(all, math.MaxInt)
			}
			twins = append(twins, t)
		}
	}
	return twins
}

// fittest returns n twins of a family. Where they need a phase, it takes those for
// which one is found that best explains the tapes.
func (r *run) fittest(fam *family, n int, all []tape) (twins []*twin) {
	phased := fam.align == policies.Calendar || fam.algorithm.Windowed() && !r.keying.minted
	if !phased {
		for _, c := range fam.sample(n, r.random) {
			twins = append(twins, newTwin(c))
		}
		return twins
	}
	misses := map[*twin]int{}
	for _, c := range fam.sample(2*n, r.random) {
		t := newTwin(c)
		twins, misses[t] = append(twins, t), t.fitPhase(all, t.period()/2, r.random)
	}
	// The edges are always kept, as only they can shrink the hull.
	edges := min(2, n/2, len(twins))
	rest := twins[edges:]
	r.random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	slices.SortStableFunc(rest, func(a, b *twin) int { return misses[a] - misses[b] })
	return twins[:min(n, len(twins))]
}

// sample returns n survivors: those at the edges, and others spread between them.
func (fam *family) sample(n int, random *rand.Rand) (found []candidate) {
	hull := fam.hull
	var parts []box
	var total float64
	for _, c := range fam.cells {
		part := box{
			interval[int64]{max(c.capacity.lo, hull.capacity.lo), min(c.capacity.hi, hull.capacity.hi)},
			interval[micros]{max(c.period.lo, hull.period.lo), min(c.period.hi, hull.period.hi)},
		}
		if !part.empty() {
			parts, total = append(parts, part), total+part.period.width()
		}
	}
	slices.SortFunc(parts, func(a, b box) int { return int(a.period.lo - b.period.lo) })
	add := func(b box, share float64) {
		s := fam.shape
		if s.algorithm == policies.SlidingCounter && s.round == "" {
			s.round = []policies.Rounding{policies.RoundUp, policies.RoundDown}[random.IntN(2)]
		}
		found = append(found, s.with(b.capacity.lo+random.Int64N(b.capacity.hi-b.capacity.lo+1), b.period.at(share)))
	}
	for i, edge := range fam.edges {
		if len(found) < n && !slices.Contains(fam.edges[:i], edge) {
			add(edge, 0.5)
		}
	}
	step := total / float64(max(n-len(found), 1))
	next := step * random.Float64()
	for _, part := range parts {
		for width := part.period.width(); next < width && len(found) < n; next += step {
			add(part, next/width)
		}
		next -= part.period.width()
	}
	return found
}
