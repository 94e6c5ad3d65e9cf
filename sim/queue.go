package sim

import (
	"math"
	"slices"
	"time"
)

// never is later than the end of any run.
const never = time.Duration(math.MaxInt64)

// A queue holds things until they are due. Those due together leave in the order
// in which they came. The zero value is empty.
type queue[T any] struct {
	// Most waits are of one length, so most items are due in the order in which they
	// came, and need no heap.
	usual line[timed[T]]
	wait  time.Duration
	// heap orders the others, which lie in slots. container/heap would double its cost.
	heap   []turn
	slots  []T
	free   []uint32
	pushed uint32
}

type turn struct {
	at          time.Duration
	order, slot uint32
}

type timed[T any] struct {
	turn
	item T
}

// before lets the order wrap around.
func (t turn) before(other turn) bool {
	return t.at < other.at || t.at == other.at && int32(t.order-other.order) < 0
}

func (q *queue[T]) len() int { return q.usual.len() + len(q.heap) }

// push takes an item at the time now, which never goes back.
func (q *queue[T]) push(now, at time.Duration, item *T) {
	t := turn{at: at, order: q.pushed}
	if q.pushed++; q.usual.len() == 0 || at-now == q.wait || at == q.usual.last().at {
		last := q.usual.push()
		last.turn, last.item, q.wait = t, *item, at-now
		return
	}
	if last := len(q.free) - 1; last >= 0 {
		t.slot, q.free = q.free[last], q.free[:last]
		q.slots[t.slot] = *item
	} else {
		t.slot, q.slots = uint32(len(q.slots)), append(q.slots, *item)
	}
	q.heap = append(q.heap, t)
	q.rise(len(q.heap)-1, t)
}

// rise puts t in the hole at i, or above it.
func (q *queue[T]) rise(i int, t turn) {
	for ; i > 0 && t.before(q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = t
}

// due is when the first item is, or never.
func (q *queue[T]) due() time.Duration {
	at := never
	if q.usual.len() > 0 {
		at = q.usual.first().at
	}
	if len(q.heap) > 0 {
		at = min(at, q.heap[0].at)
	}
	return at
}

func (q *queue[T]) pop(into *T) {
	heap := q.heap
	if len(heap) == 0 || q.usual.len() > 0 && q.usual.first().before(heap[0]) {
		*into = q.usual.pop().item
		return
	}
	*into, q.free = q.slots[heap[0].slot], append(q.free, heap[0].slot)
	last, hole := len(heap)-1, 0
	for child := 1; child < last; child = 2*hole + 1 { // The hole sinks to the bottom, without a branch to mispredict.
		left, right := heap[child], heap[child+1]
		if left.at != right.at {
			child += int(uint64(right.at-left.at) >> 63)
		} else if right.before(left) {
			child++
		}
		heap[hole], hole = heap[child], child
	}
	q.rise(hole, heap[last])
	q.heap = heap[:last]
}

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
