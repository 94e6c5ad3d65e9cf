package tune

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim"
)

// A trial is what came of one point.
type trial struct {
	at     point
	counts []evidence.Fraction
	// invalid says why the values make no policy. Nothing below is then set.
	invalid error
	// spares says that the goals on rejections are met, and holds that the caps are.
	spares, holds bool
	// excess sums how far over its bound each goal is, as a share of its whole.
	excess float64
	// binds says that a rule which varies rejected something, so that more may change the result.
	binds bool
	// byRule counts the rejections of each rule.
	byRule []int64
}

func (t *trial) meets() bool { return t.spares && t.holds }

// try simulates the points that have not been, on all cores. It does nothing once the search
// has ended.
func (s *search) try(ctx context.Context, points ...point) {
	fresh := map[point]bool{}
	for _, at := range points {
		if s.trials[at] == nil {
			fresh[at] = true
		}
	}
	var running errgroup.Group
	running.SetLimit(runtime.GOMAXPROCS(0))
	s.note(len(fresh), 0)
	for _, at := range points {
		if fresh[at] && ctx.Err() == nil && s.failure == nil {
			fresh[at] = false
			running.Go(func() error {
				defer s.note(0, 1)
				return s.tryOne(ctx, at)
			})
		}
	}
	s.failure = cmp.Or(running.Wait(), s.failure)
}

// note reports progress. How much remains is a guess.
func (s *search) note(asked, answered int) {
	const usual = 40
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asked, s.answered = s.asked+asked, s.answered+answered; s.Progress != nil {
		s.Progress(float64(s.answered) / float64(s.asked+usual))
	}
}

func (s *search) tryOne(ctx context.Context, at point) error {
	var result *evidence.Result
	p, invalid := s.fields.apply(s.Policy, at)
	if invalid == nil {
		var err error
		if result, err = s.simulate(ctx, p, true); err != nil || result.Partial {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &trial{at: at, invalid: invalid}
	if s.trials[at] = t; invalid == nil {
		s.judge(t, result)
	}
	return nil
}

func (s *search) simulate(ctx context.Context, p *policies.Policy, brief bool) (*evidence.Result, error) {
	return sim.Run(ctx, s.Scenario, p, sim.Options{Seed: &s.Seed, SkipExpect: true, Brief: brief, Memo: s.memo})
}

// judge fills in a trial, and keeps it if it leads.
func (s *search) judge(t *trial, r *evidence.Result) {
	t.spares, t.holds = true, true
	for i := range s.measures {
		m := &s.measures[i]
		f := m.count(r)
		if t.counts = append(t.counts, f); !m.metBy(f) {
			t.spares, t.holds = t.spares && m.quantity == admitted, t.holds && m.quantity != admitted
			t.excess += float64(f.Count-m.most(f.Of)) / float64(f.Of)
		}
	}
	for _, rule := range r.Rules {
		if t.byRule = append(t.byRule, rule.Rejected); slices.Contains(s.varied, rule.Name) {
			t.binds, s.tried[rule.Name] = t.binds || rule.Rejected > 0, s.tried[rule.Name] || rule.Tried()
		}
	}
	if s.lead == nil || cmp.Or(cmp.Compare(t.excess, s.lead.excess), s.compare(t.at, s.lead.at)) < 0 {
		s.lead, s.leadResult = t, r
	}
}

// where lists the trials that pass a test, from the tightest.
func (s *search) where(test func(*trial) bool) []*trial {
	var all []*trial
	for _, t := range s.trials {
		if test(t) {
			all = append(all, t)
		}
	}
	slices.SortFunc(all, func(a, b *trial) int { return s.fields.compare(a.at, b.at) })
	return all
}

func (s *search) valid() []*trial { return s.where(func(t *trial) bool { return t.invalid == nil }) }

func (s *search) invalid() []*trial { return s.where(func(t *trial) bool { return t.invalid != nil }) }

// line lists the trials that differ from a point in at most one field, from the tightest.
func (s *search) line(through point, field int) []*trial {
	return s.where(func(t *trial) bool { return t.at.with(field, 0) == through.with(field, 0) })
}
