package conform_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/server"
)

const usual = `
identify: {ip: {header: X-Forwarded-For}}
headers: {Limit: limit, Remaining: remaining, Reset: reset, Retry-After: retry-after}
rejection: {content-type: application/json, body: {wait: "{retry-after}"}}
`

var loadRules = map[string]string{
	"bucket":  "algorithm: token-bucket",
	"log":     "algorithm: sliding-log",
	"window":  "algorithm: fixed-window, align: calendar, count-rejections: true",
	"first":   "algorithm: fixed-window, align: first-request",
	"counter": "algorithm: sliding-counter, align: calendar",
}

func loadPolicy(t testing.TB, rule string, limit int, more string) *policies.Policy {
	return policytest.Parse(t, fmt.Sprintf("%srules: [{name: r, by: [ip], per: 1s, limit: %d, %s}]\n%s", usual, limit, rule, more))
}

// traffic is overlapping requests, one in each gap, and what the server answers.
type traffic struct {
	requests int
	gap      evidence.Micros
	// caller numbers the sender of a request, and served gives the policy that answers it.
	caller func(seq int) int
	served func(seq int) *policies.Policy
	// skew, if set, is how far ahead the clock that decides a request is.
	skew func(seq int) time.Duration
	// backend is how long an admitted request takes after its decision.
	backend evidence.Micros
}

func hot(int) int { return 0 }

func always(p *policies.Policy) func(int) *policies.Policy {
	return func(int) *policies.Policy { return p }
}

func (tr traffic) play() *evidence.History {
	random, history := rand.New(rand.NewPCG(3, 0)), &evidence.History{Start: epoch.UTC()}
	decided, order, known := make([]evidence.Micros, tr.requests), make([]int, tr.requests), map[int]string{}
	for seq := range tr.requests {
		n := tr.caller(seq)
		if known[n] == "" {
			known[n] = fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255)
			history.Identities = append(history.Identities, evidence.Identity{Label: known[n], Attributes: map[string]string{"ip": known[n]}, Minted: []string{"ip"}})
		}
		x := evidence.Exchange{Seq: seq, Identity: known[n], Method: http.MethodGet, Path: "/", Sent: evidence.Micros(seq) * tr.gap}
		decided[seq], order[seq] = x.Sent+1+evidence.Micros(random.IntN(800)), seq
		x.Received = decided[seq] + 1 + evidence.Micros(random.IntN(800))
		history.Exchanges = append(history.Exchanges, x)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(decided[a], decided[b]) })
	var now time.Time
	handlers, r := map[*policies.Policy]http.Handler{}, httptest.NewRequest(http.MethodGet, "/", nil)
	for _, seq := range order {
		x, p, w := &history.Exchanges[seq], tr.served(seq), httptest.NewRecorder()
		if handlers[p] == nil {
			handlers[p] = server.New(server.Config{Policy: p, Now: func() time.Time { return now }}).Handler(0)
		}
		if now = (epoch + limiter.Time(decided[seq])).UTC(); tr.skew != nil {
			now = now.Add(tr.skew(seq))
		}
		r.Header.Set("X-Forwarded-For", x.Identity)
		handlers[p].ServeHTTP(w, r)
		w.Header().Set("Date", now.Format(http.TimeFormat))
		x.Status, x.Header, x.Body = w.Code, w.Header(), w.Body.String()
		if w.Code == http.StatusOK {
			x.Received += tr.backend
		}
	}
	return history
}

func stream(p *policies.Policy, history *evidence.History) *conform.Stream {
	callers := map[string]*evidence.Identity{}
	for i, id := range history.Identities {
		callers[id.Label] = &history.Identities[i]
	}
	s := conform.NewStream(p, history, history.Exchanges[len(history.Exchanges)-1].Received, nil, conform.Options{Load: true})
	for i := range history.Exchanges {
		s.Add(&history.Exchanges[i], callers[history.Exchanges[i].Identity])
	}
	return s
}

func TestStreamAgreesWithJudge(t *testing.T) {
	const requests, late = 10_500, 8500 // past what a stream keeps
	for name, rule := range loadRules {
		p, looser := loadPolicy(t, rule, 50, ""), loadPolicy(t, rule, 60, "")
		cases := map[string]struct {
			traffic
			want evidence.Verdict
		}{
			"one hot key": {traffic{gap: 300, caller: hot, served: always(p)}, evidence.Pass},
			"callers who leave and come back": {traffic{gap: 3000, served: always(p), caller: func(seq int) int {
				return []int{seq % 6000, 0}[seq/200%2]
			}}, evidence.Pass},
			"a late fault": {traffic{gap: 1500, caller: hot, served: func(seq int) *policies.Policy {
				return []*policies.Policy{p, looser}[seq/late]
			}}, evidence.Fail},
		}
		for what, c := range cases {
			c.requests = requests
			history := c.play()
			s := stream(p, history)
			live, streamed, whole := s.Findings(), s.Result(), conform.Judge(p, history, conform.Options{Load: true})
			if streamed.Verdict != c.want || whole.Verdict != c.want || streamed.Totals != whole.Totals || live != len(streamed.Findings) {
				t.Errorf("%s, %s: want %s; streamed %q %+v with %d live findings; whole %q %+v",
					name, what, c.want, streamed.Summary, streamed.Totals, live, whole.Summary, whole.Totals)
			}
		}
	}
}

