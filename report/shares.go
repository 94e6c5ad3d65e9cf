package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxShareBars is the most rules or replicas in one chart.
const maxShareBars = 16

// shareCharts compares the rules and the replicas, where there are several.
func shareCharts(r *evidence.Result) []chart {
	exercised, _ := splitRules(r.Rules)
	rules := make([]evidence.Share, len(exercised))
	for i, rule := range exercised {
		rules[i] = evidence.Share{Name: rule.Name, Totals: evidence.Totals{Admitted: rule.Admitted, Rejected: rule.Rejected}}
	}
	var charts []chart
	if shares := several(rules); shares != nil {
		charts = append(charts, shareChart("rule", shares))
	}
	if shares := several(r.Replicas); shares != nil {
		charts = append(charts, shareChart("replica", shares))
	}
	return charts
}

func shareChart(noun string, shares []evidence.Share) chart {
	c := chart{title: "Requests by " + noun}
	if len(shares) > maxShareBars {
		c.caption = fmt.Sprintf("The %d of %s that rejected most.", maxShareBars, counted(len(shares), noun))
		shares = slices.SortedStableFunc(slices.Values(shares), func(a, b evidence.Share) int {
			return cmp.Or(cmp.Compare(b.Rejected, a.Rejected), cmp.Compare(b.Admitted, a.Admitted))
		})[:maxShareBars]
	}
	c.height = vg.Length(55 + 28*len(shares))
	c.compose = func(s *sheet) { s.addShares(shares) }
	return c
}

// addShares draws a bar for each share, downwards from the top.
func (s *sheet) addShares(shares []evidence.Share) {
	stack := []series{{label: "admitted", colour: blue}, {label: "rejected", colour: orange}}
	var names plot.ConstantTicks
	for i, share := range shares {
		stack[0].values = append(stack[0].values, float64(max(share.Admitted, 0)))
		stack[1].values = append(stack[1].values, float64(max(share.Rejected, 0)))
		names = append(names, plot.Tick{Value: float64(-i), Label: clip(share.Name, s.labelLength)})
	}
	setCountAxis(&s.X, "requests", 0, tallest(stack)*1.02, s.ticks*2/3+1)
	s.Y.Min, s.Y.Max, s.Y.Tick.Marker = 0.4-float64(len(shares)), 0.5, names
	s.Add(&plotter.Grid{Vertical: gridLine})
	s.addStack(stack, func(i int, from, to float64) box { return box{from, to, float64(-i) - 0.32, float64(-i) + 0.32} })
}
