package scorecard

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/load"
)

// A pressure is the load of a trial: a rate on one key, or a scenario.
type pressure struct {
	name     string
	rate     load.Rate
	duration time.Duration
	scenario *scenarios.Scenario
}

// pressures are each longer than the opening that the judge keeps.
func pressures(t *testing.T) []*pressure {
	t.Helper()
	path := filepath.Join(t.TempDir(), "many.yaml")
	const many = `duration: 30s
traffic:
- {name: crowd, clients: 3000, rate: 0.05/s, zipf: 1.1}
- {name: eager, clients: 5, rate: 12/s, arrivals: poisson, client: {retries: 2, max-wait: 3s}}
- {name: late, clients: 20, bursts: [{at: 26s, count: 40}]}`
	if err := os.WriteFile(path, []byte(many), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return []*pressure{{name: "hot key", rate: 700, duration: 13 * time.Second}, {name: "many keys", scenario: s}}
}

func (p *pressure) run(t *testing.T, config attack.Config) *evidence.Result {
	config.StartOutage, config.EndOutage = nil, nil
	plan, err := load.NewPlan(load.Config{Config: config, Rate: p.rate, Duration: p.duration, Scenario: p.scenario, Workers: 4096})
	if err != nil {
		t.Fatal(err)
	}
	result, err := plan.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// loadTargets returns those with the given names, or under -full all whose runs are short.
func loadTargets(t *testing.T, names ...string) []*target {
	return slices.DeleteFunc(targets(t), func(each *target) bool {
		return !slices.Contains(names, each.name) && (!*full || each.large || each.crowded)
	})
}

func TestNoFalseAlarmUnderLoad(t *testing.T) {
	var trials []trial
	for _, target := range loadTargets(t, "cos-short", "causeloop-short", "bucket", "sliding-counter", "first-request-one-key") {
		for i, p := range pressures(t) {
			for seed := range uint64(target.runs(1, 2)) {
				seed += *firstSeed + uint64(1000*i+len(trials)*10)
				random := rand.New(rand.NewPCG(seed, 3))
				trials = append(trials, trial{
					target: target, load: p, seed: seed, offset: 10 * time.Second, loss: []float64{0, 0.002, 0.02}[random.IntN(3)],
					lag: time.Duration([]int{0, 1, 5, 40, 200}[random.IntN(5)]) * time.Millisecond,
				})
			}
		}
	}
	verdicts, requests := map[evidence.Verdict]int{}, int64(0)
	runAll(t, trials, func(tr trial, result *evidence.Result) {
		if verdicts[result.Verdict]++; result.Verdict == evidence.Fail || result.Verdict != evidence.Pass && tr.loss < 0.01 && result.Totals.Admitted > 0 {
			t.Errorf("%s, %s: %s", tr.load.name, tr, explain(result))
		}
		requests += result.Totals.Requests
	})
	score("False alarms under load: %d in %d runs of %d requests in all (%d passed, %d inconclusive), on a hot key and on many, with the same lag, loss and clocks.",
		verdicts[evidence.Fail], len(trials), requests, verdicts[evidence.Pass], verdicts[evidence.Inconclusive])
}

func TestFaultsAreFoundUnderLoad(t *testing.T) {
	planted := map[string][]string{
		"cos-short":       {"one-too-many", "status-503", "retry-rounded-down"},
		"causeloop-short": {"sliding-is-fixed"},
		"bucket":          {"refill-too-fast", "refill-too-slow"},
		"sliding-counter": {"one-too-few"},
		"first-request":   {"window-too-long", "remaining-before"},
	}
	var trials []trial
	for _, target := range targets(t) {
		for i, fault := range planted[target.name] {
			for seed := range uint64(target.runs(1, 6)) {
				trials = append(trials, trial{target: target, load: pressures(t)[(i+int(seed))%2], fault: fault, seed: *firstSeed + seed, lag: 5 * time.Millisecond})
			}
		}
	}
	found := 0
	runAll(t, trials, func(tr trial, result *evidence.Result) {
		misnamed := func(f evidence.Finding) bool {
			return strings.HasPrefix(tr.fault, "refill") && f.Check != conform.CheckRefill
		}
		if result.Verdict == evidence.Fail && (tr.load.scenario != nil || !slices.ContainsFunc(result.Findings, misnamed)) {
			found++
		} else {
			t.Errorf("%s, %s: %s", tr.load.name, tr, explain(result))
		}
		if *detail {
			t.Log(tr.load.name, fmt.Sprint(tr), explain(result))
		}
	})
	score("Faults found under load: %d in %d runs.", found, len(trials))
}
