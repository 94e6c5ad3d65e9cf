package conform

import (
	"slices"
	"sort"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// stalls are the times in which the target may have been held up, in order of
// both ends. nginx and HAProxy read their clock once for each turn of their event
// loop, so a request that they take up after a stall is dated from before it.
type stalls []span

// dated returns the earliest time that the target can give a request sent at an
// instant, but for the tolerance. It keeps requests in their order.
func (st stalls) dated(sent micros) micros {
	if i := sort.Search(len(st), func(i int) bool { return st[i].hi >= sent }); i < len(st) {
		return min(st[i].lo, sent)
	}
	return sent
}

// allowForStalls judges a doubtful history again, with the target's clock held up
// where its answers were. It returns that reading, and the passes as passes does:
// an excuse that blurs much of the history clears the target without passing it.
func (j *judge) allowForStalls(r reading, strict *pass) (_ reading, sole, proven *pass) {
	sole, proven = strict, strict
	improves := func() bool {
		p := j.best(r)
		better := slices.Compare(p.badness(), proven.badness()) < 0
		if better {
			proven = p
		}
		return better
	}
	var pervasive bool
	if r.stalls, pervasive = j.stalls(r.tolerance); r.stalls == nil {
		return r, sole, proven
	}
	if improves() && !pervasive {
		sole = proven
	}
	if lost := r.stalls.lost(j.policy); lost > 0 && !j.Steady && proven.flaws.behaviour() != nil {
		r.tolerance += lost
		improves()
	}
	return r, sole, proven
}

// lost is how much time the target's clock may have dropped for good. HAProxy,
// whose limiter is a sliding counter from the first request, takes a stall of over
// 100 ms for a step of the system's clock, and leaves it out.
func (st stalls) lost(p *policies.Policy) (lost micros) {
	const step = 100 * limiter.Millisecond
	if !slices.ContainsFunc(p.Rules, func(r *policies.Rule) bool {
		return r.Algorithm == policies.SlidingCounter && r.Align != policies.Calendar
	}) {
		return 0
	}
	for _, stall := range st {
		if length := stall.hi - stall.lo; length >= 2*step { // A span is twice its answer's trip.
			lost = max(lost, length)
		}
	}
	return lost
}

// with adds the stall that x shows, if it does. quick is the round trip of the
// quick answers with its status.
func (st stalls) with(x *evidence.Exchange, tolerance, quick micros) stalls {
	trip := micros(x.Received - x.Sent)
	// The turn may go on for as long again, with other people's requests.
	stall := span{micros(x.Sent), micros(x.Received) + trip}
	if trip > tolerance+4*quick && (len(st) == 0 || stall.hi > st[len(st)-1].hi) {
		return append(st, stall)
	}
	return st
}

// timed reports that a slow answer would be a stall, and not a wait in a queue.
func (j *judge) timed(x *evidence.Exchange) bool {
	return x.Status != 0 && (!slices.ContainsFunc(j.policy.Rules, func(r *policies.Rule) bool { return r.Queue }) || Classify(j.policy, x, false) == Rejected)
}

// stalls finds the answers that took far longer than the quick ones of their
// status. pervasive says that they blur over a third of the history.
func (j *judge) stalls(tolerance micros) (found stalls, pervasive bool) {
	trips := map[int][]micros{}
	for _, x := range j.exchanges {
		if j.timed(x) {
			trips[x.Status] = append(trips[x.Status], micros(x.Received-x.Sent))
		}
	}
	for _, all := range trips {
		slices.Sort(all)
	}
	for _, x := range j.exchanges {
		if all := trips[x.Status]; all != nil {
			found = found.with(x, tolerance, all[len(all)/10])
		}
	}
	blurred := 0
	for _, x := range j.exchanges {
		if found.dated(micros(x.Sent)) < micros(x.Sent)-tolerance {
			blurred++
		}
	}
	return found, 3*blurred > len(j.exchanges)
}
