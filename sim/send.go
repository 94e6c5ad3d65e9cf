package sim

import (
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

// send decides the first request of a batch and, if nothing follows from that, the
// next ones of its kind before the time until. It returns how many it took. c is
// nil for first attempts that were not queued.
func (l *loop) send(batch []scenarios.Arrival, until time.Duration, c *scenarios.Call) (sent int) {
	a := &batch[0]
	groupNumber, kindNumber := a.Group, a.Kind
	g := &l.groups[groupNumber]
	k, d, site := &g.kinds[kindNumber], &l.decision, l.deployment
	if k.WebSocket {
		l.now, g.calls.messages = a.At, g.calls.messages+1
		l.react(l.callOf(a, c), a.At, scenarios.Told{Status: statusDone, RetryAfter: scenarios.Absent, Remaining: scenarios.Absent})
		return 1
	}
	r, tables, charges, balanced := &site.replicas[0], k.tables, k.ticket.Charges, len(site.replicas) > 1
	for {
		position := a.Client >> (l.shift & 63)
		if k.logs != nil {
			k.aim(a)
		} else {
			for i, t := range tables {
				charges[i].Key = t.first + reference.Key(t.position(position, a.Alias))
			}
		}
		if l.now = a.At; balanced {
			r = &site.replicas[l.balance(a)]
		}
		r.DecideInto(l.ctx, &k.ticket, site.begin(r, a.At), d)
		if l.tally.count(k, r, &g.clients[position], d.Outcome); isPlain(d) {
			k.plain++
		} else if l.tally.countUnusual(k, r, &g.clients[position], d, a.At); d.Err != nil {
			l.check(d.Err)
		}
		if k.logs != nil {
			g.countLogged(k, a, d)
		}
		if !k.simple {
			l.follow(k, l.callOf(a, c), r, d)
			return 1
		}
		if a.Client < k.followed && d.Outcome == reference.Admitted {
			l.raisePeaks(k, a, d.Replayed, anyRule)
		}
		if sent++; sent == len(batch) || d.Err != nil {
			return sent
		}
		if a = &batch[sent]; a.At >= until || a.Group != groupNumber || a.Kind != kindNumber {
			return sent
		}
	}
}

func (l *loop) callOf(a *scenarios.Arrival, c *scenarios.Call) *scenarios.Call {
	if c == nil {
		l.call, c = a.Call(), &l.call
	}
	return c
}

// follow does what comes of a decision.
func (l *loop) follow(k *kind, c *scenarios.Call, r *replica, d *reference.Decision) {
	g, at := &l.groups[c.Group], c.At+l.deployment.spent
	if c.Attempt > 0 {
		g.calls.retries++
	}
	if l.tracer != nil {
		l.tracer.decision(g.Group, c, r, &k.ticket, d)
	}
	var told scenarios.Told
	if g.Client != nil {
		told = l.teller.tell(&k.ticket, d, l.deployment.trueTime(at), g.Client.SlowBelow > 0)
	}
	switch {
	case d.Outcome == reference.Admitted && k.flies:
		l.launch(flight{kind: k, call: *c, replica: r, decision: *d, told: told}, at)
	case d.Outcome == reference.Admitted:
		l.raisePeaks(k, &c.Arrival, d.Replayed, anyRule)
		l.answer(c, at, told, succeeded)
	case d.Outcome == reference.Unauthorized:
		if k.flies {
			l.check(r.Release(l.ctx, &k.ticket, *d, d.At))
		}
		l.answer(c, at, told, failed)
	default:
		l.answer(c, at, told, abandoned)
	}
	l.due = min(l.due, l.deployment.writes.due())
}

// answer gives a client its response. The call has this ending unless it is retried.
func (l *loop) answer(c *scenarios.Call, at time.Duration, told scenarios.Told, e ending) {
	g, took := &l.groups[c.Group], at-c.First
	if g.Client == nil || !l.react(c, at, told) {
		g.calls.end(e, took)
	}
}

// react queues what the client sends next, and reports whether that is a retry.
func (l *loop) react(c *scenarios.Call, at time.Duration, told scenarios.Told) bool {
	if !l.arrivals.React(c, at, told) {
		return false
	}
	if c.At < l.end {
		l.calls.push(l.now, c.At, c)
		l.due = min(l.due, c.At)
	}
	return c.Attempt > 0
}
