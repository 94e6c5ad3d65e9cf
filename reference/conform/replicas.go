package conform

import (
	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// undatedSkew is how far apart replicas' clocks may be if they send no Date.
const undatedSkew = 100 * limiter.Millisecond

// allowForSkew returns a fairer pass, or nil. Replicas that go by their own
// clocks may be as far apart as their Dates allow. That excuses only what takes
// more than one of them to show.
func (j *judge) allowForSkew(base reading) *pass {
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
	skew := undatedSkew
	if !clocks.empty() {
		skew = clocks.hi - clocks.lo
	}
	alone, together := base, base
	alone.first, alone.skew, together.tolerance = byReplica[0], skew, base.tolerance+skew
	if p := j.best(alone); p.doubtful() {
		if j.dates.several { // Then the others only confuse what the first shows.
			return p
		}
		return nil
	}
	if p := j.best(together); !p.doubtful() || j.dates.several {
		return p
	}
	return nil
}

// allowForClocks does the same for several clocks behind one URL, which show by a
// Date that goes back.
func (j *judge) allowForClocks(base reading, several bool) *pass {
	if base.tolerance += j.dates.apart(); several {
		if p := j.best(base); !p.doubtful() {
			return p
		}
	}
	return nil
}

// elsewhere reports an exchange that a reading of the first replica sets aside.
func (r *reading) elsewhere(x *evidence.Exchange) bool {
	return r.first != nil && (x.Replica != 0 || x.Probe == CheckReplicas)
}
