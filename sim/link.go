package sim

import (
	"context"
	"errors"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

var errOutage = errors.New("the scenario has Redis down")

// A link is a Store as one replica reaches it: slowly, late or not at all.
type link struct {
	*deployment
	from *replica
}

// A write is a charge or a refund that has been decided, and is not yet in the
// counters of the replica to.
type write struct {
	charge       [1]reference.Charge
	charged, now limiter.Time
	refund       bool
	from, to     *replica
}

func (l link) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (fits bool, err error) {
	config := &l.scenario.Deployment.Store
	if err := l.roundTrip(); err != nil {
		return false, err
	}
	switch {
	case config.Sync > 0:
		fits, err = l.from.counters.Take(ctx, now, group)
	case config.Counting == scenarios.ReadThenWrite && group[0].Limit.Role != reference.Lockout:
		fits, err = l.read(ctx, now, group)
	default:
		return l.from.counters.Take(ctx, now, group)
	}
	for i := range group {
		if group[i].Spends(fits) {
			l.post(write{charge: [1]reference.Charge{group[i]}, charged: now})
		}
	}
	return fits, err
}

func (l link) Refund(ctx context.Context, charged, now limiter.Time, c *reference.Charge) error {
	config := &l.scenario.Deployment.Store
	if err := l.roundTrip(); err != nil {
		return err
	}
	racy := config.Counting == scenarios.ReadThenWrite
	if racy || config.Sync > 0 {
		l.post(write{charge: [1]reference.Charge{*c}, charged: charged, now: now, refund: true})
	}
	if racy { // The refund must not overtake its charge.
		return nil
	}
	return l.from.counters.Refund(ctx, charged, now, c)
}

// roundTrip waits for a shared store. As in serve, the timeout covers all the trips
// of one request, and a command that misses it does nothing.
func (l link) roundTrip() error {
	switch timeout := time.Duration(l.engine.Policy.Store.Timeout); {
	case !l.shared:
		return nil
	case l.from.cut:
		return errOutage
	case l.spent+l.from.latency > timeout:
		l.spent = timeout
		return errOutage
	}
	l.spent += l.from.latency
	return nil
}

// read decides a group on the counters as they stand, and spends nothing.
func (l link) read(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	l.gates = append(l.gates[:0], group...)
	for i := range l.gates {
		l.gates[i].Gate = true
	}
	fits, err := l.from.counters.Take(ctx, now, l.gates)
	for i := range group {
		c := &group[i]
		if c.Fits, c.Status = l.gates[i].Fits, l.gates[i].Status; c.Spends(fits) {
			c.Status.Remaining = max(c.Status.Remaining-c.Cost, 0)
			if c.Limit.Bucket != nil { // A queue's delay is read from this.
				c.Status.Reset += c.Limit.Bucket.Price(c.Cost).Ceil()
			}
		}
	}
	return fits, err
}

// post sends a write to the shared store, or else to every other replica.
func (l link) post(w write) {
	c := &w.charge[0]
	if w.from, w.to, c.Force, c.Describe, c.Explain = l.from, l.from, true, false, false; l.shared {
		l.writes.push(l.now, l.now+l.from.latency, &w)
		return
	}
	for i := range l.replicas {
		if w.to = &l.replicas[i]; w.to != l.from {
			l.writes.push(l.now, l.nextSync(l.now+1), &w)
		}
	}
}

// nextSync is the first synchronisation at or after a time.
func (d *deployment) nextSync(at time.Duration) time.Duration {
	every := time.Duration(d.scenario.Deployment.Store.Sync)
	return (at + every - 1).Truncate(every)
}

// land makes the first write that is due.
func (d *deployment) land(ctx context.Context) (err error) {
	w := &d.landing
	switch d.writes.pop(w); {
	case !d.shared && (d.unreachable(w.from) || d.unreachable(w.to)):
		d.held = append(d.held, *w)
	case w.refund:
		err = w.to.counters.Refund(ctx, w.charged, w.now, &w.charge[0])
	default:
		_, err = w.to.counters.Take(ctx, w.charged, w.charge[:])
	}
	return err
}

// releaseHeld has the held writes try the next synchronisation, ahead of the rest.
func (d *deployment) releaseHeld() {
	if len(d.held) == 0 {
		return
	}
	for d.writes.len() > 0 { // All of them are due then too.
		d.writes.pop(&d.landing)
		d.held = append(d.held, d.landing)
	}
	for i := range d.held {
		d.writes.push(d.now, d.nextSync(d.now), &d.held[i])
	}
	d.held = d.held[:0]
}
