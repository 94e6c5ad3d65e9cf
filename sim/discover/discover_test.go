package discover_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/discover"
	"github.com/limitrig/limitrig/sim/memnet"
)

const (
	keyed   = "identify: {key: {header: X-API-Key}}\n"
	window  = "rules:\n- {name: a, by: [key], algorithm: fixed-window, align: first-request, limit: 5, per: 2s}\n"
	theKey  = "s3cret-key-value"
	minted  = "mint"
	oneKey  = "one key"
	bothWay = "mint both"
)

// A target is a served policy, and how it is probed.
type target struct {
	policy, callers string
	// wrap, if set, stands before the server.
	wrap   func(http.Handler) http.HandlerFunc
	adjust func(*attack.Config)
	// lag is 1 ms if zero.
	lag time.Duration
	// interrupt, if set, is when the user ends the run.
	interrupt time.Duration
	// unattacked leaves out the attack, which would be inconclusive.
	unattacked bool
}

func parse(t *testing.T, text string) *policies.Policy {
	t.Helper()
	p, err := policies.Parse(yamlfile.Source{File: "policy.yaml", Data: []byte(text)})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

// discover also checks what holds of every run: its bounds, that no secret is
// written, and that a sure policy passes a fresh attack.
func (tg target) discover(t *testing.T) (result *discover.Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(1234 * time.Millisecond)
		config := attack.Config{
			URLs: []string{"http://127.0.0.1:8080/things"}, MintKey: tg.callers != oneKey, MintIP: tg.callers == bothWay,
			Options: conform.Options{Tolerance: conform.DefaultTolerance, Exclusive: true},
		}
		if tg.callers == oneKey {
			config.Header = http.Header{"X-Api-Key": {theKey}}
		}
		config.Policy, _ = discover.Blank("", "X-Forwarded-For", config.Header)
		if tg.adjust != nil {
			tg.adjust(&config)
		}
		handler := server.New(server.Config{Policy: parse(t, tg.policy), Identities: config.Identities}).Handler(0)
		if tg.wrap != nil {
			handler = tg.wrap(handler)
		}
		var served atomic.Int64
		network := &memnet.Network{Lag: cmp.Or(tg.lag, time.Millisecond), Hosts: map[string]http.Handler{}}
		network.Hosts[strings.Split(config.URLs[0], "/")[2]] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served.Add(1)
			handler.ServeHTTP(w, r)
		})
		defer network.Wait()
		config.Transport = network
		plan, err := discover.NewPlan(config)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if tg.interrupt > 0 {
			time.AfterFunc(tg.interrupt, cancel)
		}
		result = plan.Run(ctx)
		if served.Load() > int64(plan.Budget) || result.Duration.Duration() > plan.MaxDuration {
			t.Errorf("%d requests in %s are out of bounds", served.Load(), result.Duration)
		}
		if document, err := json.Marshal(result); err != nil || strings.Contains(string(document)+string(result.File), theKey) {
			t.Errorf("the JSON fails, or the key is written: %v\n%s", err, document)
		}
		if result.Verdict == evidence.Pass && !tg.unattacked {
			mustPassAttack(t, config, result.File)
		}
	})
	return result
}

func mustPassAttack(t *testing.T, config attack.Config, file discover.File) {
	t.Helper()
	config.Policy, config.Budget, config.MaxDuration = parse(t, string(file)), 0, 0
	plan, err := attack.NewPlan(config)
	if err != nil {
		t.Fatal(err)
	}
	if result, _ := plan.Run(t.Context()); result.Verdict != evidence.Pass {
		t.Errorf("a fresh attack: %s\n%s", result.Summary, file)
	}
}

// editing changes each response's header just before it is sent.
func editing(edit func(http.Header)) func(http.Handler) http.HandlerFunc {
	return func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(editor{w, edit}, r) }
	}
}

type editor struct {
	http.ResponseWriter
	edit func(http.Header)
}

func (e editor) WriteHeader(status int) {
	e.edit(e.Header())
	e.ResponseWriter.WriteHeader(status)
}

// refusing gives each rejection another body.
func refusing(body func(*http.Request) string) func(http.Handler) http.HandlerFunc {
	return func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var status int
			next.ServeHTTP(statusOnly{w, &status}, r)
			if status == http.StatusTooManyRequests {
				fmt.Fprint(w, body(r))
			}
		}
	}
}

