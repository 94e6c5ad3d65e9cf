package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A series is the runs of one scenario and policy over consecutive seeds.
type series struct {
	// result and figures are the first run's.
	result  *evidence.Result
	figures []figure
	// values is by figure, and then by run.
	values [][]float64
	runs   int
}

// severity orders the outcomes of a check.
var severity = map[evidence.Outcome]int{evidence.Passed: 1, evidence.Undecided: 2, evidence.Failed: 3}

// add keeps the worst outcome of each check. A later run that was stopped only
// makes the result partial.
func (s *series) add(r *run) {
	if s.result != nil && r.stopped() {
		s.result.Partial = true
		return
	}
	result := r.result()
	figures := r.figures(result)
	if s.runs++; s.result == nil {
		s.result, s.figures, s.values = result, figures, make([][]float64, len(figures))
	}
	for i, f := range figures {
		if s.values[i] = append(s.values[i], f.value); severity[f.outcome] > severity[s.figures[i].outcome] {
			s.figures[i].outcome, s.figures[i].detail = f.outcome, fmt.Sprintf("with seed %d, %s", r.seed, f.detail)
		}
	}
}

// conclude fills in the checks, the verdict, and the estimates of several runs.
func (s *series) conclude(skip bool) *evidence.Result {
	r := s.result
	for _, f := range s.figures {
		check := evidence.Check{Name: f.name, Rule: f.rule, Outcome: f.outcome, Detail: f.detail}
		switch {
		case f.outcome == "":
			continue
		case skip:
			check.Outcome, check.Detail = evidence.Skipped, "the expectation describes the scenario's own policy, unchanged"
		case r.Partial && f.outcome == evidence.Passed:
			check.Outcome, check.Detail = evidence.Undecided, f.detail+", but not all seeds were run"
		case s.runs > 1 && f.outcome == evidence.Passed:
			check.Detail += "; met by every seed"
		}
		r.Checks = append(r.Checks, check)
	}
	if r.Verdict = cmp.Or(r.Verdict, verdict(r.Checks)); s.runs > 1 {
		r.Runs = s.estimates()
		r.Summary = fmt.Sprintf("With seed %d, the first of %d: %s", r.Seed, s.runs, r.Summary)
	}
	return r
}

func (s *series) estimates() *evidence.Runs {
	n := float64(s.runs)
	reach := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) / math.Sqrt(n)
	round := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	runs := &evidence.Runs{Count: s.runs}
	for i, values := range s.values {
		if f := s.figures[i]; slices.Max(values) > 0 {
			mean, deviation := stat.MeanStdDev(values, nil)
			runs.Figures = append(runs.Figures, evidence.Estimate{
				Name: f.name, Rule: f.rule, Time: f.time, Min: slices.Min(values), Max: slices.Max(values),
				Mean: round(mean), Low: round(max(mean-reach*deviation, 0)), High: round(mean + reach*deviation),
			})
		}
	}
	return runs
}

func verdict(checks []evidence.Check) evidence.Verdict {
	var worst evidence.Outcome
	for _, c := range checks {
		if severity[c.Outcome] > severity[worst] {
			worst = c.Outcome
		}
	}
	return map[evidence.Outcome]evidence.Verdict{evidence.Passed: evidence.Pass, evidence.Undecided: evidence.Inconclusive, evidence.Failed: evidence.Fail}[worst]
}
