package report

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/limitrig/limitrig/reference/evidence"
)

// roundTimes are the lengths that a tick or a bar may span.
var roundTimes = []evidence.Micros{
	millisecond, 2 * millisecond, 5 * millisecond, 10 * millisecond, 20 * millisecond, 50 * millisecond,
	100 * millisecond, 200 * millisecond, 500 * millisecond,
	second, 2 * second, 5 * second, 10 * second, 15 * second, 30 * second,
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day,
}

// clamp also turns NaN, on which gonum hangs, into low.
func clamp(v, low, high float64) float64 {
	if math.IsNaN(v) {
		return low
	}
	return min(max(v, low), high)
}

// roundCount returns the smallest of 1, 2, 5, 10, 20 and so on that reaches least.
func roundCount(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(least, 1))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

// setCountAxis spans at least from..to, with up to about n whole-number ticks.
func setCountAxis(axis *plot.Axis, label string, from, to float64, n int) {
	axis.Label.Text, axis.Min, axis.Max = label, from, max(to, math.Ceil(from)+1)
	axis.Tick.Marker = multiples(axis.Min, axis.Max, roundCount((axis.Max-axis.Min)/float64(n)), n, countLabel)
}

// setTimeAxis spans at least from..to, in microseconds, with up to about n ticks
// at round times.
func setTimeAxis(axis *plot.Axis, from, to float64, n int) {
	axis.Min, axis.Max = from, max(to, from+float64(2*millisecond))
	step := timeStep((axis.Max - axis.Min) / float64(n))
	unit, unitName := timeUnit(step)
	if unit < second && axis.Max > float64(second) {
		unit, unitName = timeUnit(float64(second))
	}
	axis.Label.Text = "time from the start (" + unitName + ")"
	axis.Tick.Marker = multiples(axis.Min, axis.Max, step, n, func(v float64) string { return countLabel(v / float64(unit)) })
}

// setLogAxis takes logarithms to base 10, and marks up to about n round numbers from 1.
func setLogAxis(axis *plot.Axis, label string, from, to float64, n int) {
	factors, stride := []float64{1, 2, 5}, max(math.Ceil((to-from)/float64(n)), 1)
	if 3*(to-from) > float64(n+1) {
		factors = factors[:1]
	}
	var ticks plot.ConstantTicks
	for power := max(math.Floor(from), 0); power <= to; power += stride {
		for _, factor := range factors {
			if at := power + math.Log10(factor); at >= from && at <= to {
				ticks = append(ticks, plot.Tick{Value: at, Label: countLabel(factor * math.Pow(10, power))})
			}
		}
	}
	if len(ticks) < 3 && to-from < 1 { // On so short a stretch, even steps look nearly even.
		low, high := math.Pow(10, from), math.Pow(10, to)
		ticks = multiples(low, high, roundCount((high-low)/float64(n)), n, countLabel)
		for i := range ticks {
			ticks[i].Value = math.Log10(ticks[i].Value)
		}
	}
	axis.Label.Text, axis.Min, axis.Max, axis.Tick.Marker = label, from, to, ticks
}

// setListAxis places items at 0, 1, 2 and so on across the plot.
func (s *sheet) setListAxis(label string, items []string) {
	ticks := make(plot.ConstantTicks, len(items))
	for i, item := range items {
		ticks[i] = plot.Tick{Value: float64(i), Label: abridge(item, s.labelLength/2)}
	}
	s.X.Label.Text, s.X.Min, s.X.Max, s.X.Tick.Marker = label, -0.5, float64(len(items))-0.5, ticks
}

// spaceTicks drops ticks across the plot until their labels have room.
func (s *sheet) spaceTicks() {
	const margin, gap = 70, 8 // for the upright axis, and between labels
	ticks, stride := s.X.Tick.Marker.Ticks(s.X.Min, s.X.Max), 1
	for i := 0; i+stride < len(ticks); i++ {
		a, b := ticks[i], ticks[i+stride]
		room := vg.Length(s.X.Norm(b.Value)-s.X.Norm(a.Value)) * (s.width - margin)
		if room < (breadth(s.X.Tick.Label, a.Label)+breadth(s.X.Tick.Label, b.Label))/2+gap {
			i, stride = -1, int(roundCount(float64(stride+1)))
		}
	}
	var kept plot.ConstantTicks
	for i := 0; i < len(ticks); i += stride {
		kept = append(kept, ticks[i])
	}
	s.X.Tick.Marker = kept
}

func timeStep(least float64) float64 {
	for _, step := range roundTimes {
		if float64(step) >= least {
			return float64(step)
		}
	}
	return roundCount(least/float64(day)) * float64(day)
}

func timeUnit(step float64) (evidence.Micros, string) {
	switch {
	case step >= float64(day):
		return day, "days"
	case step >= float64(hour):
		return hour, "hours"
	case step >= float64(minute):
		return minute, "minutes"
	case step >= float64(second):
		return second, "seconds"
	default:
		return millisecond, "milliseconds"
	}
}

// multiples marks the multiples of step. It counts to n rather than adding until
// the end, which a step lost in rounding would never reach.
func multiples(from, to, step float64, n int, label func(float64) string) (ticks plot.ConstantTicks) {
	for i := range n + 1 {
		if v := (math.Ceil(from/step) + float64(i)) * step; v <= to {
			ticks = append(ticks, plot.Tick{Value: v, Label: label(v)})
		}
	}
	return ticks
}

func countLabel(v float64) string {
	switch size := math.Abs(v); {
	case size >= 1e12:
		return strconv.FormatFloat(v, 'g', 4, 64)
	case size >= 1e6 && math.Mod(v, 1e5) == 0:
		return english.Sprint(v/1e6) + "M"
	case v != math.Trunc(v):
		return strings.TrimRight(english.Sprintf("%.3f", v), "0")
	default:
		return number(int64(v))
	}
}
