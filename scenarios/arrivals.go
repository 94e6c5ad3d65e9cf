package scenarios

import (
	"container/heap"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// An Arrival is one request, from one client of the group at this position in
// Scenario.Traffic.
type Arrival struct {
	At            time.Duration
	Group, Client int
}

// Arrivals yields the requests of a scenario in time order. Within one instant,
// groups go in the order of the file, and a group's rate before its bursts. It
// is not safe for concurrent use.
type Arrivals struct{ queue queue }

// Arrivals returns the scenario's requests. They depend on the traffic and the
// seed alone, and a group's do not change with the other groups.
func (s *Scenario) Arrivals(seed uint64) *Arrivals {
	a := &Arrivals{}
	for i, g := range s.Traffic {
		for _, src := range g.sources(seed) {
			if h := (&head{source: src, group: i, order: len(a.queue)}); h.advance() {
				a.queue = append(a.queue, h)
			}
		}
	}
	heap.Init(&a.queue)
	return a
}

// Next returns the next request, if there is one. It does not allocate.
func (a *Arrivals) Next() (Arrival, bool) {
	if len(a.queue) == 0 {
		return Arrival{}, false
	}
	h := a.queue[0]
	next := Arrival{time.Duration(h.at) * time.Microsecond, h.group, h.client}
	if !h.advance() {
		heap.Pop(&a.queue)
	} else if len(a.queue) > 1 {
		heap.Fix(&a.queue, 0)
	}
	return next, true
}

func (g *Group) sources(seed uint64) []source {
	var sources []source
	switch {
	case g.Rate == nil:
	case g.Arrivals == Poisson:
		sources = append(sources, newPoisson(g, stream(seed, "traffic "+g.Name)))
	default:
		sources = append(sources, newEven(g))
	}
	for _, b := range g.Bursts {
		sources = append(sources, newBurst(g, b))
	}
	return sources
}

// stream returns the random numbers of one component, which no other's draws
// can disturb.
func stream(seed uint64, component string) *rand.Rand {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, component))
	return rand.New(rand.NewPCG(binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])))
}

func micros(d policies.Duration) int64 { return time.Duration(d).Microseconds() }

// A head is a source and its next request.
type head struct {
	source               source
	at                   int64
	group, client, order int
}

func (h *head) advance() (ok bool) {
	h.at, h.client, ok = h.source.next()
	return ok
}

// queue implements heap.Interface.
type queue []*head

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(h any)   { *q = append(*q, h.(*head)) }

func (q queue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].order < q[j].order
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
