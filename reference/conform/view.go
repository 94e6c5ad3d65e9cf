package conform

import (
	"math"
	"slices"
)

// A view bounds what a counter can have been when it decided one request.
type view struct {
	// least and most bound what stood against the capacity before the request.
	least, most float64
	// counted is most, leaving a lock-out aside.
	counted float64
	// crowd is the least that stood against it at some moment, if the request
	// passed: its own cost and overlapping admissions included.
	crowd float64
	// These are waits from the decision, with the request's own charge made.
	reset, next, retry span
}

// include widens v to hold another.
func (v *view) include(other *view) {
	v.least, v.most, v.counted, v.crowd = min(v.least, other.least), max(v.most, other.most), max(v.counted, other.counted), min(v.crowd, other.crowd)
	v.reset, v.next, v.retry = v.reset.hull(other.reset), v.next.hull(other.next), v.retry.hull(other.retry)
}

// A lens is one line of reasoning about where windows begin. The first follows
// behaviour alone. Each header has another, which also believes that header, so
// that one that lies misleads nothing else.
type lens int

const behaviour lens = 0

// A remembered view saves work, as a stake is asked about many times.
type remembered struct {
	start span
	view
}

// given returns the view of s if its window, where it has one, began within start.
// It lasts until the next call.
func (s *stake) given(start span) *view {
	const most = 8
	for i := range s.views {
		if s.views[i].start == start {
			return &s.views[i].view
		}
	}
	last := min(len(s.views), most-1)
	s.views = slices.Grow(s.views[:last], 1)[:last+1]
	r := &s.views[last]
	r.start = start
	s.counter.meter.bound(s, start, &r.view)
	s.counter.adjust(s, &r.view)
	return &r.view
}

// forgetViews is due when the stake's charge or its counter has changed.
func (s *stake) forgetViews() { s.views = s.views[:0] }

// view bounds the counter under every hypothesis that the lens still holds. It
// lasts until the stake is next asked about.
func (s *stake) view(l lens) *view {
	if s.counter.window == nil {
		return s.given(span{})
	}
	return s.counter.window.view(s, l)
}

// explains reports whether test holds under some hypothesis of the lens. With
// learn, it then drops the others. Only windows have more than one.
func (s *stake) explains(l lens, test func(*view) bool, learn bool) bool {
	if s.counter.window == nil {
		return test(s.given(span{}))
	}
	return s.counter.window.explains(s, l, test, learn)
}

// adjust adds what the meters leave out: copies of the counter, its envelope, and lock-outs.
func (k *counter) adjust(s *stake, v *view) {
	if v.counted = v.most; s.refund > 0 { // It may have been given back before those that overlap it came.
		v.crowd = v.least + float64(s.Cost)
	}
	if k.copies > 1 { // The request may have met a copy that nothing else had.
		v.least, v.crowd = 0, max(v.crowd/float64(k.copies), float64(s.Cost))
		if k.Window == nil || k.Window.Sliding {
			v.retry.lo = 0
		}
		if k.Window == nil {
			v.reset.lo = 0
		}
	}
	if s.passed && k.envelope.overdrawn(s) {
		v.crowd = max(v.crowd, float64(k.ceiling()+1))
	}
	if k.lockout == 0 {
		return
	}
	if s.before.lock.lo > s.received {
		v.crowd = math.Inf(1)
	}
	if !s.passed {
		wait := span{max(s.before.lock.lo-s.received, 0), k.lockout}
		if k.unlocked(s) && k.copies == 1 {
			wait.lo = k.lockout - (s.received - s.sent)
		} else {
			v.most, v.retry.lo = math.Inf(1), 0
		}
		later := func(w span) span { return span{max(w.lo, wait.lo), max(w.hi, wait.hi)} }
		v.retry = later(v.retry)
		v.reset.hi, v.next.hi = later(v.reset).hi, later(v.next).hi
	}
}
