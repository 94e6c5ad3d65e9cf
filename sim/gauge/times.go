package gauge

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/limitrig/limitrig/reference/evidence"
)

const longestTime = int64(time.Hour / time.Microsecond)

// How many figures of a time are kept. There are many rough histograms.
const fine, rough = 3, 2

func newHistogram(figures int) *hdrhistogram.Histogram {
	return hdrhistogram.New(1, longestTime, figures)
}

func record(h *hdrhistogram.Histogram, time evidence.Micros) {
	_ = h.RecordValue(min(max(int64(time), 0), longestTime)) // It is in range.
}

func describe(h *hdrhistogram.Histogram) evidence.Latency {
	at := func(percent float64) evidence.Micros { return evidence.Micros(h.ValueAtPercentile(percent)) }
	return evidence.Latency{Count: h.TotalCount(), P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: at(100)}
}

// latencies run from when a request was due, and from when a worker took it up.
type latencies struct{ due, begun *hdrhistogram.Histogram }

func newLatencies() latencies { return latencies{newHistogram(fine), newHistogram(fine)} }

func (l latencies) add(took, late evidence.Micros) {
	record(l.due, took)
	record(l.begun, took-late)
}

func (l latencies) merge(other latencies) {
	l.due.Merge(other.due)
	l.begun.Merge(other.begun)
}

// A breakdown keeps times apart by a small number, and drops those with a large one.
type breakdown []*hdrhistogram.Histogram

const mostParts = 128

func (b *breakdown) add(part int, took evidence.Micros) {
	if uint(part) >= mostParts {
		return
	}
	for len(*b) <= part {
		*b = append(*b, newHistogram(rough))
	}
	record((*b)[part], took)
}

func (b breakdown) describe() (parts []evidence.Latency) {
	for _, h := range b {
		parts = append(parts, describe(h))
	}
	return parts
}

// A course is a breakdown by time, in steps that double as the run goes on.
type course struct {
	breakdown
	step evidence.Micros
}

func (c *course) add(at, took evidence.Micros) {
	for c.step = max(c.step, evidence.Second/8); at/c.step >= mostParts; c.step *= 2 {
		var joined breakdown
		for i, h := range c.breakdown {
			if i%2 == 0 {
				joined = append(joined, h)
			} else {
				joined[i/2].Merge(h)
			}
		}
		c.breakdown = joined
	}
	c.breakdown.add(int(max(at, 0)/c.step), took)
}
