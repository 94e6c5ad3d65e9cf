package report

import (
	"math"

	"github.com/limitrig/limitrig/reference/evidence"
)

// bins gathers the steps of a timeline into bars wide enough to see.
type bins struct {
	count, stepsEach int
	width            float64 // of one bar, in microseconds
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
	return bins{count: ceilDiv(steps, each), stepsEach: each, width: float64(step) * float64(each)}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fold merges the values of each bar. Missing and negative values count as zero.
func (b bins) fold(values []int64, merge func(a, b float64) float64) []float64 {
	bars := make([]float64, b.count)
	for i, v := range values {
		bars[i/b.stepsEach] = merge(bars[i/b.stepsEach], float64(max(v, 0)))
	}
	return bars
}

// bar places upright bars for addStack, with a share of the width left free on
// either side.
func (b bins) bar(margin float64) func(i int, from, to float64) box {
	return func(i int, from, to float64) box {
		return box{(float64(i) + margin) * b.width, (float64(i+1) - margin) * b.width, from, to}
	}
}

func (b bins) widthText() string { return span(evidence.Micros(min(b.width, math.MaxInt64/2))) }
