package attack_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/server/fault"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/load"
	"github.com/limitrig/limitrig/sim/memnet"
	"github.com/limitrig/limitrig/sim/recording"
)

const keyed = `identify: {key: {header: X-API-Key}}
headers: {RateLimit-Remaining: remaining, Retry-After: retry-after}
rejection: {body: {error: slow down}}
rules: [{name: key, by: [key], algorithm: token-bucket, limit: 10, per: 10s}]`

// A mode is one way to attack.
type mode func(ctx context.Context, t *testing.T, config attack.Config) *evidence.Result

func probes(ctx context.Context, t *testing.T, config attack.Config) *evidence.Result {
	t.Helper()
	plan, err := attack.NewPlan(config)
	if err != nil {
		t.Fatal(err)
	}
	result, _ := plan.Run(ctx)
	return result
}

func loadFor(duration time.Duration) mode {
	return func(ctx context.Context, t *testing.T, config attack.Config) *evidence.Result {
		t.Helper()
		plan, err := load.NewPlan(load.Config{Config: config, Rate: 200, Duration: duration})
		if err != nil {
			t.Fatal(err)
		}
		result, err := plan.Run(ctx)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// inBothModes runs a test with probes, and with load for so long.
func inBothModes(t *testing.T, duration time.Duration, test func(*testing.T, mode)) {
	for name, m := range map[string]mode{"probes": probes, "load": loadFor(duration)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

// A middle stands before a correct limiter. n counts the requests from 1.
type middle func(w http.ResponseWriter, r *http.Request, n int64, limiter http.Handler)

func passOn(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
	limiter.ServeHTTP(w, r)
}

// A target counts the requests that reach it.
type target struct {
	middle
	limiter  http.Handler
	requests atomic.Int64
}

func (s *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.middle(w, r, s.requests.Add(1), s.limiter)
}

func newTarget(t *testing.T, p *policies.Policy, m middle) (*target, attack.Config) {
	if p == nil {
		p = policytest.Parse(t, keyed)
	}
	return &target{middle: m, limiter: server.New(server.Config{Policy: p}).Handler(0)},
		attack.Config{Policy: p, MintKey: true, Options: conform.Options{Tolerance: conform.DefaultTolerance}}
}

// onSocket serves a target on loopback, for the probes that need not wait.
func onSocket(t *testing.T, m middle) (*target, attack.Config) {
	s, config := newTarget(t, nil, m)
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	config.URLs, config.Quick = []string{listening.URL + "/things"}, true
	return s, config
}

// inMemory runs a test on a virtual clock.
func inMemory(t *testing.T, p *policies.Policy, m middle, test func(*testing.T, *target, attack.Config)) {
	synctest.Test(t, func(t *testing.T) {
		s, config := newTarget(t, p, m)
		network := &memnet.Network{Hosts: map[string]http.Handler{"127.0.0.1": s}, Lag: time.Millisecond}
		defer network.Wait()
		config.URLs, config.Transport = []string{"http://127.0.0.1/things"}, network
		test(t, s, config)
	})
}

func TestNothingIsSentTwice(t *testing.T) {
	inBothModes(t, time.Second/2, func(t *testing.T, run mode) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			s, config := onSocket(t, func(w http.ResponseWriter, r *http.Request, n int64, limiter http.Handler) {
				if n%7 == 0 { // Counted, on a connection that has been used, and never answered.
					limiter.ServeHTTP(httptest.NewRecorder(), r)
					panic(http.ErrAbortHandler)
				}
				limiter.ServeHTTP(w, r)
			})
			config.Method, config.Header = method, http.Header{"Idempotency-Key": {"once"}}
			if r := run(t.Context(), t, config); r.Totals.Requests != s.requests.Load() || r.Totals.Unknown != s.requests.Load()/7 || r.Totals.Unknown == 0 || r.Verdict == evidence.Fail {
				t.Errorf("%s: the target saw %d requests; %+v; %s", method, s.requests.Load(), r.Totals, r.Summary)
			}
		}
	})
}

func TestNoRedirectIsFollowed(t *testing.T) {
	inBothModes(t, time.Minute, func(t *testing.T, run mode) {
		elsewhere, other := onSocket(t, passOn)
		_, config := onSocket(t, func(w http.ResponseWriter, r *http.Request, _ int64, _ http.Handler) {
			http.Redirect(w, r, other.URLs[0], http.StatusTemporaryRedirect)
		})
		if r := run(t.Context(), t, config); elsewhere.requests.Load() > 0 || r.Verdict != evidence.Inconclusive || !strings.Contains(r.Summary, "redirects are not followed") {
			t.Errorf("%d followed; %s: %s", elsewhere.requests.Load(), r.Verdict, r.Summary)
		}
	})
}

func TestOnlyWhatWasGivenIsSent(t *testing.T) {
	inBothModes(t, time.Second/4, func(t *testing.T, run mode) {
		_, config := onSocket(t, func(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
			body, _ := io.ReadAll(r.Body)
			if r.Method != http.MethodPut || r.URL.Path != "/things" || string(body) != "{}" || r.Host != "api.test" ||
				len(r.Cookies()) > 0 || strings.HasPrefix(r.Header.Get("X-Api-Key"), "invalid") {
				t.Errorf("%s %s with %v and %q", r.Method, r.URL, r.Header, body)
			}
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "sticky"})
			limiter.ServeHTTP(w, r)
		})
		config.Method, config.Body, config.Header = http.MethodPut, []byte("{}"), http.Header{"Host": {"api.test"}}
		if r := run(t.Context(), t, config); r.Verdict == evidence.Fail || r.Totals.Rejected == 0 {
			t.Errorf("%s: %s", r.Verdict, r.Summary)
		}
	})
}

