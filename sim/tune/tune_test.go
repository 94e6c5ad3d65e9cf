package tune

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onLog returns a search of a CSV log under some rules.
func onLog(t *testing.T, rules, log string) *Config {
	p := must(policies.Parse(yamlfile.Source{File: "p.yaml", Data: []byte("attributes: {size: {header: X-Size}}\nrules: " + rules)}))
	s := must(scenarios.OfLogs(scenarios.Replay{Logs: []string{"-"}}))
	return &Config{Policy: p, Scenario: must(s.ReadLogs(t.Context(), strings.NewReader("time,ip,size\n"+log), 1, p))}
}

func answer(t *testing.T, c *Config) *evidence.Result {
	t.Helper()
	r, tuned, err := Run(t.Context(), c)
	if err != nil || (tuned != nil) != (r.Verdict == evidence.Pass) {
		t.Fatalf("error %v, policy %v, result %+v", err, tuned, r)
	}
	return r
}

func randomLog(random *rand.Rand) string {
	var log strings.Builder
	for at, i := 0, 0; i < 80; i++ {
		at += random.IntN(2) * random.IntN(4)
		fmt.Fprintf(&log, "%d,10.0.0.%d,%d\n", 1_800_000_000+at, random.IntN(1+random.IntN(5)), 1+random.IntN(6))
	}
	return log.String()
}

// The search, with its short cuts, must find what trying every pair finds.
func TestAgreesWithTryingEverything(t *testing.T) {
	const top = 24
	for seed, rule := range []string{
		"algorithm: token-bucket, by: ip", "algorithm: token-bucket, by: []", "algorithm: token-bucket, by: ip, cost: size",
		"algorithm: fixed-window, by: []", "algorithm: fixed-window, by: ip, align: first-request", "algorithm: fixed-window, by: ip, cost: size",
		"algorithm: sliding-log, by: ip", "algorithm: sliding-log, by: []", "algorithm: sliding-log, by: ip, lockout: 7s", "algorithm: sliding-counter, by: ip",
	} {
		c, bursts := onLog(t, "{name: r, limit: 5, per: 10s, "+rule+"}", randomLog(rand.New(rand.NewPCG(uint64(seed), 0)))), 1
		if c.Vary = []string{"r.limit=1..24"}; strings.Contains(rule, "bucket") {
			c.Vary, bursts = append(c.Vary, "r.burst=1..12"), top/2
		}
		results := map[[2]int]*evidence.Result{}
		for i := range top * bursts {
			pair := [2]int{1 + i%top, 1 + i/top}
			settings := []policies.Setting{must(policies.ParseSetting(fmt.Sprint("r.limit=", pair[0]))), must(policies.ParseSetting(fmt.Sprint("r.burst=", pair[1])))}
			results[pair] = must(sim.Run(t.Context(), c.Scenario, must(c.Policy.With(settings[:len(c.Vary)]...)), sim.Options{Brief: true}))
		}
		for _, goal := range [][2]int{{0, 5}, {4, 5}, {17, 5}, {40, 5}, {80, 1}, {80, 3}} {
			c.MaxRejected, c.MaxClients = []string{fmt.Sprint(goal[0])}, nil
			if goal[1] < 5 {
				c.MaxClients = []string{fmt.Sprint(goal[1])}
			}
			want := map[string]evidence.Value{}
			for sum := 2; sum <= 2*top && len(want) == 0; sum++ {
				for limit := 1; limit < sum && len(want) == 0; limit++ {
					if r := results[[2]int{limit, sum - limit}]; r != nil && r.Totals.Rejected <= int64(goal[0]) && r.Affected.Rejected <= goal[1] {
						if want["r.limit"] = evidence.Value(fmt.Sprint(limit)); bursts > 1 {
							want["r.burst"] = evidence.Value(fmt.Sprint(sum - limit))
						}
					}
				}
			}
			if r := answer(t, c); !reflect.DeepEqual(r.Best, want) || !r.Tuning.Complete {
				t.Errorf("%s, goals %v: found %v (complete: %v), want %v", rule, goal, r.Best, r.Tuning.Complete, want)
			}
		}
	}
}

// At 37 the large request is refused and the small ones fit. From 38 it takes their room.
func TestFindsAValueBelowOthersThatFail(t *testing.T) {
	c := onLog(t, "{name: r, by: ip, algorithm: fixed-window, limit: 5, per: 1m, cost: size}", "1800000000,a,38\n"+strings.Repeat("1800000001,a,1\n", 37))
	c.Vary, c.MaxRejected = []string{"r.limit"}, []string{"1"}
	r := answer(t, c)
	if r.Best["r.limit"] != "37" || !r.Tuning.Complete || !strings.Contains(strings.Join(r.Notes, " "), "do not fall steadily: r.limit=38") {
		t.Errorf("best %v, notes %q", r.Best, r.Notes)
	}
	c.Trials = 3
	if r = answer(t, c); r.Tuning.Complete || !strings.Contains(r.Summary, "tried") {
		t.Errorf("a search that left values out says: %s", r.Summary)
	}
}

func TestAShareIsExact(t *testing.T) {
	c := onLog(t, "{name: r, by: ip, algorithm: fixed-window, limit: 5, per: 1m}", strings.Repeat("1800000001,a,1\n", 100))
	c.Vary, c.MaxRejected = []string{"r.limit"}, []string{"29%"} // 0.29 * 100 is below 29 in floating point.
	if r := answer(t, c); r.Best["r.limit"] != "71" {
		t.Errorf("best %v", r.Best)
	}
}

func TestAStoppedSearchGivesNoPolicy(t *testing.T) {
	c := onLog(t, "{name: r, by: ip, algorithm: fixed-window, limit: 5, per: 1m}", strings.Repeat("1800000001,a,1\n", 100))
	for _, after := range []int{1, 12} {
		ctx, stop := context.WithCancel(t.Context())
		c.Vary, c.MaxRejected, c.Progress = []string{"r.limit"}, []string{"1%"}, func(float64) {
			if after--; after == 0 {
				stop()
			}
		}
		if r, tuned, err := Run(ctx, c); err != nil || tuned != nil || !r.Partial || r.Verdict == evidence.Pass {
			t.Errorf("error %v, policy %v, result %+v", err, tuned, r)
		}
		stop()
	}
}
