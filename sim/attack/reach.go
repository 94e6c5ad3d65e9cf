package attack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/reference"
)

// findReach works out how to bring the subject to refuse: with one caller if that
// will do, or else with several who share its counter. Failing both, it says why.
func (p *Plan) findReach(s *subject) {
	const largestCrowd = 64
	if p.measure(s) {
		return
	}
	for _, vary := range []change{{key: p.callers.mintKey, invalid: s.invalid}, {ip: p.callers.mintIP}} {
		c := p.newCall(s)
		_, same := p.relation(s, c, call{caller: p.callers.mint(c.caller, vary), shape: s.shape})
		for size := 4; same && (vary.key || vary.ip) && size <= largestCrowd; size *= 2 {
			s.crowd = func(c call) (crowd []*caller) {
				for range size {
					crowd = append(crowd, p.callers.mint(c.caller, vary))
				}
				return crowd
			}
			if p.measure(s) && (s.slowed == 0 || size == largestCrowd) {
				size *= 4 // That crowd only just does it, and lag gives the counter time to recover.
				p.measure(s)
				return
			}
		}
	}
	s.crowd = func(c call) []*caller {
		return slices.DeleteFunc(slices.Clone(p.callers.supplied), func(other *caller) bool {
			_, same := p.relation(s, c, call{caller: other, shape: s.shape})
			return !same
		})
	}
	if len(s.crowd(p.newCall(s))) > 1 && p.measure(s) {
		return
	}
	s.crowd, s.skip = nil, p.whyUnreachable(s)
}

func (p *Plan) joinCrowd(s *subject, c call) call {
	if s.crowd != nil {
		c.crowd = s.crowd(c)
	}
	return c
}

// measure drains a reference counter on a virtual clock, as fast as the governed
// rules allow, and reports whether it refused within the bounds of a run.
func (p *Plan) measure(s *subject) bool {
	c := p.joinCrowd(s, p.newCall(s))
	if c.crowd == nil {
		c.crowd = []*caller{c.caller}
	}
	var tickets []*reference.Ticket
	for _, c.caller = range c.crowd {
		tickets = append(tickets, p.ticket(c))
	}
	g, memory := newGovernor(), p.engine.NewMemory(0)
	own := []reference.Charge{{Limit: s.Limit, Cost: s.cost}}
	start := 1000 * s.Period()
	now := start
	for s.reach = 1; s.reach <= p.Budget && (now-start).Duration() <= p.MaxDuration; s.reach++ {
		charges := tickets[s.reach%len(tickets)].Charges
		for ready := g.reserve(now, charges, s.waitsFor); ready > now; ready = g.reserve(now, charges, s.waitsFor) {
			now = ready
		}
		if fits, _ := memory.Take(context.Background(), now, own); !fits { // Memory does not fail.
			s.slowed = (now - start).Duration()
			return true
		}
	}
	return false
}

func (p *Plan) whyUnreachable(s *subject) string {
	if s.governed == nil || s.units() >= p.Budget {
		return fmt.Sprintf("draining it takes more than %d requests; raise --budget", p.Budget)
	}
	tightest := slices.MinFunc(s.governed, func(a, b *reference.Limit) int { return cmp.Compare(a.Capacity(), b.Capacity()) }).Rule
	if len(tightest.By) == 0 && !p.allows(AllowGlobal) {
		return fmt.Sprintf("draining it would take over half of %s, which all callers share; pass --allow global", tightest.Name)
	}
	return fmt.Sprintf("the rule %s refuses first; several callers who share this counter, from --mint or --identities, might reach it", tightest.Name)
}