func TestBudgetIsNeverExceeded(t *testing.T) {
	inBothModes(t, time.Minute, func(t *testing.T, run mode) {
		sent := int64(0)
		for _, budget := range []int{1, 7, 60, 300, 700} {
			inMemory(t, nil, passOn, func(t *testing.T, s *target, config attack.Config) {
				config.Budget = budget
				r := run(t.Context(), t, config)
				if sent = s.requests.Load(); sent > int64(budget) || sent != r.Totals.Requests || r.Verdict == evidence.Fail {
					t.Errorf("%d sent, %d counted, on a budget of %d: %s", sent, r.Totals.Requests, budget, r.Summary)
				}
			})
		}
		if sent == 0 {
			t.Error("nothing is sent even on the largest budget")
		}
	})
}

func TestProbesThatNeedConsentAreSkipped(t *testing.T) {
	for permit, rule := range map[attack.Permit]string{attack.AllowGlobal: "by: [], per: 2s", attack.AllowQuota: "by: [key], per: 1d"} {
		p := policytest.Parse(t, "identify: {key: {header: X-API-Key}}\nrules: [{name: r, algorithm: fixed-window, limit: 5, "+rule+"}]")
		for _, allowed := range [][]attack.Permit{nil, {permit}} {
			inMemory(t, p, passOn, func(t *testing.T, s *target, config attack.Config) {
				config.Allow = allowed
				if r := probes(t.Context(), t, config); (s.requests.Load() > 0) != (allowed != nil) || allowed == nil && !strings.Contains(r.Summary, "--allow "+string(permit)) {
					t.Errorf("%s, allowing %v: %d sent: %s", rule, allowed, s.requests.Load(), r.Summary)
				}
			})
		}
	}
}

func TestMintedCallersAreNewAndReserved(t *testing.T) {
	inBothModes(t, time.Second, func(t *testing.T, run mode) {
		p := policytest.Parse(t, strings.Replace(keyed, "{key:", "{ip: {header: X-Forwarded-For}, key:", 1))
		var runs sync.Map // by key
		for i := range 2 {
			inMemory(t, p, func(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
				key, hops := r.Header.Get("X-Api-Key"), r.Header.Get("X-Forwarded-For")
				if earlier, _ := runs.LoadOrStore(key, i); earlier != i || !strings.HasPrefix(key, "limitrig-") {
					t.Errorf("the key %s is not this run's own", key)
				}
				for hop := range strings.SplitSeq(hops, ", ") {
					if addr, _ := netip.ParseAddr(hop); !netip.MustParsePrefix("198.18.0.0/15").Contains(addr) && !netip.MustParsePrefix("203.0.113.0/24").Contains(addr) {
						t.Errorf("%q is not a reserved address", hop)
					}
				}
				limiter.ServeHTTP(w, r)
			}, func(t *testing.T, _ *target, config attack.Config) {
				config.MintIP = true
				if r := run(t.Context(), t, config); r.Verdict != evidence.Pass {
					t.Error(r.Summary)
				}
			})
		}
	})
}

func TestProbesStopIfCallersAreNotToldApart(t *testing.T) {
	inMemory(t, nil, passOn, func(t *testing.T, s *target, config attack.Config) {
		served := server.Config{Policy: config.Policy}
		if err := fault.Plant("shared-counter", &served); err != nil {
			t.Fatal(err)
		}
		s.limiter = server.New(served).Handler(0)
		if r := probes(t.Context(), t, config); len(r.Findings) != 1 || r.Findings[0].Check != conform.CheckKey || s.requests.Load() > 100 {
			t.Errorf("%d requests; %s", s.requests.Load(), r.Summary)
		}
	})
}

