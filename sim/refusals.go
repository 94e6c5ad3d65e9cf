package sim

import (
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference"
)

// refusals counts what each counter of one limit refused, by Key.
type refusals []refusal

type refusal struct {
	count int64
	// ranOut says that it refused a cost that could have fitted, first at the time at.
	ranOut bool
	at     time.Duration
}

func (all *refusals) count(c *reference.Charge, at time.Duration) {
	if more := int(c.Key) + 1 - len(*all); more > 0 {
		*all = append(*all, make(refusals, more)...)
	}
	r := &(*all)[c.Key]
	if r.count++; !r.ranOut && c.Cost <= c.Limit.Capacity() {
		r.ranOut, r.at = true, at
	}
}

func (all *refusals) of(k reference.Key) int64 {
	if int(k) >= len(*all) {
		return 0
	}
	return (*all)[k].count
}

// countsRefusals reports whether a result has a use for the refusals of a limit.
func (p *plan) countsRefusals(l *reference.Limit) bool {
	return !p.brief && l.Role == reference.Allowance && (isQuota(l) || p.logs != nil && countsOthers(l.Rule))
}

func isQuota(l *reference.Limit) bool { return !l.Concurrent && l.Per.Length >= day }

// ranOut lists when the counters of a quota first ran out, from the earliest.
func (r *run) ranOut(l *reference.Limit) (times []time.Duration) {
	if !isQuota(l) || r.brief {
		return nil
	}
	for _, loop := range r.loops {
		for _, counter := range *loop.tally.refusals[l.ID] {
			if counter.ranOut {
				times = append(times, counter.at)
			}
		}
	}
	slices.Sort(times)
	return times
}
