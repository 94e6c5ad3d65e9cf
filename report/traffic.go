package report

import (
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/limitrig/limitrig/reference/evidence"
)

// trafficCharts returns the chart of all responses over time, if there were any.
func trafficCharts(r *evidence.Result) []chart {
	t := r.Timeline
	if !plottable(t.Step, t.Admitted, t.Rejected, t.Other) {
		return nil
	}
	c := chart{title: "Requests over time", height: 270}
	grid, predicted := t, r.Load != nil && r.Load.Predicted != nil && plottable(r.Load.Predicted.Timeline.Step, r.Load.Predicted.Timeline.Admitted)
	if predicted {
		grid, c.caption = r.Load.Predicted.Timeline, "The line is the simulation of the same scenario, from the same instant."
	}
	c.compose = func(s *sheet) {
		b := newBins(grid.Step, max(len(grid.Admitted), len(grid.Rejected), len(grid.Other)), s.marks)
		stack, line := responses(t, b), b.sum(grid.Step, grid.Admitted)
		if r.Load != nil && r.Totals.Unauthorized == 0 {
			stack[len(stack)-1].label = "errors"
		}
		s.addTimeline(t, b, "requests per "+b.widthText(), max(tallest(stack), slices.Max(line)))
		if s.addStack(stack, b.bar(0.07)); predicted {
			s.add(key{"admitted in the simulation", "level", ink}, staircase(b, line))
		}
	}
	return []chart{c}
}

func responses(t evidence.Timeline, b bins) []series {
	served, lost := b.sum(t.Step, t.Admitted), b.sum(t.Step, t.Overloaded)
	for i := range served {
		served[i] = max(served[i]-lost[i], 0)
	}
	return []series{
		{"admitted", blue, served},
		{"admitted, and lost to an overloaded backend", purple, lost},
		{"rejected", orange, b.sum(t.Step, t.Rejected)},
		{"unauthorized or unknown", grey, b.sum(t.Step, t.Other)},
	}
}

func staircase(b bins, values []float64) *plotter.Line {
	line := &plotter.Line{LineStyle: inkLine}
	for i, value := range values {
		left, right := b.extent(i)
		line.XYs = append(line.XYs, plotter.XY{X: left, Y: value}, plotter.XY{X: right, Y: value})
	}
	return line
}
