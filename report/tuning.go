package report

import (
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/limitrig/limitrig/reference/evidence"
)

const maxCurves = 4

var measureColours = []color.NRGBA{blue, orange, purple, skyBlue, vermilion, grey}

// curves lists those that can be shown, which all are unless the result was edited.
func curves(r *evidence.Result) []evidence.Curve {
	if r.Tuning == nil {
		return nil
	}
	all := slices.DeleteFunc(slices.Clone(r.Tuning.Curves), func(c evidence.Curve) bool {
		return c.Chosen < 0 || c.Chosen >= len(c.Trials) || len(c.Trials) > maxRows ||
			slices.ContainsFunc(c.Trials, func(t evidence.Trial) bool { return len(t.Counts) != len(r.Tuning.Measures) })
	})
	return all[:min(len(all), maxCurves)]
}

// tradeOffPanels lists, for each field, the values next to the chosen one and a few further off.
func tradeOffPanels(r *evidence.Result, limit int) (panels []panel) {
	for _, c := range curves(r) {
		var shown []int
		for _, offset := range []int{-16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16} {
			shown = append(shown, min(max(c.Chosen+offset, 0), len(c.Trials)-1))
		}
		if len(c.Trials) <= len(shown) {
			shown = shown[:0]
			for i := range c.Trials {
				shown = append(shown, i)
			}
		}
		columns := []column[int]{textColumn(name(c.Field), numberKind, func(i int) string { return name(string(c.Trials[i].Value)) })}
		for j, m := range r.Tuning.Measures[:min(len(r.Tuning.Measures), len(measureColours))] {
			columns = append(columns, textColumn(name(m.Name), numberKind, func(i int) string {
				f := c.Trials[i].Counts[j]
				return number(f.Count) + " (" + evidence.Percent(f.Count, f.Of) + ")"
			}))
		}
		columns = append(columns, textColumn("goals", labelKind, func(i int) string { return standing(c.Trials[i].Meets, i == c.Chosen) }))
		panels = append(panels, newPanel("trade-off of "+name(c.Field), tabulate(slices.Compact(shown), limit, "value", columns...)))
	}
	return panels
}

func standing(meets, chosen bool) string {
	switch {
	case meets && chosen:
		return "met, best"
	case meets:
		return "met"
	case chosen:
		return "missed, nearest"
	}
	return "missed"
}

func tradeOffCharts(r *evidence.Result) (charts []chart) {
	all := curves(r)
	for _, c := range all {
		caption := "Each dot is one simulation. The scale of shares is logarithmic."
		if len(all) > 1 {
			caption += " The other fields are at their chosen values."
		}
		if len(c.Trials) > 1 {
			charts = append(charts, chart{title: "Trade-off of " + name(c.Field), caption: caption, height: 300, compose: func(s *sheet) { s.addCurve(c, r.Tuning.Measures) }})
		}
	}
	return charts
}

func (s *sheet) addCurve(c evidence.Curve, measures []evidence.Measure) {
	measures = measures[:min(len(measures), len(measureColours))]
	xs, height := s.setValueAxis(c), s.setShareAxis(c, measures)
	s.Add(&plotter.Grid{Horizontal: gridLine})
	met := boxes{least: 3}
	for i, t := range c.Trials {
		if last := len(met.all) - 1; t.Meets && i > 0 && c.Trials[i-1].Meets {
			met.all[last].right = xs[i]
		} else if t.Meets {
			met.all = append(met.all, box{xs[i], xs[i], s.Y.Min, s.Y.Max})
		}
	}
	s.addBoxes("goals met", paleGreen, met)
	for j, m := range measures {
		colour, points := measureColours[j], make(plotter.XYs, len(xs))
		for i, t := range c.Trials {
			points[i] = plotter.XY{X: xs[i], Y: height(shareOf(t.Counts[j]))}
		}
		radius := 2.2 + vg.Length(min(len(measures)-1-j, 2))*1.3 // An earlier dot shows round a later.
		drawn := []plot.Plotter{&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}}}
		if _, numeric := numbers(c); numeric {
			drawn = append(drawn, &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colour, Width: 1.5}})
		}
		label := name(m.Name)
		if y := height(m.Share); m.Goal != "" {
			label += " (dashed: " + name(m.Goal) + ")"
			drawn = append(drawn, s.level(draw.LineStyle{Color: colour, Width: 1.2, Dashes: []vg.Length{6, 4}}, y))
		}
		s.add(key{label, "dot", colour}, drawn...)
	}
	chosen, label := c.Trials[c.Chosen], "nearest: "
	if chosen.Meets {
		label = "best: "
	}
	s.add(key{label + name(string(chosen.Value)), "edge", ink}, s.upright(draw.LineStyle{Color: ink, Width: 1.2, Dashes: []vg.Length{4, 3}}, xs[c.Chosen]))
}

func shareOf(f evidence.Fraction) float64 { return float64(f.Count) / float64(max(f.Of, 1)) }

// numbers returns the values of a curve, if all are whole numbers from 1.
func numbers(c evidence.Curve) (values []float64, numeric bool) {
	for _, t := range c.Trials {
		n, err := strconv.ParseInt(string(t.Value), 10, 64)
		if err != nil || n < 1 {
			return nil, false
		}
		values = append(values, float64(n))
	}
	return values, true
}

// setValueAxis returns where each trial goes: by its value, or else by its place in the list.
func (s *sheet) setValueAxis(c evidence.Curve) []float64 {
	xs, numeric := numbers(c)
	if !numeric {
		var labels []string
		for i, t := range c.Trials {
			xs, labels = append(xs, float64(i)), append(labels, string(t.Value))
		}
		s.setListAxis(name(c.Field), labels)
		return xs
	}
	low, high := slices.Min(xs), slices.Max(xs)
	if high < 10*xs[c.Chosen] {
		setCountAxis(&s.X, name(c.Field), max(low-(high-low)/50, 0), high+(high-low)/50, s.ticks)
		return xs
	}
	for i := range xs {
		xs[i] = math.Log10(xs[i])
	}
	setLogAxis(&s.X, name(c.Field)+" (logarithmic)", math.Log10(low)-0.05, math.Log10(high)+0.05, s.ticks)
	return xs
}

// setShareAxis returns the height of a share. None has a step of its own, below the least.
func (s *sheet) setShareAxis(c evidence.Curve, measures []evidence.Measure) func(share float64) float64 {
	const lowest = -7
	least := -1.0
	for j, m := range measures {
		shares := []float64{m.Share}
		for _, t := range c.Trials {
			shares = append(shares, shareOf(t.Counts[j]))
		}
		for _, share := range shares {
			if share > 0 {
				least = clamp(math.Floor(math.Log10(share)), lowest, least)
			}
		}
	}
	none := least - 0.5
	ticks := plot.ConstantTicks{{Value: none, Label: "none"}}
	for power := least; power <= 0; power++ {
		ticks = append(ticks, plot.Tick{Value: power, Label: strconv.FormatFloat(math.Pow(10, power+2), 'f', int(max(-power-2, 0)), 64) + "%"})
	}
	s.Y.Label.Text, s.Y.Min, s.Y.Max, s.Y.Tick.Marker = "share", none-0.15, 0.1, ticks
	return func(share float64) float64 {
		if share <= 0 {
			return none
		}
		return clamp(math.Log10(share), least, 0)
	}
}
