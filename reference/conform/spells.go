package conform

import (
	"slices"

	"github.com/limitrig/limitrig/reference/limiter"
)

// A spell is the admissions of one counter between two stretches of refusals, in the
// order sent. Spells tell a higher limit from skew, which moves a window's admissions
// about and adds none.
type spell struct {
	first, last micros
	// cost is that of the whole spell, and tallied the part that a refusal has followed.
	cost, tallied int64
}

// spells is the cost in a rule's spells that were over its limit, and within it.
type spells struct{ over, within int64 }

func (p *pass) noteSpell(s *stake) {
	k, now := s.counter, micros(s.Sent)
	switch sp := &k.spell; {
	case k.Bucket != nil || k.Concurrent || s.gate:
	case s.kind == Admitted:
		// Requests that leave close together may be decided in any order.
		if sp.cost == sp.tallied && now > sp.last+2*limiter.Length(DefaultTolerance) || sp.cost == 0 {
			*sp = spell{first: now}
		}
		sp.last, sp.cost = now, sp.cost+s.Cost
	case s.kind == Rejected && sp.cost > sp.tallied:
		switch t := &p.rules[k.RuleIndex].spells; {
		case sp.last-sp.first > k.period: // It has met several windows.
		case sp.cost > k.ceiling():
			t.over += sp.cost - sp.tallied
		default:
			t.within += sp.cost - sp.tallied
		}
		sp.tallied = sp.cost
	}
}

// mostlyOver reports a window or a log whose spells look like a higher limit.
func (p *pass) mostlyOver() bool {
	return slices.ContainsFunc(p.rules, func(t ruleTally) bool { return t.spells.over > t.spells.within })
}
