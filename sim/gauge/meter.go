package gauge

import (
	"net/http"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A Meter measures samples, in memory that does not grow.
type Meter struct {
	terms   Terms
	tallies []*tally
	last    *tally
	// admitted and rejected run to the last byte, and headers to the first of an admission.
	admitted, rejected, headers latencies
	lateness                    *hdrhistogram.Histogram
	groups, replicas            breakdown
	course                      course
	// apart counts the tallies that have times of their own.
	apart int
	// requests counts the samples, and parts says how each generator ended.
	requests, ended int64
	parts           []part
}

// A tally counts the samples of one class.
type tally struct {
	class
	count       int64
	groups      []int64
	first, last evidence.Micros
	// times are kept apart for a status that may turn out to stand for rejections.
	times latencies
}

type part struct {
	Ending
	requests int64
}

// NewMeter has seen nothing.
func NewMeter(terms Terms) *Meter {
	return &Meter{terms: terms, admitted: newLatencies(), rejected: newLatencies(), headers: newLatencies(), lateness: newHistogram(fine)}
}

// Add takes a sample that has been sifted.
func (m *Meter) Add(s *Sample) {
	x, whole := s.Exchange, s.Took+s.Exchange.Tail
	t := m.tallyOf(s.class(), x.Sent)
	if m.requests, t.count, t.first, t.last = m.requests+1, t.count+1, min(t.first, x.Sent), max(t.last, x.Sent); uint(s.Group) < uint(len(t.groups)) {
		t.groups[s.Group]++
	}
	switch record(m.lateness, s.Late); {
	case t.times.due != nil:
		t.times.add(whole, s.Late)
	case s.Kind == conform.Rejected:
		m.rejected.add(whole, s.Late)
	case s.Kind == conform.Admitted:
		m.admitted.add(whole, s.Late)
		m.headers.add(s.Took, s.Late)
	}
	if s.Kind == conform.Admitted {
		m.groups.add(s.Group, whole)
		m.replicas.add(x.Replica, whole)
		m.course.add(x.Sent, whole)
	}
}

// End follows the last sample of each generator.
func (m *Meter) End(e Ending) {
	m.parts, m.ended = append(m.parts, part{e, m.requests - m.ended}), m.requests
}

func (m *Meter) tallyOf(c class, at evidence.Micros) *tally {
	const mostApart = 8
	if m.last != nil && m.last.class == c {
		return m.last
	}
	for _, m.last = range m.tallies {
		if m.last.class == c {
			return m.last
		}
	}
	m.last = &tally{class: c, groups: make([]int64, len(m.terms.Groups)), first: at, last: at}
	if c.status >= http.StatusBadRequest && c.kind != conform.Rejected && m.apart < mostApart {
		m.last.times, m.apart = newLatencies(), m.apart+1
	}
	m.tallies = append(m.tallies, m.last)
	return m.last
}

// count sums the classes that are wanted.
func (m *Meter) count(wanted func(class) bool) (n int64) {
	for _, t := range m.tallies {
		if wanted(t.class) {
			n += t.count
		}
	}
	return n
}

func ofKind(kind conform.Kind) func(class) bool { return func(c class) bool { return c.kind == kind } }

// agree follows the judge, if it took some status for the rejection that the policy states.
func (m *Meter) agree(totals evidence.Totals) {
	standIn, missing := 0, totals.Rejected-m.count(ofKind(conform.Rejected))
	for _, t := range m.tallies {
		alike := func(c class) bool { return c.status == t.status && c.kind != conform.Rejected }
		if missing > 0 && t.status >= http.StatusBadRequest && m.count(alike) == missing {
			standIn = t.status
		}
	}
	for _, t := range m.tallies {
		if t.status == standIn && standIn != 0 {
			t.kind = conform.Rejected
		}
		switch {
		case t.times.due == nil:
		case t.kind == conform.Rejected:
			m.rejected.merge(t.times)
		case t.kind == conform.Admitted:
			m.admitted.merge(t.times)
			m.headers.merge(t.times)
		}
	}
}
