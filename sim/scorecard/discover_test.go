package scorecard

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/discover"
)

var dialects = []string{
	"{X-RateLimit-Limit: limit, X-RateLimit-Remaining: remaining, X-RateLimit-Reset: {value: reset, as: epoch}, Retry-After: retry-after}",
	"{RateLimit-Limit: limit, RateLimit-Remaining: remaining, RateLimit-Reset: reset, Retry-After: retry-after}",
	`{RateLimit: "limit={limit}, remaining={remaining}, reset={reset}"}`,
	`{RateLimit: {each: '"{rule}";r={remaining};t={reset}'}, RateLimit-Policy: {each: '"{rule}";q={limit};w={window}'}}`,
	"{X-RateLimit-Remaining: remaining, X-RateLimit-Reset-After: {value: reset, decimals: 3}}",
	"{X-RateLimit-Reset-Requests: {value: reset, as: duration}, Retry-After: {value: retry-after, as: http-date}}",
	`{X-Shop-Api-Call-Limit: "{used}/{limit}"}`,
	"{Retry-After: retry-after}",
}

// randomPolicy draws a limit of 1 to 400, and a period of a second to a minute
// that need not be round. A bucket gains at most 40 tokens a second, as 10 ms of
// lag hides a faster one's burst, and fills within two minutes.
func randomPolicy(random *rand.Rand, headers bool) string {
	count := func() int { return int(math.Round(math.Pow(400, 0.15+0.85*random.Float64()))) }
	seconds := float64([]int{1, 1, 2, 3, 5, 10, 15, 30, 60, 60, 1 + random.IntN(60)}[random.IntN(11)])
	if random.IntN(8) == 0 {
		seconds = math.Round(10+random.Float64()*90) / 10
	}
	limit, counts := count(), random.IntN(3) == 0
	align := []string{"calendar", "first-request"}[random.IntN(2)]
	if random.IntN(30) == 0 {
		limit = 1
	}
	var rest string
	switch random.IntN(5) {
	case 0, 1:
		rest = "fixed-window, align: " + align
	case 2:
		rest = "sliding-log"
	case 3:
		limit, rest = max(limit, 2), fmt.Sprintf("sliding-counter, align: %s, round: %s", align, []string{"up", "down", "nearest"}[random.IntN(3)])
	default:
		limit = min(limit, int(40*seconds))
		burst := min([]int{limit, count()}[random.IntN(2)], int(120/seconds*float64(limit)))
		rest, counts = fmt.Sprint("token-bucket, burst: ", burst), counts && random.IntN(2) == 0
	}
	text := fmt.Sprintf("identify: {key: {header: X-API-Key}}\nrejection: {status: %d}\n"+
		"rules: {name: r, by: [key], limit: %d, per: %gs, algorithm: %s, count-rejections: %t}\n",
		[]int{429, 429, 503, 403}[random.IntN(4)], limit, seconds, rest, counts)
	if headers {
		text += "headers: " + dialects[random.IntN(len(dialects))]
	}
	return text
}

// A discovery is one run against a random policy. Of each four seeds two have
// headers, and two mint keys where the others have one key, already part spent.
type discovery struct {
	trial
	result *discover.Result
	// dated says that Date is on the clock of the server, which is wrong.
	dated bool
}

// behindBackend makes admissions take 20 to 500 ms: each as long as the next, or
// from a half to one and a half times that.
func behindBackend(next http.Handler, refusal int, seed uint64) http.HandlerFunc {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 5))
	usual, spread := float64(20*time.Millisecond)*math.Pow(25, random.Float64()), float64(random.IntN(2))
	return func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
		if w.(*httptest.ResponseRecorder).Code != refusal {
			mu.Lock()
			takes := usual * (1 + spread*(random.Float64()-0.5))
			mu.Unlock()
			time.Sleep(time.Duration(takes))
		}
	}
}

func discoverSeed(t *testing.T, seed uint64, slowBackend bool) (d discovery) {
	random := rand.New(rand.NewPCG(seed, 3))
	source := randomPolicy(random, seed%2 == 1)
	p, err := policies.Parse(yamlfile.Source{File: "random.yaml", Data: []byte(source)})
	if err != nil {
		panic(err) // Fatal would end only this worker.
	}
	d.trial = trial{seed: seed, lag: time.Duration([]int{1, 5, 5}[random.IntN(3)]) * time.Millisecond, offset: 10 * time.Second, target: &target{
		name: fmt.Sprintf("%q", source), method: http.MethodGet, paths: []string{"/things"}, mint: "key", policy: p, readings: []*policies.Policy{p},
	}}
	if seed/2%2 == 1 {
		d.mint, d.header = "", http.Header{"X-Api-Key": {"the-only-key"}}
	}
	if *detail {
		t.Log(source)
	}
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Duration(random.Int64N(int64(time.Hour))))
		var down atomic.Bool
		network := d.deploy(random, &down)
		if slowBackend {
			network.Hosts[host(0)] = behindBackend(network.Hosts[host(0)], int(p.Rejection.Status), seed)
		}
		if d.dated = network.Date != nil; d.header != nil {
			d.spend(network, random.IntN(int(min(p.Rules[0].Amount().Capacity(), 8))))
			time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		}
		config := d.config(network, &down)
		config.MaxDuration = 3 * attack.DefaultMaxDuration // One key may need more than ten windows of a minute.
		if config.Policy, err = discover.Blank("", "X-Forwarded-For", d.header); err != nil {
			t.Fatal(err)
		}
		if *detail {
			config.Progress = func(line string) { t.Log(time.Now().Format("04:05.000"), line) }
		}
		plan, err := discover.NewPlan(config)
		if err != nil {
			t.Fatal(err)
		}
		d.result = plan.Run(t.Context())
		network.Wait()
	})
	return d
}

