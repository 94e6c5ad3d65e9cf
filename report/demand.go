package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxBins is above the most that a simulation makes.
const maxBins = 300

// byPressure lists the demands from the one with the most counters over its limit.
func byPressure(all []evidence.Demand) []evidence.Demand {
	load := func(d evidence.Demand) float64 { return float64(d.Max) / float64(max(d.Limit, 1)) }
	return slices.SortedStableFunc(slices.Values(all), func(a, b evidence.Demand) int {
		return cmp.Or(cmp.Compare(b.Exceeding(), a.Exceeding()), cmp.Compare(load(b), load(a)))
	})
}

// spread keeps the demands that have a distribution to draw.
func spread(all []evidence.Demand) []evidence.Demand {
	return slices.DeleteFunc(slices.Clone(all), func(d evidence.Demand) bool { return d.Counters < 2 || len(d.Bins) == 0 || len(d.Bins) > maxBins })
}

// measuredAs writes "requests in one calendar 1m".
func measuredAs(d evidence.Demand) string {
	switch {
	case d.Calendar && d.Window == 31*day:
		return name(d.Unit) + " in one month"
	case d.Calendar:
		return name(d.Unit) + " in one " + span(d.Window) + " window"
	}
	return name(d.Unit) + " in any " + span(d.Window)
}

func holder(d evidence.Demand) string { return name(strings.Join(d.By, " and ")) }

func limitText(d evidence.Demand) string {
	if d.Burst > 0 {
		return "limit of " + number(d.Limit) + ", with a burst of " + number(d.Burst)
	}
	return "limit of " + number(d.Limit)
}

func pastBurst(d evidence.Demand) string {
	if d.Drained == nil {
		return ""
	}
	return ", and " + number(*d.Drained) + " asked more than the burst makes up"
}

// histogram draws a demand in text, with a row for each doubling from the limit.
func histogram(d evidence.Demand) table {
	const width, furthest = 40, 6
	doubling := func(b evidence.Bin) float64 {
		return clamp(math.Ceil(math.Log2(float64(b.To)/float64(max(d.Limit, 1)))), -furthest, furthest)
	}
	rows, most := []evidence.Bin{d.Bins[0]}, max(d.Bins[0].Counters, 1)
	for _, b := range d.Bins[1:] {
		if last := &rows[len(rows)-1]; doubling(*last) == doubling(b) {
			last.To, last.Counters = b.To, last.Counters+b.Counters
		} else {
			rows = append(rows, b)
		}
		most = max(most, rows[len(rows)-1].Counters)
	}
	t := tabulate(rows, len(rows), "",
		textColumn("Peak of each "+holder(d), numberKind, func(b evidence.Bin) string {
			if b.From == b.To {
				return number(b.To)
			}
			return number(b.From) + " to " + number(b.To)
		}),
		countColumn("How many", func(b evidence.Bin) int64 { return int64(b.Counters) }),
		column[evidence.Bin]{title: "(" + measuredAs(d) + ")", kind: labelKind, cell: func(b evidence.Bin) string {
			return strings.Repeat("#", int(clamp(math.Ceil(width*float64(b.Counters)/float64(most)), 0, width)))
		}},
	)
	within := len(slices.DeleteFunc(rows, func(b evidence.Bin) bool { return b.To > d.Limit }))
	t.Rows = slices.Insert(t.Rows, within, []string{"--------", "--------", name(d.Rule) + onPlan(d.Plan) + ": " + limitText(d)})
	return t
}

func demandCharts(r *evidence.Result) (charts []chart) {
	all := spread(byPressure(r.Demand))
	for _, d := range all[:min(len(all), maxRuleCharts)] {
		charts = append(charts, chart{
			title: "Peak rate of each " + holder(d) + ", under " + name(d.Rule) + onPlan(d.Plan),
			caption: "What each sent at its busiest, admitted or not. " + number(d.Over) + " of " + number(d.Counters) + " (" +
				evidence.Percent(d.Over, d.Counters) + ") went over the limit" + pastBurst(d) + ". Both scales are logarithmic.",
			height: 270, compose: func(s *sheet) { s.addDemand(d) },
		})
	}
	return charts
}

// addDemand gives each whole number n the stretch from n-0.5 to n+0.5.
func (s *sheet) addDemand(d evidence.Demand) {
	edge := func(n int64) float64 { return math.Log10(float64(max(n, 0)) + 0.5) }
	const floor = -0.3 // so that a count of one has a bar
	within, over := boxes{least: 2}, boxes{least: 2}
	limit, left, right, top := edge(d.Limit), edge(d.Bins[0].From-1), edge(d.Max), 1.0
	left, right = min(left, limit-0.05), max(right, limit)+0.05
	for _, b := range d.Bins {
		if b.Counters <= 0 {
			continue
		}
		gap := min((right-left)/600, (edge(b.To)-edge(b.From-1))/4)
		bar := box{edge(b.From-1) + gap, edge(b.To) - gap, floor, math.Log10(float64(b.Counters))}
		if top = max(top, bar.top); b.To <= d.Limit {
			within.all = append(within.all, bar)
		} else {
			over.all = append(over.all, bar)
		}
	}
	setLogAxis(&s.X, "most "+measuredAs(d), left, right, s.ticks)
	setLogAxis(&s.Y, "counters", floor, top+0.25, countTicks)
	s.Add(&plotter.Grid{Horizontal: gridLine})
	s.addBoxes("within the limit", skyBlue, within)
	s.addBoxes("over the limit", vermilion, over)
	s.add(key{limitText(d), "level", ink}, s.upright(inkLine, limit))
}
