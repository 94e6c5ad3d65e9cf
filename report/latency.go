package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/limitrig/limitrig/reference/evidence"
)

// latencyCharts sets admissions beside rejections at each percentile.
func latencyCharts(l *evidence.Load) []chart {
	if l == nil {
		return nil
	}
	percentiles := func(l evidence.Latency) (values []float64) {
		for _, took := range []evidence.Micros{l.P50, l.P90, l.P99, l.P999, l.Max} {
			values = append(values, clamp(float64(took), 0, maxValue))
		}
		return values
	}
	all := []series{{"admitted", blue, percentiles(cmp.Or(l.Completed, l.Admitted))}, {"rejected", orange, percentiles(l.Rejected)}}
	top := slices.Max(slices.Concat(all[0].values, all[1].values))
	if top == 0 {
		return nil
	}
	unit, unitName := latencyUnit(top)
	return []chart{{
		title: "Latency", caption: "From when a request was due to its response.", height: 220,
		compose: func(s *sheet) {
			s.setListAxis("percentile", []string{"p50", "p90", "p99", "p99.9", "max"})
			setCountAxis(&s.Y, unitName, 0, top/unit*headroom, countTicks)
			s.Add(&plotter.Grid{Horizontal: gridLine})
			for side, one := range all {
				s.addStack([]series{one}, func(i int, _, took float64) box {
					left := float64(i) + 0.3*float64(side-1)
					return box{left + 0.01, left + 0.29, 0, took / unit}
				})
			}
		},
	}}
}

// latencyUnit suits an axis that reaches top.
func latencyUnit(top float64) (unit float64, name string) {
	switch step := roundCount(top / countTicks); {
	case step >= float64(second):
		return float64(second), "seconds"
	case step >= float64(millisecond):
		return float64(millisecond), "milliseconds"
	}
	return 1, "microseconds"
}

// courseCharts follows the latency of admissions through the run.
func courseCharts(r *evidence.Result) []chart {
	if r.Load == nil {
		return nil
	}
	var medians, tails []int64
	for _, l := range r.Load.Course {
		medians, tails = append(medians, int64(l.P50)), append(tails, int64(l.P99))
	}
	step := r.Load.Step
	if len(tails) < 2 || !plottable(step, tails) {
		return nil
	}
	return []chart{{
		title: "Latency over time", caption: "Of admitted requests, by when they were sent. Each bar shows its slowest step.", height: 220,
		compose: func(s *sheet) {
			b := newBins(step, len(tails), s.marks)
			low, high := b.fold(step, medians, math.Max), b.fold(step, tails, math.Max)
			top := slices.Max(slices.Concat(low, high))
			unit, unitName := latencyUnit(top)
			for i := range low {
				low[i], high[i] = low[i]/unit, max(high[i]-low[i], 0)/unit
			}
			s.addTimeline(r.Timeline, b, unitName, top/unit)
			s.addStack([]series{{"p50", blue, low}, {"p99", grey, high}}, b.bar(0.07))
		},
	}}
}