type statusOnly struct {
	http.ResponseWriter
	status *int
}

func (s statusOnly) WriteHeader(status int) {
	*s.status = status
	s.ResponseWriter.WriteHeader(status)
}

func failingAfter(requests int64, status int) func(http.Handler) http.HandlerFunc {
	var n atomic.Int64
	return func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if n.Add(1) > requests {
				w.WriteHeader(status)
			} else {
				next.ServeHTTP(w, r)
			}
		}
	}
}

func identities(t *testing.T, text string) func(*attack.Config) {
	path := filepath.Join(t.TempDir(), "identities.yaml")
	return func(c *attack.Config) {
		err := os.WriteFile(path, []byte(text), 0o600)
		if err == nil {
			c.Identities, err = policies.LoadIdentities(path, c.Policy)
		}
		if c.MintKey = false; err != nil {
			t.Fatal(err)
		}
	}
}

// check matches each pattern against the file, with its comments unwrapped. One
// that begins with ! must not match.
func check(t *testing.T, name string, tg target, verdict evidence.Verdict, patterns ...string) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		result := tg.discover(t)
		if result.Verdict != verdict {
			t.Errorf("the verdict is %s; want %s", result.Verdict, verdict)
		}
		for _, pattern := range patterns {
			expression, absent := strings.CutPrefix(pattern, "!")
			if regexp.MustCompile(expression).MatchString(strings.ReplaceAll(string(result.File), "\n#   ", " ")) == absent {
				t.Errorf("the file does not fit %s", pattern)
			}
		}
		if strings.Contains(string(result.File), "\nrules:") { // A guess must load too.
			parse(t, string(result.File))
		}
		if t.Failed() {
			t.Log(result.File)
		}
	})
}

func rule(rest string) string { return keyed + "rules: {name: a, by: [key], " + rest + "}\n" }

func TestRules(t *testing.T) {
	for _, way := range []string{minted, oneKey} {
		check(t, "odd rate/"+way, target{policy: rule("algorithm: token-bucket, limit: 7, per: 3s, burst: 4"), callers: way},
			evidence.Pass, `limit: 7 # measured: 2\.3\d+ to 2\.3\d+ a second`, "per: 3s", "burst: 4 # measured: exactly 4", "count-rejections: false")
		check(t, "calendar/"+way, target{policy: rule("algorithm: fixed-window, align: calendar, limit: 3, per: 5s"), callers: way},
			evidence.Pass, "align: calendar", "limit: 3 ", "per: 5s")
		check(t, "log/"+way, target{policy: rule("algorithm: sliding-log, limit: 6, per: 1500ms, count-rejections: true"), callers: way},
			evidence.Pass, "sliding-log", "per: 1500ms", "count-rejections: true")
		check(t, "counter/"+way, target{policy: rule("algorithm: sliding-counter, align: first-request, round: down, limit: 8, per: 2s"), callers: way},
			evidence.Pass, "sliding-counter", "limit: 8 ", "per: 2s", "round: down")
	}
	check(t, "tokens faster than the tolerance", target{policy: rule("algorithm: token-bucket, limit: 200, per: 1s, burst: 30"), lag: 50 * time.Microsecond},
		evidence.Pass, "limit: 200 ", "burst: 30 ", "clock to be good to")
}

