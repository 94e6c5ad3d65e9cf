package sim

import (
	"context"
	"math/bits"
	"reflect"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

func (p *plan) newLoop(ctx context.Context, seed uint64, part, parts int, stores stores, t *tracer) *loop {
	s := p.scenario
	l := &loop{
		plan: p, ctx: ctx, balance: s.Balancer(seed), tracer: t, groups: make([]group, len(s.Traffic)),
		deployment: newDeployment(s, p.engine, stores), backend: newBackend(s.Deployment.Backend, seed),
		tally: p.newTally(runBudget / budget(parts)),
		due:   never, end: time.Duration(s.Duration), room: maxWaiting / parts,
	}
	if part == whole {
		l.arrivals = s.Arrivals(seed)
	} else {
		l.arrivals, l.shift = s.Partition(seed, part), uint(bits.Len(scenarios.Partitions-1))
	}
	const cached = 8192 // clients
	l.vast = s.Clients()/parts > cached
	tables := l.layOut()
	for i, traffic := range s.Traffic {
		g := &l.groups[i]
		for g.Group = traffic; part != whole && scenarios.PartitionOf(i, g.first) != part; {
			g.first++
		}
		if g.clients = apart[clientTally](l.held(traffic.Clients - g.first)); len(g.clients) == 0 {
			continue
		}
		g.kinds = apart[kind](len(p.kinds[i]))
		if traffic.Log != nil {
			g.routes, g.fates = make([]clientTally, len(traffic.Log.Table.Routes)), map[string][]fate{}
		}
		for j, m := range p.kinds[i] {
			g.kinds[j] = l.newKind(g, traffic.Mix[min(j, len(traffic.Mix)-1)], m, tables)
		}
	}
	return l
}

// apart returns a slice that shares no cache line with what another loop writes.
func apart[T any](n int) []T {
	spare := int(64/reflect.TypeFor[T]().Size()) + 1
	return make([]T, n+2*spare)[spare : spare+n : spare+n]
}

// held is the most that the loop holds of so many consecutive clients.
func (l *loop) held(clients int) int { return (clients + 1<<l.shift - 1) >> l.shift }

// layOut gives all counters their handles, and trails to those that are followed.
func (l *loop) layOut() map[*counters]*table {
	tables := map[*counters]*table{}
	for id, all := range l.counters {
		var next reference.Key
		for _, c := range all {
			t := &table{grid: c.grid, name: c.name, first: next, size: c.size(l.held(c.group.Clients)), followed: c.followed}
			if tables[c], next = t, next+reference.Key(t.size); c.spent {
				t.peak = l.tally.peakOf(c.limit)
				t.peak.ceiling = max(t.peak.ceiling, l.ceiling(c))
				t.trails = t.peak.follow(c, min(c.followed, c.size(l.held(c.clientsFollowed()))))
			}
			l.deployment.tables[id] = append(l.deployment.tables[id], t)
			if memory, ok := l.deployment.replicas[0].counters.(*reference.Memory); ok && c.pooled > 0 {
				memory.Touch(c.limit, next-1) // A table that grew by steps would need twice its size.
			}
		}
	}
	return tables
}

func (l *loop) newKind(g *group, traffic *scenarios.Kind, m matched, tables map[*counters]*table) kind {
	k := kind{Kind: traffic, ticket: *m.ticket}
	k.ticket.Charges = apart[reference.Charge](len(m.ticket.Charges))
	copy(k.ticket.Charges, m.ticket.Charges)
	if g.Log != nil {
		if k.logs = l.logs; k.logs.costs != nil {
			k.plainCosts = make([]int64, len(m.counters))
		}
		if len(l.engine.Policy.Plans) > 0 {
			k.fates = g.fatesOn(m.planName)
		}
	}
	queues := false
	for i, c := range m.counters {
		if charge := &k.ticket.Charges[i]; spendsAllowance(charge) {
			k.watches = append(k.watches, watch{tables[c], charge.Cost, c.limit.Refund, c.limit.Rule.Queue, k.logs, i})
		}
		k.tables, k.followed = append(k.tables, tables[c]), max(k.followed, c.clientsFollowed())
		queues = queues || c.limit.Rule != nil && c.limit.Rule.Queue
	}
	k.flies = l.backend != nil || traffic.Downstream == scenarios.Refuse || traffic.Scheduled > 0 || queues || k.ticket.Concurrent()
	k.simple = !k.flies && g.Client == nil && l.tracer == nil && !l.deployment.linked
	return k
}
