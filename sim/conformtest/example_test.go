package conformtest_test

import (
	"math"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/limitrig/limitrig/sim/conformtest"
)

// limit is the middleware under test: a token a second for each key.
func limit(burst int, next http.Handler) http.Handler {
	var mu sync.Mutex
	buckets := map[string]*rate.Limiter{}
	take := func(key string) (wait float64) {
		mu.Lock()
		defer mu.Unlock()
		if buckets[key] == nil {
			buckets[key] = rate.NewLimiter(rate.Every(time.Second), burst)
		}
		if buckets[key].Allow() {
			return 0
		}
		return math.Ceil(1 - buckets[key].Tokens())
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wait := take(r.Header.Get("X-API-Key")); wait > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(wait)))
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
}

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("hello")) })

// TestRateLimit is the whole of a user's test. Run it with -v to see the report.
func TestRateLimit(t *testing.T) {
	options := conformtest.Options{Policy: "testdata/api.yaml", Paths: []string{"/v1/things"}, MintKey: true}
	conformtest.Run(t, options, func() (http.Handler, func()) {
		return limit(60, hello), nil
	})
}
