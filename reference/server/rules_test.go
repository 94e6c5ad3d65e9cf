package server_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/server"
)

// small has one rule, r, of 2 a minute.
func small(t *testing.T, settings ...string) *policies.Policy {
	t.Helper()
	return policytest.Parse(t, `
identify: {key: {header: Authorization, scheme: Bearer}}
rules: [{name: r, by: [key], algorithm: fixed-window, limit: 2, per: 1m}]
headers: {Remaining: remaining, Reset: reset, Retry-After: retry-after}
`, settings...)
}

func TestRules(t *testing.T) {
	get := request{key: "a"}
	onEachStore(t, func(t *testing.T, b backend) {
		t.Run("a lock-out outlasts the window, and is not extended", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.lockout=5m"))
			r.at(10*sec).exhaust(2, get).only(headers{"Remaining": "0", "Reset": "300", "Retry-After": "300"})
			r.at(309*sec).refuse(3, get).only(headers{"Remaining": "0", "Reset": "51", "Retry-After": "1"})
			r.admit(1, request{key: "b"})
			r.at(310*sec).exhaust(2, get).waits("300")
		})
		t.Run("a short lock-out does not shorten the wait", func(t *testing.T) {
			b.deploy(t, small(t, "r.lockout=1s")).exhaust(2, get).waits("60")
		})
		t.Run("a cost that can never fit starts no lock-out", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.lockout=5m", "attributes.n.header=N", "r.cost=n"))
			r.refuse(1, get.with("N", "3")).waits("")
			r.refuse(1, get.with("N", "1e999")).waits("")
			r.admit(1, get.with("N", "-5")).has(headers{"Remaining": "1"})
			r.admit(1, get.with("N", "0.1")).has(headers{"Remaining": "0"})
		})
		t.Run("a gate refuses all and is charged by some", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.charged-by={methods: POST}"))
			r.admit(5, get).has(headers{"Remaining": ""})
			r.exhaust(2, post("a", "/"))
			r.refuse(1, get).waits("60")
		})
		t.Run("counted rejections keep a log full", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.algorithm=sliding-log", "r.count-rejections=true"))
			r.admit(2, get)
			r.at(30*sec).refuse(2, get).waits("60")
			r.at(60*sec).refuse(1, get).waits("30")
		})
		t.Run("a window from the first request", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.align=first-request"))
			r.at(50*sec).exhaust(2, get).waits("60")
			r.at(115*sec).exhaust(2, get).waits("60")
		})
		t.Run("a sliding counter weighs the last window", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.algorithm=sliding-counter", "r.limit=10"))
			r.exhaust(10, get).waits("66")
			r.at(90*sec).exhaust(5, get).waits("6")
		})
		t.Run("a missing key is shared, skipped or refused", func(t *testing.T) {
			r := b.deploy(t, small(t))
			r.admit(1, request{peer: from(1)})
			r.exhaust(1, request{peer: from(2)})
			b.deploy(t, small(t, "identify.missing-key=skip")).admit(3, request{}).has(headers{"Remaining": ""})
			b.deploy(t, small(t, "identify.missing-key=unauthorized")).expect(3, http.StatusUnauthorized, request{})
		})
		t.Run("no spelling of a path escapes a rule or gets a second counter", func(t *testing.T) {
			r := b.deploy(t, policytest.Parse(t, `
exempt: {paths: /health/**}
rules: {name: r, match: {paths: /V1/things/*/}, by: [path], algorithm: sliding-log, limit: 1, per: 1m}
rejection: {body: {instance: "{path}"}}`))
			r.admit(1, request{path: "/v1/things/a"})
			for _, path := range []string{"/V1/Things/A", "/v1//things/a", "/v1/things/a/", "/v1/./things/a", "/health/../v1/things/a"} {
				r.refuse(1, request{path: path}).member("instance", path)
			}
			r.admit(1, request{path: "/v1/things/b"})
		})
		t.Run("exemptions", func(t *testing.T) {
			r := b.deploy(t, small(t, "exempt={paths: /static/**}", "r.except={methods: HEAD}"))
			r.admit(3, request{key: "a", path: "/static/css/site.css"})
			r.admit(3, request{key: "a", method: http.MethodHead})
			r.exhaust(2, get)
		})
		t.Run("stacked rules report the tightest, and a later refusal refunds", func(t *testing.T) {
			r := b.deploy(t, policytest.Parse(t, `
rules:
  - {name: kept, by: [], algorithm: fixed-window, limit: 10, per: 1h}
  - {name: refunded, by: [], algorithm: sliding-log, limit: 10, per: 1h, refund: true}
  - {name: tight, by: [], algorithm: token-bucket, limit: 2, per: 1s}
  - {name: last, by: [], algorithm: fixed-window, limit: 5, per: 1h}
headers: {Rule: rule, All: {each: "{rule}={remaining}"}}`))
			r.admit(2, get).has(headers{"Rule": "tight", "All": "kept=8, refunded=8, tight=0, last=3"})
			r.refuse(3, get).has(headers{"Rule": "tight", "All": "kept=5, refunded=8, tight=0, last=3"})
		})
		t.Run("failing closed", func(t *testing.T) {
			r := b.deploy(t, small(t, "store.on-failure=closed"))
			r.down = true
			r.expect(3, http.StatusServiceUnavailable, get)
			r.logged(1, `level=WARNING msg="the store is unavailable: requests are refused with 503"`)
			r.down = false
			r.exhaust(2, get)
		})
		t.Run("a bucket keeps its burst when it falls back", func(t *testing.T) {
			r := b.deploy(t, small(t, "r.algorithm=token-bucket", "r.burst=5", "store={on-failure: local, fallback-algorithm: sliding-log}"))
			r.down = true
			r.exhaust(5, get).waits("30")
		})
	})
}

