// Package sim runs a scenario under a policy on a virtual clock. Every decision
// is the reference engine's; this package only sends and counts.
package sim

import (
	"context"
	"errors"
	"io"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/scenarios"
)

// Options change how a scenario is run. The zero value runs it as written.
type Options struct {
	// Seed replaces the scenario's own.
	Seed *uint64
	// Runs is how many consecutive seeds to run; one if it is 0.
	Runs int
	// Redis keeps the counters, under a prefix of the run's own that is cleared
	// afterwards. They are in memory if it is nil. The result is the same.
	Redis *redisstore.Server
	// SkipExpect reports the expectations as skipped, for a policy that they do
	// not describe. The verdict is then empty.
	SkipExpect bool
	// Brief leaves out the peaks, and what logs ask of each rule and path. The run is faster.
	Brief bool
	// Memo, if it is not nil, saves work over many runs of the same logs.
	Memo *Memo
	// Trace takes a line of JSON for each decision, if it is not nil.
	Trace io.Writer
	// Progress is told many times a second what share of the work is done, if it
	// is not nil.
	Progress func(done float64)
}

// share returns the options for part i of a job of n equal parts.
func (o Options) share(i, n int) Options {
	if tell := o.Progress; tell != nil {
		o.Progress = func(done float64) { tell((float64(i) + done) / float64(n)) }
	}
	return o
}

// Run simulates s under p, which s.LoadPolicy returned. The same scenario,
// policy and seed give the same result, on any number of cores.
//
// Over several runs, the counts are those of the first, and an expectation must
// hold in all. If ctx ends first, the result covers what was sent and is marked
// Partial. A failure of a real Redis is an error, never a simulated outage.
func Run(ctx context.Context, s *scenarios.Scenario, p *policies.Policy, options Options) (*evidence.Result, error) {
	seed, runs := uint64(s.Seed), max(options.Runs, 1)
	if options.Seed != nil {
		seed = *options.Seed
	}
	var all series
	for i := 0; i < runs && (i == 0 || !all.result.Partial); i++ {
		r, err := simulate(ctx, s, p, seed+uint64(i), options.share(i, runs))
		if err != nil {
			return nil, err
		}
		all.add(r)
	}
	return all.conclude(options.SkipExpect), nil
}

// A run is one seed under one policy.
type run struct {
	*plan
	seed  uint64
	loops []*loop
	// end is how far the run came.
	end time.Duration
	// tally is that of all loops, once the result has been made.
	tally *tally
}

func simulate(ctx context.Context, s *scenarios.Scenario, p *policies.Policy, seed uint64, options Options) (_ *run, err error) {
	r := &run{seed: seed}
	if r.plan, err = newPlan(ctx, s, p, options); err != nil {
		return nil, err
	}
	// Stopping must neither look like a failure of Redis nor leave keys in it.
	steady := context.WithoutCancel(ctx)
	stores, err := openStores(steady, r.engine, options.Redis)
	if err != nil {
		return nil, err
	}
	trace := newTracer(options.Trace, r.plan, seed)
	r.loops = r.newLoops(steady, seed, stores, trace)
	return r, errors.Join(r.play(ctx, options.Progress, trace), stores.clear(steady))
}

// pace is about how long the loops run between meetings. The result does not
// depend on when they meet.
const pace = 200 * time.Millisecond

// play takes all loops through the run together, so that it can stop at one
// instant of it. Only if that takes too long do they stop where they are.
func (r *run) play(ctx context.Context, progress func(float64), trace *tracer) error {
	abort, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(4*pace, cancel) })()
	duration := time.Duration(r.scenario.Duration)
	for stride := duration/4096 + 1; r.end < duration && ctx.Err() == nil; {
		began := time.Now()
		if err := errors.Join(r.advance(abort, min((r.end+stride).Truncate(time.Microsecond)+time.Microsecond, duration)), trace.flush()); err != nil {
			return err
		}
		if took := time.Since(began); took < pace/2 {
			stride = min(2*stride, duration/8)
		} else if took > 2*pace {
			stride /= 2
		}
		if progress != nil {
			progress(float64(r.end) / float64(duration))
		}
	}
	return nil
}

func (r *run) advance(abort context.Context, until time.Duration) error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, l := range r.loops {
		workers.Go(func() error { return l.advance(abort, until) })
	}
	err := workers.Wait()
	furthest := until
	for _, l := range r.loops {
		if r.end = max(r.end, l.now); l.now < until {
			furthest = until - time.Microsecond // So that the run shows as stopped.
		}
	}
	r.end = min(r.end, furthest)
	return err
}

func (r *run) stopped() bool { return r.end < time.Duration(r.scenario.Duration) }
