package load_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/load"
)

// A reply is how a backend answers, so long after the run began.
type reply func(w http.ResponseWriter, since time.Duration, n int64)

// behind makes the first replica a proxy that refuses with a page of its own, at once,
// and passes the rest to a backend that takes 50 ms.
func (b *bench) behind(served *policies.Policy, backend reply) {
	limiter, start := server.New(server.Config{Policy: served}).Handler(0), time.Now()
	var n atomic.Int64
	b.MintKey, b.MintIP, b.Exclusive = false, false, true
	b.network.Hosts["127.0.0.1:8080"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		decision := httptest.NewRecorder()
		if limiter.ServeHTTP(decision, r); decision.Code != http.StatusOK {
			page(w, decision.Code)
			return
		}
		time.Sleep(50 * time.Millisecond)
		backend(w, time.Since(start), n.Add(1))
	})
}

func page(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	fmt.Fprint(w, "<h1>Service Temporarily Unavailable</h1>")
}

func own(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":"the database is away","trace":"%x"}`, time.Now().UnixNano())
}

func healthy(http.ResponseWriter, time.Duration, int64) {}

// fails has one request in so many fail, from an instant on.
func fails(from time.Duration, every int64, answer func(http.ResponseWriter, int), status int) reply {
	return func(w http.ResponseWriter, since time.Duration, n int64) {
		if since >= from && n%every == 0 {
			answer(w, status)
		}
	}
}

func hang(http.ResponseWriter, int) { time.Sleep(time.Minute) }

const (
	with503 = "nginx zone.limit=100 zone.burst=21"
	with429 = with503 + " rejection.status=429"
	spared  = "to spare the target"
)

func TestWhoIsToBlame(t *testing.T) {
	const second = time.Second
	for name, c := range map[string]struct {
		policy, served string
		rate           load.Rate
		backend        reply
		threshold      string
		want           evidence.Verdict
		words          string
		// within is how soon the run must stop, if it must.
		within time.Duration
	}{
		"refusals hide no failure":    {with429, "", 1200, fails(2*second, 1, own, 500), "errors<10%", evidence.Fail, spared, 5 * second},
		"nor a hang":                  {with429, "", 600, fails(second, 1, hang, 0), "", evidence.Inconclusive, spared, 10 * second},
		"nor a fifth that fails":      {with429, "", 600, fails(0, 5, own, 500), "", evidence.Inconclusive, spared, 11 * second},
		"nor the last second":         {with429, "", 300, fails(11*second, 1, own, 502), "", evidence.Inconclusive, "status 502, sent from 10.9s", 0},
		"a few errors are told of":    {with429, "", 300, fails(0, 100, own, 500), "", evidence.Pass, "ended in errors", 0},
		"some hang, or were refused":  {with429, "", 600, fails(0, 5, hang, 0), "errors<10%", evidence.Inconclusive, "may have been rejected", 0},
		"503s under the limit":        {with503, "", 80, fails(2*second, 1, own, 503), "", evidence.Inconclusive, "no rule had cause", 5 * second},
		"half of them":                {with503, "", 80, fails(0, 2, page, 503), "errors<1%", evidence.Inconclusive, spared, 4 * second},
		"a few of them":               {with503, "", 80, fails(0, 50, own, 503), "", evidence.Inconclusive, "no rule had cause", 0},
		"503s over the limit":         {with503, "", 200, fails(2*second, 1, own, 503), "errors<1%", evidence.Fail, "errors<1% is broken", 5 * second},
		"from the start":              {with503, "", 200, fails(0, 1, own, 503), "", evidence.Inconclusive, spared, 4 * second},
		"a few over the limit":        {with503, "", 200, fails(0, 50, own, 503), "", evidence.Pass, "ended in errors", 0},
		"with the limiter's page":     {with503, "", 200, fails(2*second, 1, page, 503), "", evidence.Inconclusive, spared, 6 * second},
		"some with the page":          {with503, "", 200, fails(0, 3, page, 503), "", evidence.Inconclusive, "A backend that fails would look the same", 0},
		"a limiter that is right":     {with503, "", 300, healthy, "errors<1", evidence.Pass, "", 0},
		"only just over the limit":    {with503, "", 103, healthy, "errors<1", evidence.Pass, "", 0},
		"one that is too strict":      {with503, with503 + " zone.limit=50", 200, healthy, "", evidence.Fail, "", 0},
		"and whose page is stated":    {with503 + " rejection.content-type=text/html", with503 + " zone.limit=50", 80, healthy, "", evidence.Fail, "", 0},
		"one too lax, beside 503s":    {with503, with503 + " zone.limit=150", 300, fails(0, 50, own, 503), "", evidence.Fail, "", 0},
		"one that refuses with a 503": {with429, with503, 300, healthy, "errors<1", evidence.Fail, "refuses with status 503", 0},
		"nothing succeeds":            {with429, "", 200, fails(0, 1, own, 400), "errors<1%", evidence.Inconclusive, "did not succeed (status 400)", 0},
		"as was meant":                {with429, "", 200, fails(0, 1, own, 400), "errors.4xx<=100%", evidence.Pass, "did not succeed", 0},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, c.policy, 1, func(b *bench) {
				served := strings.Fields(cmp.Or(c.served, c.policy))
				b.behind(policytest.Builtin(t, served[0], served[1:]...), c.backend)
				b.Rate, b.Duration = c.rate, 12*second
				b.bound(strings.Fields(c.threshold)...)
				r := b.run(b.Context(), c.want, c.words)
				if c.within > 0 && r.Duration.Duration() > c.within {
					b.Error("it went on for", r.Duration)
				}
				if c.served == "" && len(r.Findings) > 0 {
					b.Error("the limiter is blamed:", r.Findings[0].Message)
				}
				var errors int64
				for _, n := range r.Load.Errors {
					errors += n
				}
				if errors+r.Load.Abandoned != r.Totals.Unknown {
					b.Errorf("%v and %d abandoned do not account for %+v", r.Load.Errors, r.Load.Abandoned, r.Totals)
				}
			})
		})
	}
}

