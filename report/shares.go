package report

import (
	"fmt"
	"slices"
	"strings"

	stdfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxShareBars is the most named bars in one chart.
const maxShareBars = 12

func ruleShares(rules []evidence.Rule) (shares []evidence.Share) {
	for _, rule := range rules {
		if rule.Admitted > 0 || rule.Rejected > 0 {
			shares = append(shares, evidence.Share{Name: rule.Name, Totals: ruleTotals(rule)})
		}
	}
	return shares
}

func worthComparing(shares []evidence.Share) bool {
	return slices.ContainsFunc(several(shares), func(s evidence.Share) bool { return s.Admitted > 0 || s.Rejected > 0 })
}

// shareCharts compares rules, replicas or policies, where there are several.
func shareCharts(noun string, shares []evidence.Share) []chart {
	if !worthComparing(shares) {
		return nil
	}
	c := chart{title: "Requests by " + noun}
	if len(shares) > maxShareBars {
		c.caption = fmt.Sprintf("The %d of %s that rejected most.", maxShareBars, counted(len(shares), noun))
		shares = mostRejectedIfOver(maxShareBars, shares, shareTotals)[:maxShareBars]
	}
	c.height = vg.Length(50 + 36*len(shares))
	c.compose = func(s *sheet) { s.addShares(shares) }
	return []chart{c}
}

// replicaCharts stands many replicas side by side, as a few of them would hide an uneven spread.
func replicaCharts(replicas []evidence.Share) []chart {
	if len(replicas) <= maxShareBars || len(replicas) > maxRows || !worthComparing(replicas) {
		return shareCharts("replica", replicas)
	}
	return []chart{{title: "Requests by replica", height: 240, compose: func(s *sheet) {
		var numbers []string
		for _, replica := range replicas {
			numbers = append(numbers, strings.TrimPrefix(replica.Name, "replica "))
		}
		stack := decisions(replicas)
		s.setListAxis("replica", numbers)
		setCountAxis(&s.Y, "requests", 0, tallest(stack)*headroom, countTicks)
		s.Add(&plotter.Grid{Horizontal: gridLine})
		s.addStack(stack, func(i int, from, to float64) box { return box{float64(i) - 0.42, float64(i) + 0.42, from, to} })
	}}}
}

func decisions(shares []evidence.Share) []series {
	stack := []series{{label: "admitted", colour: blue}, {label: "rejected", colour: orange}}
	for _, share := range shares {
		stack[0].values = append(stack[0].values, float64(max(share.Admitted, 0)))
		stack[1].values = append(stack[1].values, float64(max(share.Rejected, 0)))
	}
	return stack
}

// addShares draws a bar for each share, downwards from the top.
func (s *sheet) addShares(shares []evidence.Share) {
	stack := decisions(shares)
	setCountAxis(&s.X, "requests", 0, tallest(stack)*1.02, s.ticks)
	s.Y.Min, s.Y.Max, s.Y.Tick.Marker = -float64(len(shares))-0.1, 0, plot.ConstantTicks{}
	s.Add(&plotter.Grid{Vertical: gridLine}, barNames{shares, s.layout})
	s.addStack(stack, func(i int, from, to float64) box { return box{from, to, float64(-i) - 0.93, float64(-i) - 0.53} })
}

// barNames plots each name above its bar, where it has the whole width.
type barNames struct {
	shares []evidence.Share
	layout
}

// Plot implements plot.Plotter.
func (b barNames) Plot(c draw.Canvas, p *plot.Plot) {
	style := lettering(b.fontSize, stdfont.WeightNormal, ink)
	for i, share := range b.shares {
		label := abridge(share.Name, b.labelLength)
		counts := " (" + number(share.Admitted) + " admitted, " + number(share.Rejected) + " rejected)"
		if b.layout == wide && breadth(style, label+counts) < c.Size().X-10 {
			label += counts
		}
		c.FillText(style, vg.Point{X: c.Min.X + 4, Y: c.Y(p.Y.Norm(float64(-i) - 0.26))}, label)
	}
}
