package sim

import (
	"container/heap"
	"math"
	"slices"
	"time"
)

// never is later than the end of any run.
const never = time.Duration(math.MaxInt64)

// A queue holds things until they are due. Those due together leave in the order
// in which they came. The zero value is empty.
type queue[T any] struct {
	// Most waits are alike, so most items are due after all others and need no heap.
	inOrder line[timed[T]]
	others  timedHeap[T]
	pushed  uint64
}

type timed[T any] struct {
	at    time.Duration
	order uint64
	item  T
}

func (t *timed[T]) before(other *timed[T]) bool {
	return t.at < other.at || t.at == other.at && t.order < other.order
}

func (q *queue[T]) len() int { return q.inOrder.len() + len(q.others) }

func (q *queue[T]) push(at time.Duration, item *T) {
	var slot *timed[T]
	ordered := q.inOrder.len() == 0 || q.inOrder.last().at <= at
	if ordered {
		slot = q.inOrder.push()
	} else {
		q.others = append(q.others, timed[T]{})
		slot = &q.others[len(q.others)-1]
	}
	slot.at, slot.order, slot.item = at, q.pushed, *item
	if q.pushed++; !ordered {
		heap.Fix(&q.others, len(q.others)-1)
	}
}

// due is when the first item is, or never.
func (q *queue[T]) due() time.Duration {
	at := never
	if q.inOrder.len() > 0 {
		at = q.inOrder.first().at
	}
	if len(q.others) > 0 {
		at = min(at, q.others[0].at)
	}
	return at
}

func (q *queue[T]) pop(into *T) {
	if len(q.others) == 0 || q.inOrder.len() > 0 && q.inOrder.first().before(&q.others[0]) {
		*into = q.inOrder.pop().item
		return
	}
	last := len(q.others) - 1
	*into, q.others[0] = q.others[0].item, q.others[last]
	if q.others = q.others[:last]; last > 1 {
		heap.Fix(&q.others, 0)
	}
}

// timedHeap implements heap.Interface for Fix alone, which boxes no item.
type timedHeap[T any] []timed[T]

func (h *timedHeap[T]) Len() int           { return len(*h) }
func (h *timedHeap[T]) Less(i, j int) bool { return (*h)[i].before(&(*h)[j]) }
func (h *timedHeap[T]) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *timedHeap[T]) Push(any)           { panic("timedHeap: Push") }
func (h *timedHeap[T]) Pop() any           { panic("timedHeap: Pop") }

// A line is first in, first out. Its pointers hold until the next push.
type line[T any] struct {
	items []T
	head  int
}

func (l *line[T]) len() int  { return len(l.items) - l.head }
func (l *line[T]) first() *T { return &l.items[l.head] }
func (l *line[T]) last() *T  { return &l.items[len(l.items)-1] }

// push returns the new last item, for the caller to fill.
func (l *line[T]) push() *T {
	if len(l.items) == cap(l.items) && l.head > len(l.items)/2 {
		l.items, l.head = l.items[:copy(l.items, l.items[l.head:])], 0
	}
	l.items = slices.Grow(l.items, 1)[:len(l.items)+1]
	return l.last()
}

func (l *line[T]) pop() *T {
	l.head++
	return &l.items[l.head-1]
}
