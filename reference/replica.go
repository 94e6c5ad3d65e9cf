package reference

import (
	"context"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A Store keeps counters.
type Store interface {
	// Take decides one group in one atomic step, and reports whether all of it
	// fits. It sets Fits on each charge, spends those for which Spends holds, and
	// then sets Status on those that ask for it.
	Take(ctx context.Context, now limiter.Time, group []Charge) (bool, error)
	// Refund gives back a cost that Take spent at the time charged.
	Refund(ctx context.Context, charged, now limiter.Time, c *Charge) error
}

// An Outcome is the kind of a Decision.
type Outcome int

// The outcomes.
const (
	Admitted Outcome = iota
	Rejected
	Unauthorized
	// Unavailable is the refusal of a policy that fails closed.
	Unavailable
)

// A Decision is the answer to one request.
type Decision struct {
	Outcome Outcome
	At      limiter.Time
	// Refused is the charge that did not fit: of several, the one that waits
	// longest. Its Status.Retry is the time to try again.
	Refused *Charge
	// Replayed says that the idempotency key was seen before, so that the rules
	// that refund were not charged and the work must not be done again.
	Replayed bool
	// Err is the store's failure, if there was one. Unenforced says that rules
	// were skipped for it.
	Err        error
	Unenforced bool
}

// A Replica is one process of a deployment. It is as safe for concurrent use as
// its stores.
type Replica struct {
	Store     Store
	OnFailure policies.OnFailure
	// Local takes over from Store under policies.FailLocal. It must not fail.
	Local Store
}

// Decide applies the ticket's charges in order, up to the first group that does
// not fit. What was charged before that stays charged, unless its rule refunds.
// It does not allocate.
func (r *Replica) Decide(ctx context.Context, t *Ticket, now limiter.Time) (d Decision) {
	r.DecideInto(ctx, t, now, &d)
	return d
}

// DecideInto is Decide for a caller to whom a copy of the decision costs too much.
func (r *Replica) DecideInto(ctx context.Context, t *Ticket, now limiter.Time, d *Decision) {
	*d = Decision{At: now}
	charges := t.Charges
	for i := range charges {
		c := &charges[i]
		c.Reached, c.Charged, c.Refunded = false, false, false
	}
	memory, _ := r.Store.(*Memory)
	var end int
	var fits bool
	for start := 0; start < len(charges); start = end {
		first := &charges[start]
		switch end = t.GroupEnd(start); {
		case d.Replayed && first.Limit.Refund:
			continue
		case memory != nil && memory.takeBucket(now, first):
			fits = first.Fits
		default:
			fits = r.take(ctx, d, charges[start:end])
		}
		switch {
		case fits:
		case d.Outcome == Unavailable:
			_ = r.giveBack(ctx, t, now, now, true, true) // Worth a try; d.Err already says that the store is failing.
			return
		case first.Limit.Role == Claim && !first.Fits:
			d.Replayed = true
		default:
			if d.Outcome, d.Refused = Rejected, r.refuse(ctx, d, charges[start:end]); start == 0 {
				return // Nothing that could be given back has been charged.
			}
			if err := r.giveBack(ctx, t, now, now, true, true); err != nil {
				d.Err = err
			}
			return
		}
	}
	if t.Unauthorized {
		d.Outcome = Unauthorized
	}
}

// take puts one group to the store, or does what the policy says if it fails.
// After one failure, the request does not wait for the store again.
func (r *Replica) take(ctx context.Context, d *Decision, group []Charge) (fits bool) {
	if d.Err == nil {
		fits, d.Err = r.Store.Take(ctx, d.At, group)
	}
	switch {
	case d.Err == nil:
	case r.OnFailure == policies.FailLocal:
		fits, _ = r.Local.Take(ctx, d.At, group)
	case r.OnFailure == policies.FailClosed:
		d.Outcome = Unavailable
		return false
	default:
		d.Unenforced = true
		for i := range group {
			group[i].Reached, group[i].Fits, group[i].Status = true, true, group[i].Limit.Unused(d.At)
		}
		return true
	}
	for i := range group {
		c := &group[i]
		c.Reached, c.Charged, c.local = true, c.Spends(fits), d.Err != nil
	}
	return fits
}

// placeWait is the wait that a concurrency rule states. A place may come free at
// any moment, so no wait is sure.
const placeWait = limiter.Second

// refuse starts any lock-out, and returns the charge to blame.
func (r *Replica) refuse(ctx context.Context, d *Decision, group []Charge) (refused *Charge) {
	for i := range group {
		c := &group[i]
		if c.Limit.Concurrent && c.Status.Retry != limiter.Never {
			c.Status.Retry = min(c.Status.Retry, d.At+placeWait)
		}
		if c.Limit.lockout != nil {
			r.lockOut(ctx, d, c, group[i+1:i+2])
		}
		if c.Limit.Role == Allowance && !c.Fits && (refused == nil || c.Status.Retry > refused.Status.Retry) {
			refused = c
		}
	}
	return refused
}

// lockOut starts the lock-out if c is a breach, and shows one in force as c's
// own refusal.
func (r *Replica) lockOut(ctx context.Context, d *Decision, c *Charge, gate []Charge) {
	lock := &gate[0]
	if lock.Fits && (c.Fits || c.Cost > c.Limit.Capacity()) {
		return
	}
	if lock.Fits {
		side := *d // A store that fails only now does not change the refusal.
		lock.Gate = false
		r.take(ctx, &side, gate)
		lock.Gate, d.Err = true, side.Err
	}
	until := lock.Status.Retry
	c.Fits, c.Status = false, limiter.Status{Reset: max(c.Status.Reset, until), Next: max(c.Status.Next, until), Retry: max(c.Status.Retry, until)}
}

// Refund gives back what a decision charged to the rules that refund, and frees
// its idempotency key. A second call does nothing, even if the first failed: a
// store that gave no answer may have made the refund.
func (r *Replica) Refund(ctx context.Context, t *Ticket, d Decision, now limiter.Time) error {
	return r.giveBack(ctx, t, d.At, now, true, false)
}

// Release frees the places that a request holds under concurrency rules, once it
// has ended. A second call does nothing.
func (r *Replica) Release(ctx context.Context, t *Ticket, d Decision, now limiter.Time) error {
	return r.giveBack(ctx, t, d.At, now, false, true)
}

func (r *Replica) giveBack(ctx context.Context, t *Ticket, charged, now limiter.Time, refunds, places bool) (err error) {
	for i := range t.Charges {
		c := &t.Charges[i]
		if due := c.Charged && (refunds && c.Limit.Refund || places && c.Limit.Concurrent); !due {
			continue
		}
		c.Charged, c.Reached = false, false // Its status is out of date.
		if c.local {
			_ = r.Local.Refund(ctx, charged, now, c)
		} else if err == nil {
			err = r.Store.Refund(ctx, charged, now, c)
		}
		c.Refunded = c.Limit.Refund && (c.local || err == nil)
	}
	return err
}

// Concurrent reports whether the request meets a concurrency rule.
func (t *Ticket) Concurrent() bool {
	return slices.ContainsFunc(t.Charges, func(c Charge) bool { return c.Limit.Concurrent })
}

// DescribeRest sets the status of the charges that a decision did not reach or
// has refunded, without spending anything.
func (r *Replica) DescribeRest(ctx context.Context, t *Ticket, d Decision) {
	for i := range t.Charges {
		if c := &t.Charges[i]; !c.Reached && c.Limit.Role == Allowance {
			gate := c.Gate
			c.Gate = true
			r.take(ctx, &d, t.Charges[i:i+1])
			c.Gate = gate
		}
	}
}

// Delay is how long an admitted request waits for its turn in rules that queue.
func (t *Ticket) Delay(d Decision) (delay limiter.Time) {
	for i := range t.Charges {
		if c := &t.Charges[i]; c.Charged && c.Limit.Bucket != nil && c.Limit.Rule.Queue {
			delay = max(delay, c.Status.Reset-c.Limit.Bucket.Price(c.Cost).Ceil()-d.At)
		}
	}
	return delay
}
