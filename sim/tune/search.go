package tune

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A search first finds good values as if rejections fell steadily, and then tries the
// better ones that it has no reason to rule out. What it tries does not depend on the
// number of cores.
type search struct {
	*Config
	fields   fields
	measures []measure
	// varied names the rules that the fields belong to.
	varied []string
	// loosest says that all goals are caps, which the tightest values would trivially meet.
	loosest bool
	// inner is the field that is searched exactly, for each choice of the others.
	inner int
	// tops are the highest positions worth trying.
	tops point

	cores           chan struct{}
	mu              sync.Mutex
	trials          map[point]*trial
	asked, answered int
	// lead is the best trial that meets the goals, or else the nearest.
	lead       *trial
	leadResult *evidence.Result
	// tried holds the varied rules that some trial put to the test.
	tried   map[string]bool
	failure error
}

// width is how many values a line tries at once.
const width = 4

// run reports whether no better point can meet the goals.
func (s *search) run(ctx context.Context) (complete bool) {
	s.findTops(ctx)
	outer := func(i int) bool { return i != s.inner }
	rungs := s.rungs(outer)
	each(grid(rungs), func(at point) { s.line(ctx, at) })
	if s.lead == nil || slices.ContainsFunc(s.varied, func(rule string) bool { return !s.tried[rule] }) {
		return false
	}
	for s.refine(rungs) {
		each(s.around(rungs), func(at point) { s.line(ctx, at) })
	}
	return s.ruleOut(ctx)
}

func each(points []point, do func(point)) {
	var all sync.WaitGroup
	for _, at := range points {
		all.Go(func() { do(at) })
	}
	all.Wait()
}

// findTops doubles all open fields together until their rules reject nothing.
func (s *search) findTops(ctx context.Context) {
	var open []int
	for i, f := range s.fields {
		if f.open {
			open = append(open, i)
		} else {
			s.tops[i] = f.last
		}
	}
	if open == nil {
		return
	}
	each(grid(s.rungs(func(i int) bool { return !s.fields[i].open })), func(at point) {
		top := s.climb(ctx, at, open)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, i := range open {
			s.tops[i] = max(s.tops[i], top[i])
		}
	})
}

func (s *search) climb(ctx context.Context, at point, open []int) (top point) {
	for position := int64(0); position < 2*s.fields[s.inner].last+1; {
		var batch []point
		for range width {
			for _, i := range open {
				at[i] = min(position, s.fields[i].last)
			}
			batch, position = append(batch, at), 2*position+1
		}
		for _, t := range s.try(ctx, slices.Compact(batch)...) {
			if t.invalid == nil && !t.binds || t.meets() && len(s.fields) == 1 && !s.loosest {
				return t.at
			}
		}
	}
	return at
}

// rungs gives some fields a few positions each, from 0 to their tops, and the others 0.
func (s *search) rungs(chosen func(field int) bool) [][]int64 {
	all := make([][]int64, len(s.fields))
	few := []int{0, 0, 24, 6, 4}[len(s.fields)] // so that their grid stays small
	for i, f := range s.fields {
		if all[i] = []int64{0}; !chosen(i) {
			continue
		}
		for factor := int64(2); len(all[i]) == 1 && s.tops[i] > 0 || len(all[i]) > few && f.listed == nil; factor *= 2 {
			all[i] = s.ladder(i, factor)
		}
	}
	return all
}

// ladder lists all positions of a list, or else rising ones that end at the top.
func (s *search) ladder(field int, factor int64) (positions []int64) {
	for p := int64(0); p < s.tops[field]; p++ {
		if positions = append(positions, p); s.fields[field].listed == nil {
			p = factor*(p+1) - 2
		}
	}
	return append(positions, s.tops[field])
}

func grid(rungs [][]int64) []point {
	points := []point{{}}
	for i, positions := range rungs {
		var next []point
		for _, at := range points {
			for _, position := range positions {
				next = append(next, at.with(i, position))
			}
		}
		points = next
	}
	return points
}

// past reports whether a trial is at or above the turning point of a line.
func (s *search) past(t *trial) bool {
	if s.loosest {
		return t.invalid == nil && !t.holds
	}
	return t.spares
}

// line varies the inner field, and tries both sides of a point at which the goals turn.
func (s *search) line(ctx context.Context, at point) {
	candidates := s.ladder(s.inner, 2)
	for low, high := int64(-1), s.tops[s.inner]+1; high-low > 1; {
		if candidates = slices.DeleteFunc(candidates, func(p int64) bool { return p <= low || p >= high }); len(candidates) == 0 {
			candidates = between(low, high, width)
		}
		var batch []point
		for _, position := range candidates[:min(len(candidates), width)] {
			batch = append(batch, at.with(s.inner, position))
		}
		for _, t := range s.try(ctx, batch...) {
			if s.past(t) {
				high = t.at[s.inner]
				break
			}
			low = t.at[s.inner]
		}
	}
}

// between returns up to n positions, evenly spread, above low and below high.
func between(low, high, n int64) (positions []int64) {
	n = min(n, high-low-1)
	for i := range n {
		positions = append(positions, low+(high-low)*(i+1)/(n+1))
	}
	return positions
}

// refine adds rungs halfway to the neighbours of the lead, and reports whether there was room.
func (s *search) refine(rungs [][]int64) (added bool) {
	for i, positions := range rungs {
		at, _ := slices.BinarySearch(positions, s.lead.at[i])
		for j := max(at, 1); j <= min(at+1, len(positions)-1); j++ {
			rungs[i] = append(rungs[i], between(positions[j-1], positions[j], 1)...)
		}
		added = added || len(rungs[i]) > len(positions)
		slices.Sort(rungs[i])
	}
	return added
}

// around lists the points next to the lead among the rungs.
func (s *search) around(rungs [][]int64) []point {
	near := make([][]int64, len(rungs))
	for i, positions := range rungs {
		at := sort.Search(len(positions)-1, func(j int) bool { return positions[j] >= s.lead.at[i] })
		near[i] = positions[max(at-1, 0):min(at+2, len(positions))]
	}
	return grid(near)
}
