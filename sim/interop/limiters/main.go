// Command limiters serves one of the rate limiters for Go on the listening socket
// that it inherits as descriptor 3. Callers are told apart by X-API-Key.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-chi/httprate"
	"github.com/sethvargo/go-limiter/httplimit"
	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
)

const keyHeader = "X-API-Key"

var (
	limit = flag.Int("limit", 10, "requests in each period")
	per   = flag.Duration("per", 2*time.Second, "the period")
	burst = flag.Int("burst", 10, "throttled's MaxBurst")
)

func main() {
	flag.Parse()
	handler, err := limited(flag.Arg(0), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, handler))
}

func key(r *http.Request) (string, error) { return r.Header.Get(keyHeader), nil }

func limited(library string, next http.Handler) (http.Handler, error) {
	switch library {
	case "throttled":
		return withThrottled(next)
	case "httprate":
		// Its windows count from now. Copies must not share a boundary, where every attack
		// would need the machine at once, and one on a whole second would hide how Reset rounds.
		const apart = 270 * time.Millisecond
		time.Sleep(apart)
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(apart)))
		return httprate.LimitBy(*limit, *per, key)(next), nil
	case "go-limiter":
		return withGoLimiter(next)
	}
	return nil, fmt.Errorf("%q is not known; name throttled, httprate or go-limiter", library)
}

func withThrottled(next http.Handler) (http.Handler, error) {
	store, err := memstore.NewCtx(0)
	if err != nil {
		return nil, err
	}
	limiter, err := throttled.NewGCRARateLimiterCtx(store, throttled.RateQuota{MaxRate: throttled.PerDuration(*limit, *per), MaxBurst: *burst})
	if err != nil {
		return nil, err
	}
	middleware := throttled.HTTPRateLimiterCtx{RateLimiter: limiter, VaryBy: &throttled.VaryBy{Headers: []string{keyHeader}}}
	return middleware.RateLimit(next), nil
}

func withGoLimiter(next http.Handler) (http.Handler, error) {
	store, err := memorystore.New(&memorystore.Config{Tokens: uint64(*limit), Interval: *per})
	if err != nil {
		return nil, err
	}
	middleware, err := httplimit.NewMiddleware(store, key)
	if err != nil {
		return nil, err
	}
	return middleware.Handle(next), nil
}