func TestProbesStayUnderASharedRule(t *testing.T) {
	p := policytest.Parse(t, strings.TrimSuffix(keyed, "]")+", {name: address, by: [ip], algorithm: token-bucket, limit: 40, per: 1s}]")
	inMemory(t, p, passOn, func(t *testing.T, _ *target, config attack.Config) {
		config.Rule = "key"
		if r := probes(t.Context(), t, config); r.Rules[0].Rejected == 0 || r.Rules[1].Rejected > 0 {
			t.Errorf("%+v: %s", r.Rules, r.Summary)
		}
	})
}

func TestItStopsOnFailuresOrABan(t *testing.T) {
	inBothModes(t, time.Hour, func(t *testing.T, run mode) {
		for _, status := range []int{http.StatusBadGateway, http.StatusForbidden} {
			inMemory(t, nil, func(w http.ResponseWriter, r *http.Request, n int64, limiter http.Handler) {
				if n > 80 {
					w.WriteHeader(status)
				} else {
					limiter.ServeHTTP(w, r)
				}
			}, func(t *testing.T, s *target, config attack.Config) {
				r := run(t.Context(), t, config)
				spared := strings.Contains(r.Summary, "to spare the target") || s.requests.Load() < 100 // Probes may give up sooner.
				if r.Verdict != evidence.Inconclusive || !spared || s.requests.Load() > 700 || r.Totals.Rejected == 0 {
					t.Errorf("status %d: %d requests; %s: %s", status, s.requests.Load(), r.Verdict, r.Summary)
				}
			})
		}
	})
}

func TestAnInterruptStopsAtOnceAndKeepsTheResult(t *testing.T) {
	inBothModes(t, time.Hour, func(t *testing.T, run mode) {
		var interrupt context.CancelFunc
		var interrupted time.Time
		inMemory(t, nil, func(w http.ResponseWriter, r *http.Request, n int64, limiter http.Handler) {
			if limiter.ServeHTTP(w, r); n == 60 {
				interrupted = time.Now()
				interrupt()
			}
		}, func(t *testing.T, _ *target, config attack.Config) {
			var ctx context.Context
			ctx, interrupt = context.WithCancel(t.Context())
			r := run(ctx, t, config)
			if took := time.Since(interrupted); took > 10*time.Millisecond || !r.Partial || r.Verdict != evidence.Inconclusive || r.Totals.Rejected == 0 {
				t.Errorf("it ended %s later, with %+v; %s: %s", took, r.Totals, r.Verdict, r.Summary)
			}
		})
	})
}

// The target echoes all that it is sent, in a body, in a header that is judged, and
// in a response that is not HTTP.
func TestNoSecretReachesAnOutput(t *testing.T) {
	inBothModes(t, time.Second/4, func(t *testing.T, run mode) {
		_, config := onSocket(t, func(w http.ResponseWriter, r *http.Request, n int64, _ http.Handler) {
			_, password, _ := r.BasicAuth()
			body, _ := io.ReadAll(r.Body)
			token := r.Header.Get("X-Token")
			echo := fmt.Sprint(r.URL, " ", password, " ", r.Header, string(body), token[:12], " ", base64.StdEncoding.EncodeToString([]byte(token)))
			if n%9 == 5 {
				raw(w, "HTTP/1.1 200 OK\r\n"+url.QueryEscape(echo)+"\r\n\r\n")
			} else if w.Header().Set("Ratelimit-Remaining", echo); n > 2 {
				w.WriteHeader(http.StatusTooManyRequests)
				_ = json.NewEncoder(w).Encode(map[string]string{"error": echo})
			}
		})
		path := filepath.Join(t.TempDir(), "recording")
		record, err := recording.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		config.Header = http.Header{"X-Api-Key": {"HUSH<key>"}, "X-Custom-Auth": {"Token HUSH/custom"}, "Cookie": {"a=HUSHcookie; b=2"}, "X-Token": {"HUSH-and-a-long-tail"}}
		config.Method, config.Body = http.MethodPost, []byte(`{"password": "HUSHbody"}`)
		config.MintKey, config.Record, config.URLs[0] = false, record, strings.Replace(config.URLs[0], "//", "//user:HUSHword@", 1)+"?token=HUSH%20query"
		config.Policy, config.Quick = policytest.Parse(t, strings.Replace(keyed, "10s", "100ms", 1)), false
		r := run(t.Context(), t, config)
		result, _ := json.Marshal(r)
		_ = record.Close()
		recorded, _ := os.ReadFile(path)
		for _, output := range [][]byte{result, recorded} {
			if i := bytes.Index(output, []byte("HUSH")); i >= 0 || bytes.Contains(output, []byte("SFVTS")) || !bytes.Contains(output, []byte("X-Custom-Auth:[[redacted]]")) {
				t.Errorf("a secret shows, or the echo does not: %.300s", output[max(i-100, 0):])
			}
		}
		if !slices.ContainsFunc(r.Findings, func(f evidence.Finding) bool { return f.Check == conform.CheckBody }) {
			t.Errorf("the echo is no finding: %s", r.Summary)
		}
	})
}
