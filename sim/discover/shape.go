package discover

import (
	"fmt"
	"math"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

const ruleName = "main"

// A shape is all of a rule but its numbers.
type shape struct {
	algorithm policies.Algorithm
	// align is Calendar for any grid that all callers share, and Unspecified for
	// one of each caller's own.
	align policies.Align
	// round is empty while a sliding counter may round any way.
	round  policies.Rounding
	counts bool // rejections
}

// shapes are in order of preference. A fixed window behaves the same whether or
// not rejections count.
var shapes = []shape{
	{algorithm: policies.TokenBucket},
	{algorithm: policies.FixedWindow, align: policies.FirstRequest},
	{algorithm: policies.FixedWindow, align: policies.Calendar},
	{algorithm: policies.SlidingLog},
	{algorithm: policies.SlidingLog, counts: true},
	{algorithm: policies.SlidingCounter, align: policies.Calendar},
	{algorithm: policies.SlidingCounter, align: policies.Calendar, counts: true},
	{algorithm: policies.SlidingCounter, align: policies.FirstRequest},
	{algorithm: policies.SlidingCounter, align: policies.FirstRequest, counts: true},
	{algorithm: policies.TokenBucket, counts: true},
	{algorithm: policies.FixedWindow, align: policies.Unspecified},
}

func (s shape) bucket() bool { return s.algorithm == policies.TokenBucket }

// lax reports that the checker allows this shape all that it allows the others of
// its algorithm. It is tried only once they are refuted.
func (s shape) lax() bool { return s.bucket() && s.counts || s.align == policies.Unspecified }

// kind leaves out what a policy file may leave open.
func (s shape) kind() shape {
	if s.algorithm == policies.SlidingCounter {
		s.round, s.align = "", ""
	}
	return s
}

// smallest is the least capacity and period that are tried. With a capacity of 1
// the other algorithms are buckets, but for a window on a grid.
func (s shape) smallest() (int64, micros) {
	switch {
	case s.bucket():
		return 1, millisecond / 10
	case s.algorithm == policies.FixedWindow && s.align == policies.Calendar:
		return 1, 50 * millisecond
	}
	return 2, 50 * millisecond
}

func (s shape) String() string {
	words := s.algorithm.Words() + map[policies.Align]string{
		policies.Calendar: " on a grid", policies.FirstRequest: " from the first request", policies.Unspecified: " on each caller's own grid",
	}[s.align]
	if s.counts {
		words += ", counting rejections"
	}
	return words
}

type interval[T ~int64] struct{ lo, hi T }

func (i interval[T]) hull(other interval[T]) interval[T] {
	return interval[T]{min(i.lo, other.lo), max(i.hi, other.hi)}
}

// width is relative: 0.01 for ends that are 1% apart.
func (i interval[T]) width() float64 { return math.Log(float64(i.hi) / float64(i.lo)) }

// at returns the value that lies a share of the width from the low end.
func (i interval[T]) at(share float64) T {
	return min(T(float64(i.lo)*math.Exp(share*i.width())), i.hi)
}

func (i interval[T]) String() string {
	if lo, hi := fmt.Sprint(i.lo), fmt.Sprint(i.hi); lo != hi {
		return lo + " to " + hi
	}
	return fmt.Sprint(i.lo)
}

// A box is the rules of one shape whose numbers are in two ranges. The period of
// a bucket is the time of one token.
type box struct {
	capacity interval[int64]
	period   interval[micros]
}

func (b box) hull(other box) box {
	return box{b.capacity.hull(other.capacity), b.period.hull(other.period)}
}

func (b box) empty() bool { return b.capacity.lo > b.capacity.hi || b.period.lo >= b.period.hi }

func (b box) size() float64 { return b.capacity.width() + b.period.width() }

// halves cuts the period until the checker can take it, and then favours the
// capacity, since requests are counted more sharply than they are timed.
func (b box) halves(grain float64) (low, high box) {
	low, high = b, b
	if width := b.period.width(); b.capacity.width() > 0 && width <= widest && (width <= grain || 8*b.capacity.width() > width) {
		low.capacity.hi = min(max(b.capacity.at(0.5), b.capacity.lo), b.capacity.hi-1)
		high.capacity.lo = low.capacity.hi + 1
	} else {
		low.period.hi = b.period.at(0.5)
		high.period.lo = low.period.hi
	}
	return low, high
}

// A candidate is one rule.
type candidate struct {
	shape
	amount policies.Amount
}

// with returns the rule of this shape with a capacity and a period.
func (s shape) with(capacity int64, period micros) candidate {
	c := candidate{s, policies.Amount{Limit: policies.Limit(capacity), Per: policies.Period{Length: period.Duration()}}}
	if s.bucket() {
		c.amount.Limit, c.amount.Burst = 1, capacity
	}
	return c
}

// token is the time that the rule takes to give one request, in the long run.
func (c candidate) token() micros {
	return max(evidence.FromDuration(c.amount.Per.Length)/micros(c.amount.Limit), 1)
}

// fill is the time that it takes to give its whole capacity.
func (c candidate) fill() micros { return c.token() * micros(c.amount.Capacity()) }

// plain is the policy that candidates are copies of, which spares parsing each.
var plain = sync.OnceValue(func() *policies.Policy {
	p, err := Blank("", "X-Forwarded-For", nil)
	if err != nil {
		panic(err)
	}
	return p
})

// policy returns one whose only rule is c, counted by key.
func (c candidate) policy() *policies.Policy {
	p := *plain()
	rule := *p.Rules[0]
	rule.Algorithm, rule.CountRejections = c.algorithm, c.counts
	rule.Limit, rule.Per, rule.Burst = c.amount.Limit, c.amount.Per, c.amount.Burst
	if c.align != "" {
		rule.Align = c.align
	}
	if c.round != "" {
		rule.Round = c.round
	}
	p.Rules = []*policies.Rule{&rule}
	return &p
}
