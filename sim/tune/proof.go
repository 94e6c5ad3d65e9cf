package tune

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios"
)

// ruleOut tries the points that are better than the lead, or all if that misses the
// goals. It reports whether there were few enough to leave none out.
func (s *search) ruleOut(ctx context.Context) (complete bool) {
	const mostListed = 200_000
	// The top of one open field is proven only with the others at theirs.
	open := slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return !f.open })
	steady, bounded := s.steady(), len(open) <= 1 || s.lead.meets() && !s.loosest
	var rivals []point
	listed := s.rivals(point{}, 0, steady, func(at point) bool {
		if steady || s.trials[at] == nil {
			rivals = append(rivals, at)
		}
		return len(rivals) < mostListed
	})
	if complete = listed && len(rivals) <= s.budget(); !complete {
		rivals = s.sample(rivals)
	}
	var promising []point
	for _, t := range s.try(ctx, rivals...) {
		if steady && s.past(t) != s.loosest {
			promising = append(promising, t.at)
		}
	}
	if !complete {
		promising = append(promising, s.lead.at)
	}
	each(promising, func(at point) { s.line(ctx, at) })
	return complete && bounded
}

// budget is how many points ruleOut may try.
func (s *search) budget() int {
	const work, fewest, most = 300_000_000, 60, 5000 // requests to simulate, and trials
	var requests float64
	for _, g := range s.Scenario.Traffic {
		requests += g.Requests()
	}
	return cmp.Or(s.Trials, int(min(max(work/requests, fewest), most)))
}

// sample takes half of the budget from next to the lead, and half from all over.
func (s *search) sample(rivals []point) []point {
	slices.SortFunc(rivals, func(a, b point) int { return s.compare(b, a) })
	n := min(s.budget(), len(rivals))
	chosen := slices.Clone(rivals[:n/2])
	for _, i := range between(int64(n/2-1), int64(len(rivals)), int64(n-n/2)) {
		chosen = append(chosen, rivals[i])
	}
	return chosen
}

// rivals yields the points that ruleOut must try, varying the fields from one on, until
// yield returns false. Where results are steady, the worst of a line stands for all of it.
func (s *search) rivals(at point, field int, steady bool, yield func(point) bool) bool {
	switch {
	case field == len(s.fields):
		return s.rivalsOnLine(at, steady, yield)
	case field == s.inner:
		return s.rivals(at, field+1, steady, yield)
	}
	for rank := range s.reach(at, field) {
		if !s.rivals(at.with(field, rank), field+1, steady, yield) {
			return false
		}
	}
	return true
}

func (s *search) rivalsOnLine(at point, steady bool, yield func(point) bool) bool {
	end := s.reach(at, s.inner)
	for rank := range end {
		if steady {
			return yield(s.ranked(at.with(s.inner, end-1)))
		}
		if !yield(s.ranked(at.with(s.inner, rank))) {
			return false
		}
	}
	return true
}

// ranked turns ranks, which count from the best value of each field, into positions.
func (s *search) ranked(ranks point) point {
	for i := range s.fields {
		if s.loosest {
			ranks[i] = s.tops[i] - ranks[i]
		}
	}
	return ranks
}

// reach is how many ranks of a field could beat the lead.
func (s *search) reach(ranks point, field int) int64 {
	end := s.tops[field] + 1
	if !s.lead.meets() {
		return end
	}
	if !s.loosest {
		end = s.fields[field].last + 1
	}
	return int64(sort.Search(int(end), func(rank int) bool { return s.compare(s.ranked(ranks.with(field, int64(rank))), s.lead.at) >= 0 }))
}

// steady reports whether more of the inner field is sure never to raise a count of
// rejections. It takes one rule, on one set of counters, and requests that all cost the
// same and are never repeated. A fixed window then admits the first so many, and a log or a
// bucket admits as many as any choice could, though not always the same ones.
func (s *search) steady() bool {
	p, traffic, f := s.Policy, s.Scenario.Traffic, &s.fields[s.inner]
	r, d := p.Rules[0], &s.Scenario.Deployment
	reacts := func(g *scenarios.Group) bool {
		return g.Client != nil || slices.ContainsFunc(g.Mix, func(k *scenarios.Kind) bool { return k.Downstream == scenarios.Refuse })
	}
	plainRule := len(p.Rules) == 1 && r.Cost.Attribute == "" && r.Lockout == 0 && r.ChargedBy == nil && p.Idempotency == nil
	plainRun := s.Scenario.Events == nil && s.Scenario.ClocksTrue() && d.Backend == nil && d.Store.Latency == 0 && d.Store.Sync == 0 && !slices.ContainsFunc(traffic, reacts)
	other := func(f field) bool { return f.owner != r.Name || !f.isAmount() && f.name != "per" }
	if !plainRule || !plainRun || !f.isAmount() || slices.ContainsFunc(s.fields, other) || p.Plans != nil || p.Overrides != nil {
		return false
	}
	if r.Algorithm == policies.FixedWindow {
		return true
	}
	// Whether a counter has any rejection is steady too, so clients are if each has its own.
	log := traffic[0].Log
	own := len(traffic) == 1 && log != nil && !log.ByKey && slices.Contains(r.By, policies.AttrIP)
	unsure := func(m measure) bool {
		return m.bound != nil && (len(m.groups) < len(traffic) || m.quantity == hurt && !own)
	}
	return (r.Algorithm == policies.SlidingLog || r.Algorithm == policies.TokenBucket) && !r.CountRejections && !slices.ContainsFunc(s.measures, unsure)
}
