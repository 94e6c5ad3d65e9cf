package sim

import (
	"slices"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

// logged is the logs of a scenario, matched to a policy.
type logged struct {
	sorting
	// pools is by Limit.ID. A pool is the counters that only logs name.
	pools []*counters
}

// pooledName is no real counter's.
const pooledName = "\x04"

// bindLogs matches the kinds of request in the logs, after all other traffic has been.
func (p *plan) bindLogs(charged []float64, memo *Memo) error {
	sorted, err := memo.recall(p.engine.Policy, func() (sorting, error) { return p.sortLogs(charged) })
	if err != nil {
		return err
	}
	if memo != nil && !p.brief {
		sorted.positions = slices.Clone(sorted.positions) // They are to be renumbered.
	}
	p.logs, p.gaps = &logged{sorting: sorted, pools: make([]*counters, len(p.engine.Limits))}, sorted.gaps
	for i, g := range p.scenario.Traffic {
		for _, shape := range sorted.examples[i] {
			m := p.match(p.loggedRequest(g, shape))
			p.askForStatus(m.ticket, g.Client)
			for j := range m.ticket.Charges {
				m.counters = append(m.counters, p.findLogged(&m.ticket.Charges[j], g))
			}
			p.kinds[i] = append(p.kinds[i], m)
		}
	}
	return nil
}

func (p *plan) loggedRequest(g *scenarios.Group, shape scenarios.Shape) reference.Request {
	route := g.Log.Table.Routes[shape.Route]
	return reference.Request{Method: route.Method, Path: route.Path, Attributes: g.Logged(p.engine.Policy, shape.Caller)}
}

// findLogged returns the counters of a charge: one that other traffic names too, or else
// the pool, where the position alone tells counters apart.
func (p *plan) findLogged(c *reference.Charge, g *scenarios.Group) *counters {
	id := c.Limit.ID
	found := p.named[counterName{id, c.Name}]
	if found == nil {
		if p.logs.pools[id] == nil {
			p.logs.pools[id] = &counters{limit: c.Limit, name: pooledName, group: g, grid: grid{pooled: p.logs.pooled[id]}}
			p.counters[id] = append(p.counters[id], p.logs.pools[id])
		}
		found = p.logs.pools[id]
	}
	c.Name, found.shared, found.spent = found.name, true, found.spent || spendsAllowance(c)
	return found
}

// resolve gives the arrivals from logs their kinds, and in Alias their first positions.
func (l *logged) resolve(batch []scenarios.Arrival) {
	for i := range batch {
		if a := &batch[i]; l.bindings[a.Group] != nil {
			b := l.bindings[a.Group][a.Shape]
			a.Kind, a.Alias = int(b.kind), int(b.first)
		}
	}
}

// aim gives the charges of a kind from a log the counters and costs of one request.
func (k *kind) aim(a *scenarios.Arrival) {
	for i, t := range k.tables {
		c := &k.ticket.Charges[i]
		c.Key, c.Cost = t.first+reference.Key(k.logs.positions[a.Alias+i]), k.logs.cost(a.Alias+i, c.Cost)
	}
}

// countLogged counts a decision on a request from a log, by route, client and cost.
func (g *group) countLogged(k *kind, a *scenarios.Arrival, d *reference.Decision) {
	route, fate := &g.routes[a.Route], unharmed
	if route.requests++; d.Outcome == reference.Rejected || d.Outcome == reference.Unavailable {
		route.rejected, fate = route.rejected+1, harmed
	}
	if k.fates != nil {
		k.fates[a.Client] = max(k.fates[a.Client], fate)
	}
	if k.plainCosts != nil && isPlain(d) {
		for i := range k.plainCosts {
			k.plainCosts[i] += k.ticket.Charges[i].Cost
		}
	}
}
