package gauge

import (
	"fmt"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// measure gives the figures of the run.
func (m *Meter) measure() *evidence.Load {
	l := &evidence.Load{
		Admitted: describe(m.headers.due), Completed: describe(m.admitted.due), Rejected: describe(m.rejected.due), Lateness: describe(m.lateness),
		Errors: map[string]int64{}, Statuses: map[int]int64{}, Course: m.course.describe(), Step: m.course.step,
	}
	for _, t := range m.tallies {
		if kind := t.errorKind(); kind != "" {
			l.Errors[kind] += t.count
		}
		if !t.ended() {
			l.Abandoned += t.count
		} else if t.status != 0 {
			l.Statuses[t.status] += t.count
		}
	}
	l.Parts = named(m.groups, len(m.terms.Groups), func(i int) string { return m.terms.Groups[i] })
	l.Parts = append(l.Parts, named(m.replicas, len(m.replicas), func(i int) string { return fmt.Sprint("replica ", i) })...)
	m.measureRates(l)
	return l
}

// named describes the parts of a breakdown, if there are several.
func named(b breakdown, parts int, name func(int) string) (all []evidence.NamedLatency) {
	for i, latency := range b.describe() {
		if parts > 1 && i < parts && latency.Count > 0 {
			all = append(all, evidence.NamedLatency{Name: name(i), Latency: latency})
		}
	}
	return all
}

func (m *Meter) measureRates(l *evidence.Load) {
	const noticeable = 25 * time.Millisecond
	paced := true
	for _, p := range m.parts {
		l.Reached += float64(p.requests) / max(p.Span, 1).Seconds()
		l.Asked, l.Unsent, paced = l.Asked+p.Asked, l.Unsent+p.Unsent, paced && p.Asked > 0
	}
	if l.Passed = l.Reached * float64(m.count(ofKind(conform.Admitted))) / float64(max(m.requests, 1)); !paced {
		l.Asked = 0
	}
	l.Behind = paced && (l.Unsent > 0 || l.Lateness.P99.Duration() > noticeable)
}

// shares counts the requests of each group of a scenario.
func (m *Meter) shares() (groups []evidence.Share) {
	for i, name := range m.terms.Groups {
		share := evidence.Share{Name: name}
		for _, t := range m.tallies {
			var one evidence.Totals
			t.kind.Count(&one)
			n := t.groups[i]
			share.Add(evidence.Totals{Requests: n, Admitted: n * one.Admitted, Rejected: n * one.Rejected, Unauthorized: n * one.Unauthorized, Unknown: n * one.Unknown})
		}
		groups = append(groups, share)
	}
	return groups
}
