package fault

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A clock is one counter's own idea of time.
type clock struct {
	// shown is what it read at last, which was the true time of its last request.
	shown, last limiter.Time
	// replica is the one that is deciding, and requests how many were decided before.
	replica, requests int
}

// A warp says what a counter's clock reads at now.
type warp func(l *reference.Limit, c *clock, now limiter.Time) limiter.Time

// warps decides each group by a wrong clock, and states waits as that clock sees them.
func warps(read warp) func(*site) {
	return func(s *site) {
		var mu sync.Mutex
		clocks := map[string]*clock{}
		tick := func(c *reference.Charge, replica int, now limiter.Time) limiter.Time {
			mu.Lock()
			defer mu.Unlock()
			name := fmt.Sprint(c.Limit.ID, " ", c.Name)
			k := cmp.Or(clocks[name], &clock{shown: now, last: now})
			k.replica = replica
			k.shown = read(c.Limit, k, now)
			k.last, k.requests, clocks[name] = now, k.requests+1, k
			return k.shown
		}
		s.Hooks.Keep = true
		s.bend(1, func(replica int, next take) take {
			return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
				shown := now
				if i := slices.IndexFunc(group, func(c reference.Charge) bool { return s.touches(&c) }); i >= 0 {
					shown = tick(&group[i], replica, now)
				}
				fits, err := next(ctx, shown, group)
				for i := range group {
					status := &group[i].Status
					if status.Reset, status.Next = status.Reset+now-shown, status.Next+now-shown; status.Retry != limiter.Never {
						status.Retry += now - shown
					}
				}
				return fits, err
			}
		})
	}
}

var expiryFaults = []Fault{
	{Name: "never-expires", Summary: "the count never expires", need: timed, plant: warps(func(_ *reference.Limit, c *clock, _ limiter.Time) limiter.Time {
		return c.shown
	})},
	{Name: "period-in-minutes", Summary: "the period is 60 times as long", need: timed, plant: stretched(60)},
	{Name: "hits-renew", Summary: "each request renews the count's lifetime", need: anyWindow, plant: warps(func(l *reference.Limit, c *clock, now limiter.Time) limiter.Time {
		if now-c.last < l.Period() {
			return c.shown
		}
		return now
	})},
	{Name: "count-survives", Summary: "the count survives every other boundary", need: fixed, plant: warps(func(l *reference.Limit, c *clock, now limiter.Time) limiter.Time {
		if now/l.Period() == c.shown/l.Period()+1 {
			return c.shown
		}
		return now
	})},
	{
		Name: "forgets-idle", Summary: "a counter left idle for a third of its recovery comes back as new", need: algorithm(policies.TokenBucket, policies.SlidingLog),
		plant: warps(func(l *reference.Limit, c *clock, now limiter.Time) limiter.Time {
			if now-c.last > l.Recovery()/3 {
				return c.shown + max(now-c.last, l.Recovery())
			}
			return c.shown + now - c.last
		}),
	},
	{Name: "overfills", Summary: "an idle bucket fills to twice its capacity", need: bucket, plant: overfill},
}

// overfill serves a bucket of twice the size, and spends half of it at first sight.
func overfill(s *site) {
	alter(func(l *reference.Limit) []string { return []string{fmt.Sprint("burst=", 2*l.Capacity())} })(s)
	var seen sync.Map
	s.Hooks.Keep = true
	takes(func(next take) take {
		return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
			for _, c := range group {
				if _, known := seen.LoadOrStore(fmt.Sprint(c.Limit.ID, " ", c.Name), true); !known && s.touches(&c) {
					c.Cost, c.Gate = c.Limit.Capacity()/2, false
					if _, err := next(ctx, now, []reference.Charge{c}); err != nil {
						return false, err
					}
				}
			}
			return next(ctx, now, group)
		}
	})(s)
}

var sharedStore = policy("a store that replicas share", func(p *policies.Policy) bool { return p.Store.Scope == policies.Shared })

var replicaFaults = []Fault{
	{Name: "counter-per-process", Summary: "each replica, or each of two processes behind one, keeps its own count", need: sharedStore, plant: func(s *site) {
		if s.Replicas > 1 {
			s.set("store.scope=per-replica")
			return
		}
		var mu sync.Mutex
		process := map[string]int{} // by connection
		charges(func(r *http.Request, c *reference.Charge) {
			mu.Lock()
			defer mu.Unlock()
			process[r.RemoteAddr] = cmp.Or(process[r.RemoteAddr], 1+len(process)%2)
			c.Name += fmt.Sprint(" in ", process[r.RemoteAddr])
		})(s)
	}},
	{
		Name: "lagging-clock", Summary: "a replica's clock lags, and the bucket refills again each time that it is used",
		need: bucket.and(sharedStore).and(need{"--replicas 2 or more", func(s *site, _ *reference.Limit) bool { return s.Replicas > 1 }}),
		plant: warps(func(l *reference.Limit, c *clock, now limiter.Time) limiter.Time {
			if c.replica == 1 && c.requests > 0 {
				return c.shown + now - c.last + l.Bucket.Price(1).Whole*3/4
			}
			return c.shown + now - c.last
		}),
	},
}
