package conform

import (
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// furthestSkew is how far apart replicas' clocks may be when Date does not show it.
const furthestSkew = 3 * limiter.Second

// allowForSkew returns a fairer pass, or nil. Replicas that go by their own
// clocks may be apart, whether or not Date shows it. That excuses only what takes
// more than one of them to show.
func (j *judge) allowForSkew(base reading, strict *pass) *pass {
	byReplica := map[int]*dates{}
	for _, x := range j.exchanges {
		if byReplica[x.Replica] == nil {
			byReplica[x.Replica] = newDates()
		}
		byReplica[x.Replica].read(x)
	}
	clocks, several := span{far, -far}, false
	for _, d := range byReplica {
		if several = several || d.several; d.seen {
			clocks = clocks.hull(span{d.offset.lo, max(d.latest, d.offset.lo)})
		}
	}
	if several || len(byReplica) < 2 || byReplica[0] == nil || j.policy.Store.Clock != policies.ReplicaClock {
		return j.allowForClocks(base, several)
	}
	skew := micros(furthestSkew)
	for _, tally := range strict.rules {
		if tally.limit != nil && tally.rejected > 0 {
			skew = min(skew, tally.limit.Recovery()/3)
		}
	}
	skew = max(skew, clocks.hi-clocks.lo)
	alone, together := base, base
	alone.first, alone.skew, together.tolerance = byReplica[0], skew, base.tolerance+skew
	if p := j.best(alone); p.contested() {
		if j.dates.several { // Then the others only confuse what the first shows.
			return p
		}
		return nil
	}
	if j.countsApart(strict) {
		return nil
	}
	if p := j.best(together); !p.contested() || j.dates.several {
		return p
	}
	return nil
}

// countsApart reports that a counter on each replica explains every answer, headers
// too. Two windows that are open at once must not hide that.
func (j *judge) countsApart(strict *pass) bool {
	lost := func(x *evidence.Exchange) bool { return x.Probe == CheckReplicas && x.Status == 0 }
	setting, _ := policies.ParseSetting(perReplica) // It is a constant.
	apart, err := strict.policy.With(setting)
	if err != nil || j.policy.Store.Scope != policies.Shared || slices.ContainsFunc(j.exchanges, lost) {
		return false
	}
	r := strict.reading
	r.policy = apart
	return !j.run(r).contested()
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
