package conform

// byAnswer holds visits in the order of their answers. That is nearly the order
// in which they come, so sorting from the back beats a heap.
type byAnswer struct {
	// Those without an answer fall due much later, and would be in the way.
	answered, lost queue[*visit]
}

func (v *visit) before(other *visit) bool {
	return v.received < other.received || v.received == other.received && v.Seq < other.Seq
}

func (b *byAnswer) push(v *visit) {
	q := &b.answered
	if v.kind == Unknown && v.received > micros(v.Received) {
		q = &b.lost
	}
	q.push(v)
	visits := q.items()
	i := len(visits) - 1
	for ; i > 0 && v.before(visits[i-1]); i-- {
		visits[i] = visits[i-1]
	}
	visits[i] = v
}

// first returns the queue whose first visit is due first, or nil.
func (b *byAnswer) first() *queue[*visit] {
	switch answered, lost := b.answered.items(), b.lost.items(); {
	case len(lost) > 0 && (len(answered) == 0 || lost[0].before(answered[0])):
		return &b.lost
	case len(answered) > 0:
		return &b.answered
	}
	return nil
}

// A queue is taken from at the front, and uses its room again.
type queue[T any] struct {
	room []T
	head int
}

func (q *queue[T]) items() []T { return q.room[q.head:] }

func (q *queue[T]) push(item T) {
	if len(q.room) == cap(q.room) && 2*q.head >= len(q.room) {
		q.room, q.head = q.room[:copy(q.room, q.items())], 0
	}
	q.room = append(q.room, item)
}

func (q *queue[T]) pop() T {
	q.head++
	return q.room[q.head-1]
}
