package reference

import (
	"context"
	"slices"

	"github.com/limitrig/limitrig/reference/limiter"
)

// Memory is a Store that keeps counters in flat tables, indexed by Charge.Key.
// It never fails. It is not safe for concurrent use.
type Memory struct {
	tables []table // by Limit.ID
	// buckets repeats the tables of buckets under their own type, and is nil for others.
	buckets []*buckets
}

// A table holds the counters of one Limit.
type table interface {
	fits(k Key, now limiter.Time, cost int64) bool
	charge(c *Charge, now limiter.Time)
	refund(k Key, charged, now limiter.Time, cost int64)
	status(k Key, now limiter.Time, cost int64) limiter.Status
	touch(k Key)
	// expire clears the counter and returns true, if it is as new by now.
	expire(k Key, now limiter.Time) bool
}

// NewMemory returns an empty store, for clocks that differ by at most skew.
func (e *Engine) NewMemory(skew limiter.Time) *Memory { return e.newMemory(skew, false) }

// NewLocal returns the store that one replica falls back to.
func (e *Engine) NewLocal() *Memory { return e.newMemory(0, true) }

func (e *Engine) newMemory(skew limiter.Time, local bool) *Memory {
	m := &Memory{tables: make([]table, len(e.Limits)), buckets: make([]*buckets, len(e.Limits))}
	for i, l := range e.Limits {
		if local {
			l = l.Local()
		}
		switch {
		case l.Bucket != nil:
			m.buckets[i] = &buckets{flat[limiter.Level]{algorithm: l.Bucket}, l.Bucket}
			m.tables[i] = m.buckets[i]
		case l.Log != nil:
			m.tables[i] = &flat[limiter.Entries]{algorithm: l.Log}
		case l.Calendar():
			m.tables[i] = &calendar{window: l.Window, depth: 2 + int64((skew+l.Period()-1)/l.Period())}
		default:
			m.tables[i] = &flat[limiter.Counts]{algorithm: l.Window}
		}
	}
	return m
}

// Take implements Store.
func (m *Memory) Take(_ context.Context, now limiter.Time, group []Charge) (bool, error) {
	fits := true
	for i := range group {
		c := &group[i]
		c.Fits = m.tables[c.Limit.ID].fits(c.Key, now, c.Cost)
		fits = fits && c.Fits
	}
	for i := range group {
		c := &group[i]
		if c.Spends(fits) {
			m.tables[c.Limit.ID].charge(c, now)
		}
		if c.Described() {
			c.Status = m.tables[c.Limit.ID].status(c.Key, now, c.Cost)
		}
	}
	return fits, nil
}

// takeBucket is Take for a group of one bucket, the commonest, without the cost of
// calls through interfaces. It reports whether c was that.
func (m *Memory) takeBucket(now limiter.Time, c *Charge) bool {
	b := m.buckets[c.Limit.ID]
	if b == nil || c.Joined {
		return false
	}
	s := b.state(c.Key)
	after, fits := b.bucket.Take(*s, now, c.Cost)
	if c.Fits, c.Reached, c.Charged, c.local = fits, true, c.Spends(fits), false; c.Charged {
		*s = after
	}
	if c.Described() {
		c.Status = b.bucket.Status(*s, now, c.Cost)
	}
	return true
}

// Touch brings a counter into the processor's cache. Touching the next few hundred
// in a row lets their reads from memory overlap.
func (m *Memory) Touch(l *Limit, k Key) { m.tables[l.ID].touch(k) }

// Refund implements Store.
func (m *Memory) Refund(_ context.Context, charged, now limiter.Time, c *Charge) error {
	m.tables[c.Limit.ID].refund(c.Key, charged, now, c.Cost)
	return nil
}

// spare is how far a table grows past a new key. It also keeps small tables, which
// other cores may write, off one another's cache lines.
const spare = 8

