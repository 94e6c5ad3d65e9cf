package scenarios

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// Partitions is the number of parts that the clients are dealt into. Each part
// draws its own random numbers, so it sends the same alone as with the others.
const Partitions = 16

// PartitionOf returns the part that a client belongs to.
func PartitionOf(group, client int) int { return (group + client) % Partitions }

// An Arrival is one request, from one client of the group at this position in
// Scenario.Traffic.
type Arrival struct {
	At            time.Duration
	Group, Client int
	// Kind is a position in the group's Mix.
	Kind int
	// Alias numbers the address that the client forges, from 0 up to Spoof.
	Alias int
	// A request from a log has a position in Log.Shapes, and one in its table's routes.
	Shape, Route int32
}

// Arrivals yields the first attempts of a scenario in time order, and React gives
// what follows from their responses. Within one instant, groups go in the order
// of the file, and a group's rate before its bursts. It is not safe for concurrent
// use.
type Arrivals struct {
	groups []*sender
	// heads is a heap.
	heads []head
}

// Arrivals returns the scenario's requests. They depend on the traffic and the
// seed alone, and a group's do not change with the other groups.
func (s *Scenario) Arrivals(seed uint64) *Arrivals {
	return s.arrivals(seed, func(int) stride { return stride{0, 1} })
}

// Partition returns those of the Arrivals that belong to one part, in a scenario
// without logs.
func (s *Scenario) Partition(seed uint64, part int) *Arrivals {
	return s.arrivals(seed, func(group int) stride { return stride{(part - group) & (Partitions - 1), Partitions} })
}

// apart pads what is written for each request. The partitions run on different
// cores, and would otherwise fight over cache lines.
type apart [64]byte

// A stride is the clients first, first+step, and so on.
type stride struct{ first, step int }

func (s *Scenario) arrivals(seed uint64, clients func(group int) stride) *Arrivals {
	a := &Arrivals{heads: make([]head, 0, 8)} // The room keeps them apart.
	for i, g := range s.Traffic {
		from := newSender(g, seed, clients(i))
		a.groups = append(a.groups, from)
		for _, src := range from.sources(seed, clients(i), time.Time(s.Start)) {
			if at, client, ok := src.next(); ok {
				a.heads = append(a.heads, head{at: at, order: len(a.heads), feed: &feed{source: src, sender: from, group: i, client: client}})
			}
		}
	}
	slices.SortStableFunc(a.heads, func(x, y head) int { return cmp.Compare(x.at, y.at) }) // A sorted list is a heap.
	return a
}

// Next returns the next request, if there is one.
func (a *Arrivals) Next() (Arrival, bool) {
	var one [1]Arrival
	n := a.Read(one[:])
	return one[0], n == 1
}

// Read fills batch with the next requests, and returns how many there were. It
// does not allocate.
func (a *Arrivals) Read(batch []Arrival) int {
	for i := range batch {
		if len(a.heads) == 0 {
			return i
		}
		h, next := &a.heads[0], &batch[i]
		next.At, next.Group, next.Client, next.Kind, next.Alias = time.Duration(h.at)*time.Microsecond, h.group, h.client, 0, 0
		if h.sender.varies {
			h.sender.choose(next)
		}
		var ok bool
		if p, commonest := h.source.(*poisson); commonest { // A direct call is faster.
			h.at, h.client, ok = p.next()
		} else {
			h.at, h.client, ok = h.source.next()
		}
		if !ok {
			last := len(a.heads) - 1
			*h, a.heads = a.heads[last], a.heads[:last]
		}
		if len(a.heads) > 1 {
			a.sink()
		}
	}
	return len(batch)
}

// A head is a source and the time of its next request.
type head struct {
	at    int64
	order int
	*feed
}

type feed struct {
	source        source
	sender        *sender
	group, client int
	_             apart
}

func (h head) before(other head) bool {
	return h.at < other.at || h.at == other.at && h.order < other.order
}

// sink moves the first head down to its place. container/heap would double the
// cost of a request.
func (a *Arrivals) sink() {
	heads, moved, i := a.heads, a.heads[0], 0
	for child := 1; child < len(heads); child = 2*i + 1 {
		if child+1 < len(heads) {
			if lead := heads[child+1].at - heads[child].at; lead != 0 {
				child += int(uint64(lead) >> 63) // A branch here would be mispredicted half the time.
			} else if heads[child+1].before(heads[child]) {
				child++
			}
		}
		if !heads[child].before(moved) {
			break
		}
		heads[i], i = heads[child], child
	}
	heads[i] = moved
}

// A sender is a group as it runs.
type sender struct {
	*Group
	lanes [Partitions]*lane
	// varies says that the requests of one client differ.
	varies bool
	// weights holds the running sum over the mix.
	weights []float64
}

// A lane is the clients of a group that fall in one partition.
type lane struct {
	clients, sent int
	// Reactions draw from chance alone, so that they do not change the mix.
	mix, chance *rand.Rand
	_           apart
}

func newSender(g *Group, seed uint64, clients stride) *sender {
	s := &sender{Group: g, varies: len(g.Mix) > 1 || g.Spoof > 1 || g.Log != nil}
	for i := clients.first; i < min(g.Clients, Partitions); i += clients.step {
		s.lanes[i] = &lane{
			clients: (g.Clients - i + Partitions - 1) / Partitions,
			mix:     Stream(seed, "mix", g.Name, i), chance: Stream(seed, "reactions", g.Name, i),
		}
	}
	var sum float64
	for _, k := range g.Mix {
		sum += float64(k.Weight)
		s.weights = append(s.weights, sum)
	}
	return s
}

func (s *sender) lane(client int) *lane { return s.lanes[client%Partitions] }

// choose sets the kind and the alias of a new call.
func (s *sender) choose(a *Arrival) {
	if s.Log != nil {
		s.Log.describe(a)
		return
	}
	l := s.lane(a.Client)
	if len(s.weights) > 1 {
		a.Kind = pick(s.weights, l.mix)
	}
	if s.Spoof > 1 {
		a.Alias, l.sent = l.sent/l.clients%s.Spoof, l.sent+1
	}
}

// pick returns a position at random, given the running sum of their weights.
func pick(sums []float64, random *rand.Rand) int {
	i, _ := slices.BinarySearch(sums, random.Float64()*sums[len(sums)-1])
	return i
}

// Stream returns the random numbers of one part of one component of a run, which
// no other's draws can disturb.
func Stream(seed uint64, component, name string, part int) *rand.Rand {
	return rand.New(generator(seed, component, name, part))
}

func generator(seed uint64, component, name string, part int) *rand.PCG {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %d %s", seed, component, part, name))
	padded := &struct {
		rand.PCG
		_ apart
	}{}
	padded.Seed(binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]))
	return &padded.PCG
}

func micros(d policies.Duration) int64 { return time.Duration(d).Microseconds() }
