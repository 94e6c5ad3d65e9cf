package limiter

import "slices"

// A Log is an exact sliding window: at most Limit in any span of Per. Both are
// positive. It starts empty. An entry leaves exactly Per after it was made.
type Log struct {
	Limit int64
	Per   Time
}

// An Entry is the cost charged at one instant.
type Entry struct {
	At   Time
	Cost int64
}

// Entries is the state of a Log. Like append, Charge and Refund reuse the
// memory of their argument, which must not be used again.
type Entries struct {
	list []Entry // oldest first; those before head have left
	head int
	used int64
}

// NewEntries returns the state that holds list, which is oldest first.
func NewEntries(list []Entry) Entries {
	s := Entries{list: list}
	for _, e := range list {
		s.used += e.Cost
	}
	return s
}

// Clone returns a state that shares no memory with s.
func (s Entries) Clone() Entries { return Entries{list: slices.Clone(s.list[s.head:]), used: s.used} }

// Fits implements Algorithm.
func (l *Log) Fits(s Entries, now Time, cost int64) bool {
	return cost <= max(l.Limit-l.trim(s, now).used, 0)
}

// Charge implements Algorithm.
func (l *Log) Charge(s Entries, now Time, cost int64) Entries {
	cost, now = min(cost, l.Limit), max(now, s.newest())
	s = l.trim(s, now)
	if len(s.list) > s.head && s.newest() == now {
		last := &s.list[len(s.list)-1]
		cost = min(cost, l.Limit-last.Cost) // More would decide nothing, and could overflow.
		last.Cost += cost
	} else {
		if len(s.list) == cap(s.list) && s.head >= len(s.list)/2 {
			s.list, s.head = slices.Delete(s.list, 0, s.head), 0
		}
		s.list = append(s.list, Entry{now, cost})
	}
	s.used += cost
	// Counted rejections would grow the log without end, but entries older than
	// a full log's worth decide nothing.
	for s.used-s.list[s.head].Cost >= l.Limit {
		s.drop()
	}
	return s
}

// Refund implements Algorithm.
func (l *Log) Refund(s Entries, charged, now Time, cost int64) Entries {
	i := len(s.list)
	for i > s.head && s.list[i-1].At >= charged {
		i--
	}
	if i == len(s.list) || charged+l.Per <= max(now, s.newest()) {
		return s
	}
	cost = min(cost, s.list[i].Cost)
	s.used -= cost
	if s.list[i].Cost -= cost; s.list[i].Cost == 0 {
		s.list = slices.Delete(s.list, i, i+1)
	}
	return s
}

// Status implements Algorithm.
func (l *Log) Status(s Entries, now Time, cost int64) Status {
	s = l.trim(s, now)
	status := Status{Remaining: max(l.Limit-s.used, 0), Reset: now, Next: now, Retry: Never}
	if s.used > 0 {
		status.Reset = l.Expiry(s)
		status.Next = l.fitsAt(s, now, status.Remaining+1)
	}
	if cost <= l.Limit {
		status.Retry = l.fitsAt(s, now, cost)
	}
	return status
}

// Expiry implements Algorithm.
func (l *Log) Expiry(s Entries) Time { return s.newest() + l.Per }

func (l *Log) fitsAt(s Entries, now Time, cost int64) Time {
	for cost > max(l.Limit-s.used, 0) {
		now = s.list[s.head].At + l.Per
		s.drop()
	}
	return now
}

func (l *Log) trim(s Entries, now Time) Entries {
	for s.head < len(s.list) && s.list[s.head].At+l.Per <= now {
		s.drop()
	}
	return s
}

func (s *Entries) drop() {
	s.used -= s.list[s.head].Cost
	s.head++
}

func (s *Entries) newest() Time {
	if s.head == len(s.list) {
		return 0
	}
	return s.list[len(s.list)-1].At
}