// flat keeps one state for each key.
type flat[S any] struct {
	algorithm limiter.Algorithm[S]
	states    []S
	touched   S
}

type buckets struct {
	flat[limiter.Level]
	bucket *limiter.Bucket
}

func (f *flat[S]) touch(k Key) { f.touched = *f.state(k) }

func (f *flat[S]) state(k Key) *S {
	if int(k) >= len(f.states) {
		f.states = append(f.states, make([]S, int(k)+spare-len(f.states))...)
	}
	return &f.states[k]
}

func (f *flat[S]) fits(k Key, now limiter.Time, cost int64) bool {
	return f.algorithm.Fits(*f.state(k), now, cost)
}

func (f *flat[S]) charge(c *Charge, now limiter.Time) {
	s := f.state(c.Key)
	*s = f.algorithm.Charge(*s, now, c.Cost)
}

func (f *flat[S]) refund(k Key, charged, now limiter.Time, cost int64) {
	s := f.state(k)
	*s = f.algorithm.Refund(*s, charged, now, cost)
}

func (f *flat[S]) status(k Key, now limiter.Time, cost int64) limiter.Status {
	return f.algorithm.Status(*f.state(k), now, cost)
}

func (f *flat[S]) expire(k Key, now limiter.Time) bool {
	s := f.state(k)
	if f.algorithm.Expiry(*s) > now {
		return false
	}
	*s = *new(S)
	return true
}

// calendar keeps a count for each key and window index, as Redis does, in a ring
// deep enough for every window that some clock can still see.
type calendar struct {
	window  *limiter.Window
	depth   int64
	slots   []slot
	touched slot
}

func (c *calendar) touch(k Key) { c.touched = c.ring(k)[0] }

type slot struct{ index, count int64 }

func (c *calendar) ring(k Key) []slot {
	end := (int(k) + 1) * int(c.depth)
	if end > len(c.slots) {
		c.slots = append(c.slots, make([]slot, end+spare-len(c.slots))...)
	}
	return c.slots[end-int(c.depth) : end]
}

// load returns the counts that a clock at now sees, and the index of its window.
func (c *calendar) load(k Key, now limiter.Time) (counts limiter.Counts, index int64) {
	index, counts.Start = c.window.Index(now)
	ring := c.ring(k)
	if s := ring[index%c.depth]; s.index == index {
		counts.Current = s.count
	}
	if c.window.Sliding {
		if s := ring[(index+c.depth-1)%c.depth]; s.index == index-1 {
			counts.Previous = s.count
		}
	}
	return counts, index
}

func (c *calendar) fits(k Key, now limiter.Time, cost int64) bool {
	counts, _ := c.load(k, now)
	return c.window.Fits(counts, now, cost)
}

func (c *calendar) charge(spent *Charge, now limiter.Time) {
	counts, index := c.load(spent.Key, now)
	// A forced charge may come so late that no clock sees its window any more.
	if s := &c.ring(spent.Key)[index%c.depth]; !spent.Force || s.index <= index {
		*s = slot{index, c.window.Charge(counts, now, spent.Cost).Current}
	}
}

func (c *calendar) refund(k Key, charged, now limiter.Time, cost int64) {
	if counts, index := c.load(k, charged); counts.Current > 0 {
		c.ring(k)[index%c.depth].count = c.window.Refund(counts, charged, now, cost).Current
	}
}

func (c *calendar) status(k Key, now limiter.Time, cost int64) limiter.Status {
	counts, _ := c.load(k, now)
	return c.window.Status(counts, now, cost)
}

func (c *calendar) expire(k Key, now limiter.Time) bool {
	oldest, _ := c.window.Index(now)
	if c.window.Sliding {
		oldest--
	}
	// Later windows count too: a clock ahead of now may have charged them.
	if slices.ContainsFunc(c.ring(k), func(s slot) bool { return s.index >= oldest && s.count > 0 }) {
		return false
	}
	clear(c.ring(k))
	return true
}
