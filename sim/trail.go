package sim

import "time"

// A trail holds what one counter admitted since it last forgot. The zero value is
// empty and exact.
//
// A trail that may not grow turns coarse: an admission within grain of the one
// before is dated with it. It then leaves the window early, so that the sum is
// too low by at most one grain's admissions, and never too high.
type trail struct {
	ring         []entry // its length is a power of two
	head, length int
	sum          int64
	// newest is the time of the last entry.
	grain, newest time.Duration
}

type entry struct {
	at   time.Duration
	cost int64
}

// A budget is the number of entries that the trails of a run may still grow by.
type budget int

const (
	// runBudget is 64 MB of entries.
	runBudget budget = 4 << 20
	// assured is how many entries a trail may hold when the budget is spent.
	assured = 256
)

func (t *trail) entry(i int) *entry { return &t.ring[(t.head+i)&(len(t.ring)-1)] }

// forget drops the admissions up to and including the time until.
func (t *trail) forget(until time.Duration) {
	ring, mask, head, end, sum := t.ring, len(t.ring)-1, t.head, t.head+t.length, t.sum
	for ; head < end && ring[head&mask].at <= until; head++ {
		sum -= ring[head&mask].cost
	}
	t.head, t.length, t.sum = head, end-head, sum
}

// add enters an admission that is no earlier than the last.
func (t *trail) add(e entry, window time.Duration, b *budget) {
	if t.length == len(t.ring) {
		if t.forget(e.at - window); t.length == len(t.ring) && !t.merges(e) {
			t.makeRoom(window, b)
		}
	}
	t.sum += e.cost
	t.push(e)
}

func (t *trail) merges(e entry) bool { return e.at-t.newest <= t.grain && t.length > 0 }

func (t *trail) push(e entry) {
	if t.merges(e) {
		t.entry(t.length - 1).cost += e.cost
		return
	}
	*t.entry(t.length) = e
	t.length, t.newest = t.length+1, e.at
}

func (t *trail) makeRoom(window time.Duration, b *budget) {
	old := *t
	if size := len(t.ring); size < assured || budget(size) <= *b {
		t.ring, t.head = make([]entry, max(2*size, 2)), 0
		*b -= budget(size)
	} else {
		// Entries this far apart never fill the ring again.
		t.grain = (window/time.Duration(size-1) + time.Microsecond).Truncate(time.Microsecond)
	}
	t.length = 0
	for i := range old.length {
		t.push(*old.entry(i))
	}
}
