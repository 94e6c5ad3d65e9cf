package sim

import (
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

// amend changes a rule's amount. What each counter has used stays used.
func (l *loop) amend(e *scenarios.Event) {
	for _, limit := range l.engine.Limits {
		if limit.Role != reference.Allowance || limit.Rule.Name != e.Rule || limit.Limit == 0 {
			continue
		}
		debts, amount := l.fillBuckets(limit), e.Amended(limit.Amount)
		limit.Amend(amount.Limit, amount.Burst)
		for _, d := range debts {
			_, err := d.store.Take(l.ctx, d.now, []reference.Charge{{Limit: limit, Name: d.table.name, Key: d.key, Cost: d.tokens, Force: true}})
			l.check(err)
		}
		if p := l.tally.peaks[limit.ID]; p != nil {
			p.restate()
		}
	}
}

// A debt is the whole tokens that one bucket lacked.
type debt struct {
	store  reference.Store
	now    limiter.Time
	table  *table
	key    reference.Key
	tokens int64
}

// fillBuckets fills every bucket of a limit, and returns what they lacked.
func (l *loop) fillBuckets(limit *reference.Limit) (debts []debt) {
	d := l.deployment
	for i := range d.replicas {
		r := &d.replicas[i]
		now := d.begin(r, l.now)
		if limit.Bucket != nil && (i == 0 || !d.shared) {
			debts = l.fill(debts, r.counters, limit, now)
		}
		if r.Local != nil && limit.Local().Bucket != nil {
			debts = l.fill(debts, r.Local, limit, now)
		}
	}
	return debts
}

func (l *loop) fill(debts []debt, store reference.Store, limit *reference.Limit, now limiter.Time) []debt {
	read := make([]reference.Charge, 1)
	for _, t := range l.deployment.tables[limit.ID] {
		for key := t.first; int(key-t.first) < t.size && l.err == nil; key++ {
			read[0] = reference.Charge{Limit: limit, Name: t.name, Key: key, Cost: limit.Capacity(), Gate: true, Explain: true}
			full, err := store.Take(l.ctx, now, read)
			if l.check(err); !full && err == nil {
				debts = append(debts, debt{store, now, t, key, limit.Capacity() - read[0].Status.Remaining})
				l.check(store.Refund(l.ctx, now, now, &read[0]))
			}
		}
	}
	return debts
}
