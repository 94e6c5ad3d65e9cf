package conform

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// edges lists where the target's shared windows began, for the grid whose phase its
// behaviour showed most sharply. There are none if that is vague, if they are many,
// or if the target broke the policy from which they are worked out.
func (p *pass) edges(duration evidence.Micros) (edges []evidence.Micros) {
	type known struct{ doubt, period, first micros }
	var grids []known
	for _, g := range p.grids {
		spans := g.phases[behaviour].spans
		if len(spans) == 0 || micros(duration)/g.period >= evidence.MaxEdges {
			continue
		}
		starts := span{spans[0].lo, spans[len(spans)-1].hi}
		if len(spans) == 2 && starts.hi-starts.lo > g.period/2 { // It runs over the end of the period.
			starts = span{spans[1].lo, spans[0].hi + g.period}
		}
		if doubt := starts.hi - starts.lo; doubt <= g.period/10 {
			grids = append(grids, known{doubt, g.period, (starts.lo + doubt/2) % g.period})
		}
	}
	if grids == nil || p.broken() {
		return nil
	}
	best := slices.MinFunc(grids, func(a, b known) int {
		return cmp.Or(cmp.Compare(a.doubt, b.doubt), cmp.Compare(a.period, b.period), cmp.Compare(a.first, b.first))
	})
	for edge := best.first; edge < micros(duration); edge += best.period {
		edges = append(edges, evidence.Micros(edge))
	}
	return edges
}
