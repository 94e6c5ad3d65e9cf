package scenarios

import (
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Deployment is the replicas that enforce a policy, their store, and what stands
// behind them. In a loaded scenario, each list has an item for every replica,
// those that events add included.
type Deployment struct {
	Replicas int      `yaml:"replicas" doc:"How many replicas there are at the start; 1 if left out."`
	Balance  Balance  `yaml:"balance" doc:"Which replica gets a request; round-robin if left out."`
	Weights  []int    `yaml:"weights" doc:"For each replica, its share under balance: weighted."`
	Skew     []Offset `yaml:"skew" doc:"For each replica, how far its clock is ahead, or behind if negative; 0s if left out."`
	Drift    []Drift  `yaml:"drift" doc:"For each replica, how fast its clock gains, or loses if negative: 50ppm or -0.1%."`
	Store    Store    `yaml:"store" doc:"How the replicas reach their counters."`
	Backend  *Backend `yaml:"backend" doc:"What serves admitted requests; it takes no time if left out."`
}

// Store says how replicas reach the counters that they share.
type Store struct {
	Latency  policies.Duration `yaml:"latency" doc:"The time of one round trip to a shared store."`
	Counting Counting          `yaml:"counting" doc:"Whether checking and charging are one step; atomic if left out."`
	Sync     policies.Duration `yaml:"sync" doc:"Each replica decides alone, and learns this often what the others have charged."`
}

// Counting says how a replica uses a shared counter.
type Counting string

// The ways to count.
const (
	Atomic Counting = "atomic"
	// ReadThenWrite decides on what it reads, and adds its cost a round trip later.
	ReadThenWrite Counting = "read-then-write"
)

// Choices implements yamlfile.Enum.
func (Counting) Choices() []string { return yamlfile.Choices(Atomic, ReadThenWrite) }

// A Backend serves the requests that the limiter admits, in their order.
type Backend struct {
	ServiceTime  policies.Duration `yaml:"service-time" need:"50ms" doc:"How long one request takes, on average."`
	Distribution Distribution      `yaml:"distribution" doc:"How that time varies; constant if left out."`
	Capacity     int               `yaml:"capacity" doc:"How many requests it serves at once; any number if left out."`
	Queue        int               `yaml:"queue" doc:"How many more may wait. The rest get 503."`
}

// Distribution says how service times vary.
type Distribution string

// Exponential is the one distribution that varies.
const Exponential Distribution = "exponential"

// Choices implements yamlfile.Enum.
func (Distribution) Choices() []string { return yamlfile.Choices("constant", Exponential) }

// Shared reports whether, under p, each decision goes to one store.
func (d *Deployment) Shared(p *policies.Policy) bool {
	return p.Store.Scope == policies.Shared && d.Store.Sync == 0
}

// AllReplicas counts the replicas, with those that events add.
func (s *Scenario) AllReplicas() int {
	all := s.Deployment.Replicas
	for _, e := range s.Events {
		all += min(e.Add, maxReplicas)
	}
	return all
}

// Spread is the most that a counter of p can see time step back: from one
// replica's clock to another's, or when a clock jumps.
func (s *Scenario) Spread(p *policies.Policy) time.Duration {
	behind, ahead, jumps := s.clockRange()
	if d := &s.Deployment; d.Store.Sync == 0 && (p.Store.Scope == policies.PerReplica || p.Store.Clock == policies.StoreClock) {
		return time.Duration(jumps)
	}
	return time.Duration(ahead - behind)
}

// ClocksTrue reports whether every clock shows the true time throughout.
func (s *Scenario) ClocksTrue() bool {
	behind, ahead, _ := s.clockRange()
	return behind == 0 && ahead == 0
}

// clockRange bounds the offsets of all clocks, and how far any jumps back in all.
// It is in nanoseconds, as floats, so that no file can overflow it.
func (s *Scenario) clockRange() (behind, ahead, jumps float64) {
	var lows, highs []float64
	for i, skew := range s.Deployment.Skew {
		drift := float64(s.Deployment.Drift[i].Over(time.Duration(s.Duration)))
		var back, forward float64
		for j := range s.Events {
			if e := &s.Events[j]; e.Jump != 0 && e.Touches(i) {
				back, forward = back+float64(max(-e.Jump, 0)), forward+float64(max(e.Jump, 0))
			}
		}
		lows, highs = append(lows, float64(skew)+min(drift, 0)-back), append(highs, float64(skew)+max(drift, 0)+forward)
		jumps = max(jumps, back)
	}
	return slices.Min(lows), slices.Max(highs), jumps
}
