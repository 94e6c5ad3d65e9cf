package tune

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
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
	if r := answer(t, c); r.Best["r.limit"] != "71" || !r.Tuning.Complete || r.Tuning.Tried > 35 {
		t.Errorf("best %v, %+v", r.Best, r.Tuning)
	}
}

func TestAStoppedSearchGivesTheBestSoFar(t *testing.T) {
	c := onLog(t, "{name: r, by: ip, algorithm: fixed-window, limit: 5, per: 1m}", strings.Repeat("1800000001,a,1\n", 100))
	for _, after := range []int{1, 16} {
		ctx, stop := context.WithCancel(t.Context())
		c.Vary, c.MaxRejected, c.Progress = []string{"r.limit"}, []string{"1%"}, func(float64) {
			if after--; after == 0 {
				stop()
			}
		}
		found := after > 1
		if r, tuned, err := Run(ctx, c); err != nil || (tuned != nil) != found || !r.Partial || r.Verdict == evidence.Pass || strings.Contains(strings.Join(r.Notes, ""), "sample") {
			t.Errorf("error %v, policy %v, result %+v", err, tuned, r)
		}
		stop()
	}
}

func says(t *testing.T, r *evidence.Result, verdict evidence.Verdict, parts ...string) {
	t.Helper()
	text := r.Summary + " " + strings.Join(r.Notes, " ")
	for _, part := range parts {
		if r.Verdict != verdict || !strings.Contains(text, part) {
			t.Errorf("want %s and %q, got %s: %s", verdict, part, r.Verdict, text)
		}
	}
}

func TestLargeValuesTakeFewTrialsAndSayHowFineTheyAre(t *testing.T) {
	c := onLog(t, "{name: r, by: ip, algorithm: fixed-window, limit: 5, per: 1m, cost: size}", strings.Repeat("1800000001,a,300007\n", 10))
	c.Vary, c.MaxRejected = []string{"r.limit"}, []string{"1"}
	r := answer(t, c)
	if says(t, r, evidence.Pass, "r.limit=2700063.", "One step tighter misses", "in steps of up to 2"); r.Tuning.Complete || r.Tuning.Tried > 400 {
		t.Errorf("%d tried, complete: %v", r.Tuning.Tried, r.Tuning.Complete)
	}
	if curve := r.Tuning.Curves[0]; curve.Trials[curve.Chosen-1].Value != "2700062" || curve.Trials[curve.Chosen+1].Value != "2800000" {
		t.Errorf("curve %+v", curve)
	}
}

func TestTwoLargeFieldsAreExactToTheUnit(t *testing.T) {
	const rules = "[{name: a, by: ip, algorithm: fixed-window, limit: 5, per: 1m, cost: size}, {name: b, by: [], algorithm: fixed-window, limit: 5, per: 1m, cost: size}]"
	c := onLog(t, rules, strings.Repeat("1800000001,a,1009\n1800000001,b,503\n", 10))
	c.Vary, c.MaxRejected = []string{"a.limit", "b.limit"}, []string{"0"}
	says(t, answer(t, c), evidence.Pass, "a.limit=10090 and b.limit=15120.")
}

func TestTheAnswerDoesNotDependOnTheCores(t *testing.T) {
	c := onLog(t, "{name: r, by: ip, algorithm: token-bucket, limit: 5, per: 1m, cost: size}", randomLog(rand.New(rand.NewPCG(7, 0))))
	c.Vary, c.MaxRejected, c.Trials = []string{"r.limit", "r.burst"}, []string{"10%"}, 30
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := answer(t, c)
	if runtime.GOMAXPROCS(8); !reflect.DeepEqual(alone, answer(t, c)) {
		t.Error("the results differ")
	}
}

func TestAnImpossibleGoalIsExplained(t *testing.T) {
	const rules = "[{name: r, by: ip, algorithm: sliding-log, limit: 5, per: 1s}, {name: day, by: ip, algorithm: fixed-window, limit: 6, per: 1d}]"
	c := onLog(t, rules, strings.Repeat("1800000001,a,1\n", 10))
	c.Vary, c.MaxRejected = []string{"r.limit"}, []string{"1"}
	says(t, answer(t, c), evidence.Fail, "No choice meets", "the rejections are 4 under day; vary day.limit")
	c.Vary = []string{"r.limit=1..3"}
	says(t, answer(t, c), evidence.Fail, "Even with r.limit=3, the rejections are 7 under r; widen the range")
}

