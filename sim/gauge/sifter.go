package gauge

import (
	"slices"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

const (
	// settling is how long a new look is watched before its author is named.
	settling = evidence.Second
	// A look that nothing accounts for is watched until so many samples wait.
	mostHeld, mostHeldBytes = 1 << 14, 16 << 20
	mostLooks               = 8
)

// A Sifter tells the limiter's refusals from a backend's failures with the same
// status, and makes errors of the latter. It takes one generator's samples in the
// order sent, and passes them on in that order, some of them late.
type Sifter struct {
	format   *wire.Format
	emit     func(*Sample)
	pressure pressure
	held     []Sample
	bulk     int

	looks []*look
	// recent is the last refusal whose outline was drawn.
	recent struct {
		evidence.Exchange
		*look
	}
	// admission is the shortest time that one took, or 0.
	admission evidence.Micros
	// starved says that refusals went on where the limiter must have had room.
	starved bool
}

// NewSifter is for one of so many generators that share a load. emit must not keep
// its sample.
func NewSifter(format *wire.Format, shares int, emit func(*Sample)) *Sifter {
	return &Sifter{format: format, emit: emit, pressure: pressure{shares: int64(max(shares, 1)), counters: map[counterKey]*counter{}}}
}

// Add takes a sample, and reports whether it is a refusal that looks, so far, like a
// failure. It may set the Error of its exchange, then or later.
func (f *Sifter) Add(s *Sample) (suspect bool) {
	if s.Ticket != nil {
		suspect = f.observe(s)
	}
	now := s.Exchange.Sent
	if len(f.held) == 0 && f.ripe(s, now) {
		f.release(s)
		return suspect
	}
	f.held, f.bulk = append(f.held, *s), f.bulk+len(s.Exchange.Body)
	for len(f.held) > 0 && (f.ripe(&f.held[0], now) || len(f.held) >= mostHeld || f.bulk >= mostHeldBytes) {
		f.releaseFirst()
	}
	return suspect
}

// Flush passes on all that is held.
func (f *Sifter) Flush() {
	for len(f.held) > 0 {
		f.releaseFirst()
	}
}

func (f *Sifter) observe(s *Sample) (suspect bool) {
	f.pressure.offer(s)
	switch trip := max(s.Took-s.Late, 1); {
	case s.Kind == conform.Admitted && (f.admission == 0 || trip < f.admission):
		f.admission = trip
	case Ambiguous(s.Exchange.Status, s.Kind) && !s.InEvent:
		f.count(s, trip)
		suspect = !f.limiters(s.look)
	}
	if s.Kind != conform.Rejected || suspect || s.InEvent {
		f.pressure.pass(s)
	}
	return suspect || f.starves(s)
}

func (f *Sifter) count(s *Sample, trip evidence.Micros) {
	l := f.lookOf(s.Exchange, trip)
	if s.look, l.count, l.quickest = l, l.count+1, min(l.quickest, trip); !s.room || s.starving {
		l.due++
	}
	if f.admission > 0 && trip >= f.admission {
		l.slow++
	}
}

func (f *Sifter) lookOf(x *evidence.Exchange, trip evidence.Micros) *look {
	if r := &f.recent; r.look != nil && r.Status == x.Status && r.Body == x.Body && (x.Body != "" || r.like(outlineOf(f.format, x))) {
		return r.look
	}
	o := outlineOf(f.format, x)
	i := slices.IndexFunc(f.looks, func(l *look) bool { return l.like(o) })
	if i < 0 && len(f.looks) < mostLooks {
		f.looks = append(f.looks, &look{outline: o, fit: fitOf(f.format, x, o), first: x.Sent, quickest: trip})
	}
	if i < 0 {
		i = len(f.looks) - 1
	}
	f.recent.Exchange, f.recent.look = *x, f.looks[i]
	return f.looks[i]
}

// rival returns a look that is more likely the limiter's than l, or nil.
func (f *Sifter) rival(l *look) *look {
	for _, other := range f.looks {
		if l.fit != bodyFits && other != l && other.status == l.status && other.credible() && (!l.credible() || likelier(other, l) < 0 && !l.akin(other)) {
			return other
		}
	}
	return nil
}

// limiters reports whether a look is taken for the limiter's.
func (f *Sifter) limiters(l *look) bool { return l.credible() && f.rival(l) == nil }

// starves reports a refusal from a counter that has let nothing by for too long. One
// generator of several may lose every race for its tokens.
func (f *Sifter) starves(s *Sample) bool {
	return s.look != nil && s.look.fit != bodyFits && s.starving && f.pressure.shares == 1
}

func (f *Sifter) ripe(s *Sample, now evidence.Micros) bool {
	return s.look == nil || now >= s.look.first+settling && (s.look.credible() || f.rival(s.look) != nil)
}

func (f *Sifter) releaseFirst() {
	f.bulk -= len(f.held[0].Exchange.Body)
	f.release(&f.held[0])
	f.held[0], f.held = Sample{}, f.held[1:]
}

func (f *Sifter) release(s *Sample) {
	if l := s.look; l != nil {
		switch f.starved = f.starved || s.starving && l.fit != bodyFits; {
		case f.rival(l) != nil: // With several rules, it may yet be that of another limiter.
			s.Kind, s.Exchange.Error = conform.Unknown, "it is unlike the limiter's refusals"
			s.unexplained = len(f.format.Rejections) > 1 && l.credible() && l.fit == f.rival(l).fit
		case !l.credible() || f.starves(s):
			s.Kind, s.Exchange.Error, s.unexplained = conform.Unknown, "no rule had cause to refuse it", true
		default:
			l.judged = true
		}
	}
	f.emit(s)
}