func TestARequestKnownToFallUnderARule(t *testing.T) {
	p := policytest.Builtin(t, "coss-cached-auth")
	onEachStore(t, func(t *testing.T, b backend) {
		under := func(rule string) *rig {
			r := b.deploy(t, p)
			r.Hooks.Request = func(_ *http.Request, seen *reference.Request) { seen.Rule = p.Readings()[1].Rule(rule) }
			return r
		}
		under("risk.assess").admit(1, request{key: "a"}).has(bucket(200, 199, 1))
		under("email.day").exhaust(14, post("a", "/mail")).code("quota_exceeded").has(bucket(50, 35, 1))
		under("api.write").expect(1, http.StatusUnauthorized, request{key: "invalid"}).has(bucket(30, 29, 2))
	})
}

func TestExactlyTheLimitIsAdmittedUnderConcurrency(t *testing.T) {
	const workers, each, limit = 16, 10, 50
	onEachStore(t, func(t *testing.T, b backend) {
		for _, algorithm := range policies.FixedWindow.Choices() {
			if algorithm == string(policies.Concurrency) { // It frees what it counts.
				continue
			}
			r := b.replicate(t, small(t, "r.algorithm="+algorithm, "r.limit=50"), 4)
			var seen [limit]atomic.Int64 // by Remaining
			var wg sync.WaitGroup
			for range workers {
				wg.Go(func() {
					for range each {
						if got := r.send(request{key: "a"}); got.Code == http.StatusOK {
							seen[gjson.Parse(got.Header().Get("Remaining")).Int()].Add(1)
						}
						r.Sweep()
					}
				})
			}
			wg.Wait()
			for remaining := range seen {
				if count := seen[remaining].Load(); count != 1 {
					t.Errorf("%s: %d admissions left %d remaining, want 1", algorithm, count, remaining)
				}
			}
		}
	})
}

func TestAQueueServesEachInItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := backend{}.deploy(t, small(t, "r.algorithm=token-bucket", "r.limit=3", "r.per=1s", "r.burst=4", "r.queue=true"))
		start, served := time.Now(), make([]time.Duration, 4)
		var wg sync.WaitGroup
		for i := range served {
			wg.Go(func() {
				if r.send(request{key: "a"}).Code == http.StatusOK {
					served[i] = time.Since(start) + 1 // 0 stands for a refusal.
				}
			})
			synctest.Wait()
		}
		r.refuse(1, request{key: "a"})
		wg.Wait()
		if want := []time.Duration{1, 333_333_001, 666_666_001, sec + 1}; !slices.Equal(served, want) {
			t.Errorf("served after %v, want %v", served, want)
		}
	})
}

func TestSweepDropsIdleKeysAndNoOthers(t *testing.T) {
	for _, setting := range []string{"r.align=calendar", "r.align=first-request", "r.algorithm=sliding-log", "r.algorithm=sliding-counter", "r.algorithm=token-bucket"} {
		t.Run(setting, func(t *testing.T) {
			r := backend{}.deploy(t, small(t, setting))
			live := func(want int) {
				t.Helper()
				if got := r.Sweep(); got != want {
					t.Errorf("%d keys remain, want %d", got, want)
				}
			}
			r.admit(2, request{key: "a"}) // At the very start of a window, which a sweep looks behind.
			live(1)
			r.refuse(1, request{key: "a"})
			r.at(121*sec).admit(1, request{key: "b"})
			live(1)
			r.exhaust(2, request{key: "c"}) // In the place of a.
			r.exhaust(1, request{key: "b"})
			r.at(time.Hour)
			live(0)
		})
	}
}

func TestABodyOverTheLimitIsNotCharged(t *testing.T) {
	r := newRig(t, server.Config{Policy: policytest.Builtin(t, "coss")})
	r.expect(1, http.StatusRequestEntityTooLarge, batch("a", 3<<20))
	r.admit(1, batch("a", 1)).has(bucket(50, 49, 1))
}

func TestRequestTemplatesAloneLeaveEveryKeyValid(t *testing.T) {
	file := &policies.Identities{Requests: []policies.RequestTemplate{{Method: http.MethodPost}}}
	newRig(t, server.Config{Policy: policytest.Builtin(t, "cos"), Identities: file}).admit(1, request{key: "a"})
}
