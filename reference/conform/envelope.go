package conform

// An envelope bounds what a window or a log admits over many periods. The meters look
// at one period at a time, so where times are vague they can put some of each window's
// admissions in its neighbour, again and again.
type envelope struct {
	// admitted is the cost of the admissions that were sent since from.
	from     micros
	admitted int64
}

// periods is how many whole ones may have passed on the target's clock, by the end of s.
func (e *envelope) periods(s *stake) int64 {
	k, length := s.counter, s.received-e.from
	return int64((length + k.lag + k.skew + driftedBy(k.drift, 0, length)) / k.period)
}

// overdrawn reports an admission beyond all the windows that the span can touch.
func (e *envelope) overdrawn(s *stake) bool {
	k := s.counter
	return e.admitted > k.ceiling() && s.sent >= e.from && float64(e.admitted+s.least) > float64(e.periods(s)+2)*float64(k.ceiling()*k.copies)
}

// add begins a new span when the last has shown a fault, or has fallen behind the limit.
func (e *envelope) add(s *stake) {
	k := s.counter
	if k.Bucket != nil || k.Concurrent || k.Per.Month || s.sent < e.from {
		return
	}
	if e.admitted == 0 || e.overdrawn(s) || float64(e.admitted) < float64(e.periods(s)-1)*float64(k.ceiling()) {
		e.from, e.admitted = s.sent, 0
	}
	e.admitted += s.least
}
