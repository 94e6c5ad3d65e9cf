package scorecard

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

var (
	full       = flag.Bool("full", false, "run the whole scorecard, and print it")
	scale      = flag.Int("runs", 0, "runs for each target, instead of the usual number")
	firstSeed  = flag.Uint64("seed", 0, "the first seed")
	onlyTarget = flag.String("target", "", "run only the targets that match")
	onlyFault  = flag.String("fault", "", "plant only the faults that match")
	detail     = flag.Bool("detail", false, "show the whole report of a run that goes wrong")
)

// runs is how many runs a target gets: few in CI, and most under -full.
func (t *target) runs(few, most int) int {
	if *full {
		few = most
	}
	if *scale > 0 {
		few = *scale
	}
	switch {
	case t.large:
		return (few + 9) / 10
	case strings.HasPrefix(t.name, "random"):
		return (few + 59) / 60
	}
	return few
}

func withRandom(t *testing.T) []*target {
	t.Helper()
	count := 20
	if *full || *scale > 0 {
		count = 400
	}
	return append(targets(t), targets(t, randomTargets(count)...)...)
}

// runAll runs the trials on every core, and calls judge for one at a time.
func runAll(t *testing.T, trials []trial, judge func(trial, *evidence.Result)) {
	var next atomic.Int64
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1); int(i) <= len(trials); i = next.Add(1) {
				result := trials[i-1].run(t)
				mu.Lock()
				judge(trials[i-1], result)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
}

func score(format string, args ...any) {
	if *full {
		fmt.Printf(format+"\n", args...)
	}
}

func TestNoFalseAlarm(t *testing.T) {
	var trials []trial
	for _, target := range withRandom(t) {
		for seed := range uint64(target.runs(3, 360)) {
			seed += *firstSeed + uint64(len(trials))<<20
			random := rand.New(rand.NewPCG(seed, 2))
			trials = append(trials, trial{
				target: target, seed: seed, offset: 10 * time.Second, loss: []float64{0, 0.002, 0.02}[random.IntN(3)],
				lag: time.Duration([]int{0, 1, 5, 40, 200, 200}[random.IntN(6)]) * time.Millisecond,
			})
		}
	}
	verdicts := map[evidence.Verdict]int{}
	runAll(t, trials, func(tr trial, result *evidence.Result) {
		if verdicts[result.Verdict]++; result.Verdict == evidence.Fail {
			t.Errorf("%s: %s", tr, explain(result))
		}
	})
	score("False alarms: %d in %d runs (%d passed, %d inconclusive), with up to 200 ms of lag each way, up to 2%% loss each way, and clocks up to 10 s wrong.",
		verdicts[evidence.Fail], len(trials), verdicts[evidence.Pass], verdicts[evidence.Inconclusive])
}

func TestCorrectServersPass(t *testing.T) {
	var trials []trial
	for _, target := range withRandom(t) {
		for seed := uint64(0); seed < uint64(target.runs(2, 60)) && !target.crowded; seed++ {
			lag := time.Duration([]int{40, 0, 40, 5}[len(trials)%4]) * time.Millisecond
			trials = append(trials, trial{target: target, seed: *firstSeed + seed + uint64(len(trials))<<20, lag: lag, offset: 10 * time.Second})
		}
	}
	passed := 0
	runAll(t, trials, func(tr trial, result *evidence.Result) {
		if result.Verdict == evidence.Pass {
			passed++
		} else {
			t.Errorf("%s: %s", tr, explain(result))
		}
		if *detail {
			t.Logf("%s: %s", tr, explain(result))
		}
	})
	score("Correct servers that pass: %d in %d runs, with up to 40 ms of lag each way.", passed, len(trials))
}
