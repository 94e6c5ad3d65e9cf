package tune

import (
	"cmp"
	"context"
	"slices"
	"sync"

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
}

func (t *trial) meets() bool { return t.spares && t.holds }

// try simulates the points that have not been, on all cores. Once ctx has ended,
// its trials are invalid.
func (s *search) try(ctx context.Context, points ...point) []*trial {
	trials := make([]*trial, len(points))
	var running sync.WaitGroup
	s.note(len(points), 0)
	for i, at := range points {
		s.cores <- struct{}{}
		running.Go(func() {
			trials[i] = s.recall(ctx, at)
			s.note(0, 1)
			<-s.cores
		})
	}
	running.Wait()
	return trials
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

func (s *search) recall(ctx context.Context, at point) *trial {
	s.mu.Lock()
	t, failure := s.trials[at], cmp.Or(s.failure, ctx.Err())
	s.mu.Unlock()
	if t != nil || failure != nil {
		return cmp.Or(t, &trial{at: at, invalid: failure})
	}
	t = &trial{at: at}
	var result *evidence.Result
	p, err := s.fields.apply(s.Policy, at)
	if t.invalid = err; err == nil {
		if result, failure = sim.Run(ctx, s.Scenario, p, sim.Options{Seed: &s.Seed, SkipExpect: true, Brief: true}); failure == nil && result.Partial {
			return &trial{at: at, invalid: ctx.Err()}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure != nil {
		s.failure, t.invalid = cmp.Or(s.failure, failure), failure
	}
	if s.trials[at] = t; t.invalid == nil {
		s.judge(t, result)
	}
	return t
}

// judge fills in a trial, and keeps it if it leads.
func (s *search) judge(t *trial, r *evidence.Result) {
	t.spares, t.holds = true, true
	for i := range s.measures {
		m := &s.measures[i]
		f := m.count(r)
		if t.counts = append(t.counts, f); f.Count > m.most(f.Of) {
			t.spares, t.holds = t.spares && m.quantity == admitted, t.holds && m.quantity != admitted
			t.excess += float64(f.Count-m.most(f.Of)) / float64(f.Of)
		}
	}
	for _, rule := range r.Rules {
		if slices.Contains(s.varied, rule.Name) {
			t.binds, s.tried[rule.Name] = t.binds || rule.Rejected > 0, s.tried[rule.Name] || rule.Tried()
		}
	}
	if s.lead == nil || cmp.Or(cmp.Compare(t.excess, s.lead.excess), s.compare(t.at, s.lead.at)) < 0 {
		s.lead, s.leadResult = t, r
	}
}

// compare puts the better point first.
func (s *search) compare(a, b point) int {
	if s.loosest {
		a, b = b, a
	}
	return s.fields.compare(a, b)
}
