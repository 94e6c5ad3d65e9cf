package report

import (
	"math"

	"github.com/limitrig/limitrig/reference/evidence"
)

// bins gathers the steps of a timeline into bars wide enough to see.
type bins struct {
	count int
	width float64 // of one bar, in microseconds
	// end is that of the last step, which may cut the last bar short.
	end float64
}

// newBins makes at most limit bars. It prefers a round width, so that no bar
// straddles a window edge. step and steps must be positive.
func newBins(step evidence.Micros, steps, limit int) bins {
	each := ceilDiv(steps, limit)
	for _, width := range roundTimes {
		if n := int(width / step); each > 1 && n >= each && width%step == 0 {
			each = n
			break
		}
	}
	return bins{count: ceilDiv(steps, each), width: float64(step) * float64(each), end: float64(step) * float64(steps)}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fold merges the values of each bar. A value goes to the bar in which its step
// begins, or to the last. Missing and negative values count as zero.
func (b bins) fold(step evidence.Micros, values []int64, merge func(a, b float64) float64) []float64 {
	bars := make([]float64, b.count)
	for i, v := range values {
		bar := &bars[int(min(float64(i)*float64(step)/b.width, float64(b.count-1)))]
		*bar = merge(*bar, float64(max(v, 0)))
	}
	return bars
}

func (b bins) sum(step evidence.Micros, values []int64) []float64 {
	return b.fold(step, values, func(a, b float64) float64 { return a + b })
}

func (b bins) extent(i int) (left, right float64) {
	return float64(i) * b.width, min(float64(i+1)*b.width, b.end)
}

// bar places upright bars for addStack, with a share of the width left free on
// either side.
func (b bins) bar(margin float64) func(i int, from, to float64) box {
	return func(i int, from, to float64) box {
		left, right := b.extent(i)
		return box{left + margin*(right-left), right - margin*(right-left), from, to}
	}
}

func (b bins) widthText() string { return span(evidence.Micros(min(b.width, math.MaxInt64/2))) }
