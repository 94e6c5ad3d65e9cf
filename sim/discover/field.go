package discover

import (
	"cmp"
	"context"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A field is the rules that the evidence has not refuted. The checker refutes a
// whole box at once, taking its capacities as an overshoot and its periods as a
// drift, so the true rule is never dropped between two that were tried.
type field struct {
	options  conform.Options
	families []*family
	history  *evidence.History
	// assumed is the least time that it has given slow admissions to be decided, or 0.
	assumed micros
	// version counts the histories that it has been narrowed by.
	version int
	// work counts the exchanges judged for this version. Narrowing is cut short once
	// that is too many or ctx ends, which only leaves the hulls wider.
	work int
	ctx  context.Context
}

// A family is the survivors of one shape.
type family struct {
	shape
	// cells cover them. Only those at the edges of the hull are cut fine.
	cells []cell
	// hull holds them all, and edges are the cells that bound it.
	hull  box
	edges []box
	// given are the capacities that it has been given, and longest the period.
	given   []interval[int64]
	longest micros
	// widened says that it has been given all other capacities at the periods left.
	widened bool
}

type cell struct {
	box
	// tested is the version of the field that it last survived.
	tested int
}

func newField(ctx context.Context, options conform.Options) *field {
	f := &field{ctx: ctx, options: conform.Options{Tolerance: options.Tolerance, Timeout: options.Timeout, Exclusive: true, Steady: options.Steady}}
	for _, s := range shapes {
		f.families = append(f.families, &family{shape: s})
	}
	return f
}

func (f *field) clone() *field {
	clone := *f
	clone.families = nil
	for _, fam := range f.families {
		clone.families = append(clone.families, fam.as(fam.shape))
	}
	return &clone
}

func (fam *family) as(s shape) *family {
	clone := *fam
	clone.shape, clone.cells, clone.given = s, slices.Clone(fam.cells), slices.Clone(fam.given)
	return &clone
}

// alive lists the families that have survivors, the preferred first.
func (f *field) alive() []*family {
	return slices.DeleteFunc(slices.Clone(f.families), func(fam *family) bool { return fam.edges == nil })
}

func (f *field) empty() bool { return len(f.alive()) == 0 }

// narrow drops what a history refutes, among the rules in reach.
func (f *field) narrow(history *evidence.History, r reach) {
	f.history, f.version, f.work = history, f.version+1, 0
	f.splitRoundings()
	// A lax window would hide a stricter one that was refuted only at other capacities.
	if f.sift(r); f.empty() || slices.ContainsFunc(f.alive(), func(fam *family) bool { return fam.align == policies.Unspecified }) {
		r.likely, r.thorough = r.drains, true
		f.sift(r)
	}
}

func (f *field) sift(r reach) {
	for i, fam := range f.families {
		if fam.lax() && slices.ContainsFunc(f.families[:i], func(strict *family) bool {
			return strict.algorithm == fam.algorithm && strict.edges != nil
		}) {
			fam.edges = nil
			continue
		}
		const mostCells = 24 // More are quicker to refute as one.
		if fam.edges != nil && len(fam.cells) > mostCells && (fam.bucket() || fam.hull.capacity.width() == 0) {
			fam.cells = []cell{{box: fam.hull}}
		}
		fam.extend(r)
		f.bound(fam)
	}
	for _, fam := range f.alive() {
		if fam.align == policies.Calendar && len(f.alive()) <= 4 && (fam.algorithm == policies.FixedWindow || fam.hull.period.width() > widest) {
			f.pave(fam)
		}
	}
	if groups := f.groups(); len(groups) == 1 {
		for _, fam := range groups[0].families {
			if fam.widen(r) {
				f.bound(fam)
			}
		}
	}
}

// splitRoundings gives a sliding counter a family for each way to round, once that
// matters. Left open, it blurs the window by the time of one request.
func (f *field) splitRoundings() {
	var families []*family
	for _, fam := range f.families {
		if fam.algorithm != policies.SlidingCounter || fam.round != "" || fam.edges == nil ||
			fam.hull.period.width() > 3/float64(fam.hull.capacity.lo) {
			families = append(families, fam)
			continue
		}
		for _, round := range policies.RoundUp.Choices() {
			s := fam.shape
			s.round = policies.Rounding(round)
			families = append(families, fam.as(s))
		}
	}
	f.families = families
}

// widest is the widest range of periods that the checker can take as a drift.
const widest = 0.45

// sides measure how far a box reaches in each direction; the least is the furthest.
var sides = []func(box) int64{
	func(b box) int64 { return int64(b.period.lo) },
	func(b box) int64 { return -int64(b.period.hi) },
	func(b box) int64 { return b.capacity.lo },
	func(b box) int64 { return -b.capacity.hi },
}

// bound finds a family's hull, ever more finely while that shrinks it.
func (f *field) bound(fam *family) {
	const coarsest, finest, cuts = 0.12, 0.0005, 6
	for grain := coarsest; ; {
		fam.edges = nil
		for _, side := range sides {
			f.trim(fam, side, grain)
		}
		if len(fam.cells) == 0 {
			return
		}
		fam.hull = fam.cells[0].box
		for _, side := range sides {
			edge := fam.cells[fam.furthest(side)].box
			fam.edges, fam.hull = append(fam.edges, edge), fam.hull.hull(edge)
		}
		finer := max(fam.hull.period.width()/cuts, finest)
		if finer > 0.7*grain {
			return
		}
		grain = finer
	}
}

// pave refutes what it can inside a wide hull. A grid fits multiples and fractions
// of the true period, with nothing between them that is worth a probe.
func (f *field) pave(fam *family) {
	grain := fam.hull.period.width() / 16
	for i := 0; grain > 0.01 && i < len(fam.cells) && !f.spent(); {
		c := fam.cells[i]
		switch width := c.period.width(); {
		case width <= widest && c.tested < f.version && f.refutes(fam.shape, c.box):
			fam.cells = slices.Delete(fam.cells, i, i+1)
		case width <= min(grain, widest):
			fam.cells[i].tested = f.version
			i++
		default:
			fam.cells[i].period.hi, c.period.lo = c.period.at(0.5), c.period.at(0.5)
			fam.cells[i].tested, fam.cells = 0, append(fam.cells, cell{box: c.box})
		}
	}
	f.bound(fam)
}

// furthest finds the cell that reaches furthest to one side.
func (fam *family) furthest(side func(box) int64) int {
	return slices.Index(fam.cells, slices.MinFunc(fam.cells, func(a, b cell) int {
		return cmp.Or(cmp.Compare(side(a.box), side(b.box)), cmp.Compare(b.tested, a.tested), cmp.Compare(a.size(), b.size()))
	}))
}

// trim cuts and refutes the furthest cell on one side, until one survives that
// has one capacity and periods within a grain.
func (f *field) trim(fam *family, side func(box) int64, grain float64) {
	for len(fam.cells) > 0 && !f.spent() {
		i := fam.furthest(side)
		c := fam.cells[i]
		width := c.period.width()
		if width <= widest && c.tested < f.version {
			if f.refutes(fam.shape, c.box) {
				fam.cells = slices.Delete(fam.cells, i, i+1)
				continue
			}
			fam.cells[i].tested = f.version
		}
		if c.capacity.width() == 0 && (width <= grain || c.period.hi-c.period.lo < 4) {
			return
		}
		low, high := c.halves(grain)
		fam.cells[i] = cell{box: low}
		fam.cells = append(fam.cells, cell{box: high})
	}
}

func (f *field) spent() bool {
	const mostWork = 30_000_000
	return f.work > mostWork || f.ctx.Err() != nil
}

func (f *field) refutes(s shape, b box) bool {
	if f.work += len(f.history.Exchanges); s.algorithm == policies.SlidingCounter {
		f.work += 9 * len(f.history.Exchanges) // It takes about ten times as long.
	}
	p := s.with(b.capacity.lo, (b.period.lo+b.period.hi)/2).policy()
	p.Rules[0].Overshoot = policies.SlackOf(b.capacity.hi - b.capacity.lo)
	options := f.optionsFor(s)
	options.Drift = float64(b.period.hi-b.period.lo+1) / float64(2*b.period.lo)
	return conform.Broken(p, f.history, options)
}

func (f *field) refutesRule(c candidate) bool {
	return conform.Broken(c.policy(), f.history, f.optionsFor(c.shape))
}

func (f *field) optionsFor(s shape) conform.Options {
	options := f.options
	options.ExactRounding = s.round != ""
	return options
}
