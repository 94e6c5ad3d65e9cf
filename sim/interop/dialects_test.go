package interop

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/memnet"
)

const (
	oneRule = `identify: {key: {header: X-API-Key}}
rules:
  - {name: burst, by: [key], algorithm: fixed-window, align: calendar, limit: 4, per: 4s}
`
	twoRules = oneRule + "  - {name: minute, by: [key], algorithm: fixed-window, align: calendar, limit: 12, per: 1m}\n"
	tokens   = oneRule + `  - {name: tokens, by: [key], algorithm: token-bucket, limit: 60, per: 1m, cost: tokens}
attributes: {tokens: {body: max_tokens, default: 5}}
`
)

// Each dialect pins the answer to a fifth request, at 946684800.25 in epoch seconds.
var dialects = []struct{ name, policy, served string }{
	{"IETF draft 6", twoRules + `headers:
  RateLimit-Limit: limit
  RateLimit-Remaining: remaining
  RateLimit-Reset: reset
  RateLimit-Policy: {each: "{limit};w={window}"}`,
		"RateLimit-Limit: 4 | RateLimit-Policy: 4;w=4, 12;w=60 | RateLimit-Remaining: 0 | RateLimit-Reset: 4"},
	{"IETF draft 7", oneRule + `headers: {RateLimit: "limit={limit}, remaining={remaining}, reset={reset}"}`,
		"RateLimit: limit=4, remaining=0, reset=4"},
	{"IETF draft 8", twoRules + `headers:
  RateLimit: {each: '"{rule}";r={remaining};t={reset}'}
  RateLimit-Policy: {each: '"{rule}";q={limit};w={window}'}`,
		`RateLimit: "burst";r=0;t=4, "minute";r=8;t=60 | RateLimit-Policy: "burst";q=4;w=4, "minute";q=12;w=60`},
	{"RFC 9110, seconds", oneRule + "headers: {Retry-After: retry-after}", "Retry-After: 4"},
	{"RFC 9110, a date", oneRule + "headers: {Retry-After: {value: retry-after, as: http-date}}", "Retry-After: Sat, 01 Jan 2000 00:00:04 GMT"},
	{"GitHub", oneRule + `headers:
  x-ratelimit-limit: limit
  x-ratelimit-remaining: remaining
  x-ratelimit-used: used
  x-ratelimit-reset: {value: reset, as: epoch}
  x-ratelimit-resource: rule
rejection: {status: 403}`,
		"x-ratelimit-limit: 4 | x-ratelimit-remaining: 0 | x-ratelimit-reset: 946684804 | x-ratelimit-resource: burst | x-ratelimit-used: 4"},
	{"GitLab", oneRule + "headers: {RateLimit-Reset: {value: reset, as: epoch}}", "RateLimit-Reset: 946684804"},
	{"Envoy", twoRules + `headers:
  X-RateLimit-Limit: {value: limit, each: "{limit};w={window}"}
  X-RateLimit-Remaining: remaining
  X-RateLimit-Reset: reset`,
		"X-RateLimit-Limit: 4, 4;w=4, 12;w=60 | X-RateLimit-Remaining: 0 | X-RateLimit-Reset: 4"},
	{"Kong", twoRules + `headers:
  RateLimit-Remaining: remaining
  X-RateLimit-Limit-Minute: {value: limit, rule: minute}
  X-RateLimit-Remaining-Minute: {value: remaining, rule: minute}`,
		"RateLimit-Remaining: 0 | X-RateLimit-Limit-Minute: 12 | X-RateLimit-Remaining-Minute: 8"},
	{"Discord", oneRule + `headers:
  X-RateLimit-Reset: {value: reset, as: epoch, decimals: 3}
  X-RateLimit-Reset-After: {value: reset, decimals: 3}`,
		"X-RateLimit-Reset: 946684804.000 | X-RateLimit-Reset-After: 3.750"},
	{"Shopify", `identify: {key: {header: X-API-Key}}
rules: [{name: shop, by: [key], algorithm: token-bucket, limit: 1, per: 2s, burst: 4}]
headers:
  X-Shopify-Shop-Api-Call-Limit: "{used}/{limit}"
  Retry-After: {value: retry-after, decimals: 1}`,
		"Retry-After: 2.0 | X-Shopify-Shop-Api-Call-Limit: 4/4"},
	{"OpenAI", tokens + `headers:
  x-ratelimit-remaining-requests: {value: remaining, rule: burst}
  x-ratelimit-reset-requests: {value: reset, as: duration, rule: burst}
  x-ratelimit-remaining-tokens: {value: remaining, rule: tokens}
  x-ratelimit-reset-tokens: {value: reset, as: duration, rule: tokens}`,
		"x-ratelimit-remaining-requests: 0 | x-ratelimit-remaining-tokens: 40 | x-ratelimit-reset-requests: 3.75s | x-ratelimit-reset-tokens: 20s"},
	{"Anthropic", tokens + `headers:
  anthropic-ratelimit-tokens-limit: {value: limit, rule: tokens}
  anthropic-ratelimit-tokens-reset: {value: reset, as: rfc3339, rule: tokens}
  anthropic-ratelimit-requests-reset: {value: reset, as: rfc3339, rule: burst}`,
		"anthropic-ratelimit-requests-reset: 2000-01-01T00:00:04Z | anthropic-ratelimit-tokens-limit: 60 | anthropic-ratelimit-tokens-reset: 2000-01-01T00:00:21Z"},
}

