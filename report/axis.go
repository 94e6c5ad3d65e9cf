package report

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"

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
	axis.Label.Text, axis.Min, axis.Max = label, from, max(to, from+1)
	step := roundCount((axis.Max - axis.Min) / float64(n))
	setTicks(axis, step, n, countLabel)
}

// setTimeAxis spans at least from..to, in microseconds, with up to about n ticks
// at round times, in the largest unit that keeps them whole.
func setTimeAxis(axis *plot.Axis, from, to float64, n int) {
	axis.Min, axis.Max = from, max(to, from+float64(millisecond))
	step := timeStep((axis.Max - axis.Min) / float64(n))
	unit, unitName := timeUnit(step)
	axis.Label.Text = "time from the start (" + unitName + ")"
	setTicks(axis, step, n, func(v float64) string { return countLabel(v / float64(unit)) })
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

// setTicks marks the multiples of step. It counts to n rather than adding until
// the end, which a step lost in rounding would never reach.
func setTicks(axis *plot.Axis, step float64, n int, label func(float64) string) {
	var ticks plot.ConstantTicks
	for i := range n + 1 {
		if v := (math.Ceil(axis.Min/step) + float64(i)) * step; v <= axis.Max {
			ticks = append(ticks, plot.Tick{Value: v, Label: label(v)})
		}
	}
	axis.Tick.Marker = ticks
}

func countLabel(v float64) string {
	switch size := math.Abs(v); {
	case size >= 1e12:
		return strconv.FormatFloat(v, 'g', 4, 64)
	case size >= 1e6 && math.Mod(v, 1e5) == 0:
		return english.Sprint(v/1e6) + "M"
	default:
		return number(int64(v))
	}
}
