package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
)

func traced(t *testing.T, s setup, options Options) (lines []traceLine) {
	t.Helper()
	var trace bytes.Buffer
	options.Trace = &trace
	s.run(t, options)
	for decoder := json.NewDecoder(&trace); decoder.More(); {
		lines = append(lines, traceLine{})
		check(t, decoder.Decode(&lines[len(lines)-1]))
	}
	if len(lines) == 0 {
		t.Fatal("the trace is empty")
	}
	return lines
}

func TestTheBucketAgreesWithXTimeRate(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, per, burst := 1+random.IntN(50), 1+random.IntN(7), 1+random.IntN(40)
		s := written(t, fmt.Sprintf(`
duration: 1m
traffic: {clients: 3, rate: %d/%ds, arrivals: poisson}
---
rules: {name: r, by: ip, algorithm: token-bucket, limit: %d, per: %[2]ds, burst: %[4]d}`, 2*limit, per, limit, burst))
		theirs := map[int]*rate.Limiter{}
		for _, line := range traced(t, s, Options{Seed: &seed}) {
			if theirs[line.Client] == nil {
				theirs[line.Client] = rate.NewLimiter(rate.Limit(limit)/rate.Limit(per), burst)
			}
			if theirs[line.Client].AllowN(time.Time(s.scenario.Start).Add(line.At.Duration()), 1) != (line.Outcome == "admitted") {
				t.Fatalf("seed %d: x/time/rate differs at %+v", seed, line)
			}
		}
	}
}

// The server gets the requests of a trace, and each retry must come when the
// server's own header said.
func TestClientsAreToldWhatTheServerSends(t *testing.T) {
	for _, header := range []string{"round: up", "round: down", "decimals: 2", "accuracy: window", "as: epoch", "rule: a"} {
		s := written(t, `
duration: 1m
traffic: {client: {retries: 2, retry-after: require, pause: 130ms}}
---
headers: {Retry-After: {value: retry-after, `+header+`}}
rules:
  - {name: a, by: ip, algorithm: token-bucket, limit: 3, per: 2s}
  - {name: b, by: ip, algorithm: sliding-counter, limit: 9, per: 7s}`)
		var now, retry time.Time
		handler, retries := server.New(server.Config{Policy: s.policy, Now: func() time.Time { return now }}).Handler(0), 0
		for _, line := range traced(t, s, Options{}) {
			now = time.Time(s.scenario.Start).Add(line.At.Duration())
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
			if (w.Code == http.StatusOK) != (line.Outcome == "admitted") || line.Attempt > 0 && !now.Equal(retry) {
				t.Fatalf("%s: the server says %d and had said %s, at %+v", header, w.Code, retry, line)
			}
			seconds, _ := strconv.ParseFloat(w.Header().Get("Retry-After"), 64)
			if retry, retries = now.Add(time.Duration(math.Round(seconds*1000))*time.Millisecond), retries+min(line.Attempt, 1); header == "as: epoch" {
				retry = time.Unix(int64(seconds), 0)
			}
		}
		if retries < 5 {
			t.Errorf("%s: only %d retries", header, retries)
		}
	}
}

func TestTheBackendLosesWhatErlangSays(t *testing.T) {
	r := written(t, `
duration: 5000s
deployment: {backend: {service-time: 100ms, distribution: exponential, capacity: 3}}
traffic: {rate: 20/s, arrivals: poisson}
---
rules: {name: r, by: ip, algorithm: fixed-window, limit: 1000, per: 1s}`).run(t, Options{})
	const want = (8.0 / 6) / (1 + 2 + 2 + 8.0/6) // Two erlangs on three servers.
	if got := float64(r.Totals.Overloaded) / float64(r.Totals.Requests); math.Abs(got-want) > 0.006 {
		t.Errorf("%.4f of the requests were lost, want %.4f", got, want)
	}
}

// busy is long enough to be partitioned, and uses every source of chance.
const busy = `
duration: 40s
traffic:
  - {name: a, clients: 1100, zipf: 0.8, rate: 4/s, client: full-jitter, spoof: 2, mix: [{request: POST /v1/emails, attributes: {recipients: 5}}, {downstream: refuse}]}
  - {name: b, clients: 21, rate: 30/s, changes: {at: 5s, over: 20s, rate: 60/s}, client: decorrelated-jitter, request: POST /v1/emails}
  - {name: c, clients: 3, client: causeloop-adaptive}
  - {name: d, ip: 192.0.2.1, bursts: {at: 3s, count: 900}}
events: [{at: 10s, for: 5s, redis: down}, {at: 20s, redis: flushed}]
expect: {during: {from: 1234ms, until: 21s, admitted: 0}}
`

func TestPartitionsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, more := range []string{
		"policy: coss\ndeployment: {replicas: 3}",
		"policy: causeloop-redis\ndeployment: {replicas: 3, balance: random, skew: [0s, -1s, 25s], store: {latency: 3ms, counting: read-then-write}}",
	} {
		text := busy + more
		if strings.Contains(more, "causeloop") {
			text = strings.Replace(text, ", attributes: {recipients: 5}", "", 1)
		}
		s := written(t, text)
		if p, err := newPlan(t.Context(), s.scenario, s.policy, Options{}); err != nil || !p.splits() {
			t.Fatalf("%s is not partitioned: %v", more, err)
		}
		want := asJSON(t, s.run(t, Options{Trace: io.Discard})) // A trace takes one loop.
		for _, cores := range []int{1, 4} {
			runtime.GOMAXPROCS(cores)
			if got := asJSON(t, s.run(t, Options{})); got != want {
				t.Errorf("%s on %d cores:\ngot  %s\nwant %s", more, cores, got, want)
			}
		}
	}
}

func TestCoupledClientsAreNotPartitioned(t *testing.T) {
	const head = "duration: 1h\ntraffic:\n- {clients: 100, rate: 1/s}\n"
	for _, more := range []string{
		"- {rate: 1/s, clients: 2, organisation: acme}\npolicy: cos",
		"- {rate: 1/s, key: k}\n- {rate: 1/s, key: k}\npolicy: cos",
		"policy: causeloop\ndeployment: {replicas: 2}",
		"policy: cos\ndeployment: {replicas: 2, skew: [0s, 1s]}",
		"policy: cos\ndeployment: {replicas: 2}\nevents: {at: 1s, redis: down, replicas: 0}",
		"policy: causeloop-redis\ndeployment: {replicas: 2}\nevents: {at: 1s, redis: down}",
		"policy: cos\ndeployment: {backend: {service-time: 1s}}",
	} {
		s := written(t, head+more)
		if p, err := newPlan(t.Context(), s.scenario, s.policy, Options{}); err != nil || p.splits() {
			t.Errorf("this is partitioned (%v):\n%s", err, more)
		}
	}
}

func TestMemoryFollowsKeys(t *testing.T) {
	allocated := func(clients int, duration, client string) uint64 {
		s := written(t, fmt.Sprintf("duration: %s\ntraffic: {clients: %d, rate: 12/s, arrivals: poisson%s}\n---\n%s", duration, clients, client,
			"rules: {name: r, by: ip, algorithm: token-bucket, limit: 10, per: 1s, burst: 30}"))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.run(t, Options{})
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if each := allocated(200_000, "500ms", "") / 200_000; each > 150 {
		t.Errorf("a key takes %d bytes", each)
	}
	if short, long := allocated(200, "90s", ", client: fixed-delay"), allocated(200, "900s", ", client: fixed-delay"); long > short*5/4 {
		t.Errorf("a run takes %d bytes, and one ten times as long %d", short, long)
	}
}

func TestSeveralRuns(t *testing.T) {
	const scenario = "policy: cos\nduration: 1m\ntraffic: {rate: 1/s, arrivals: poisson}\nexpect: {requests: {max: %d}}"
	var counts []float64
	var mean, squares float64
	for seed := range uint64(5) {
		counts = append(counts, float64(written(t, fmt.Sprintf(scenario, 0)).run(t, Options{Seed: new(seed + 1)}).Totals.Requests))
		mean += counts[seed] / 5
	}
	for _, n := range counts {
		squares += (n - mean) * (n - mean)
	}
	most := slices.Max(counts)
	r := written(t, fmt.Sprintf(scenario, int(most)-1)).run(t, Options{Runs: 5})
	const student = 2.776445 // For 95%, with four degrees of freedom.
	if e := r.Runs.Figures[0]; e.Name != "requests" || math.Abs(e.Mean-mean) > 0.001 || math.Abs(e.High-mean-student*math.Sqrt(squares/4/5)) > 0.002 || e.Max != most {
		t.Errorf("got %+v from %v", e, counts)
	}
	if r.Verdict != evidence.Fail || !strings.Contains(r.Checks[0].Detail, fmt.Sprint("seen ", most)) {
		t.Errorf("one seed of %v is over the bound, and the checks are %+v", counts, r.Checks)
	}
}

func TestPoliciesMeetTheSameTraffic(t *testing.T) {
	s := written(t, strings.Replace(randomTraffic, "rate: 5/s", "rate: 15/s, client: full-jitter", 1)+"\nexpect: {rejected: 0}")
	_, all, err := s.scenario.Prepare([]string{"causeloop", "causeloop-redis", "causeloop"}, nil)
	check(t, err)
	r, err := Compare(t.Context(), s.scenario, all, Options{})
	check(t, err)
	a, b := r.Compared[0], r.Compared[1]
	if a.Calls.Calls != b.Calls.Calls || a.Verdict != evidence.Pass || b.Calls.Retries == 0 || r.Verdict != evidence.Fail || r.Compared[2].PolicyName != "causeloop (3)" {
		t.Errorf("got %+v and %+v, with the checks %+v", a.Calls, b.Calls, r.Checks)
	}
}

func TestTimesKeepThreeDigits(t *testing.T) {
	for text, want := range map[string]string{"1us": "1us", "1000us": "1ms", "1001us": "1010us", "1s": "1s", "9991ms": "10s", "12345s": "12400s"} {
		var d policies.Duration
		check(t, d.UnmarshalText([]byte(text)))
		if got := policies.Duration(timeOf(binOf(time.Duration(d))).Duration()).String(); got != want {
			t.Errorf("%s came back as %s, want %s", text, got, want)
		}
	}
}
