package fault

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/server"
)

// A take is Store.Take.
type take func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error)

// A bent store decides by another take, and makes each refund some number of times.
type bent struct {
	store   reference.Store
	take    take
	refunds int
}

func (b bent) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	return b.take(ctx, now, group)
}

func (b bent) Refund(ctx context.Context, charged, now limiter.Time, c *reference.Charge) (err error) {
	for i := 0; i < b.refunds && err == nil; i++ {
		err = b.store.Refund(ctx, charged, now, c)
	}
	return err
}

// bend wraps the store of each replica, outside any wrapper that it has.
func (s *site) bend(refunds int, wrap func(replica int, next take) take) {
	inner := s.Hooks.Store
	s.Hooks.Store = func(replica int, store reference.Store) reference.Store {
		if inner != nil {
			store = inner(replica, store)
		}
		return bent{store, wrap(replica, store.Take), refunds}
	}
}

func takes(wrap func(next take) take) func(*site) {
	return func(s *site) { s.bend(1, func(_ int, next take) take { return wrap(next) }) }
}

func refundsTimes(n int) func(*site) {
	return func(s *site) { s.bend(n, func(_ int, next take) take { return next }) }
}

// peek decides a group and spends nothing.
func peek(ctx context.Context, next take, now limiter.Time, group []reference.Charge) (bool, error) {
	gates := slices.Clone(group)
	for i := range gates {
		gates[i].Gate = true
	}
	fits, err := next(ctx, now, gates)
	for i, gate := range gates {
		group[i].Fits, group[i].Status = gate.Fits, gate.Status
	}
	return fits, err
}

var failsOpen = policy("a store that fails open", func(p *policies.Policy) bool { return p.Store.OnFailure == policies.FailOpen })

// These show only while the store is down.
var outageFaults = []Fault{
	{Name: "outage-refuses", Summary: "refuses every request while the store is down", need: failsOpen, plant: takes(func(next take) take {
		return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
			if fits, err := next(ctx, now, group); err == nil {
				return fits, nil
			}
			for i := range group {
				later := now + limiter.Second
				group[i].Fits, group[i].Status = group[i].Limit.Role != reference.Allowance, limiter.Status{Reset: later, Next: later, Retry: later}
			}
			return false, nil
		}
	})},
	{Name: "outage-500", Summary: "answers 500 while the store is down", need: failsOpen, plant: func(s *site) {
		s.set("store.on-failure=closed")
		s.Hooks.Response = func(r *server.Response) {
			if r.On == "" {
				r.Status = http.StatusInternalServerError
			}
		}
	}},
	{Name: "outage-stall", Summary: "answers only after 30 s while the store is down", need: failsOpen, plant: func(s *site) {
		s.Hooks.Unlocked = true
		takes(func(next take) take {
			return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
				fits, err := next(ctx, now, group)
				if err != nil {
					time.Sleep(30 * time.Second)
				}
				return fits, err
			}
		})(s)
	}},
	{Name: "outage-queued-hits", Summary: "counts the requests of an outage once it ends", need: failsOpen, plant: takes(queueFailures)},
}

func queueFailures(next take) take {
	const longest = 10_000
	var mu sync.Mutex
	var queue [][]reference.Charge
	return func(ctx context.Context, now limiter.Time, group []reference.Charge) (fits bool, err error) {
		mu.Lock()
		defer mu.Unlock()
		for len(queue) > 0 && err == nil {
			if _, err = next(ctx, now, queue[0]); err == nil {
				queue = queue[1:]
			}
		}
		if err == nil {
			fits, err = next(ctx, now, group)
		}
		if err != nil && len(queue) < longest {
			queue = append(queue, slices.Clone(group))
		}
		return fits, err
	}
}
