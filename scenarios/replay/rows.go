package replay

import (
	"math"
	"math/rand/v2"
	"sort"
	"sync"
)

const (
	pageRows = 1 << 13
	second   = 1_000_000
)

// rows is a list in pages, so that growing it never copies it.
type rows struct {
	pages []*[pageRows]Row
	len   int
}

func (r *rows) at(i int) *Row { return &r.pages[uint(i)/pageRows][uint(i)%pageRows] }

func (r *rows) add(row Row) {
	if r.len == len(r.pages)*pageRows {
		r.pages = append(r.pages, new([pageRows]Row))
	}
	*r.at(r.len) = row
	r.len++
}

// sort orders the rows from lo on by time, stably. It takes linear time where
// rows are near their places, and at worst half as much memory again.
func (r *rows) sort(lo int) {
	var left, right rows
	var halves sync.WaitGroup
	mid := (lo + r.len) / 2
	halves.Go(func() { r.sortRange(lo, mid, &left) })
	r.sortRange(mid, r.len, &right)
	halves.Wait()
	r.merge(lo, mid, r.len, &rows{pages: append(left.pages, right.pages...)})
}

func (r *rows) sortRange(lo, hi int, spare *rows) {
	const few = 32
	if hi-lo > few {
		mid := (lo + hi) / 2
		r.sortRange(lo, mid, spare)
		r.sortRange(mid, hi, spare)
		r.merge(lo, mid, hi, spare)
		return
	}
	for i := lo + 1; i < hi; i++ {
		row, j := *r.at(i), i
		for ; j > lo && r.at(j-1).Time > row.Time; j-- {
			*r.at(j) = *r.at(j - 1)
		}
		*r.at(j) = row
	}
}

// merge joins two neighbouring sorted runs, and moves only the part that overlaps.
func (r *rows) merge(lo, mid, hi int, spare *rows) {
	if lo == mid || r.at(mid-1).Time <= r.at(mid).Time {
		return
	}
	lo += sort.Search(mid-lo, func(i int) bool { return r.at(lo+i).Time > r.at(mid).Time })
	spare.len = 0
	for len(spare.pages)*pageRows < mid-lo {
		spare.pages = append(spare.pages, new([pageRows]Row))
	}
	for spare.len < mid-lo {
		spare.len += copy(spare.span(spare.len, mid-lo), r.span(lo+spare.len, mid))
	}
	for i := 0; i < spare.len; {
		out, left := r.span(lo, hi), spare.span(i, spare.len)
		var taken, passed int
		if mid == hi {
			taken = copy(out, left)
		} else {
			taken, passed = interleave(out, left, r.span(mid, hi))
		}
		i, mid, lo = i+taken, mid+passed, lo+taken+passed
	}
}

// span returns the rows from lo up to hi, or to the end of their page.
func (r *rows) span(lo, hi int) []Row {
	first := lo % pageRows
	return r.pages[lo/pageRows][first:min(first+hi-lo, pageRows)]
}

// interleave merges until one of the three runs out, and returns how many it took of each.
func interleave(out, left, right []Row) (i, j int) {
	for k := 0; k < len(out) && i < len(left) && j < len(right); k++ {
		if right[j].Time < left[i].Time {
			out[k], j = right[j], j+1
		} else {
			out[k], i = left[i], i+1
		}
	}
	return i, j
}

// spread moves the rows from lo on, whose times are whole seconds, to uniformly
// random instants within their seconds, and keeps their order.
func (r *rows) spread(lo int, random *rand.Rand) {
	r.sort(lo)
	for lo < r.len {
		hi := lo
		for hi < r.len && r.at(hi).Time == r.at(lo).Time {
			hi++
		}
		for rest := 1.0; lo < hi; lo++ {
			rest *= math.Exp(-random.ExpFloat64() / float64(hi-lo)) // The earliest of the draws still to come.
			r.at(lo).Time += min(int64((1-rest)*second), second-1)
		}
	}
}
