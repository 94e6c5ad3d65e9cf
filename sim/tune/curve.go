package tune

import (
	"context"
	"math"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// curveLength is about the most trials in a curve.
const curveLength = 100

// survey tries values on both sides of the lead, for the curves.
func (s *search) survey(ctx context.Context) {
	var points []point
	for i := range s.fields {
		points = append(points, s.lead.at.along(i, s.landmarks(i))...)
	}
	s.try(ctx, points...)
}

// landmarks lists the positions that a curve always shows: those of a list, or else round
// values around the lead's.
func (s *search) landmarks(field int) []int64 {
	f, at := &s.fields[field], s.lead.at[field]
	last := f.last
	if s.loosest {
		last = s.tops[field]
	}
	positions := []int64{at, min(max(at+s.better(), 0), last)}
	if f.listed != nil {
		return append(positions, between(-1, last+1, curveLength)...)
	}
	for _, factor := range []float64{0.25, 0.5, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3} {
		value := roundUp(f.size(at) * factor)
		positions = append(positions, min(max((value-f.first+f.step-1)/f.step, 0), last))
	}
	return positions
}

// roundUp keeps two digits.
func roundUp(value float64) int64 {
	unit := math.Pow(10, max(math.Floor(math.Log10(value))-1, 0))
	return int64(math.Ceil(value/unit) * unit)
}

// curve keeps the landmarks, and other trials that are not close to one that is kept, less
// any flat end.
func (s *search) curve(field int) evidence.Curve {
	f, marks := &s.fields[field], s.landmarks(field)
	trials := slices.DeleteFunc(s.line(s.lead.at, field), func(t *trial) bool { return t.invalid != nil })
	for n := len(trials); f.listed == nil && n > slices.Index(trials, s.lead)+2 && slices.Equal(trials[n-1].counts, trials[n-2].counts); n-- {
		trials = trials[:n-1]
	}
	apart := max(1.05, math.Pow(float64(trials[len(trials)-1].at[field]+1), 1.0/curveLength))
	c := evidence.Curve{Field: f.path}
	for _, t := range trials {
		at := t.at[field]
		near := func(mark int64) bool { return f.size(max(at, mark)) < apart*f.size(min(at, mark)) }
		if !slices.Contains(marks, at) && (f.listed != nil || slices.ContainsFunc(marks, near)) {
			continue
		}
		if marks = append(marks, at); t == s.lead {
			c.Chosen = len(c.Trials)
		}
		c.Trials = append(c.Trials, evidence.Trial{Value: evidence.Value(f.value(at)), Meets: t.meets(), Counts: t.counts})
	}
	return c
}
