package limiter

// An Anchor says where windows begin.
type Anchor int

// The anchors.
const (
	// Epoch windows are Per long and count from the Unix epoch.
	Epoch Anchor = iota
	// Month windows are UTC months.
	Month
	// FirstRequest windows begin with a request that finds the counter expired.
	FirstRequest
)

// A Window is a fixed window or, if Sliding, a sliding counter: the count of
// this window plus that of the last, weighted by how much of it still overlaps.
// It starts empty. A request exactly on a boundary counts toward the later one.
type Window struct {
	Limit   int64
	Per     Time
	Anchor  Anchor
	Sliding bool
	// Bias rounds the weighted count: Per-1 rounds up, which is exact; Per/2
	// rounds to the nearest; 0 rounds down.
	Bias Time
}

// MaxCount is where a window stops counting rejections, so that the sum of two
// counts is exact in Redis.
const MaxCount = 1 << 51

// Counts is the state of a Window. Where windows follow the calendar, clocks
// that disagree have two open at once, so a store keeps a count for each Index
// and builds the Counts that a clock sees.
type Counts struct {
	Start             Time
	Current, Previous int64
}

// Index numbers the calendar window that holds now, and says when it begins.
func (w *Window) Index(now Time) (index int64, start Time) {
	if w.Anchor == Month {
		index, start, _ = monthOf(now)
		return index, start
	}
	index = int64(now / w.Per)
	return index, Time(index) * w.Per
}

// End is when the window that begins at start ends.
func (w *Window) End(start Time) Time {
	if w.Anchor == Month {
		_, _, end := monthOf(start)
		return end
	}
	return start + w.Per
}

// Fits implements Algorithm.
func (w *Window) Fits(s Counts, now Time, cost int64) bool {
	return cost <= max(w.Limit-w.Used(w.roll(s, now), now), 0)
}

// Charge implements Algorithm.
func (w *Window) Charge(s Counts, now Time, cost int64) Counts {
	s = w.roll(s, now)
	s.Current = min(s.Current+min(cost, w.Limit), MaxCount)
	return s
}

// Refund implements Algorithm.
func (w *Window) Refund(s Counts, charged, _ Time, cost int64) Counts {
	switch {
	case charged >= s.Start:
		s.Current = max(s.Current-cost, 0)
	case charged >= s.Start-w.Per:
		s.Previous = max(s.Previous-cost, 0)
	}
	return s
}

// Status implements Algorithm.
func (w *Window) Status(s Counts, now Time, cost int64) Status {
	s = w.roll(s, now)
	status := Status{Remaining: max(w.Limit-w.Used(s, now), 0), Reset: w.End(s.Start), Next: now}
	if status.Remaining < w.Limit {
		status.Next = w.fitsAt(s, status.Remaining+1)
	}
	switch {
	case cost <= status.Remaining:
		status.Retry = now
	case cost > w.Limit:
		status.Retry = Never
	default:
		status.Retry = w.fitsAt(s, cost)
	}
	return status
}

// Expiry implements Algorithm.
func (w *Window) Expiry(s Counts) Time {
	if w.Sliding {
		return s.Start + 2*w.Per
	}
	return w.End(s.Start)
}

// Used is the count that stands against the limit, for a now inside the window
// of s.
func (w *Window) Used(s Counts, now Time) int64 {
	if s.Previous == 0 {
		return s.Current
	}
	overlap := min(s.Start+w.Per-now, w.Per)
	weighted, _ := mulDiv(s.Previous, int64(overlap), int64(w.Bias), int64(w.Per))
	return s.Current + weighted
}

// roll moves s on to the window that holds now.
func (w *Window) roll(s Counts, now Time) Counts {
	unused := s.Current == 0 && s.Previous == 0
	switch {
	case !unused && now < w.End(s.Start):
		return s
	case s.Current > 0 && now < w.Expiry(s):
		return Counts{Start: s.Start + w.Per, Previous: s.Current}
	case w.Anchor == FirstRequest:
		return Counts{Start: now}
	}
	_, start := w.Index(now)
	return Counts{Start: start}
}

// fitsAt is when a cost that does not fit now, and is within the limit, will.
func (w *Window) fitsAt(s Counts, cost int64) Time {
	if !w.Sliding {
		return w.End(s.Start)
	}
	if s.Current+cost > w.Limit {
		s = Counts{Start: s.Start + w.Per, Previous: s.Current}
	}
	// The longest overlap at which the weighted count leaves room.
	room := w.Limit - s.Current - cost
	overlap, _ := mulDiv(room, int64(w.Per), int64(w.Per-w.Bias-1), s.Previous)
	return s.Start + w.Per - Time(overlap)
}
