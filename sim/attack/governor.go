package attack

import (
	"sync"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A governor keeps probes under the rules that they are not testing. It counts
// what we send against a stricter copy of each, which leaves room for lag and for
// windows that begin anywhere.
type governor struct {
	mu      sync.Mutex
	buckets map[counterName]limiter.Level
	logs    map[counterName]limiter.Entries
}

type counterName struct {
	limit *reference.Limit
	name  string
}

func newGovernor() *governor {
	return &governor{buckets: map[counterName]limiter.Level{}, logs: map[counterName]limiter.Entries{}}
}

// share is how much of a rule's capacity we allow ourselves. A counter that all
// callers share keeps half for them.
func share(l *reference.Limit, amount int64, tenths int64) int64 {
	if len(l.Rule.By) == 0 {
		tenths = 5
	}
	return max(amount*tenths/10, 1)
}

// reserve returns when the charges that must wait can all be sent. If that is
// now, it counts every charge.
func (g *governor) reserve(now limiter.Time, charges []reference.Charge, mustWait func(*reference.Charge) bool) limiter.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	ready := now
	for _, charging := range []bool{false, true} {
		for i := range charges {
			c := &charges[i]
			if c.Gate || c.Limit.Role != reference.Allowance || c.Cost > c.Limit.Capacity() || charging && ready > now {
				continue
			}
			if at := g.step(c, now, charging); !charging && mustWait(c) {
				ready = max(ready, at)
			}
		}
	}
	return ready
}

func (g *governor) step(c *reference.Charge, now limiter.Time, charging bool) limiter.Time {
	l, name := c.Limit, counterName{c.Limit, c.Name}
	if l.Bucket != nil {
		burst := share(l, l.Capacity(), 9)
		return step(limiter.NewBucket(share(l, 10*int64(l.Limit), 9), 10*l.Period(), burst), g.buckets, name, now, min(c.Cost, burst), charging)
	}
	limit := share(l, l.Capacity(), 10)
	return step(&limiter.Log{Limit: limit, Per: l.Recovery() * 11 / 10}, g.logs, name, now, min(c.Cost, limit), charging)
}

func step[S any](a limiter.Algorithm[S], states map[counterName]S, name counterName, now limiter.Time, cost int64, charging bool) limiter.Time {
	if charging {
		states[name] = a.Charge(states[name], now, cost)
	}
	return a.Status(states[name], now, cost).Retry
}
