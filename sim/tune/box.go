package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
)

// A box holds the points from low to high in every field.
type box struct{ low, high point }

// whole holds every point that could be the answer.
func (s *search) whole() box {
	b := box{high: s.tops}
	for i, f := range s.fields {
		if s.lead.meets() && !s.loosest { // The lead bounds the rest.
			b.high[i] = f.last
		}
	}
	return b
}

func (s *search) best(b box) point {
	if s.loosest {
		return b.high
	}
	return b.low
}

// narrow splits boxes, the most promising first, as if more of any amount always admitted
// more. A box is then of no use if its loosest corner rejects too many, or its tightest breaks
// a cap. With one amount that is a bisection, which ends soon. With more, it may run out of time.
func (s *search) narrow(ctx context.Context) {
	const fewest, atOnce = 120, 4
	var boxes []box
	choices, amounts := s.fields.choices(), s.fields.amounts()
	for _, low := range choices {
		b := box{low, low}
		for _, i := range amounts {
			b.high[i] = s.whole().high[i]
		}
		boxes = append(boxes, b)
	}
	boxes = s.sift(ctx, boxes)
	for most := len(s.trials) + max(s.budget/2, fewest) + fewest/4*(len(choices)-1); len(boxes) > 0 && !s.ended(ctx) && (len(amounts) == 1 || len(s.trials) < most); {
		slices.SortFunc(boxes, func(a, b box) int { return s.compare(s.best(a), s.best(b)) })
		n := min(len(boxes), atOnce)
		var parts []box
		for _, b := range boxes[:n] {
			parts = append(parts, s.split(b, 1+max(width/n, 1))...)
		}
		boxes = s.clip(append(s.sift(ctx, parts), boxes[n:]...))
	}
	s.unsearched = boxes
}

// split cuts the field that matters most to the allowance, into parts of equal ratio.
func (s *search) split(b box, parts int) (all []box) {
	field := slices.MaxFunc(s.fields.amounts(), func(i, j int) int {
		return cmp.Or(s.fields.compare(b.low.with(i, b.high[i]), b.low.with(j, b.high[j])), cmp.Compare(j, i))
	})
	low, high := b.low[field], b.high[field]
	for ; parts > 1 && low < high; parts-- {
		end := int64(float64(low+1)*math.Pow(float64(high+2)/float64(low+1), 1/float64(parts))) - 2
		end = min(max(end, low), high-1)
		all, low = append(all, box{b.low.with(field, low), b.high.with(field, end)}), end+1
	}
	return append(all, box{b.low.with(field, low), b.high})
}

// sift tries the telling corners of boxes, and keeps those with more to find.
func (s *search) sift(ctx context.Context, boxes []box) []box {
	boxes = s.clip(boxes)
	var corners []point
	for _, b := range boxes {
		if !s.loosest {
			corners = append(corners, b.high)
		}
		if s.Caps != nil {
			corners = append(corners, b.low)
		}
	}
	s.try(ctx, corners...)
	return s.clip(slices.DeleteFunc(boxes, func(b box) bool {
		low, high := s.trials[b.low], s.trials[b.high]
		return b.low == b.high || high != nil && high.invalid == nil && !high.spares || low != nil && low.invalid == nil && !low.holds ||
			!s.makesPolicy(b.high) && !s.makesPolicy(b.low)
	}))
}

func (s *search) makesPolicy(at point) bool {
	if t := s.trials[at]; t != nil {
		return t.invalid == nil
	}
	_, err := s.fields.apply(s.Policy, at)
	return err == nil
}

// clip cuts from boxes what cannot beat the lead. A corner that is the lead stays, as it
// needs no trial.
func (s *search) clip(boxes []box) (kept []box) {
	for _, b := range boxes {
		best, worst := b.low, &b.high
		if s.loosest {
			best, worst = b.high, &b.low
		}
		if !s.beats(best) {
			continue
		}
		for i := 0; i < len(s.fields) && *worst != s.lead.at; i++ {
			at := func(distance int) int64 { return best[i] - s.better()*int64(distance) }
			worst[i] = at(sort.Search(int(b.high[i]-b.low[i])+1, func(distance int) bool { return !s.beats(best.with(i, at(distance))) }) - 1)
		}
		kept = append(kept, b)
	}
	return kept
}