// A behaviour is what two rules that behave the same have in common.
type behaviour struct {
	algorithm policies.Algorithm
	align     policies.Align
	capacity  int64
	counts    bool
}

func behaviourOf(r *policies.Rule) (b behaviour, rate float64) {
	b = behaviour{algorithm: r.Algorithm, capacity: r.Amount().Capacity(), counts: r.CountRejections}
	if r.Algorithm == policies.FixedWindow {
		b.align, b.counts = r.Align, false
	}
	if b.capacity == 1 && b.align != policies.Calendar {
		b.algorithm, b.align = policies.TokenBucket, ""
	}
	return b, float64(r.Limit) / r.Per.Length.Seconds()
}

// judge says how the result differs from the truth, and whether that is an error
// though the run claimed to be sure.
func (d discovery) judge() (missed string, misleads bool) {
	sure := d.result.Verdict == evidence.Pass
	found, err := policies.Parse(yamlfile.Source{File: "found.yaml", Data: []byte(d.result.File)})
	if err != nil {
		return err.Error(), sure
	}
	want, wantRate := behaviourOf(d.policy.Rules[0])
	rule := *found.Rules[0]
	if rule.Align == policies.Unspecified && want.align == policies.Calendar && !d.dated {
		rule.Align = want.align // Nothing shows where its calendar begins.
	}
	got, gotRate := behaviourOf(&rule)
	switch stated := d.result.Survivors[0].Rate; {
	case got != want || found.Rejection.Status != d.policy.Rejection.Status:
		return "the rule is wrong", sure
	case wantRate < stated[0] || wantRate > stated[1]:
		return "the rate is outside the stated range", sure
	case math.Abs(gotRate/wantRate-1) > 0.02:
		return "the rate is over 2% off", false
	case !sure:
		return "the best guess is right, but in doubt", false
	case len(found.Headers) != len(d.policy.Headers):
		return "a true header is left out", true
	}
	return "", false
}

func TestDiscoverRecoversRandomPolicies(t *testing.T) {
	scoreDiscover(t, cmp.Or(*scale, map[bool]int{true: 500, false: 6}[*full]), false, 98)
}

// Some of these limits are more than the requests in flight can reach.
func TestDiscoverBehindASlowBackend(t *testing.T) {
	scoreDiscover(t, cmp.Or(*scale, map[bool]int{true: 200, false: 3}[*full]), true, 95)
}

func scoreDiscover(t *testing.T, runs int, slowBackend bool, percent int) {
	t.Helper()
	var mu sync.Mutex
	var recovered, slow, misled int
	var requests []int64
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range uint64(runs) {
		workers.Go(func() error {
			d := discoverSeed(t, *firstSeed+seed, slowBackend)
			missed, misleads := d.judge()
			mu.Lock()
			defer mu.Unlock()
			if requests = append(requests, d.result.Totals.Requests); missed == "" {
				if recovered++; d.result.Duration.Duration() > attack.DefaultMaxDuration {
					slow++
				}
			} else {
				t.Logf("%s, mint %q: %s\n%s", d.trial, d.mint, missed, strings.Join(d.result.Lines(), "\n"))
			}
			if *detail {
				t.Log(d.result.File)
			}
			if misleads {
				misled++
				t.Errorf("seed %d: exit status 0, but %s", d.seed, missed)
			}
			return nil
		})
	}
	_ = workers.Wait() // No worker fails.
	if 100*recovered < percent*runs {
		t.Errorf("%d of %d policies were recovered; want %d%%", recovered, runs, percent)
	}
	slices.Sort(requests)
	backend := map[bool]string{true: "a backend of 20 to 500 ms", false: "no backend"}[slowBackend]
	score("Random policies that discover recovers with exit status 0: %d in %d, half without headers and half on one key, with %s and up to 5 ms of lag each way; "+
		"%d of those took over the default %s. Wrong with exit status 0: %d. Median %d requests.", recovered, runs, backend, slow, attack.DefaultMaxDuration, misled, requests[runs/2])
}