func TestKeying(t *testing.T) {
	by := func(attributes, hop string) string {
		return fmt.Sprintf("identify: {key: {header: X-API-Key}, ip: {header: X-Forwarded-For, hop: %s}}\n", hop) + strings.Replace(window, "key", attributes, 1)
	}
	check(t, "key", target{policy: by("key", "first"), callers: bothWay}, evidence.Pass, `by: \[key\] # a new key`, "!hop")
	check(t, "first hop", target{policy: by("ip", "first"), callers: bothWay}, evidence.Pass, `by: \[ip\]`, "hop: first", "first address in X-Forwarded-For, which a caller can make up")
	check(t, "last hop", target{policy: by("ip", "last"), callers: bothWay}, evidence.Pass, `by: \[ip\]`, "hop: last", "!make up")
	check(t, "both", target{policy: by("key, ip", "first"), callers: bothWay}, evidence.Pass, `by: \[key, ip\]`)
	peer := keyed + strings.Replace(window, "key", "ip", 1)
	check(t, "peer", target{policy: peer}, evidence.Pass, `by: \[ip\] # made-up callers shared`, "!hop")
	check(t, "shared off loopback", target{policy: peer, adjust: func(c *attack.Config) { c.URLs[0] = "http://api.example/things" }},
		evidence.Inconclusive, "--allow global", "!rules")
	three := identities(t, "identities: [{key: key-1, organisation: x}, {key: key-2, organisation: x}, {key: key-3, organisation: y}]")
	check(t, "organisation", target{policy: by("organisation", "first"), adjust: three}, evidence.Pass, `by: \[organisation\]`)
	three = identities(t, "identities: [{key: key-1, organisation: x}, {key: key-2, organisation: x}]")
	check(t, "supplied keys", target{policy: by("key", "first"), adjust: three}, evidence.Pass, `by: \[key\] # another identity`)
}

func TestHeaders(t *testing.T) {
	const usual = "headers: {X-RateLimit-Limit: limit, X-RateLimit-Remaining: remaining, X-RateLimit-Reset: {value: reset, as: epoch}, Retry-After: retry-after}\n"
	for name, dialect := range map[string]string{
		"epoch":        "X-RateLimit-Reset: {value: reset, as: epoch}",
		"milliseconds": "X-RateLimit-Reset: {value: reset, as: milliseconds}",
		"rounded down": "X-RateLimit-Reset: {value: reset, round: down}",
		"fraction":     "X-RateLimit-Reset-After: {value: reset, decimals: 3}",
		"duration":     "X-RateLimit-Reset: {value: reset, as: duration}",
		"date":         "Retry-After: {value: retry-after, as: http-date}",
		"whole window": "Retry-After: {value: retry-after, accuracy: window}",
		"admitted":     "X-RateLimit-Remaining: {value: remaining, on: [admitted]}",
		"draft 7":      `RateLimit: "limit={limit}, remaining={remaining}, reset={reset}"`,
		"draft 8":      `RateLimit: "\"{any}\";r={remaining};t={reset}"`,
		"used":         `X-Call-Limit: "{used}/{limit}"`,
	} {
		check(t, name, target{policy: keyed + window + "headers:\n  " + dialect}, evidence.Pass, regexp.QuoteMeta(dialect)+"\n", "!lies")
	}
	check(t, "a limit that lies", target{policy: keyed + window + usual, wrap: editing(func(h http.Header) { h.Set("X-RateLimit-Limit", "100") })},
		evidence.Pass, "limit: 5 ", "A header lies.*X-RateLimit-Limit is too high: it said 100 where behaviour allows 5", "!X-RateLimit-Limit: ", "Remaining: remaining")
	check(t, "a wait that lies", target{policy: keyed + window + usual, wrap: editing(func(h http.Header) {
		if h.Get("Retry-After") != "" {
			h.Set("Retry-After", "3600")
		}
	})}, evidence.Pass, "per: 2s", "A header lies.*Retry-After", "!Retry-After: ")
}

// A wait with a fault is written down as it is, and its repair passes too.
func TestRepairedWaitPasses(t *testing.T) {
	for _, fault := range []string{"round: down", "accuracy: window"} {
		waits := keyed + window + "headers: {Retry-After: {value: retry-after"
		file := target{policy: waits + ", " + fault + "}}"}.discover(t).File
		if !strings.Contains(string(file), fault) {
			t.Errorf("%s is not found:\n%s", fault, file)
		}
		synctest.Test(t, func(t *testing.T) {
			repaired := server.New(server.Config{Policy: parse(t, waits+"}}")}).Handler(0)
			network := &memnet.Network{Lag: time.Millisecond, Hosts: map[string]http.Handler{"127.0.0.1:8080": repaired}}
			defer network.Wait()
			mustPassAttack(t, attack.Config{
				URLs: []string{"http://127.0.0.1:8080/things"}, MintKey: true, Transport: network, Options: conform.Options{Tolerance: conform.DefaultTolerance},
			}, file)
		})
	}
}

