package conform

import "slices"

// places is the meter of a concurrency rule. No exchange shows how long the backend
// held its request, so the bounds allow anything, and the rule explains any refusal.
// Only a prompt reading takes a place to be held for as long as its exchange lasted.
type places struct {
	*setting
	// margin is how long a request may spend on the network, holding no place, or 0
	// if the reading is not a prompt one.
	margin  micros
	holders []holder
	// taken is the cost of all that ever may have held a place.
	taken int64
}

type holder struct {
	until    micros
	cost     int64
	admitted bool
}

func (m *places) open(s *stake) {
	m.holders = slices.DeleteFunc(m.holders, func(h holder) bool { return h.until+m.tolerance < s.sent })
	s.before.least, s.before.most, s.before.early = 0, 0, m.taken
	for _, h := range m.holders {
		if s.before.most += float64(h.cost); h.admitted && h.until > s.sent+m.margin {
			s.before.least += float64(h.cost)
		}
	}
	if s.kind != Rejected {
		m.holders, m.taken = append(m.holders, holder{max(s.received, micros(s.Received+s.Tail)), s.Cost, s.kind == Admitted}), m.taken+s.Cost
	}
}

// inFlight is the most that our own requests held when s was decided.
func (m *places) inFlight(s *stake) float64 { return s.before.most + float64(m.taken-s.before.early) }

func (m *places) bound(s *stake, _ span, v *view) {
	ever := span{0, far}
	if *v = (view{most: m.capacity(), reset: ever, next: ever, retry: ever}); m.margin > 0 {
		v.most, v.crowd = m.inFlight(s), s.before.least+float64(s.Cost)
	}
}

func (m *places) close(*stake) {}

// outOfPlaces reports that some refusal was put down to a concurrency rule.
func (p *pass) outOfPlaces() bool {
	return slices.ContainsFunc(p.rules, func(t ruleTally) bool { return t.rejected > 0 && t.limit.Concurrent })
}
