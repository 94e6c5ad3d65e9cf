package discover

import (
	"slices"

	"github.com/limitrig/limitrig/policies"
)

// A reach is the rules that are worth refuting. A capacity far above any drain, or
// a period far above the run, behaves like one at the bound; and earlier traffic on
// a supplied caller could excuse anything of it. It grows with the evidence.
type reach struct {
	ceiling int64
	longest micros
	// drains are the capacities to try for a window or a log, which admit exactly
	// their capacity to a drain that no boundary falls in. The likely ones come first.
	drains, likely []int64
	// thorough gives them even to families that have been refuted at others.
	thorough bool
}

func (r *run) reach() reach {
	largest := r.largestDrain()
	within := reach{ceiling: largest, longest: 3 * r.now(), likely: []int64{largest}}
	seen := map[int64]int{}
	for _, l := range r.lanes {
		for i, n := range l.drains {
			if 2*n < largest {
				continue
			}
			if seen[n]++; seen[n] == 1 {
				within.drains = append(within.drains, n)
			}
			if i == 0 && l.fresh || seen[n] == 2 {
				within.likely = append(within.likely, n)
			}
		}
	}
	if !r.keying.minted { // It may never yet have been full.
		within.ceiling, within.thorough = largest+1+largest/8, largest > r.reached
		within.likely = append(within.likely, largest+1)
	}
	if dragged := r.mostDragged(); dragged > largest {
		within.ceiling, within.likely = max(within.ceiling, dragged), append(within.likely, dragged)
		if !r.keying.minted {
			within.ceiling, within.likely = dragged+1+dragged/8, append(within.likely, dragged+1)
		}
	}
	// A drain that met the end of a window got more than the capacity. What was refuted at
	// that figure may yet hold at one that comes up later.
	within.thorough = within.thorough || slices.ContainsFunc(within.likely, func(n int64) bool { return !slices.Contains(r.likely, n) })
	r.reached, r.likely = largest, within.likely
	return within
}

// extend adds the rules that have come into reach.
func (fam *family) extend(r reach) {
	if r.longest == 0 || fam.edges == nil && fam.given != nil && !r.thorough {
		return
	}
	smallest, shortest := fam.smallest()
	longest := r.longest
	if fam.algorithm == policies.SlidingCounter && fam.align == policies.Calendar { // It gives one request back at a time.
		longest *= micros(r.ceiling)
	}
	// What refuted the longest period refutes any longer one.
	if fam.edges != nil && fam.hull.period.hi >= fam.longest {
		for _, capacities := range fam.given {
			fam.add(box{capacities, interval[micros]{fam.longest, longest}})
		}
		fam.longest = max(fam.longest, longest)
	}
	give := func(capacities interval[int64]) {
		if capacities.lo <= capacities.hi && !slices.Contains(fam.given, capacities) {
			if fam.edges == nil {
				fam.longest = longest
			}
			fam.given = append(fam.given, capacities)
			fam.add(box{capacities, interval[micros]{shortest, longest}})
		}
	}
	if fam.bucket() {
		if n := len(fam.given); n > 0 {
			smallest = fam.given[n-1].hi + 1
		}
		give(interval[int64]{smallest, r.ceiling})
		return
	}
	for _, n := range r.likely {
		if !fam.widened || n > fam.hull.capacity.hi || r.thorough {
			give(interval[int64]{max(n, smallest), n})
		}
	}
}

// widen gives a family whose period is nearly known every other capacity, so that
// its hull rests on refutation alone. It reports whether it did.
func (fam *family) widen(r reach) bool {
	if fam.edges == nil || fam.hull.period.width() > widest/2 {
		fam.widened = false
		return false
	}
	if fam.widened || fam.bucket() {
		return false
	}
	smallest, _ := fam.smallest()
	fam.cells, fam.widened = []cell{{box: box{interval[int64]{smallest, max(r.ceiling, fam.hull.capacity.hi)}, fam.hull.period}}}, true
	return true
}

func (fam *family) add(b box) {
	if !b.empty() {
		fam.cells = append(fam.cells, cell{box: b})
	}
}
