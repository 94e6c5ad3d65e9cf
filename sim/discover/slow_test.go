package discover_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

// backend makes each admission take between two times, in milliseconds.
func backend(least, most int) func(http.Handler) http.HandlerFunc {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 5))
	return func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if next.ServeHTTP(w, r); w.(*httptest.ResponseRecorder).Code == http.StatusOK {
				mu.Lock()
				takes := least + random.IntN(most-least+1)
				mu.Unlock()
				time.Sleep(time.Duration(takes) * time.Millisecond)
			}
		}
	}
}

// counting refuses a request while so many are open, and notes the most that were.
func counting(limit int64, peak *atomic.Int64, inner func(http.Handler) http.HandlerFunc) func(http.Handler) http.HandlerFunc {
	var open atomic.Int64
	return func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			n := open.Add(1)
			defer open.Add(-1)
			if n > peak.Load() {
				peak.Store(n)
			}
			if n > limit {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			inner(next)(w, r)
		}
	}
}

var (
	fastBucket = rule("algorithm: token-bucket, limit: 100, per: 1s, burst: 21")
	unlimited  = rule("algorithm: fixed-window, limit: 100000, per: 1s")
)

func TestSlowBackend(t *testing.T) {
	for callers, backends := range map[string][][2]int{oneKey: {{20, 20}, {500, 500}}, minted: {{50, 52}, {20, 500}}} {
		for _, takes := range backends {
			try := func(name, policy string, patterns ...string) {
				check(t, fmt.Sprint(name, takes, callers), target{policy: policy, callers: callers, wrap: backend(takes[0], takes[1]), lag: 200 * time.Microsecond, unattacked: true},
					evidence.Pass, append(patterns, `by: \[key\]`, "assume that the limiter decided each within")...)
			}
			try("bucket", fastBucket, "token-bucket", "limit: 100 ", "per: 1s", "burst: 21 ")
			try("window", rule("algorithm: fixed-window, align: calendar, limit: 30, per: 1s"), "fixed-window", "align: calendar", "limit: 30 ", "per: 1s")
			try("counter", rule("algorithm: sliding-counter, align: first-request, round: down, count-rejections: true, limit: 20, per: 3s"),
				"sliding-counter", "limit: 20 ", "per: 3s", "count-rejections: true")
		}
	}
}

// A request that is held up before the limiter looks like one that the backend took longer over.
func TestHoldUpsBehindUnevenBackendDoNotMislead(t *testing.T) {
	held, uneven := busy(1, 0), backend(20, 500)
	check(t, "log", target{
		policy: rule("algorithm: sliding-log, limit: 20, per: 2s"), wrap: func(next http.Handler) http.HandlerFunc { return held(uneven(next)) }, unattacked: true,
	}, evidence.Pass, "algorithm: sliding-log", "limit: 20 ", "per: 2s")
}

func TestSlowBackendSharedCounter(t *testing.T) {
	check(t, "peer", target{policy: keyed + "rules: {name: a, by: [ip], algorithm: token-bucket, limit: 20, per: 1s, burst: 10}", wrap: backend(200, 200), unattacked: true},
		evidence.Pass, `by: \[ip\] # made-up callers shared`, "limit: 20 ", "burst: 10 ")
}

func TestSlowBackendKeepsFewInFlight(t *testing.T) {
	var peak atomic.Int64
	target{policy: rule("algorithm: sliding-log, limit: 200, per: 10s"), callers: oneKey, wrap: counting(1000, &peak, backend(500, 500)), unattacked: true}.discover(t)
	if peak.Load() != 64 {
		t.Errorf("%d requests were in flight; want 64", peak.Load())
	}
}

func TestSlowBackendDoubts(t *testing.T) {
	for _, takes := range [][2]int{{20, 20}, {50, 52}, {300, 400}} {
		check(t, fmt.Sprint("queue", takes), target{policy: rule("algorithm: token-bucket, limit: 50, per: 1s, burst: 21, queue: true"), wrap: backend(takes[0], takes[1])},
			evidence.Inconclusive, `queues requests.*every (19|20|21)ms`, "!rules")
		check(t, fmt.Sprint("concurrency", takes), target{policy: unlimited, wrap: counting(5, new(atomic.Int64), backend(takes[0], takes[1]))},
			evidence.Inconclusive, "requests in flight.*while 5 were open", "!rules", "!a second")
	}
	check(t, "short queue", target{policy: rule("algorithm: token-bucket, limit: 100, per: 1s, burst: 6, queue: true"), wrap: backend(400, 402)},
		evidence.Inconclusive, "queues requests", "!rules")
	check(t, "out of reach", target{policy: unlimited, wrap: backend(500, 500), adjust: func(c *attack.Config) { c.Budget = 600 }},
		evidence.Inconclusive, "cannot meet a limit above 12[78] a second", "!rules")
	check(t, "a guess", target{policy: rule("algorithm: token-bucket, limit: 10, per: 1s, burst: 3"), callers: oneKey, adjust: func(c *attack.Config) { c.MaxDuration = 2 * time.Second }},
		evidence.Inconclusive, "Best guess, not confirmed: 10 per 1s, burst 3", "rules:", "token-bucket")
	// Refusals are as slow as admissions here, so nothing places a request.
	check(t, "no guess", target{policy: fastBucket, callers: oneKey, lag: 60 * time.Millisecond},
		evidence.Inconclusive, `too loose for a guess. One caller was admitted \d+ requests.*by hand`, "!rules", "!Best guess", "!assume")
}
