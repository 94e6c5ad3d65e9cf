package sim

import (
	"encoding/binary"
	"fmt"

	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

// logged is the logs of a scenario, matched to a policy. Each shape of request is
// matched once. Shapes that differ only in whose counters they use are one kind.
type logged struct {
	// bindings is by group and then by shape, and nil for a group without a log.
	bindings [][]binding
	// positions holds, for each charge of each shape, which of its counters it uses.
	positions []int32
	// pools is by Limit.ID. A pool is the counters that only logs name.
	pools []*counters
}

// A binding is a shape's kind, and where its positions begin.
type binding struct{ kind, first int32 }

// A binder matches logs, after all other traffic has been.
type binder struct {
	*plan
	named   map[counterName]*counters
	charged []float64
	// pooled is by Limit.ID, and gives a name its position in the pool.
	pooled []map[string]int32
	// These describe the request in hand.
	used []*counters
	mark []byte
}

func (p *plan) bindLogs(named map[counterName]*counters, charged []float64) error {
	limits := len(p.engine.Limits)
	p.logs = &logged{bindings: make([][]binding, len(p.kinds)), pools: make([]*counters, limits)}
	b := binder{plan: p, named: named, charged: charged, pooled: make([]map[string]int32, limits)}
	for i, g := range p.scenario.Traffic {
		if g.Log == nil {
			continue
		}
		b.bind(i, g)
		for rule, sum := range charged {
			if sum > maxCharged {
				return fmt.Errorf("the log brings the costs of the rule %s to over %g; check which column is the cost", yamlfile.Quote(p.engine.Policy.Rules[rule].Name), maxCharged)
			}
		}
	}
	return nil
}

func (b *binder) bind(group int, g *scenarios.Group) {
	kinds, bindings := map[string]int32{}, make([]binding, len(g.Log.Shapes))
	for i, shape := range g.Log.Shapes {
		route := g.Log.Table.Routes[shape.Route]
		ticket := b.engine.Match(reference.Request{Method: route.Method, Path: route.Path, Attributes: g.Logged(b.engine.Policy, shape.Caller)})
		bindings[i].first = int32(len(b.logs.positions))
		b.used, b.mark = b.used[:0], append(b.mark[:0], bit(ticket.Unauthorized))
		for j := range ticket.Charges {
			c := &ticket.Charges[j]
			b.place(c, g)
			b.charged[c.Limit.RuleIndex] += float64(c.Cost) * float64(shape.Requests) * attempts(g)
		}
		kind, known := kinds[string(b.mark)]
		if !known {
			kind, kinds[string(b.mark)] = int32(len(kinds)), int32(len(kinds))
			b.askForStatus(ticket, g.Client, b.traced)
			b.kinds[group] = append(b.kinds[group], matched{ticket, append([]*counters(nil), b.used...)})
		}
		bindings[i].kind = kind
	}
	b.logs.bindings[group] = bindings
}

// place finds the counter of a charge: one that other traffic names too, or else one
// in the pool, where the position alone tells counters apart.
func (b *binder) place(c *reference.Charge, g *scenarios.Group) {
	id, position := c.Limit.ID, int32(0)
	found := b.named[counterName{id, c.Name}]
	if found == nil {
		if b.logs.pools[id] == nil {
			b.logs.pools[id], b.pooled[id] = &counters{limit: c.Limit, name: pooledName, group: g}, map[string]int32{}
			b.counters[id] = append(b.counters[id], b.logs.pools[id])
		}
		var known bool
		found = b.logs.pools[id]
		if position, known = b.pooled[id][c.Name]; !known {
			position, b.pooled[id][c.Name] = int32(found.pooled), int32(found.pooled)
			found.pooled++
		}
	}
	c.Name, found.shared, found.spent = found.name, true, found.spent || spendsAllowance(c)
	b.used, b.logs.positions = append(b.used, found), append(b.logs.positions, position)
	for _, n := range [...]int64{int64(id), c.Cost, int64(len(c.Name))} {
		b.mark = binary.AppendVarint(b.mark, n)
	}
	b.mark = append(append(b.mark, c.Name...), bit(c.Gate), bit(c.Joined))
}

// pooledName is no real counter's.
const pooledName = "\x04"

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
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

// aim points the charges of a kind from a log at the counters of one request.
func (k *kind) aim(a *scenarios.Arrival) {
	for i, t := range k.tables {
		k.ticket.Charges[i].Key = t.first + reference.Key(k.positions[a.Alias+i])
	}
}

// countRoute counts a decision on a request from a log.
func (g *group) countRoute(a *scenarios.Arrival, o reference.Outcome) {
	route := &g.routes[a.Route]
	if route.requests++; o == reference.Rejected || o == reference.Unavailable {
		route.rejected++
	}
}