func TestStreamFollowsAnAlternativeThatShowsLate(t *testing.T) {
	p := loadPolicy(t, loadRules["log"]+", count-rejections: false", 50, "assumed: {r.count-rejections: {why: unsaid, or: [true]}}")
	history := traffic{requests: 12_000, gap: 1500, served: always(p.Readings()[1]), caller: func(seq int) int {
		return []int{seq % 100, 0}[seq/9000]
	}}.play()
	if r := stream(p, history).Result(); r.Verdict != evidence.Pass || !strings.Contains(fmt.Sprint(r.Notes), "count-rejections") {
		t.Errorf("%s: %s %q", r.Verdict, r.Summary, r.Notes)
	}
}

func TestStreamAllowsForClocksThatShowLate(t *testing.T) {
	p := loadPolicy(t, loadRules["window"], 50, "")
	history := traffic{requests: 12_000, gap: 2000, caller: hot, served: always(p), skew: func(seq int) time.Duration {
		return time.Duration(seq/9000*(seq%2)) * 300 * time.Millisecond
	}}.play()
	if r := stream(p, history).Result(); r.Verdict == evidence.Fail || !strings.Contains(fmt.Sprint(r.Notes), "clocks may be up to") {
		t.Errorf("%s: %s %q", r.Verdict, r.Summary, r.Notes)
	}
}

// The window holds the whole run, so its marks are joined many times over.
func TestLongWindowIsBoundedOnBothSides(t *testing.T) {
	const text = "rules: [{name: r, by: [ip], per: 3s, algorithm: sliding-log, limit: %d}]"
	p := policytest.Parse(t, fmt.Sprintf(usual+text, 20_000))
	for served, want := range map[int]evidence.Verdict{20_000: evidence.Pass, 20_200: evidence.Fail, 19_800: evidence.Fail} {
		history := traffic{requests: 40_000, gap: 100, caller: hot, served: always(policytest.Parse(t, fmt.Sprintf(usual+text, served)))}.play()
		r := stream(p, history).Result()
		if counted := slices.ContainsFunc(r.Findings, func(f evidence.Finding) bool { return f.Rule == "r" }); r.Verdict != want || counted != (want == evidence.Fail) {
			t.Errorf("a limit of %d: %s: %s", served, r.Verdict, r.Summary)
		}
	}
}

func TestStreamMemoryIsFlat(t *testing.T) {
	p := policytest.Parse(t, `rules:
- {name: each, by: [ip], per: 1s, limit: 5, algorithm: token-bucket}
- {name: all, by: [], per: 1d, limit: 100000000, algorithm: sliding-log}`)
	s := conform.NewStream(p, &evidence.History{Start: epoch.UTC()}, 3600*evidence.Second, nil, conform.Options{Load: true, Exclusive: true})
	var most [2]uint64 // over the first tenth, and the rest
	const requests = 200_000
	for seq := range requests {
		id := &evidence.Identity{Label: fmt.Sprint(seq), Attributes: map[string]string{"ip": fmt.Sprint(seq)}}
		s.Add(&evidence.Exchange{Seq: seq, Identity: id.Label, Sent: evidence.Micros(seq) * 2000, Received: evidence.Micros(seq)*2000 + 100, Status: http.StatusOK}, id)
		if seq%16_000 == 0 {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			part := min(10*seq/requests, 1)
			most[part] = max(most[part], memory.HeapAlloc)
		}
	}
	if r := s.Result(); most[1] > most[0]*3/2 || r.Verdict != evidence.Pass || !strings.Contains(r.Summary, "stayed under the limit") {
		t.Errorf("%d bytes early and %d late; %s: %s", most[0], most[1], r.Verdict, r.Summary)
	}
}

func BenchmarkJudge(b *testing.B) {
	const requests = 100_000
	for name, rule := range loadRules {
		for _, keys := range []int{1, 1000} {
			b.Run(fmt.Sprint(name, "/keys=", keys), func(b *testing.B) {
				p := loadPolicy(b, rule, 10, "")
				history := traffic{requests: requests, gap: 50, caller: func(seq int) int { return seq % keys }, served: always(p)}.play()
				for b.Loop() {
					if r := conform.Judge(p, history, conform.Options{Load: true, Tolerance: conform.DefaultTolerance}); r.Verdict != evidence.Pass {
						b.Fatal(r.Summary)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*requests), "ns/exchange")
			})
		}
	}
}

func TestStreamAllowsForSkewBetweenReplicasAndNoMore(t *testing.T) {
	p := loadPolicy(t, loadRules["bucket"], 50, "")
	twin := loadPolicy(t, loadRules["bucket"], 50, "")
	for name, c := range map[string]struct {
		traffic
		want evidence.Verdict
	}{
		"skew":           {traffic{served: always(p), skew: func(seq int) time.Duration { return time.Duration(seq%2) * 100 * time.Millisecond }}, evidence.Pass},
		"counters apart": {traffic{served: func(seq int) *policies.Policy { return []*policies.Policy{p, twin}[seq%2] }}, evidence.Fail},
		"a higher limit": {traffic{served: always(loadPolicy(t, loadRules["bucket"], 55, ""))}, evidence.Fail},
	} {
		c.requests, c.gap, c.caller = 9000, 2000, hot
		history := c.play()
		for i := range history.Exchanges {
			history.Exchanges[i].Replica = i % 2
		}
		if r := stream(p, history).Result(); r.Verdict != c.want {
			t.Errorf("%s: %s: %s", name, r.Verdict, r.Summary)
		}
	}
}
