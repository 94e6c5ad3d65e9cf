// Package sim runs a scenario under a policy on a virtual clock. Every decision
// is the reference engine's; this package only sends and counts.
package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/scenarios"
)

// Options change how a scenario is run. The zero value runs it as written.
type Options struct {
	// Seed replaces the scenario's own.
	Seed *uint64
	// Redis keeps the counters, under a prefix of the run's own that is cleared
	// afterwards. They are in memory if it is nil. The result is the same.
	Redis *redisstore.Server
	// SkipExpect reports the expectations as skipped, for a policy that they do
	// not describe. The verdict is then empty.
	SkipExpect bool
}

// Run simulates s under p, which s.LoadPolicy returned. The same scenario,
// policy and seed give the same result.
//
// If ctx ends first, the result covers what was sent and is marked Partial. A
// failure of a real Redis is an error, never a simulated outage.
func Run(ctx context.Context, s *scenarios.Scenario, p *policies.Policy, options Options) (_ *evidence.Result, err error) {
	r := &run{scenario: s, engine: reference.New(p), seed: uint64(s.Seed)}
	if options.Seed != nil {
		r.seed = *options.Seed
	}
	if r.groups, err = matchGroups(s, r.engine); err != nil {
		return nil, err
	}
	r.tally = newTally(s, r.engine, r.groups)

	// Stopping must neither look like a failure of Redis nor leave keys in it.
	steady := context.WithoutCancel(ctx)
	stores, err := openStores(steady, r.engine, options.Redis)
	if err != nil {
		return nil, err
	}
	r.deployment = newDeployment(s, r.engine, stores, r.tally.refund)
	if err := errors.Join(r.play(ctx, steady), stores.clear(steady)); err != nil {
		return nil, err
	}
	result := r.result()
	r.judge(result, options.SkipExpect)
	return result, nil
}

type run struct {
	scenario   *scenarios.Scenario
	engine     *reference.Engine
	seed       uint64
	groups     []*group
	deployment *deployment
	tally      *tally
	// end is how far the run came.
	end     time.Duration
	stopped bool
}

// play sends the traffic until it ends or ctx does. The stores get steady.
func (r *run) play(ctx, steady context.Context) error {
	const between = 64 // requests between looks at ctx
	arrivals, balance := r.scenario.Arrivals(r.seed), r.scenario.Balancer(r.seed)
	for sent := uint64(0); ; sent++ {
		a, ok := arrivals.Next()
		if !ok {
			r.end = time.Duration(r.scenario.Duration)
			r.tally.advance(r.end - time.Microsecond)
			return nil
		}
		r.tally.advance(a.At)
		if sent%between == 0 && ended(ctx) {
			r.end, r.stopped = a.At, true
			return nil
		}
		if err := r.send(steady, a, balance(&a)); err != nil {
			return fmt.Errorf("the Redis store failed at %s of the run: %w", a.At, err)
		}
	}
}

func ended(ctx context.Context) bool { return ctx.Err() != nil }

func (r *run) send(ctx context.Context, a scenarios.Arrival, replica int) error {
	g, to := r.groups[a.Group], &r.deployment.replicas[replica]
	ticket, now := g.ticketFor(a.Client), r.deployment.clock(replica, a.At)
	d := to.Decide(ctx, ticket, now)
	if d.Err != nil && !errors.Is(d.Err, errOutage) {
		return d.Err
	}
	refused := g.refuse && d.Outcome == reference.Admitted && !d.Replayed
	if refused {
		if err := to.Refund(ctx, ticket, d, now); err != nil {
			return err
		}
	}
	r.tally.count(a, replica, &d, refused)
	return nil
}
