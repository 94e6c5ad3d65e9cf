package tune

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim"
)

// maxFields is the most that one search varies.
const maxFields = 4

// A point has a position for each field.
type point [maxFields]int64

func (p point) with(field int, position int64) point {
	p[field] = position
	return p
}

// along returns the points that differ from p in one field.
func (p point) along(field int, positions []int64) (points []point) {
	for _, position := range positions {
		points = append(points, p.with(field, position))
	}
	return points
}

type fields []field

// amounts lists the fields that are limits and bursts.
func (all fields) amounts() (numbers []int) {
	for i := range all {
		if all[i].isAmount() {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

// choices lists the combinations of the fields that are not amounts, with those at 0.
func (all fields) choices() []point {
	points := []point{{}}
	for i := range all {
		if all[i].isAmount() {
			continue
		}
		var next []point
		for _, at := range points {
			for position := range all[i].last + 1 {
				next = append(next, at.with(i, position))
			}
		}
		points = next
	}
	return points
}

// compare puts the tighter point first. It rises with every position.
func (all fields) compare(a, b point) int {
	return cmp.Or(cmp.Compare(all.allowance(a), all.allowance(b)), slices.Compare(a[:], b[:]))
}

// allowance is, for one rule, its limit and burst together over its period, of which
// only what varies counts. For several it is their product, so that each weighs the same.
func (all fields) allowance(at point) float64 {
	product := 1.0
	for i := range all {
		f := &all[i]
		if f.name == "per" {
			product /= f.size(at[i])
		}
		other := slices.IndexFunc(all, func(g field) bool { return g.isAmount() && g.owner == f.owner && g.name != f.name })
		switch {
		case !f.isAmount():
		case other < 0:
			product *= f.size(at[i])
		case other > i:
			product *= f.size(at[i]) + all[other].size(at[other])
		}
	}
	return product
}

func (all fields) apply(p *policies.Policy, at point) (*policies.Policy, error) {
	settings := make([]policies.Setting, len(all))
	for i := range all {
		var err error
		if settings[i], err = all[i].setting(all[i].value(at[i])); err != nil {
			return nil, err
		}
	}
	return p.With(settings...)
}

// describe writes "per-ip.limit=12 and per-ip.burst=5".
func (all fields) describe(at point) string {
	parts := make([]string, len(all))
	for i := range all {
		parts[i] = all[i].path + "=" + all[i].value(at[i])
	}
	return sim.List(parts)
}

// between returns up to n positions, evenly spread, above low and below high.
func between(low, high, n int64) (positions []int64) {
	n = min(n, high-low-1)
	for i := range n {
		positions = append(positions, low+(high-low)*(i+1)/(n+1))
	}
	return positions
}
