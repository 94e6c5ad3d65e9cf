package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// sumUpTo adds the costs in the window that ends with the instant at.
func sumUpTo(entries []entry, at, window time.Duration) (sum int64) {
	for _, e := range entries {
		if at-window < e.at && e.at <= at {
			sum += e.cost
		}
	}
	return sum
}

// admissions works out by hand what the fixed window of TestPeakAgainstBruteForce
// admits, for each counter.
func admissions(s setup, seed uint64) map[[2]int][]entry {
	admitted, rule := map[[2]int][]entry{}, s.policy.Rules[0]
	arrivals := s.scenario.Arrivals(seed)
	for a, ok := arrivals.Next(); ok; a, ok = arrivals.Next() {
		counter, cost := [2]int{a.Group, a.Client}, int64(1+a.Group)
		if sumUpTo(admitted[counter], a.At, a.At%rule.Per.Length+1)+cost <= int64(rule.Limit) {
			admitted[counter] = append(admitted[counter], entry{a.At, cost})
		}
	}
	return admitted
}

func TestPeakAgainstBruteForce(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		window := time.Duration(1+random.IntN(4)) * time.Second
		s := written(t, fmt.Sprintf(`
duration: 20s
traffic:
  - {clients: 4, rate: %d/s, arrivals: poisson}
  - {clients: 2, attributes: {size: 2}, rate: 2/s, bursts: {at: %ds, count: 20, over: %dms}}
---
attributes: {size: {}}
rules: {name: r, by: ip, algorithm: fixed-window, limit: %d, per: %s, cost: size}`,
			1+random.IntN(30), random.IntN(15), random.IntN(3)*1000, 5+random.IntN(50), window))
		r := s.run(t, Options{Seed: &seed})

		step, want := r.Timeline.Step.Duration(), make([]int64, len(r.Timeline.Admitted))
		got, spanned := r.Rules[0].Peak, false
		for _, entries := range admissions(s, seed) {
			for i := range want {
				want[i] = max(want[i], sumUpTo(entries, time.Duration(i)*step, window))
			}
			for _, e := range entries {
				want[e.at/step] = max(want[e.at/step], sumUpTo(entries, e.at, window))
			}
			spanned = spanned || sumUpTo(entries, (got.At+got.Within).Duration()-1, got.Within.Duration()) == got.Admitted
		}
		if got.Admitted != slices.Max(want) || !slices.Equal(got.Usage, want) || !spanned {
			t.Errorf("seed %d: got %+v, want the usage %v", seed, got, want)
		}
	}
}

func TestPeakWithoutMemoryIsSlightlyLowAndNeverHigh(t *testing.T) {
	const window = time.Hour
	for seed := range uint64(10) {
		limit := &reference.Limit{Amount: policies.Amount{Per: policies.Period{Length: window}}}
		coarse := &peak{limit: limit, trails: [][]trail{{{}}}, lasting: never, budget: new(budget(0)), usage: []int64{0}}
		exact := &peak{limit: limit, trails: [][]trail{{{}}}, lasting: never, budget: new(runBudget), usage: []int64{0}}
		random := rand.New(rand.NewPCG(seed, 0))
		for at := time.Duration(0); at < 5*window; at += time.Duration(random.IntN(500)) * time.Millisecond {
			coarse.admit(&coarse.trails[0][0], at, 1)
			exact.admit(&exact.trails[0][0], at, 1)
		}
		if size := len(coarse.trails[0][0].ring); size != assured || coarse.grain() == 0 || exact.grain() > 0 {
			t.Errorf("seed %d: got %d entries, and grains of %s and %s", seed, size, coarse.grain(), exact.grain())
		}
		if coarse.most > exact.most || coarse.most < exact.most*99/100 {
			t.Errorf("seed %d: got %d for a peak of %d", seed, coarse.most, exact.most)
		}
	}
}

func TestHugeDailyLimitHasABoundedPeak(t *testing.T) {
	r := written(t, `
duration: 2d
traffic: {rate: 200/s, until: 22000s}
expect: {rules: {r: {peak: {min: 4400000}}}}
---
rules: {name: r, by: ip, algorithm: fixed-window, limit: 100000000, per: 1d}`).run(t, Options{})
	wantPass(t, r)
	wantNote(t, r, "The peak of r may be low")
}

func TestSampledPeak(t *testing.T) {
	for _, c := range []struct {
		clients int
		expect  string
		verdict evidence.Verdict
	}{
		{998, "5", evidence.Pass},
		{999, "5", evidence.Inconclusive},
		{999, "{max: 9}", evidence.Inconclusive},
		{999, "{min: 6}", evidence.Inconclusive},
		{999, "{min: 5}", evidence.Pass},
		{999, "{max: 4}", evidence.Fail},
	} {
		r := written(t, fmt.Sprintf(`
policy: cos
duration: 1s
traffic: [{clients: %d, rate: 1/s}, {clients: 2, rate: 5/s}]
expect: {rules: {organisation: {peak: %s}}}`, c.clients, c.expect)).run(t, Options{})
		sampled := c.clients+2 > maxFollowed
		if p := r.Rules[1].Peak; r.Verdict != c.verdict || p.Admitted != 5 || p.Sampled != sampled {
			t.Errorf("%+v: got %q with the peak %+v", c, r.Verdict, p)
		}
		if sampled {
			wantNote(t, r, "a sample of 1,000 of its 1,001 counters")
		}
	}
}

func TestComparison(t *testing.T) {
	for n, want := range map[int64]string{59: "within", 60: "exactly", 61: "1 over", 120: "twice", 160: "2.7 times", 180: "3 times"} {
		if got := comparison(n, 60); got != want {
			t.Errorf("%d against 60: got %q, want %q", n, got, want)
		}
	}
	if got := comparison(5, 0); got != "5 over" {
		t.Errorf("5 against 0: got %q", got)
	}
}

func TestOfManyRulesTheFullestKeepTheirUsage(t *testing.T) {
	var rules []evidence.Rule
	for i := range int64(maxUsages + 2) {
		rules = append(rules, evidence.Rule{Peak: &evidence.Peak{Admitted: i, Limit: 10, Usage: []int64{i}}})
	}
	thinUsage(rules)
	for i, rule := range rules {
		if kept := rule.Peak.Usage != nil; kept != (i >= 2) {
			t.Errorf("the rule with a peak of %d has the usage %v", i, rule.Peak.Usage)
		}
	}
}

func TestAnOverrunThatNothingStoppedOpensTheSummary(t *testing.T) {
	for name, opening := range map[string]string{"boundary-burst": "Under the rule organisation", "redis-outage": "The limiter admitted"} {
		if summary := load(t, name, "").run(t, Options{}).Summary; !strings.HasPrefix(summary, opening) {
			t.Errorf("%s: %s", name, summary)
		}
	}
}
