package gauge

import (
	"fmt"
	"net/http"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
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

// A class is all that tells how a sample is counted.
type class struct {
	kind                       conform.Kind
	status                     int
	failure                    send.Failure
	inEvent, room, unexplained bool
}

func (s *Sample) class() class {
	return class{s.Kind, s.Exchange.Status, s.Failure, s.InEvent, s.room && s.Kind == conform.Unknown, s.unexplained}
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
	x, whole := s.Exchange, s.Took+s.Tail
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
		if t.status >= http.StatusBadRequest && missing == m.count(func(c class) bool { return c.status == t.status && c.kind != conform.Rejected }) && missing > 0 {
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

// Kinds of error that come with a response.
const (
	// duringEvent may be explained by an event of the scenario.
	duringEvent = "event"
	// unexplained has the status of a rejection, where no rule had cause for one.
	unexplained = "unexplained"
	// declined is admitted and then turned down. It is not among a run's errors.
	declined = "4xx"
)

var statusKinds = []string{"5xx", "401", "403", "3xx", "cached", unexplained, duringEvent, declined}

// errorKind is empty for a class that is no error.
func (c class) errorKind() string {
	switch hundred := c.status / 100; {
	case c.failure == send.Interrupted, c.kind != conform.Unknown && (c.kind != conform.Admitted || c.failure == ""):
		return ""
	case c.inEvent:
		return duringEvent
	case c.failure != "":
		return string(c.failure)
	case c.unexplained:
		return unexplained
	case c.status == http.StatusUnauthorized || c.status == http.StatusForbidden:
		return fmt.Sprint(c.status)
	case hundred == 3 || hundred == 5:
		return fmt.Sprint(hundred, "xx")
	case hundred == 2:
		return "cached"
	}
	return string(send.Other)
}

// failed reports an error that no event explains.
func (c class) failed() bool { return c.errorKind() != "" && !c.inEvent }

func (c class) declined() bool {
	return c.kind == conform.Admitted && c.status >= http.StatusBadRequest
}

// wrongPassword is admitted only where the policy names a login.
func (c class) wrongPassword() bool {
	return c.kind == conform.Admitted && (c.status == http.StatusUnauthorized || c.status == http.StatusForbidden)
}

// ended leaves out the requests that were still waiting when the run stopped.
func (c class) ended() bool { return c.failure != send.Interrupted || c.status != 0 }

func (c class) excused() bool { return c.status == 0 && !c.room }

func (c class) unrejected() bool { return c.ended() && c.kind != conform.Rejected }

// forBackend reports a request that is known to have been for the backend to answer.
func (c class) forBackend() bool { return c.unrejected() && !c.excused() }
