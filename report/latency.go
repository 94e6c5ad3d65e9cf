package report

import (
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
	all := []series{{"admitted", blue, percentiles(l.Admitted)}, {"rejected", orange, percentiles(l.Rejected)}}
	top := slices.Max(slices.Concat(all[0].values, all[1].values))
	if top == 0 {
		return nil
	}
	unit, unitName := 1.0, "microseconds"
	if step := roundCount(top / countTicks); step >= float64(second) {
		unit, unitName = float64(second), "seconds"
	} else if step >= float64(millisecond) {
		unit, unitName = float64(millisecond), "milliseconds"
	}
	return []chart{{
		title: "Latency", caption: "From when a request was due to the headers of its response.", height: 220,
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
