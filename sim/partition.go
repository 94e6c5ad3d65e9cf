package sim

import (
	"context"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios"
)

// worthSplitting is the number of requests from which a run is partitioned.
const worthSplitting = 200_000

// whole stands for all partitions together.
const whole = -1

// newLoops returns a loop for each partition that has clients, or else one for all.
// A trace needs one order, so it takes one loop, balanced as the partitions would be.
func (p *plan) newLoops(ctx context.Context, seed uint64, stores stores, t *tracer) (loops []*loop) {
	if !p.splits() {
		return []*loop{p.newLoop(ctx, seed, whole, 1, stores, t)}
	}
	if t != nil {
		l := p.newLoop(ctx, seed, whole, 1, stores, t)
		var apart [scenarios.Partitions]scenarios.Balancer
		for i := range apart {
			apart[i] = p.scenario.Balancer(seed)
		}
		l.balance = func(a *scenarios.Arrival) int { return apart[scenarios.PartitionOf(a.Group, a.Client)](a) }
		return []*loop{l}
	}
	var parts []int
	for i, g := range p.scenario.Traffic {
		for client := range min(g.Clients, scenarios.Partitions) {
			parts = append(parts, scenarios.PartitionOf(i, client))
		}
	}
	slices.Sort(parts)
	parts = slices.Compact(parts)
	for _, part := range parts {
		loops = append(loops, p.newLoop(ctx, seed, part, len(parts), stores.within(part), nil))
	}
	return loops
}

// splits reports whether the partitions may run apart: the run is long, and what
// one client gets never depends on another.
func (p *plan) splits() bool {
	s, requests := p.scenario, 0.0
	for _, g := range s.Traffic {
		requests += g.Requests()
	}
	shares := slices.ContainsFunc(slices.Concat(p.counters...), func(c *counters) bool { return c.shared })
	amends := slices.ContainsFunc(s.Events, func(e scenarios.Event) bool { return e.Rule != "" })
	return requests >= worthSplitting && p.logs == nil && !shares && !amends && s.Deployment.Backend == nil && (!s.Deployment.Balance.InTurn() || p.replicasAlike())
}

// replicasAlike reports whether a request gets the same answer from any replica.
func (p *plan) replicasAlike() bool {
	s, policy := p.scenario, p.engine.Policy
	partial := slices.ContainsFunc(s.Events, func(e scenarios.Event) bool { return e.Replicas != nil })
	return s.AllReplicas() == 1 || s.Deployment.Shared(policy) && s.ClocksTrue() && !partial && !mayFailLocal(s, policy)
}

// mayFailLocal reports whether the replicas may come to use their own counters.
func mayFailLocal(s *scenarios.Scenario, p *policies.Policy) bool {
	return p.Store.OnFailure == policies.FailLocal && s.Deployment.Shared(p) && (s.Outages() != nil || s.Deployment.Store.Latency > 0)
}
