package scenarios

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// A Deployment is the replicas that enforce a policy.
type Deployment struct {
	Replicas int      `yaml:"replicas" doc:"How many replicas there are; 1 if left out."`
	Balance  Balance  `yaml:"balance" doc:"Which replica gets a request; round-robin if left out."`
	Skew     []Offset `yaml:"skew" doc:"For each replica, how far its clock is ahead, or behind if negative; 0s if left out."`
}

// Spread is the most that two clocks differ by when they meet in one counter
// of p.
func (d Deployment) Spread(p *policies.Policy) time.Duration {
	if p.Store.Scope == policies.PerReplica || p.Store.Clock == policies.StoreClock {
		return 0
	}
	return time.Duration(slices.Max(d.Skew) - slices.Min(d.Skew))
}

// Balance says which replica gets a request.
type Balance string

// The ways to balance.
const (
	// RoundRobin deals all requests in turn, from replica 0.
	RoundRobin Balance = "round-robin"
	Random     Balance = "random"
	// Sticky deals addresses in turn, in the order of the file.
	Sticky Balance = "sticky"
)

// Choices implements yamlfile.Enum.
func (Balance) Choices() []string {
	return []string{string(RoundRobin), string(Random), string(Sticky)}
}

// A Balancer returns the replica for each arrival, given them in order. It is
// not safe for concurrent use.
type Balancer func(Arrival) int

// Balancer returns the deployment's balancer, as it is at the start of a run.
func (s *Scenario) Balancer(seed uint64) Balancer {
	replicas := s.Deployment.Replicas
	switch s.Deployment.Balance {
	case Random:
		return atRandom(replicas, stream(seed, "balance"))
	case Sticky:
		return byAddress(replicas, s.Traffic)
	default:
		return inTurn(replicas)
	}
}

func inTurn(replicas int) Balancer {
	last := -1
	return func(Arrival) int {
		if last++; last == replicas {
			last = 0
		}
		return last
	}
}

func atRandom(replicas int, random *rand.Rand) Balancer {
	return func(Arrival) int { return random.IntN(replicas) }
}

func byAddress(replicas int, groups []*Group) Balancer {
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
	return func(a Arrival) int {
		if groups[a.Group].IP != "" {
			return first[a.Group] % replicas
		}
		return (first[a.Group] + a.Client) % replicas
	}
}
