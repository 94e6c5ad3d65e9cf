package conform

import (
	"slices"
	"sort"

	"github.com/limitrig/limitrig/policies"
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

// stalls finds the answers that took far longer than the quick ones of their
// status. pervasive says that they blur over a third of the history.
func (j *judge) stalls(tolerance micros) (found stalls, pervasive bool) {
	queues := slices.ContainsFunc(j.policy.Rules, func(r *policies.Rule) bool { return r.Queue })
	trips := map[int][]micros{}
	for _, x := range j.exchanges {
		if x.Status != 0 && (!queues || Classify(j.policy, x, false) == Rejected) {
			trips[x.Status] = append(trips[x.Status], micros(x.Received-x.Sent))
		}
	}
	for _, all := range trips {
		slices.Sort(all)
	}
	for _, x := range j.exchanges {
		trip, all := micros(x.Received-x.Sent), trips[x.Status]
		// The turn may go on for as long again, with other people's requests.
		stall := span{micros(x.Sent), micros(x.Received) + trip}
		if all != nil && trip > tolerance+4*all[len(all)/10] && (found == nil || stall.hi > found[len(found)-1].hi) {
			found = append(found, stall)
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
