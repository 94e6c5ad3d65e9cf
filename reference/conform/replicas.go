package conform

import (
	"slices"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// furthestSkew is how far apart replicas' clocks may be when Date does not show it.
const furthestSkew = 3 * limiter.Second

// replicaDates holds the dates of each replica apart.
type replicaDates map[int]*dates

func (r replicaDates) read(x *evidence.Exchange) {
	d := r[x.Replica]
	if d == nil {
		d = newDates()
		r[x.Replica] = d
	}
	d.read(x)
}

// skew returns how far apart the clocks of the replicas may be, or 0 if that is not
// in question, and whether more than one clock answers as a single replica.
func (r replicaDates) skew(strict *pass) (skew micros, several bool) {
	clocks := span{far, -far}
	for _, d := range r {
		if several = several || d.several; d.seen {
			clocks = clocks.hull(span{d.offset.lo, max(d.latest, d.offset.lo)})
		}
	}
	if several || len(r) < 2 || r[0] == nil || strict.policy.Store.Clock != policies.ReplicaClock {
		return 0, several
	}
	skew = furthestSkew
	for _, tally := range strict.rules {
		if tally.limit != nil && tally.rejected > 0 {
			skew = min(skew, tally.limit.Recovery()/3)
		}
	}
	return max(skew, clocks.hi-clocks.lo), false
}

// A hearing holds the readings that tell how much of what a strict pass found may be
// due to skew. Replicas that go by their own clocks may be apart, whether or not Date
// shows it. Each function returns a best pass, or nil if it has none.
type hearing struct {
	// alone sets aside all but the first replica, and apart gives each its own counters.
	alone, apart func() *pass
	// together allows for the usual skew, and furthest for that of calendar windows.
	together, furthest func() *pass
}

// weigh returns a fairer pass than strict, or nil. If it does not stand, it only
// clears the target, and gives no pass.
func (j *judge) weigh(strict *pass, h hearing) (fairer *pass, stands bool) {
	fits := func(p *pass) bool { return p != nil && !p.contested() }
	// Skew excuses only what takes two replicas to show, and the others could only
	// confuse what the first shows, unless they show worse.
	if alone := h.alone(); alone != nil && alone.contested() && (alone.broken() || !strict.passive() || !h.together().broken()) {
		return alone, true
	}
	// Two windows that are open at once must not hide counters that are kept apart.
	// Probes are planned to tell the two; other traffic cannot.
	separate := strict.broken() && fits(h.apart())
	if separate && !strict.passive() {
		return nil, false
	}
	together := h.together()
	if fits(together) {
		return together, !separate && (j.dates.several || !strict.passive() || !strict.mostlyOver())
	}
	calendar := !slices.ContainsFunc(strict.rules, func(t ruleTally) bool { return t.rejected > 0 && !t.limit.Calendar() })
	if calendar && !separate && together.tolerance < furthestSkew {
		if furthest := h.furthest(); fits(furthest) {
			return furthest, !strict.passive()
		}
	}
	if j.dates.several {
		return together, true
	}
	return nil, false
}

// allowForSkew is weigh, for a history that can be read again.
func (j *judge) allowForSkew(base reading, strict *pass) (fairer *pass, stands bool) {
	byReplica := replicaDates{}
	for _, x := range j.exchanges {
		byReplica.read(x)
	}
	within := func(skew micros) *pass {
		r := base
		r.tolerance += skew
		return j.best(r)
	}
	skew, several := byReplica.skew(strict)
	if several { // Clocks behind one URL show by a Date that goes back.
		if p := within(j.dates.apart()); !p.contested() {
			return p, true
		}
	}
	if skew == 0 {
		return nil, false
	}
	// An answer that was lost may be the very one that tells skew from separate counters.
	lost := slices.ContainsFunc(j.exchanges, func(x *evidence.Exchange) bool { return x.Probe == CheckReplicas && x.Status == 0 })
	return j.weigh(strict, hearing{
		alone: func() *pass {
			r := base
			r.first, r.skew = byReplica[0], skew
			return j.best(r)
		},
		apart: func() *pass {
			r := strict.reading
			if r.policy = apart(r.policy); r.policy == nil || lost {
				return nil
			}
			return j.run(r)
		},
		together: sync.OnceValue(func() *pass { return within(skew) }),
		furthest: func() *pass {
			if lost {
				return nil
			}
			return within(furthestSkew)
		},
	})
}

// apart returns p with a counter on each replica, or nil unless it shares them.
func apart(p *policies.Policy) *policies.Policy {
	if p.Store.Scope != policies.Shared {
		return nil
	}
	return amended(p, "store", "scope=per-replica")
}

// elsewhere reports an exchange that a reading of the first replica sets aside.
func (r *reading) elsewhere(x *evidence.Exchange) bool {
	return r.first != nil && (x.Replica != 0 || x.Probe == CheckReplicas)
}

// contested is doubtful, but for flaws that would only be notes.
func (p *pass) contested() bool {
	return slices.ContainsFunc(p.flaws.binding(), func(f *flaw) bool { return f.kind != wrongForm })
}

// followLeader loosens a bucket or a log for as long as a replica that was set
// aside may have moved its time on.
func (p *pass) followLeader(s *stake) {
	k, by := s.counter, micros(0)
	switch {
	case p.first == nil || k.Window != nil || s.gate:
	case p.elsewhere(s.Exchange):
		if k.led == 0 {
			by = p.skew
		}
		k.led = max(k.led, s.received)
	case k.led > 0 && s.sent > k.led:
		by, k.led = -p.skew, 0
	case k.led > 0: // It may be charged as of that later time.
		s.received = max(s.received, k.led)
	}
	k.tolerance, k.skew, k.lag = k.tolerance+by, k.skew+by, k.lag+by
}
