package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios"
)

// ruleOut tries the points that are better than the lead, or all if that misses the goals.
// It reports whether there were few enough. If not, it tries some.
func (s *search) ruleOut(ctx context.Context) (complete bool) {
	var rivals []point
	whole := s.whole()
	if s.rivals(whole, s.best(whole), 0, func(at point) bool {
		if s.trials[at] == nil {
			rivals = append(rivals, at)
		}
		return len(rivals) <= s.budget
	}) {
		s.try(ctx, rivals...)
		return s.bounded()
	}
	const rounds, fewest, most = 3, 16, 200
	n := cmp.Or(s.Trials, min(max(s.budget/4, fewest), most))
	for lead, round := (*trial)(nil), 0; lead != s.lead && round < rounds; round++ {
		lead = s.lead
		s.try(ctx, s.sample(n>>round)...)
		if s.polish(ctx); !s.lead.meets() {
			break
		}
	}
	return false
}

// bounded reports whether nothing above the tops could be the answer. The top of an open
// field is proven only with the other amounts at theirs.
func (s *search) bounded() bool {
	return s.lead.meets() && !s.loosest || len(s.fields.amounts()) == 1 || !slices.ContainsFunc(s.fields, func(f field) bool { return f.open })
}

// trialsFor is how many trials of so many requests take a few seconds.
func trialsFor(requests int64) int {
	const work, setUp, fewest, most = 80_000_000, 8000, 40, 5000 // two counts of requests, and two of trials
	return int(min(max(work/(requests+setUp), fewest), most))
}

// rivals yields the points of a box that beat the lead, until yield returns false. It varies
// the fields from one on, which are at their best in at.
func (s *search) rivals(b box, at point, field int, yield func(point) bool) bool {
	if field == len(s.fields) {
		return yield(at)
	}
	for ; b.low[field] <= at[field] && at[field] <= b.high[field] && s.beats(at); at[field] -= s.better() {
		if !s.rivals(b, at, field+1, yield) {
			return false
		}
	}
	return true
}

// sample returns about n points that differ from the lead in one amount and would beat it:
// half at growing distances from it, and half from all over.
func (s *search) sample(n int) (points []point) {
	amounts, whole := s.fields.amounts(), s.whole()
	for _, i := range amounts {
		at, each := s.lead.at[i], int64(max(n/len(amounts)/2, 1))
		end := s.best(whole)[i] + s.better()
		positions := between(min(at, end), max(at, end), each)
		if !s.lead.meets() {
			positions = between(-1, whole.high[i]+1, each)
		}
		for step, distance, room := int64(1), int64(1), max(at-end, end-at); step <= each; step++ {
			if distance = max(distance+1, int64(math.Pow(float64(room)/8, float64(step)/float64(each)))); distance < room {
				positions = append(positions, at+s.better()*distance)
			}
		}
		points = append(points, s.lead.at.along(i, positions)...)
	}
	return points
}

// steady reports whether more of any amount is sure never to raise a count of
// rejections. It takes one rule, on one set of counters, and requests that all cost the
// same and are never repeated. A fixed window then admits the first so many, and a log or a
// bucket admits as many as any choice could, though not always the same ones.
func (s *search) steady() bool {
	p, traffic := s.Policy, s.Scenario.Traffic
	r, d := p.Rules[0], &s.Scenario.Deployment
	reacts := func(g *scenarios.Group) bool {
		return g.Client != nil || slices.ContainsFunc(g.Mix, func(k *scenarios.Kind) bool { return k.Downstream == scenarios.Refuse })
	}
	plainRule := len(p.Rules) == 1 && r.Cost.Attribute == "" && r.Lockout == 0 && r.ChargedBy == nil && p.Idempotency == nil
	plainRun := s.Scenario.Events == nil && s.Scenario.ClocksTrue() && d.Backend == nil && d.Store.Latency == 0 && d.Store.Sync == 0 && !slices.ContainsFunc(traffic, reacts)
	other := func(f field) bool { return f.owner != r.Name || !f.isAmount() && f.name != "per" }
	if !plainRule || !plainRun || s.invalid() != nil || slices.ContainsFunc(s.fields, other) || p.Plans != nil || p.Overrides != nil {
		return false
	}
	if r.Algorithm == policies.FixedWindow {
		return true
	}
	// Whether a counter has any rejection is steady too, so clients are if each has its own.
	log := traffic[0].Log
	own := len(traffic) == 1 && log != nil && !log.ByKey && slices.Contains(r.By, policies.AttrIP)
	unsure := func(m measure) bool {
		return m.bound != nil && (m.only != "" || m.except != nil || m.quantity == hurt && !own)
	}
	return (r.Algorithm == policies.SlidingLog || r.Algorithm == policies.TokenBucket) && !r.CountRejections && !slices.ContainsFunc(s.measures, unsure)
}
