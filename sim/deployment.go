package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

var errOutage = errors.New("the scenario has Redis down")

// A deployment is the replicas, their clocks, and the state of their store.
type deployment struct {
	replicas   []reference.Replica
	start      limiter.Time
	skew       []scenarios.Offset
	storeClock bool
	// outages are those not yet over.
	outages []scenarios.Span
	down    bool
}

// newDeployment returns replicas with empty counters. They report each charge
// that they give back to refunded.
func newDeployment(s *scenarios.Scenario, e *reference.Engine, stores stores, refunded func(*reference.Charge)) *deployment {
	config := e.Policy.Store
	d := &deployment{start: limiter.At(time.Time(s.Start)), skew: s.Deployment.Skew, storeClock: config.Clock == policies.StoreClock}
	if config.Scope == policies.Shared {
		d.outages = s.Outages()
	}
	refunds := slices.ContainsFunc(e.Policy.Rules, func(r *policies.Rule) bool { return r.Refund })
	watch := func(store reference.Store) reference.Store {
		if refunds {
			return watched{store, refunded}
		}
		return store
	}
	var store reference.Store
	for i := range s.Deployment.Replicas {
		if store == nil || config.Scope == policies.PerReplica {
			if store = watch(stores.open(i, limiter.Length(s.Spread(e.Policy)))); d.outages != nil {
				store = fallible{store, &d.down}
			}
		}
		replica := reference.Replica{Store: store, OnFailure: config.OnFailure}
		if d.outages != nil && config.OnFailure == policies.FailLocal {
			replica.Local = watch(e.NewLocal())
		}
		d.replicas = append(d.replicas, replica)
	}
	return d
}

// clock moves the deployment on to the true time at, and returns the time that a
// replica then decides by.
func (d *deployment) clock(replica int, at time.Duration) limiter.Time {
	for len(d.outages) > 0 && d.outages[0].To <= at {
		d.outages = d.outages[1:]
	}
	d.down = len(d.outages) > 0 && d.outages[0].From <= at
	if !d.storeClock || d.down { // A store that is down cannot tell the time.
		at += time.Duration(d.skew[replica])
	}
	return d.start + limiter.Length(at)
}

// fallible is a store that decides nothing while it is down. A refund follows
// its charge in the same instant, so none meets an outage.
type fallible struct {
	reference.Store
	down *bool
}

func (f fallible) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	if *f.down {
		return false, errOutage
	}
	return f.Store.Take(ctx, now, group)
}

// watched is a store that reports refunds, some of which the engine makes within
// a decision.
type watched struct {
	reference.Store
	refunded func(*reference.Charge)
}

func (w watched) Refund(ctx context.Context, charged, now limiter.Time, c *reference.Charge) error {
	w.refunded(c)
	return w.Store.Refund(ctx, charged, now, c)
}
