package conform

// unknownCost stands for any amount.
const unknownCost = 1 << 44

// A ledger keeps what the meters of windows and logs both need: what was surely
// charged, placed early, and what may have been, placed late.
type ledger struct {
	*setting
	early, late tally
	flights     []*stake // in the order sent
	inFlight    int64    // the most that they may charge
	// refused is the part of early that was charged to refused requests.
	refused int64
}

func newLedger(s *setting) ledger {
	l := ledger{setting: s, late: tally{late: true}}
	if s.used > -far {
		l.late.add(s.used, unknownCost)
	}
	return l
}

func (l *ledger) open(s *stake) {
	l.flights, l.inFlight = append(l.flights, s), l.inFlight+s.most
	s.before.early, s.before.refused = l.early.total, l.refused
}

// settle closes s, which surely counts against any window that began by earliest.
func (l *ledger) settle(s *stake, earliest micros) {
	for i, f := range l.flights {
		if f == s {
			l.flights = append(l.flights[:i], l.flights[i+1:]...)
			break
		}
	}
	l.inFlight -= s.opened
	l.early.add(earliest, s.least)
	l.late.add(s.received, s.most)
	if !s.passed {
		l.refused += s.least
	}
	horizon := l.oldestFlight(s.received) - l.recovery - 2*l.lag
	l.early.forget(horizon)
	l.late.forget(horizon)
}

func (l *ledger) oldestFlight(otherwise micros) micros {
	if len(l.flights) > 0 {
		return l.flights[0].sent
	}
	return otherwise
}

// possible is the most that others can have charged since an instant, before s.
func (l *ledger) possible(s *stake, since micros) int64 {
	if l.foreign {
		return unknownCost
	}
	return l.late.since(since) + l.inFlight - s.opened
}

// overlapped is what requests that overlap s, and so may follow it, surely charged.
func (l *ledger) overlapped(s *stake) int64 { return l.early.total - s.before.early }

// surely is the least that others charged since an instant, before s.
func (l *ledger) surely(s *stake, since micros) int64 {
	return max(l.early.since(since)-l.overlapped(s), 0)
}

// crowded is surely, with the admissions that overlap s: whichever of them was
// decided last found all the others charged.
func (l *ledger) crowded(s *stake, since micros) int64 {
	return max(l.early.since(since)-(l.refused-s.before.refused), 0)
}

// capped limits a count to what a counter can hold.
func (l *ledger) capped(count int64) int64 {
	if l.CountRejections {
		return count
	}
	return min(count, l.ceiling())
}

// A log bounds a sliding log. It also stands in for windows whose beginnings
// cannot be followed, and then bounds only what any of them must obey.
type log struct{ ledger }

func newLog(s *setting) *log { return &log{newLedger(s)} }

func (l *log) close(s *stake) { l.settle(s, s.sent-l.lag) }

func (l *log) bound(s *stake, _ span, v *view) {
	life, read := l.recovery, s.sent-l.lag
	inside := s.received - l.period + 1
	*v = view{
		least: float64(l.surely(s, inside)),
		most:  float64(l.capped(l.possible(s, read-life+1))),
		crowd: float64(s.Cost),
		reset: span{0, life}, next: span{0, life}, retry: span{0, life},
	}
	if read >= inside {
		v.crowd += float64(l.crowded(s, inside))
	} else {
		v.crowd += v.least
	}
	if l.Log == nil {
		v.crowd = max(v.crowd/2, float64(s.Cost)) // A span of one period meets two windows.
		return
	}
	// leaving is the wait until the newest entries hold less than cost.
	leaving := func(cost int64) span {
		wait := span{0, life}
		if need := cost - s.shown.least; need <= 0 {
			wait.lo = max(read+life-s.received, 0)
		} else {
			wait.lo = max(l.early.reaching(need+l.overlapped(s))+life-s.received, 0)
		}
		if need := cost - s.shown.most - (l.inFlight - s.opened); need > 0 && !l.foreign {
			wait.hi = min(max(l.late.reaching(need)+life-read, 0), life)
		}
		return wait
	}
	v.reset, v.retry = leaving(1), leaving(max(l.Capacity()-s.Cost, 0)+1)
}
