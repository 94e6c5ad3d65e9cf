package conform

import (
	"fmt"
	"slices"
)

// places is the meter of a concurrency rule. No exchange shows how long the backend
// held its request, so the bounds allow anything, and the rule explains any refusal.
// It notes only what is unlikely, which can keep a run from passing.
type places struct {
	*setting
	seen *occupancy
	// flights may hold a place, and released gave theirs up when they were answered.
	flights  []*stake
	released tally
}

// An occupancy is what the requests in flight suggest of one concurrency rule.
type occupancy struct {
	// most is the most cost that was admitted and in flight at once.
	most int64
	// over counts admissions beyond the limit, and early refusals short of it.
	over, early int64
	// trip is the least round trip of a refusal, or 0: a request spends that long on
	// the network, and holds no place meanwhile.
	trip micros
}

func (m *places) open(s *stake) {
	if s.kind == Rejected {
		return
	}
	held := s.Cost
	for _, f := range m.flights {
		if f.kind == Admitted && f.received > s.sent+m.tolerance+m.seen.trip {
			held += f.Cost
		}
	}
	if m.flights = append(m.flights, s); s.kind != Admitted {
		return
	}
	if m.seen.most = max(m.seen.most, held); held > m.ceiling()*m.copies {
		m.seen.over++
	}
}

func (m *places) bound(_ *stake, _ span, v *view) {
	ever := span{0, far}
	*v = view{most: m.capacity(), reset: ever, next: ever, retry: ever}
}

func (m *places) close(s *stake) {
	if i := slices.Index(m.flights, s); i >= 0 {
		m.flights = slices.Delete(m.flights, i, i+1)
		m.released.add(s.received, s.Cost)
		m.released.forget(s.received - m.recovery)
		return
	}
	if trip := s.received - s.sent + 1; m.seen.trip == 0 || trip < m.seen.trip {
		m.seen.trip = trip
	}
	held := m.released.since(s.sent - m.tolerance)
	for _, f := range m.flights {
		held += f.Cost
	}
	if s.refused && !s.exceeds(float64(held)) {
		m.seen.early++
	}
}

// doubt says why a concurrency rule cannot pass, or returns "". A few odd responses
// are put down to delays on the way, and so is the odd burst of a probe.
func (t *ruleTally) doubt(passive bool) string {
	const oneIn, unproven = 10, "; that is no proof, as no response shows how long the backend held its request"
	switch o := t.occupancy; {
	case oneIn*o.early > t.rejected:
		return fmt.Sprintf("%d of %d refusals came with too few requests in flight to fill the limit of %d, so a lower limit or another rule may be at work%s",
			o.early, t.rejected, t.limit.Capacity(), unproven)
	case passive && oneIn*o.over > t.admitted:
		return fmt.Sprintf("as many as %d admitted requests were in flight at once, over the limit of %d%s", o.most, t.limit.Capacity(), unproven)
	}
	return ""
}
