package discover_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

var busyRuns = flag.Int("busy", 2, "seeds for each run on a busy machine")

// busy holds up one request in ten, before or after it is decided. The first waits
// for an instant, counted from the start of a window of 3 s.
func busy(seed uint64, first time.Duration) func(http.Handler) http.HandlerFunc {
	var mu sync.Mutex
	var once sync.Once
	random := rand.New(rand.NewPCG(seed, 4))
	hold := func() {
		mu.Lock()
		wait := time.Duration(float64(300*time.Millisecond) * random.Float64() * random.Float64() * float64(random.IntN(20)/19))
		mu.Unlock()
		time.Sleep(wait)
	}
	return func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			once.Do(func() { time.Sleep(time.Until(time.Now().Truncate(3 * time.Second).Add(first))) })
			hold()
			next.ServeHTTP(w, r)
			hold()
		}
	}
}

// The first drain meets the end of a window, and so gets more than the limit.
func TestBusyMachine(t *testing.T) {
	calendar := rule("algorithm: fixed-window, align: calendar, limit: 10, per: 3s")
	for seed := range uint64(*busyRuns) {
		for _, callers := range []string{oneKey, minted} {
			check(t, fmt.Sprint(callers, seed), target{policy: calendar, callers: callers, wrap: busy(seed, 2997*time.Millisecond), unattacked: true},
				evidence.Pass, "algorithm: fixed-window", "align: calendar", "limit: 10 ", "per: 3s")
		}
	}
	short := func(c *attack.Config) { c.MaxDuration = 12 * time.Second }
	check(t, "in doubt", target{policy: rule("algorithm: sliding-log, limit: 40, per: 5s"), callers: oneKey, wrap: busy(0, 0), adjust: short}, evidence.Inconclusive, "held up.*less busy")
}
