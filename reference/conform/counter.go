package conform

import (
	"math"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A counter is all that a pass knows of one rule and key.
type counter struct {
	setting
	key   counterKey
	meter meter
	// window is the meter, if that is one.
	window *window
	// retired says that the pass holds it no longer.
	retired bool
	// lock bounds the end of the latest lock-out.
	lock span
	// sent and answered count the requests so far, and the most they may charge.
	sent, answered traffic
	envelope       envelope
	spell          spell
	promise        promise
	offer          offer
	// run is the admissions since the last refusal, and last the latest answers.
	run  run
	last [2]*evidence.Exchange
	// seen is when the latest request was sent, and busy when all had landed.
	// first is when the first was, and pause the longest gap since a refusal.
	first, pause, seen, busy micros
	showings                 []showing
	// led is until when another replica's clock may be ahead in it, or 0.
	led         micros
	refusedAt   micros
	everRefused bool
}

type traffic struct{ requests, cost int64 }

type run struct {
	first    *evidence.Exchange
	admitted int64
}

type counterKey struct {
	limit               int
	name                string
	replica, connection int
}

// counterFor returns the counter of a charge. That is often likely, which may be nil.
func (p *pass) counterFor(v *visit, c *reference.Charge, likely *counter) *counter {
	key := counterKey{limit: c.Limit.ID, name: c.Name}
	if p.policy.Store.Scope == policies.PerReplica {
		key.replica = v.Replica
	}
	if p.perConnection {
		key.connection = v.Connection
	}
	old := likely
	if old == nil || old.retired || old.key != key {
		old = p.counters[key]
	}
	// An outage may wipe counters, so what was surely charged before is forgotten.
	if old != nil && !slices.ContainsFunc(p.history.Outages, func(o evidence.Outage) bool {
		return old.seen < micros(o.Possible.From) && micros(o.Possible.From) <= v.sent
	}) {
		old.pause = max(old.pause, v.sent-old.seen)
		old.seen, old.busy = v.sent, max(old.busy, v.received+refundGrace)
		return old
	}
	minted := !p.history.Incomplete && slices.ContainsFunc(c.Limit.Rule.By, func(name string) bool { return slices.Contains(v.caller.Minted, name) })
	k := &counter{
		setting: setting{Limit: c.Limit, scratch: &p.scratch, tolerance: p.tolerance, skew: p.tolerance - limiter.Length(p.Tolerance), copies: int64(p.copies), used: max(p.joined, p.forgotten[c.Limit.ID])},
		key:     key,
		first:   v.sent, seen: v.sent, busy: v.received + refundGrace,
	}
	k.most, k.overshoot, k.lockout = k.Capacity(), k.Rule.Overshoot.Of(k.Capacity()), limiter.Length(time.Duration(k.Rule.Lockout))
	if p.passive() && !p.thorough {
		k.effort = &p.efforts[c.Limit.ID]
	}
	if p.passive() { // Any request may follow one that a replica set aside has charged.
		k.skew += p.skew
	}
	if !minted {
		k.used = max(k.used, 0)
		p.supplied = true
	}
	k.foreign = p.foreign && !minted || p.lenient
	if old != nil {
		k.used, old.retired = old.busy, true
	}
	k.lock = span{-far, k.used + k.lockout}
	k.drift, k.exact, k.brief = drift+p.Drift, p.ExactRounding, p.brief
	k.period, k.recovery = c.Limit.Period(), c.Limit.Recovery()
	k.lag = k.tolerance + micros(math.Ceil(k.drift*float64(min(k.recovery, p.horizon))))
	k.meter = p.newMeter(&k.setting, key)
	k.window, _ = k.meter.(*window)
	p.counters[key] = k
	return k
}

// fewCounters are not worth retiring.
const fewCounters = 2048

// retire forgets the counters that have long been as new. As nothing then tells
// them from those never met, all are taken to have been in use until then.
func (p *pass) retire(now micros) {
	for key, k := range p.counters {
		rested := k.busy + 2*(k.recovery+k.lag) + k.lockout + limiter.Second
		if rested < now && k.sent == k.answered && k.overshoot <= k.most/2 {
			k.retired, p.forgotten[k.ID] = true, max(p.forgotten[k.ID], k.busy)
			delete(p.counters, key)
		}
	}
	p.sweepAt = max(2*len(p.counters), fewCounters)
}

func (p *pass) newMeter(s *setting, key counterKey) meter {
	lenses := 1 + len(p.format.Headers)
	align := s.Rule.Align
	switch {
	case s.Concurrent && s.Log != nil:
		return &places{setting: s, margin: p.decidedWithin}
	case s.Bucket != nil:
		return newBucket(s)
	case s.Log != nil, s.copies > 1 && align != policies.Calendar && !s.Per.Month:
		return newLog(s)
	case align == policies.FirstRequest || align == policies.Unspecified && p.anchored && !s.Per.Month:
		return newWindow(s, newAnchor(s, s.Window.Sliding || align == policies.Unspecified, lenses))
	}
	key.name, key.connection = "", 0 // All keys share the grid.
	if p.grids[key] == nil {
		p.grids[key] = &grid{period: s.Period(), lag: s.lag, drift: s.drift, phases: make([]phase, lenses)}
		if known := p.phases[key]; known != nil {
			found := known.phases[behaviour]
			p.grids[key].phases[behaviour].spans = found.spans.widen(drifted(0, found.learned))
		}
	}
	return newWindow(s, p.grids[key])
}

func (k *counter) open(s *stake) {
	s.opened, s.before.answered, s.before.lock = s.most, k.answered, k.lock
	k.sent = traffic{k.sent.requests + 1, k.sent.cost + s.opened}
	k.meter.open(s)
}

func (k *counter) close(s *stake) {
	if k.lockout > 0 && !s.passed {
		s.forgetViews()
		if s.refused && k.unlocked(s) && s.Cost <= k.Capacity() && k.copies == 1 {
			k.lock.lo = s.sent - k.lag + k.lockout
		}
		if (s.suspect || s.kind == Unknown) && s.exceeds(s.view(behaviour).counted) { // Only a breach starts one.
			k.lock.hi = s.received + k.lag + k.lockout
		}
	}
	k.meter.close(s)
	k.answered = traffic{k.answered.requests + 1, k.answered.cost + s.opened}
	if s.passed {
		k.envelope.add(s)
		if k.run.admitted += s.least; k.run.first == nil {
			k.run.first = s.Exchange
		}
	} else if s.refused {
		k.run, k.everRefused, k.pause, k.refusedAt = run{}, true, 0, s.received
	}
	k.last[0], k.last[1] = k.last[1], s.Exchange
}

// unlocked reports that no lock-out can have been in force when s was decided.
func (k *counter) unlocked(s *stake) bool {
	return !k.foreign && k.lock.hi <= s.sent && s.alone()
}