func TestALoadThatWasNotSentDoesNotPass(t *testing.T) {
	onBench(t, with429, 1, func(b *bench) {
		b.behind(b.Policy, healthy)
		b.Rate, b.Duration, b.Workers = 200, 3*time.Second, 1
		b.run(b.Context(), evidence.Inconclusive, "of 600 requests; --threshold 'rate>=X%'")
		b.bound("rate>=5%")
		b.run(b.Context(), evidence.Pass, "The generator sent")
	})
}

// Bodies need a real connection.
func TestABodyCountsToItsEnd(t *testing.T) {
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "2")
		fmt.Fprint(w, "a")
		if _ = http.NewResponseController(w).Flush(); r.URL.Path == "/slow" {
			time.Sleep(100 * time.Millisecond)
			fmt.Fprint(w, "b")
		}
	}))
	defer target.Close()
	for _, transport := range []http.RoundTripper{nil, target.Client().Transport} {
		b := &bench{T: t}
		b.Config.Config = attack.Config{Policy: policytest.Builtin(t, "nginx"), URLs: []string{target.URL + "/cut"}, Transport: transport}
		b.Rate, b.Duration = 50, 100*time.Millisecond
		b.bound("errors.truncated<1")
		if r := b.run(t.Context(), evidence.Fail, "errors.truncated<1 is broken"); r.Totals.Admitted != r.Load.Errors["truncated"] {
			t.Errorf("%+v, %v", r.Totals, r.Load.Errors)
		}
		b.URLs[0] = target.URL + "/slow"
		b.bound("p50<50ms")
		if l := b.run(t.Context(), evidence.Fail, "p50<50ms is broken").Load; l.Completed.P50 <= l.Admitted.P50 || len(l.Errors) > 0 {
			t.Errorf("%+v", l)
		}
	}
}
