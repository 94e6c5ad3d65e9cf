package conform

import (
	"slices"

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

// allowForSkew returns a fairer pass, or nil. Replicas that go by their own
// clocks may be apart, whether or not Date shows it. That excuses only what takes
// more than one of them to show.
func (j *judge) allowForSkew(base reading, strict *pass) *pass {
	byReplica := replicaDates{}
	for _, x := range j.exchanges {
		byReplica.read(x)
	}
	skew, several := byReplica.skew(strict)
	if skew == 0 {
		return j.allowForClocks(base, several)
	}
	alone, together := base, base
	alone.first, alone.skew, together.tolerance = byReplica[0], skew, base.tolerance+skew
	if p := j.best(alone); p.contested() {
		return p // The others could only confuse what the first shows.
	}
	if strict.broken() && j.countsApart(strict) {
		return nil
	}
	p := j.best(together)
	// With separate counters ruled out, calendar windows may be further apart still.
	calendar := !slices.ContainsFunc(strict.rules, func(t ruleTally) bool { return t.rejected > 0 && !t.limit.Calendar() })
	if p.contested() && calendar && skew < furthestSkew && !j.lostAmongReplicas() {
		together.tolerance = base.tolerance + furthestSkew
		if wider := j.best(together); !wider.contested() {
			return wider
		}
	}
	if !p.contested() || j.dates.several {
		return p
	}
	return nil
}

// countsApart reports that a counter on each replica explains every answer, headers
// too. Two windows that are open at once must not hide that.
func (j *judge) countsApart(strict *pass) bool {
	r := strict.reading
	r.policy = apart(r.policy)
	return r.policy != nil && !j.lostAmongReplicas() && !j.run(r).contested()
}

// apart returns p with a counter on each replica, or nil unless it shares them.
func apart(p *policies.Policy) *policies.Policy {
	setting, _ := policies.ParseSetting(perReplica) // It is a constant.
	if changed, err := p.With(setting); err == nil && p.Store.Scope == policies.Shared {
		return changed
	}
	return nil
}

func (j *judge) lostAmongReplicas() bool {
	return slices.ContainsFunc(j.exchanges, func(x *evidence.Exchange) bool { return x.Probe == CheckReplicas && x.Status == 0 })
}

const perReplica = "store.scope=per-replica"

// allowForClocks does the same for several clocks behind one URL, which show by a
// Date that goes back.
func (j *judge) allowForClocks(base reading, several bool) *pass {
	if base.tolerance += j.dates.apart(); several {
		if p := j.best(base); !p.contested() {
			return p
		}
	}
	return nil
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
