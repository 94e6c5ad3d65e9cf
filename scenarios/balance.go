package scenarios

import (
	"math/rand/v2"
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Balance says which replica gets a request.
type Balance string

// The ways to balance.
const (
	// RoundRobin deals all requests in turn, from replica 0.
	RoundRobin Balance = "round-robin"
	Random     Balance = "random"
	// Sticky deals addresses in turn, in the order of the file.
	Sticky Balance = "sticky"
	// Weighted deals requests in proportion to the weights, as evenly as it can.
	Weighted Balance = "weighted"
)

// Choices implements yamlfile.Enum.
func (Balance) Choices() []string { return yamlfile.Choices(RoundRobin, Random, Sticky, Weighted) }

// InTurn reports whether one request's replica depends on those before it.
func (b Balance) InTurn() bool { return b == RoundRobin || b == Weighted }

// A Balancer returns the replica for each request, given them in time order. It
// is not safe for concurrent use.
type Balancer func(*Arrival) int

// Balancer returns the deployment's balancer, as it is at the start of a run. It
// follows the events that add, remove and restart replicas.
func (s *Scenario) Balancer(seed uint64) Balancer {
	r := s.newRoster()
	var pick Balancer
	switch s.Deployment.Balance {
	case Random:
		pick = r.atRandom(seed)
	case Sticky:
		pick = r.byAddress(s.Traffic)
	case Weighted:
		pick = r.byWeight(s.Deployment.Weights)
	default:
		pick = r.inTurn()
	}
	moments := slices.DeleteFunc(s.Moments(), func(m Moment) bool { return !m.Event.movesReplicas() })
	if len(moments) == 0 {
		return pick
	}
	return func(a *Arrival) int {
		for ; len(moments) > 0 && moments[0].At <= a.At; moments = moments[1:] {
			r.apply(moments[0])
		}
		return pick(a)
	}
}

// A roster follows which replicas take requests.
type roster struct {
	// absences counts, for each replica so far, the reasons why it takes none.
	absences []int
	live     []int
	// turn is the position in live that had the last request dealt in turn.
	turn int
	_    apart
}

func (s *Scenario) newRoster() *roster {
	r := &roster{}
	r.apply(Moment{Event: &Event{Add: s.Deployment.Replicas}})
	return r
}

func (r *roster) apply(m Moment) {
	e := m.Event
	r.absences = append(r.absences, make([]int, e.Add)...)
	for _, i := range slices.Concat(e.Remove, e.Restart) {
		if m.Ends {
			r.absences[i]--
		} else if e.Remove != nil || e.For > 0 {
			r.absences[i]++
		}
	}
	r.live = r.live[:0]
	for i, absences := range r.absences {
		if absences == 0 {
			r.live = append(r.live, i)
		}
	}
}

func (r *roster) inTurn() Balancer {
	r.turn = -1
	return func(*Arrival) int {
		if r.turn++; r.turn >= len(r.live) {
			r.turn = 0
		}
		return r.live[r.turn]
	}
}

func (r *roster) atRandom(seed uint64) Balancer {
	var streams [Partitions]*rand.Rand
	for i := range streams {
		streams[i] = Stream(seed, "balance", "", i)
	}
	return func(a *Arrival) int { return r.live[streams[PartitionOf(a.Group, a.Client)].IntN(len(r.live))] }
}

// byWeight gives each request to the replica that is owed most.
func (r *roster) byWeight(weights []int) Balancer {
	owed := make([]int, len(weights))
	return func(*Arrival) int {
		best, total := r.live[0], 0
		for _, i := range r.live {
			if owed[i], total = owed[i]+weights[i], total+weights[i]; owed[i] > owed[best] {
				best = i
			}
		}
		owed[best] -= total
		return best
	}
}

func (r *roster) byAddress(groups []*Group) Balancer {
	first := make([]int, len(groups)) // the number of each group's first address
	fixed, next := map[string]int{}, 0
	for i, g := range groups {
		switch number, seen := fixed[g.IP]; {
		case g.IP == "":
			first[i], next = next, next+g.Clients
		case seen:
			first[i] = number
		default:
			first[i], fixed[g.IP], next = next, next, next+1
		}
	}
	return func(a *Arrival) int {
		address := first[a.Group]
		if groups[a.Group].IP == "" {
			address += a.Client
		}
		return r.live[address%len(r.live)]
	}
}