func onScenario(t *testing.T, policy, traffic string) *Config {
	t.Helper()
	p := must(policies.Parse(yamlfile.Source{File: "p.yaml", Data: []byte(policy)}))
	return &Config{Policy: p, Scenario: must(scenarios.Parse(yamlfile.Source{File: "s.yaml", Data: []byte("duration: 2m\ntraffic: " + traffic)}))}
}

func TestGoalsThatConflictSayByHowMuch(t *testing.T) {
	c := onScenario(t, "rules: {name: r, by: ip, algorithm: fixed-window, limit: 5, per: 1m}", "[{name: real, rate: 100/min}, {name: bot, rate: 5/s}]")
	c.Vary, c.MaxRejected, c.Caps, c.Trials = []string{"r.limit"}, []string{"0"}, []string{"bot=37/min"}, 2
	r := answer(t, c)
	if says(t, r, evidence.Fail, "the caps hold up to r.limit=37, and the rejections are few enough only from r.limit=100"); !strings.Contains(r.Checks[1].Detail, "seen 100/min") {
		t.Errorf("checks %+v", r.Checks)
	}
}

func TestAGoalOnAGroupThatARuleNeverCountsIsInconclusive(t *testing.T) {
	const policy = "attributes: {user: {body: user}}\nrules: {name: r, by: user, algorithm: fixed-window, limit: 5, per: 1m}"
	c := onScenario(t, policy, "[{name: real, rate: 3/min}, {name: bot, rate: 1/s, attributes: {user: a}}]")
	c.Vary, c.MaxRejected, c.Caps = []string{"r.limit"}, []string{"0"}, []string{"bot=20"}
	says(t, answer(t, c), evidence.Inconclusive, "the rule r never counts the group real, which has no user")
	c.MaxRejected = nil
	says(t, answer(t, c), evidence.Pass, "r.limit=10.")
}

func TestPlansKeepTheirOwnAmounts(t *testing.T) {
	const policy = `
identify: {key: {header: X-Key}}
rules: {name: r, by: key, algorithm: fixed-window, limit: 5, per: 1m}
default-plan: free
plans: {free: {%s}, paid: {r: 500}, gold: {r: 900}}`
	const free, paid, gold = "{name: a, rate: 7/min}", "{name: b, plan: paid, rate: 30/min}", "{name: c, plan: gold, rate: 1/min}"
	for _, want := range []struct {
		own, traffic, vary, goal string
		free, paid               policies.Limit
		why                      string
	}{
		{"", free + "," + paid, "r.limit", "0", 7, 500, ""},
		{"r: 3", free + "," + paid, "r.limit", "0", 7, 500, ""},
		{"", paid, "r.limit", "0", 5, 30, ""},
		{"", free + "," + paid, "plans.paid.r.limit", "paid=10%", 5, 27, ""},
		{"", paid + "," + gold, "r.limit", "0", 0, 0, "which is on gold and paid"},
		{"", free, "plans.paid.r.limit", "50%", 0, 0, "which is on free"},
		{"", free, "r.limit", "paid=0", 0, 0, "no request falls under it"},
	} {
		c := onScenario(t, fmt.Sprintf(policy, want.own), "["+want.traffic+"]")
		c.Vary, c.MaxRejected = []string{want.vary}, []string{want.goal}
		r, tuned, err := Run(t.Context(), c)
		if err != nil || (tuned == nil) != (want.why != "") {
			t.Fatalf("%+v: error %v, result %+v", want, err, r)
		}
		if tuned == nil {
			says(t, r, evidence.Inconclusive, want.why)
			continue
		}
		tuned = must(policies.Parse(yamlfile.Source{File: "tuned.yaml", Data: must(tuned.YAML())}))
		on := func(plan string) policies.Limit { return tuned.Rules[0].Amount().With(tuned.Plans[plan]["r"]).Limit }
		if on("free") != want.free || on("paid") != want.paid || on("gold") != 900 {
			t.Errorf("%+v: wrote %s", want, must(tuned.YAML()))
		}
	}
}
