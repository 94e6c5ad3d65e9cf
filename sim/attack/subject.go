package attack

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
)

// A subject is a rule to test, with a request that meets it.
type subject struct {
	*reference.Limit
	shape *shape
	// base is the caller to use, or to mint from.
	base *caller
	// invalid says that only invalid keys are charged to the rule.
	invalid bool
	// minted says that each probe can have a counter of its own.
	minted bool
	cost   int64
	// governed are the other rules that could refuse first. shared are those of
	// them that have the same counter for all our callers.
	governed, shared []*reference.Limit
	// reach is how many requests a new counter takes to refuse one, and slowed how
	// long the governed rules stretch that.
	reach  int
	slowed time.Duration
	// places is the most requests that the concurrency rules let it have in flight.
	places int
	// crowd, if set, returns callers who share a call's counter. It is needed where
	// another rule stops any one of them first.
	crowd func(call) []*caller
	// quotas are the daily and monthly rules that its requests are charged to.
	quotas []string
	// skip, if set, says why the rule cannot be tested.
	skip string
	// unanswered says that the target failed where it should have refused, so that
	// further probes would only burden it.
	unanswered bool
}

// findSubjects pairs each rule with the first request that can bring it to refuse.
func (p *Plan) findSubjects() {
	for _, invalid := range []bool{false, true} {
		if invalid && p.Policy.Identify.Key == nil {
			break
		}
		for _, refused := range []bool{false, true} { // A request that the backend turns down is the last resort.
			for _, shape := range p.shapes {
				for i := 0; i < len(p.callers.supplied) && shape.refused() == refused; i++ {
					p.addSubjects(shape, p.callers.supplied[i], invalid)
				}
			}
		}
	}
}

func (p *Plan) addSubjects(shape *shape, base *caller, invalid bool) {
	sample := func() *reference.Ticket {
		return p.ticket(call{caller: p.callers.mint(base, p.callers.everything(invalid)), shape: shape})
	}
	one, another := sample(), sample()
	if one.Unauthorized && !invalid {
		return
	}
	for i, c := range one.Charges {
		known := slices.IndexFunc(p.subjects, func(s *subject) bool { return s.Rule == c.Limit.Rule })
		if c.Gate || c.Limit.Role != reference.Allowance || known >= 0 && (p.subjects[known].skip == "" || invalid) ||
			p.Rule != "" && c.Limit.Rule.Name != p.Rule || shape.refused() && c.Limit.Rule.Refund {
			continue
		}
		s := &subject{Limit: c.Limit, shape: shape, base: base, invalid: invalid, minted: c.Name != another.Charges[i].Name, cost: c.Cost, places: math.MaxInt}
		p.survey(s, one, another, i)
		if known < 0 {
			p.subjects = append(p.subjects, s)
		} else if s.skip == "" {
			p.subjects[known] = s
		}
	}
}

// survey looks at the other rules that the subject's requests meet. one and
// another are the tickets of two callers, with the subject's charge at own.
func (p *Plan) survey(s *subject, one, another *reference.Ticket, own int) {
	for i, c := range one.Charges {
		if c.Gate || c.Limit.Role != reference.Allowance {
			continue
		}
		if isQuota(c.Limit) {
			s.quotas = append(s.quotas, c.Limit.Rule.Name)
		}
		global := len(c.Limit.Rule.By) == 0
		shared := s.minted && c.Name == another.Charges[i].Name || global
		switch covered := covers(&c, &one.Charges[own], i > own); {
		case i != own && c.Limit.Concurrent:
			s.places = min(s.places, max(int(c.Limit.Capacity()/max(c.Cost, 1)), 1))
		case i == own, covered && !shared:
		case covered && global && p.allows(AllowGlobal) && c.Limit.Capacity() < 4*s.Capacity():
			s.minted = false // Draining the subject all but drains this, whoever calls.
		default:
			if s.governed = append(s.governed, c.Limit); shared {
				s.shared = append(s.shared, c.Limit)
			}
		}
	}
	switch {
	case slices.Contains(p.Ignore, conform.RuleCheck(s.Rule.Name)):
		s.skip = conform.LeftOut
	case s.Concurrent:
		s.skip = "no response shows how long the backend held its request, so only load can test it; use --rate"
	case s.invalid && !p.allows(AllowInvalidKeys):
		s.skip = "only invalid keys are charged to it; pass --allow invalid-keys"
	case len(s.Rule.By) == 0 && !p.allows(AllowGlobal):
		s.skip = "draining it would refuse every other caller too; pass --allow global"
	case s.quotas != nil && !p.allows(AllowQuota):
		s.skip = fmt.Sprintf("its requests would spend the quota %s; pass --allow quota", s.quotas[0])
	case s.Rule.Queue && s.units()+3 > maxWidth:
		s.skip = fmt.Sprintf("filling its queue takes more than %d connections", maxWidth)
	case s.cost > s.Capacity():
		s.skip = "this request can never fit in it; give one with a lower cost"
	default:
		p.findReach(s)
	}
}

// covers reports whether other admits whatever own does, so that it never
// refuses first. Of two equal rules, the later does not.
func covers(other, own *reference.Charge, later bool) bool {
	size := func(c *reference.Charge) (burst, rate float64) {
		return float64(c.Limit.Capacity() / c.Cost), float64(c.Limit.Limit) / float64(c.Cost) / float64(c.Limit.Period())
	}
	otherBurst, otherRate := size(other)
	burst, rate := size(own)
	alike := other.Limit.Rule.Algorithm == own.Limit.Rule.Algorithm && (other.Limit.Bucket != nil || other.Limit.Per == own.Limit.Per)
	return otherRate >= rate && (alike && (otherBurst > burst || later && otherBurst == burst) || otherBurst >= 3*burst && otherRate >= 2*rate)
}

func (s *subject) waitsFor(c *reference.Charge) bool { return slices.Contains(s.governed, c.Limit) }

// units is the capacity, in requests.
func (s *subject) units() int { return int(s.Capacity() / s.cost) }

// period is a window, or the time in which an empty bucket fills.
func (s *subject) period() time.Duration {
	if s.Bucket != nil {
		return s.Recovery().Duration()
	}
	return s.Per.Length
}

// rest is how long an idle counter takes to be surely as new.
func (s *subject) rest() time.Duration {
	return (s.Recovery().Duration()+time.Duration(s.Rule.Lockout))*21/20 + 50*time.Millisecond
}

// token is the time in which the allowance grows by one request, on average.
func (s *subject) token() time.Duration { return s.period() / time.Duration(s.units()) }

// isQuota reports whether spending from l deprives its owner for a day or more.
func isQuota(l *reference.Limit) bool { return l.Recovery().Duration() >= 24*time.Hour }

// newCall returns the subject's request, from a newly minted caller if possible.
func (p *Plan) newCall(s *subject) call {
	return call{caller: p.callers.mint(s.base, p.callers.everything(s.invalid)), shape: s.shape}
}