func serve(p *policies.Policy, hooks server.Hooks) http.Handler {
	return server.New(server.Config{Policy: p, Hooks: hooks}).Handler(0)
}

// fifth returns the answer to the fifth request of one caller.
func fifth(t *testing.T, p *policies.Policy) (w *httptest.ResponseRecorder) {
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Second / 4)
		handler := serve(p, server.Hooks{})
		for range 5 {
			w = httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		}
	})
	return w
}

// wantFailed attacks a handler, and wants the given checks to fail and no others.
func wantFailed(t *testing.T, p *policies.Policy, handler func() http.Handler, want ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network := &memnet.Network{Hosts: map[string]http.Handler{"127.0.0.1": handler()}, Lag: time.Millisecond}
		plan, err := attack.NewPlan(attack.Config{
			Policy: p, URLs: []string{"http://127.0.0.1/"}, MintKey: true, Transport: network,
			Options: conform.Options{Tolerance: conform.DefaultTolerance},
		})
		if err != nil {
			t.Fatal(err)
		}
		result, _ := plan.Run(t.Context())
		network.Wait()
		var failed []string
		for _, f := range result.Findings {
			failed = append(failed, f.Check)
		}
		if !slices.Equal(slices.Compact(failed), want) || result.Verdict == evidence.Inconclusive {
			t.Errorf("%q failed, want %q: %s %q", failed, want, result.Summary, result.Notes)
		}
	})
}

// misstating serves a policy, but takes one header from a twin that misstates
// every quantity.
func misstating(p *policies.Policy, h *wire.Header) http.Handler {
	spoil := func(f *wire.Facts) {
		if f == nil {
			return
		}
		f.Capacity, f.Remaining, f.Reset, f.Retry = f.Capacity+1, f.Remaining+2, f.Reset+f.Period, f.Retry+f.Period
		if h.Value.Sole() == policies.QRule {
			f.Rule = "another"
		}
	}
	right, twin := serve(p, server.Hooks{}), serve(p, server.Hooks{Reply: func(_ *reference.Ticket, r *wire.Reply) {
		spoil(r.Reported)
		spoil(r.Refused)
		for i := range r.All {
			spoil(&r.All[i])
		}
	}})
	var inStep sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inStep.Lock()
		defer inStep.Unlock()
		truth, lie := httptest.NewRecorder(), httptest.NewRecorder()
		right.ServeHTTP(truth, r)
		twin.ServeHTTP(lie, r)
		for name, lines := range truth.Header() {
			if w.Header()[name] = lines; name == h.Key {
				w.Header()[name] = lie.Header()[name]
			}
		}
		w.WriteHeader(truth.Code)
	})
}

func TestDialects(t *testing.T) {
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			p := policytest.Parse(t, d.policy)
			headers, answer := wire.New(reference.New(p)).Headers, fifth(t, p)
			var served []string
			for _, h := range headers {
				served = append(served, h.Name+": "+strings.Join(answer.Header()[h.Key], ", "))
			}
			if got := strings.Join(served, " | "); got != d.served || int64(answer.Code) != p.Rejection.Status {
				t.Errorf("served %d with\n%s, want\n%s", answer.Code, got, d.served)
			}
			wantFailed(t, p, func() http.Handler { return serve(p, server.Hooks{}) })
			for _, h := range headers {
				wantFailed(t, p, func() http.Handler { return misstating(p, h) }, "header:"+h.Name)
			}
		})
	}
}

func TestProblemDetails(t *testing.T) {
	const problem = oneRule + "rejection: {content-type: application/problem+json, body: {title: Too Many Requests, status: 429}}"
	p := policytest.Parse(t, problem)
	answer := fifth(t, p)
	if got := answer.Header().Get("Content-Type") + " " + strings.TrimSpace(answer.Body.String()); got != `application/problem+json {"title":"Too Many Requests","status":429}` {
		t.Errorf("served %s", got)
	}
	wantFailed(t, p, func() http.Handler { return serve(p, server.Hooks{}) })
	for _, wrong := range []string{"rejection.body.status=400", "rejection.content-type=application/json"} {
		wantFailed(t, p, func() http.Handler { return serve(policytest.Parse(t, problem, wrong), server.Hooks{}) }, conform.CheckBody)
	}
}

func TestEitherOfTwoFormsMayBeLegal(t *testing.T) {
	const either = oneRule + `headers: {Retry-After: {value: retry-after, as: seconds}}
rejection: {status: 403}
assumed:
  headers.Retry-After.as: {why: HTTP allows both., or: [http-date]}
  rejection.status: {why: Either is documented., or: [429]}`
	p := policytest.Parse(t, either)
	for _, reading := range p.Readings() {
		wantFailed(t, p, func() http.Handler { return serve(reading, server.Hooks{}) })
	}
	wantFailed(t, p, func() http.Handler {
		return serve(policytest.Parse(t, either, "headers.Retry-After.as=rfc3339"), server.Hooks{})
	}, "header:Retry-After")
}
