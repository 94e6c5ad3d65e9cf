package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// A sorting puts the requests of logs into kinds. Each shape of request is matched
// once. Shapes that differ only in whose counters they use, and in their costs, are one kind.
type sorting struct {
	// bindings is by group and then by shape, and nil for a group without a log.
	bindings [][]binding
	// examples is by group, and has a shape of each kind.
	examples [][]scenarios.Shape
	// positions holds, for each charge of each shape, which of its counters it uses.
	// costs holds what it costs, and is nil if no rule takes that from an attribute.
	positions []int32
	costs     []int64
	// pooled is by Limit.ID, and counts the counters that only logs name.
	pooled []int
	// gaps is by group.
	gaps [][]evidence.Gap
}

// A binding is a shape's kind, and where its positions begin.
type binding struct{ kind, first int32 }

// cost is that of the charge at an index of positions, given that of its kind.
func (s *sorting) cost(index int, usual int64) int64 {
	if s.costs == nil {
		return usual
	}
	return s.costs[index]
}

type sorter struct {
	*plan
	sorting
	charged []float64
	// pools is by Limit.ID, and gives a name its position.
	pools []map[digest]int32
	// mark describes the kind of the request in hand.
	mark []byte
}

// sortLogs adds the costs of the logs to charged, which is by rule.
func (p *plan) sortLogs(charged []float64) (sorting, error) {
	s, rules := sorter{plan: p, charged: charged, pools: make([]map[digest]int32, len(p.engine.Limits))}, p.engine.Policy.Rules
	s.bindings, s.examples, s.pooled = make([][]binding, len(p.kinds)), make([][]scenarios.Shape, len(p.kinds)), make([]int, len(s.pools))
	if slices.ContainsFunc(rules, func(r *policies.Rule) bool { return r.Cost.Attribute != "" }) {
		s.costs = []int64{}
	}
	for i, g := range p.scenario.Traffic {
		if g.Log != nil {
			s.sort(i, g)
		}
	}
	if rule := slices.IndexFunc(charged, func(sum float64) bool { return sum > maxCharged }); rule >= 0 {
		return sorting{}, fmt.Errorf("the log brings the costs of the rule %s to over %g; check which column is the cost", yamlfile.Quote(rules[rule].Name), maxCharged)
	}
	s.sorting.gaps = p.findGaps()
	return s.sorting, nil
}

func (s *sorter) sort(group int, g *scenarios.Group) {
	kinds, bindings := map[string]int32{}, make([]binding, len(g.Log.Shapes))
	s.positions = slices.Grow(s.positions, len(bindings))
	for i, shape := range g.Log.Shapes {
		m := s.match(s.loggedRequest(g, shape))
		bindings[i].first, s.mark = int32(len(s.positions)), append(appendText(s.mark[:0], m.planName), bit(m.ticket.Unauthorized))
		for j := range m.ticket.Charges {
			c := &m.ticket.Charges[j]
			s.place(c)
			s.charged[c.Limit.RuleIndex] += float64(c.Cost) * float64(shape.Requests) * g.Attempts()
		}
		if i == 0 { // Most shapes have as many charges as the first.
			s.reserve(len(g.Log.Shapes) * len(m.ticket.Charges))
		}
		kind, known := kinds[string(s.mark)]
		if !known {
			kind, kinds[string(s.mark)] = int32(len(kinds)), int32(len(kinds))
			s.examples[group] = append(s.examples[group], shape)
		}
		bindings[i].kind = kind
	}
	s.bindings[group] = bindings
}

func (s *sorter) reserve(charges int) {
	if s.positions = slices.Grow(s.positions, charges); s.costs != nil {
		s.costs = slices.Grow(s.costs, charges)
	}
}

// place records the counter and the cost of a charge, and adds the rest to the mark.
func (s *sorter) place(c *reference.Charge) {
	id, name, position := c.Limit.ID, c.Name, int32(0)
	if s.named[counterName{id, name}] == nil {
		name, position = pooledName, s.pool(id, digestOf(name))
	}
	if s.positions = append(s.positions, position); s.costs != nil {
		s.costs = append(s.costs, c.Cost)
	}
	s.mark = append(appendText(binary.AppendUvarint(s.mark, uint64(id)), name), bit(c.Gate), bit(c.Joined))
}

// A digest stands for a counter's name in a third of the memory. Among 500 million
// names, the chance that two share one is about 1 in 10^12.
type digest [3]uint32

var digestSeeds = [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(name string) digest {
	most := maphash.String(digestSeeds[0], name)
	return digest{uint32(most), uint32(most >> 32), uint32(maphash.String(digestSeeds[1], name))}
}

func (s *sorter) pool(limit int, name digest) int32 {
	position, known := s.pools[limit][name]
	if !known {
		if position = int32(s.pooled[limit]); position == 0 {
			s.pools[limit] = map[digest]int32{}
		}
		s.pools[limit][name] = position
		s.pooled[limit]++
	}
	return position
}

func appendText(to []byte, text string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// A Memo lets runs share the sorting of logs, which can take longer than the rest of
// a run. They must have one scenario, and policies that differ only in limit, burst, per
// and algorithm. The zero value is ready, and is safe for concurrent use.
type Memo struct{ byLayout sync.Map }

// recall calls sort once for each layout, or every time if m is nil.
func (m *Memo) recall(p *policies.Policy, sort func() (sorting, error)) (sorting, error) {
	if m == nil {
		return sort()
	}
	once, _ := m.byLayout.LoadOrStore(layout(p), sync.OnceValues(sort))
	return once.(func() (sorting, error))()
}

// layout says which plans and overrides have equal amounts, and so share counters, and
// which have none.
func layout(p *policies.Policy) string {
	var mark []byte
	plans := append([]string{""}, slices.Sorted(maps.Keys(p.Plans))...)
	for _, r := range p.Rules {
		changes, numbers := []policies.Change{{}}, map[policies.Amount]int{}
		for _, o := range p.Overrides {
			if change, found := o.Rules[r.Name]; found {
				changes = append(changes, change)
			}
		}
		for _, change := range changes {
			for _, plan := range plans {
				amount := r.Amount().With(p.Plans[plan][r.Name]).With(change)
				if amount.Limit != policies.Unlimited {
					numbers[amount] = cmp.Or(numbers[amount], len(numbers)+1)
				}
				mark = binary.AppendUvarint(mark, uint64(numbers[amount]))
			}
		}
	}
	return string(mark)
}
