package report

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/limitrig/limitrig/reference/evidence"
)

const (
	// maxMarkers is the most window edges, and the most outages, drawn.
	maxMarkers = 100
	// maxStep, some 30 years, keeps the width of a bar from overflowing.
	maxStep = 10_000 * day
	// headroom leaves window edges in sight above the tallest bar.
	headroom = 1.12
	// countTicks is the most ticks on an upright axis.
	countTicks = 7
)

// plottable reports whether a series with this step has anything to show.
func plottable(step evidence.Micros, all ...[]int64) bool {
	return step > 0 && step <= maxStep && slices.ContainsFunc(all, func(values []int64) bool {
		return len(values) > 0 && slices.Max(values) > 0
	})
}

// addTimeline sets the axes, and draws the grid and the markers.
func (s *sheet) addTimeline(t evidence.Timeline, b bins, label string, top float64) {
	setTimeAxis(&s.X, 0, b.end, s.ticks)
	setCountAxis(&s.Y, label, 0, max(top*headroom, s.reach), countTicks)
	s.Add(&plotter.Grid{Horizontal: gridLine})
	s.addMarkers(t)
}

// addMarkers draws outages and window edges. They go first, so that they hide no data.
func (s *sheet) addMarkers(t evidence.Timeline) {
	s.addBoxes("outage", palePurple, s.stretches(t.Outages))
	s.addBoxes("recovery or other event, not judged", paleYellow, s.stretches(t.Unjudged))
	var edges []plot.Plotter
	dashed := draw.LineStyle{Color: muted, Width: 1, Dashes: []vg.Length{4, 3}}
	for _, edge := range t.Edges {
		if x := float64(edge); x > s.X.Min && x < s.X.Max && len(edges) < maxMarkers {
			edges = append(edges, s.upright(dashed, x))
		}
	}
	s.add(key{"window edge", "edge", muted}, edges...)
}

func (s *sheet) stretches(spans []evidence.Span) boxes {
	b := boxes{least: 2}
	for _, span := range spans {
		if from, to := float64(span.From), float64(span.To); from < to && to > s.X.Min && from < s.X.Max && len(b.all) < maxMarkers {
			b.all = append(b.all, box{from, to, s.Y.Min, s.Y.Max})
		}
	}
	return b
}
