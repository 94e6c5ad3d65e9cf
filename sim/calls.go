package sim

import (
	"math"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

// An ending is what became of a call.
type ending int

const (
	succeeded ending = iota
	abandoned
	failed
)

// A callTally counts the calls of a group.
type callTally struct {
	endings           [3]int64
	retries, messages int64
	// times counts the successes that took any time, by bin.
	times []int64
}

func (t *callTally) end(e ending, took time.Duration) {
	if t.endings[e]++; e == succeeded && took > 0 {
		bin := binOf(took)
		t.grow(bin + 1)
		t.times[bin]++
	}
}

func (t *callTally) grow(bins int) {
	if bins > len(t.times) {
		t.times = append(t.times, make([]int64, bins-len(t.times))...)
	}
}

// The bins hold microseconds rounded up to three decimal digits, so that a round
// time such as 1 s, which an expectation may name, comes back exactly.
const binsInDecade = 900

func binOf(d time.Duration) int {
	micros, decade := d.Microseconds(), 0
	for ; micros > 1000; decade++ {
		micros = (micros + 9) / 10
	}
	return decade*binsInDecade + int(micros)
}

func timeOf(bin int) evidence.Micros {
	scale := 1
	for ; bin > 1000; bin -= binsInDecade {
		scale *= 10
	}
	return evidence.Micros(bin * scale)
}

func (t *callTally) add(other *callTally) {
	for i, n := range other.endings {
		t.endings[i] += n
	}
	t.retries, t.messages = t.retries+other.retries, t.messages+other.messages
	t.grow(len(other.times))
	for i, n := range other.times {
		t.times[i] += n
	}
}

// percentile is the least time within which that share of the successes came.
func (t *callTally) percentile(percent int64) evidence.Micros {
	slower := t.endings[succeeded] * (100 - percent) / 100
	for bin := len(t.times) - 1; bin > 0; bin-- {
		if slower -= t.times[bin]; slower < 0 {
			return timeOf(bin)
		}
	}
	return 0
}

func (t *callTally) evidence(requests int64) *evidence.Calls {
	c := &evidence.Calls{
		Calls: requests - t.retries, Succeeded: t.endings[succeeded], Abandoned: t.endings[abandoned], Failed: t.endings[failed],
		Retries: t.retries, Amplification: 1, P50: t.percentile(50), P99: t.percentile(99), Messages: t.messages,
	}
	if c.Unfinished = c.Calls - c.Succeeded - c.Abandoned - c.Failed; c.Calls > 0 {
		c.Amplification = math.Round(1000*float64(requests)/float64(c.Calls)) / 1000
	}
	return c
}