func TestBodies(t *testing.T) {
	check(t, "JSON", target{policy: keyed + window + `headers: {Retry-After: retry-after}
rejection: {status: 420, body: {error: {code: slow_down, wait: "{retry-after}"}, detail: "Wait {retry-after} {second|seconds} now.", at: "{path}"}}`},
		evidence.Pass, "status: 420", "content-type: application/json", `error: \{code: "slow_down", wait: "\{retry-after\}"\}`, `"Wait \{retry-after\} \{any\} now.", at: "\{path\}"`)
	check(t, "an echoed key", target{policy: keyed + window, callers: oneKey, wrap: refusing(func(r *http.Request) string {
		return fmt.Sprintf(`{"code": 7, "key": %q, "at": %d, "note": "{limit}"}`, r.Header.Get("X-API-Key"), time.Now().UnixNano())
	})}, evidence.Pass, `body: \{code: 7\}`)
	check(t, "text that looks like a policy", target{policy: keyed + window, wrap: refusing(func(*http.Request) string { return "no\"\nextends: cos\n\x1b[2J\u2028" })},
		evidence.Pass, `body: "no\\"\\nextends: cos\\n\\x1b\[2J"`)
}

func TestEveryBudgetEndsCleanly(t *testing.T) {
	for budget := 1; budget <= 40; budget += 3 {
		check(t, fmt.Sprint(budget), target{policy: keyed + window, callers: bothWay, adjust: func(c *attack.Config) { c.Budget = budget }}, evidence.Inconclusive, "budget")
	}
}

func TestDoubts(t *testing.T) {
	stacked := keyed + window + "- {name: b, by: [key], algorithm: sliding-log, limit: 25, per: 1m}\n"
	check(t, "no limit", target{policy: rule("algorithm: fixed-window, limit: 100000, per: 1s"), adjust: func(c *attack.Config) { c.Budget = 600 }},
		evidence.Inconclusive, "No limit was seen within the budget", "!rules")
	check(t, "second limit", target{policy: stacked}, evidence.Inconclusive, "second limit was glimpsed.*after 25 requests", "limit: 5 ", "per: 2s")
	check(t, "second limit on one key", target{policy: stacked, callers: oneKey}, evidence.Inconclusive, "second limit", "limit: 5 ")
	check(t, "second limit in a header", target{policy: strings.Replace(stacked, "25", "9000", 1) + `headers: {RateLimit-Policy: {each: "{limit};w={window}"}}`},
		evidence.Inconclusive, "RateLimit-Policy lists 2 limits")
	check(t, "lock-out", target{policy: rule("algorithm: fixed-window, align: first-request, limit: 5, per: 2s, lockout: 5s")}, evidence.Inconclusive, "lock-out")
	check(t, "queue", target{policy: rule("algorithm: token-bucket, limit: 5, per: 1s, burst: 11, queue: true")},
		evidence.Inconclusive, `queues requests.*takes at least 1[01] sent at once.*every (199|200)`, "!rules")
	check(t, "quota", target{policy: rule("algorithm: fixed-window, limit: 20, per: 1d")}, evidence.Inconclusive, "after 20 requests, and admitted none")
	check(t, "short of time", target{policy: rule("algorithm: sliding-log, limit: 5, per: 10s"), callers: oneKey, adjust: func(c *attack.Config) { c.MaxDuration = 16 * time.Second }},
		evidence.Inconclusive, "Not ruled out: fixed window", "Not ruled out: sliding log", "--max-duration")
	check(t, "short of requests", target{policy: keyed + window, callers: oneKey, adjust: func(c *attack.Config) { c.Budget = 30 }}, evidence.Inconclusive, "--budget")
	check(t, "interrupted", target{policy: keyed + window, interrupt: 3 * time.Second}, evidence.Inconclusive, "interrupted", `in 3s to`)
	check(t, "credentials", target{policy: keyed + window, wrap: failingAfter(0, http.StatusUnauthorized)}, evidence.Inconclusive, "refused the credentials", "from 1 requests")
	check(t, "a target that fails", target{policy: keyed + window, wrap: failingAfter(30, http.StatusInternalServerError)},
		evidence.Inconclusive, "spare the target", `from \d\d requests`)
}
