package tune

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim"
)

// A search first finds good values as if rejections fell steadily, and then tries the
// better ones that it has no reason to rule out. What it tries depends neither on the
// number of cores nor on their speed.
type search struct {
	*Config
	fields   fields
	measures []measure
	// varied names the rules that the fields belong to.
	varied []string
	// loosest says that all goals are caps, which the tightest values would trivially meet.
	loosest bool
	// plans names those that the traffic is on.
	plans []string
	memo  *sim.Memo

	// tops are the highest positions worth trying, while none meets the goals.
	tops point
	// budget is how many trials may go to ruling out better points.
	budget int
	// unsearched are the boxes that narrow had no time for.
	unsearched []box
	// complete says that no better point can meet the goals.
	complete bool

	// mu guards what follows while trials run.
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

// width is how many values of one field are tried at once.
const width = 2

func (s *search) run(ctx context.Context) {
	if s.findTops(ctx); s.lead == nil { // The highest values may make no policy where the lowest do.
		s.try(ctx, s.fields.choices()...)
	}
	if s.lead == nil || s.hollow() != "" {
		return
	}
	s.budget = cmp.Or(s.Trials, trialsFor(s.leadResult.Totals.Requests))
	s.narrow(ctx)
	s.polish(ctx)
	s.complete = s.steady() && len(s.unsearched) == 0 && s.bounded() || s.ruleOut(ctx)
	s.findConflict(ctx)
	for lead := (*trial)(nil); lead != s.lead; s.polish(ctx) {
		lead = s.lead
		s.survey(ctx)
	}
}

func (s *search) ended(ctx context.Context) bool { return ctx.Err() != nil || s.failure != nil }

// compare puts the better point first.
func (s *search) compare(a, b point) int { return -int(s.better()) * s.fields.compare(a, b) }

// better is the step from a position to the next better one.
func (s *search) better() int64 {
	if s.loosest {
		return 1
	}
	return -1
}

// beats reports whether a point would take the lead by meeting the goals.
func (s *search) beats(at point) bool { return !s.lead.meets() || s.compare(at, s.lead.at) < 0 }

// findTops doubles all open fields together, with other amounts at their highest, until
// their rules reject nothing or nothing looser is wanted.
func (s *search) findTops(ctx context.Context) {
	climbing := s.fields.choices()
	for position := int64(0); len(climbing) > 0 && !s.ended(ctx) && (s.loosest || s.lead == nil || !s.lead.meets()); position = 2*position + 1 {
		var batch []point
		for _, at := range climbing {
			if s.trials[s.raise(at, position)] == nil { // Two steps at once, for the cores.
				batch = append(batch, s.raise(at, position), s.raise(at, 2*position+1))
			}
		}
		s.try(ctx, batch...)
		for i, f := range s.fields {
			if s.tops[i] = f.last; f.open {
				s.tops[i] = min(position, f.last)
			}
		}
		climbing = slices.DeleteFunc(climbing, func(at point) bool {
			t := s.trials[s.raise(at, position)]
			return t == nil || t.invalid == nil && !t.binds || t.at == s.raise(at, 2*position+1)
		})
	}
}

// raise puts the open fields at a position, and other amounts at their highest.
func (s *search) raise(at point, position int64) point {
	for _, i := range s.fields.amounts() {
		if at[i] = s.fields[i].last; s.fields[i].open {
			at[i] = min(position, at[i])
		}
	}
	return at
}

// polish moves a lead that meets the goals until the next better value of each amount misses.
func (s *search) polish(ctx context.Context) {
	if s.lead.meets() {
		s.sharpen(ctx, s.better(), func() *trial { return s.lead })
	}
}

// findConflict finds how far apart the caps and the other goals are, if each can be met.
func (s *search) findConflict(ctx context.Context) {
	if holding, sparing := s.conflict(); !s.lead.meets() && holding != nil && sparing != nil && len(s.fields.amounts()) == 1 {
		s.sharpen(ctx, 1, func() *trial { t, _ := s.conflict(); return t })
		s.sharpen(ctx, -1, func() *trial { _, t := s.conflict(); return t })
	}
}

// conflict returns the loosest trial that holds the caps, and the tightest that meets the other
// goals. Either may be nil.
func (s *search) conflict() (holding, sparing *trial) {
	for _, t := range s.valid() {
		if t.holds {
			holding = t
		}
		if t.spares && sparing == nil {
			sparing = t
		}
	}
	return holding, sparing
}

// sharpen tries values to one side of the trial that pick chooses, until it has been chosen
// over its neighbour in every amount.
func (s *search) sharpen(ctx context.Context, side int64, pick func() *trial) {
	for from := (*trial)(nil); from != pick(); {
		from = pick()
		for _, i := range s.fields.amounts() {
			at := pick().at
			if next := at[i] + side; next >= 0 && next <= s.whole().high[i] {
				s.try(ctx, at.with(i, next))
			}
			for gap := s.gap(pick().at, i, side); gap != nil && !s.ended(ctx); gap = s.gap(pick().at, i, side) {
				s.try(ctx, gap...)
			}
		}
	}
}

// gap returns a few points between one and the nearest trial to one side of it.
func (s *search) gap(at point, field int, side int64) []point {
	below, above := int64(-1), s.whole().high[field]+1
	for _, t := range s.line(at, field) {
		if position := t.at[field]; position < at[field] {
			below = position
		} else if position > at[field] {
			above = min(above, position)
		}
	}
	if side < 0 {
		return at.along(field, between(below, at[field], width))
	}
	return at.along(field, between(at[field], above, width))
}
