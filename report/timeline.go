package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/limitrig/limitrig/reference/evidence"
)

const (
	maxUsageCharts = 3
	// maxMarkers is the most window edges, and the most outages, drawn.
	maxMarkers = 100
	// maxStep, some 30 years, keeps the width of a bar from overflowing.
	maxStep = 10_000 * day
	// headroom leaves window edges in sight above the tallest bar.
	headroom = 1.12
	// countTicks is the most ticks on an upright axis.
	countTicks = 7
)

// trafficCharts returns the chart of all responses over time, if there were any.
func trafficCharts(t evidence.Timeline) []chart {
	if !plottable(t.Step, t.Admitted, t.Rejected, t.Other) {
		return nil
	}
	steps := max(len(t.Admitted), len(t.Rejected), len(t.Other))
	return []chart{{title: "Requests over time", height: 270, compose: func(s *sheet) {
		b := newBins(t.Step, steps, s.marks)
		sum := func(a, b float64) float64 { return a + b }
		served, lost := b.fold(t.Admitted, sum), b.fold(t.Overloaded[:min(len(t.Overloaded), steps)], sum)
		for i := range served {
			served[i] = max(served[i]-lost[i], 0)
		}
		stack := []series{
			{"admitted", blue, served},
			{"admitted, and lost to an overloaded backend", purple, lost},
			{"rejected", orange, b.fold(t.Rejected, sum)},
			{"unauthorized or unknown", grey, b.fold(t.Other, sum)},
		}
		s.addTimeline(t, b, "requests per "+b.widthText(), tallest(stack))
		s.addStack(stack, b.bar(0.07))
	}}}
}

// byLoad lists the rules that have a peak, from the one furthest over its limit.
func byLoad(rules []evidence.Rule) []evidence.Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule evidence.Rule) bool { return rule.Peak == nil })
	load := func(p *evidence.Peak) float64 { return float64(p.Admitted) / float64(max(p.Limit, 1)) }
	slices.SortStableFunc(rules, func(a, b evidence.Rule) int {
		return cmp.Or(cmp.Compare(load(b.Peak), load(a.Peak)), cmp.Compare(b.Rejected, a.Rejected))
	})
	return rules
}

// usageCharts returns a chart for each of the few rules nearest their limit, or
// furthest over it.
func usageCharts(r *evidence.Result) []chart {
	rules := slices.DeleteFunc(byLoad(r.Rules), func(rule evidence.Rule) bool { return !plottable(r.Timeline.Step, rule.Peak.Usage) })
	var charts []chart
	for _, rule := range rules[:min(len(rules), maxUsageCharts)] {
		charts = append(charts, usageChart(r.Timeline, rule.Name, rule.Peak))
	}
	return charts
}

func usageChart(t evidence.Timeline, rule string, peak *evidence.Peak) chart {
	limit := float64(max(peak.Limit, 0))
	title, label := "Usage of "+name(rule), "in progress"
	if peak.Window > 0 {
		title, label = title+" in a rolling window", "admitted in the last "+span(peak.Window)
	}
	return chart{
		title:   title,
		caption: fmt.Sprintf("The busiest counter at each moment. Peak: %s, from %s.", peakText(peak), span(peak.At)),
		height:  240,
		compose: func(s *sheet) {
			b := newBins(t.Step, len(peak.Usage), s.marks)
			stack := []series{{label: "within the limit", colour: skyBlue}, {label: "over the limit", colour: vermilion}}
			for _, used := range b.fold(peak.Usage, func(a, b float64) float64 { return max(a, b) }) {
				stack[0].values = append(stack[0].values, min(used, limit))
				stack[1].values = append(stack[1].values, max(used-limit, 0))
			}
			s.addTimeline(t, b, label, max(tallest(stack), limit))
			s.addStack(stack, b.bar(0))
			s.add(key{"limit of " + number(peak.Limit), "level", ink},
				line(draw.LineStyle{Color: ink, Width: 1.5}, plotter.XY{Y: limit}, plotter.XY{X: s.X.Max, Y: limit}))
		},
	}
}

// plottable reports whether a series with this step has anything to show.
func plottable(step evidence.Micros, all ...[]int64) bool {
	return step > 0 && step <= maxStep && slices.ContainsFunc(all, func(values []int64) bool {
		return len(values) > 0 && slices.Max(values) > 0
	})
}

// addTimeline sets the axes and draws the grid, outages and window edges. They
// go first, so that they hide no bar.
func (s *sheet) addTimeline(t evidence.Timeline, b bins, label string, top float64) {
	setTimeAxis(&s.X, 0, b.width*float64(b.count), s.ticks)
	setCountAxis(&s.Y, label, 0, max(top*headroom, s.reach), countTicks)
	s.Add(&plotter.Grid{Horizontal: gridLine})

	outages := boxes{least: 2}
	for _, o := range t.Outages {
		if o.From < o.To && o.To > 0 && float64(o.From) < s.X.Max && len(outages.all) < maxMarkers {
			outages.all = append(outages.all, box{float64(o.From), float64(o.To), 0, s.Y.Max})
		}
	}
	s.addBoxes("outage", palePurple, outages)

	var edges []plot.Plotter
	dashed := draw.LineStyle{Color: muted, Width: 1, Dashes: []vg.Length{4, 3}}
	for _, edge := range t.Edges {
		if x := float64(edge); x > 0 && x < s.X.Max && len(edges) < maxMarkers {
			edges = append(edges, line(dashed, plotter.XY{X: x}, plotter.XY{X: x, Y: s.Y.Max}))
		}
	}
	s.add(key{"window edge", "edge", muted}, edges...)
}
