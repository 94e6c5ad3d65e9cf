package conform

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A ruleTally is what a pass has seen of one rule.
type ruleTally struct {
	// limit is the first amount met; the bounds on the capacity are of that one.
	limit              *reference.Limit
	admitted, rejected int64
	// The capacity is at least atLeast, by the admissions, and less than below,
	// by the refusals. below is 0 until there is one.
	atLeast, below float64
	// runs are the first few lengths of admissions in a row before a refusal.
	runs []int64
	// latency is the least round trip of the refusals.
	latency micros
	// disguised counts the admissions of a drained caller who came back another way.
	disguised int
	// confirmed says that the target has shown that the rule applies.
	confirmed bool
	// followed says that it refused a request of the probe that follows its refill.
	followed bool
	// recovered says that some counter admitted again after a refusal.
	recovered bool
	// overruns counts the quick drains of a window that got more than its limit. A
	// boundary may excuse each.
	overruns int
	// misstated says that the headers gave it another capacity.
	misstated bool
	// twists has the twist of each admission that had one.
	twists []string
	spells spells
}

// behaves reports whether a view explains what the rule is known to have done.
func (s *stake) behaves(v *view) bool {
	switch {
	case s.refused:
		return s.refusable(v)
	case s.passed && !s.spared && s.gate:
		return !math.IsInf(v.crowd, 1) && v.least+1 <= float64(s.counter.ceiling())+epsilon
	case s.passed && !s.spared:
		return v.crowd <= float64(s.counter.ceiling())+epsilon
	}
	return true
}

func (s *stake) refusable(v *view) bool { return s.exceeds(v.most) }

// exceeds reports that the request does not fit beside so much.
func (s *stake) exceeds(standing float64) bool {
	return standing+float64(s.Cost) > s.counter.capacity()+epsilon
}

// judgeDecision applies the two bounds, and reports whether they hold.
func (p *pass) judgeDecision(v *visit) bool {
	if v.kind == Rejected {
		return p.judgeRejection(v)
	}
	legal := true
	p.confirm(v, nil)
	for _, s := range v.stakes {
		k, tally := s.counter, p.tallyOf(s)
		before := *s.view(behaviour)
		if !s.explains(behaviour, s.behaves, true) {
			legal = false
			p.tooMany(s, &before)
		}
		if s.Probe == CheckSameKey && s.Twist != "" && (k.Bucket == nil || !legal) {
			tally.disguised++
		}
		if s.Twist != "" {
			tally.twists = append(tally.twists, s.Twist)
		}
		tally.misstated = !tally.confirmed && p.limitHeader >= 0 && s.answer.fields[p.limitHeader].lines != nil
		tally.recovered = tally.recovered || k.everRefused && s.sent > k.refusedAt
		if !s.gate && !s.spared {
			if tally.admitted++; tally.limit == k.Limit {
				tally.atLeast = max(tally.atLeast, min(before.crowd, far))
			}
		}
	}
	return legal
}

func (p *pass) tallyOf(s *stake) *ruleTally {
	tally := &p.rules[s.counter.RuleIndex]
	tally.limit = cmp.Or(tally.limit, s.counter.Limit)
	return tally
}

// judgeRejection looks for a rule that explains a refusal. The status and body
// say which rule it claims to be, and one that they rule out is believed only if
// our own requests have all but emptied it.
func (p *pass) judgeRejection(v *visit) bool {
	named := v.stakes
	if len(v.stakes) > 1 {
		named = filter(v.stakes, p.resembles)
	}
	p.confirm(v, named)
	able := filter(v.stakes, func(s *stake) bool { return s.explains(behaviour, s.refusable, false) })
	suspects := filter(able, func(s *stake) bool { return slices.Contains(named, s) })
	if len(suspects) == 0 {
		suspects = filter(able, func(s *stake) bool { return len(named) == 0 || s.fullness() > 0.5 && p.focus == "" })
	}
	legal := len(suspects) > 0
	if !legal {
		if len(named) == 0 {
			named = v.stakes
		}
		if stated := filter(named, (*stake).statesCapacity); len(stated) > 0 {
			named = stated
		}
		suspects = []*stake{likeliest(named)}
		p.tooFew(suspects[0])
	}
	blamed := likeliest(suspects)
	v.chargeRejection(suspects)
	p.tallyOf(blamed).addRefusal(blamed)
	if blamed.refused && blamed.counter.window != nil && !blamed.hurried {
		blamed.explains(behaviour, blamed.behaves, true)
	}
	if !p.brief {
		p.judgeRefusal(blamed, suspects)
	}
	return legal
}

func (t *ruleTally) addRefusal(s *stake) {
	const mostRuns = 4
	k := s.counter
	t.followed = t.followed || s.Probe == CheckRefill
	if t.rejected++; t.limit != k.Limit || s.hopeless() || k.Concurrent {
		return
	}
	if k.Bucket == nil && k.run.admitted > k.ceiling() && s.Received-k.run.first.Sent < evidence.Micros(k.period/4) {
		t.overruns++
	}
	if run := k.run.admitted; run > 0 && len(t.runs) < mostRuns && !slices.Contains(t.runs, run) {
		t.runs = append(t.runs, run)
	}
	if k.Bucket == nil {
		t.atLeast = max(t.atLeast, float64(min(k.run.admitted, k.Capacity())))
	}
	if s.sent > k.used+k.recovery && (!s.hurried || t.below == 0) { // Until then, a refusal may be due to traffic before the run.
		most := s.view(behaviour).most + float64(s.Cost)
		t.below, t.latency = min(cmp.Or(t.below, most), most), min(cmp.Or(t.latency, far), s.received-s.sent+1)
	}
}

// chargeRejection tightens each stake's charge, given the rules that may have
// refused the request. Those before may stay charged or not: servers differ.
func (v *visit) chargeRejection(suspects []*stake) {
	last := suspects[len(suspects)-1].stage
	for _, s := range v.stakes {
		s.suspect = slices.Contains(suspects, s)
		s.refused = s.suspect && len(suspects) == 1
		counts, shown := s.rule().CountRejections, s.shown
		if s.stage > last || s.stage == last && !counts {
			s.most, s.shown.most = 0, 0
		}
		if s.refused && counts {
			if s.least = s.most; s.counter.Window != nil { // A full log or bucket may take less than the cost.
				s.shown.least = s.least
			}
		}
		if s.shown != shown {
			s.forgetViews()
		}
	}
}

// fullness is the share of the capacity that the request surely needed.
func (s *stake) fullness() float64 {
	standing := s.view(behaviour).least
	if m, ok := s.counter.meter.(*places); ok { // Nothing is sure, so go by what is likely.
		if standing = m.inFlight(s); !s.exceeds(standing) {
			return 0
		}
	}
	return (standing + float64(s.Cost)) / max(s.counter.capacity(), epsilon)
}

// likeliest picks the rule to name: the one that the request was aimed at, or
// else the fullest.
func likeliest(stakes []*stake) *stake {
	if i := slices.IndexFunc(stakes, func(s *stake) bool { return len(stakes) == 1 || s.rule().Name == s.Rule }); i >= 0 {
		return stakes[i]
	}
	return slices.MaxFunc(stakes, func(a, b *stake) int { return cmp.Compare(a.fullness(), b.fullness()) })
}

// filter may return a part of its argument, so the result must not be changed.
func filter(stakes []*stake, keep func(*stake) bool) (kept []*stake) {
	for i, s := range stakes {
		switch first := i - len(kept); {
		case !keep(s):
		case len(kept) == 0 || &kept[0] == &stakes[first]:
			kept = stakes[first : i+1 : i+1]
		default:
			kept = append(kept, s)
		}
	}
	return kept
}

func (p *pass) tooMany(s *stake, v *view) {
	k := s.counter
	p.report(s, flawKey{check: behaviourCheck(s.Probe), rule: k.Rule.Name, kind: tooMany}, func(f *evidence.Finding) {
		f.Message = "The target admits more than the rule allows."
		f.Allowed = fmt.Sprintf("a refusal, once the allowance of %d is spent", k.ceiling())
		f.Seen = s.describe("admitted", "at most", min(float64(k.ceiling()+s.Cost)-v.crowd, float64(s.Cost)-0.01))
		if math.IsInf(v.crowd, 1) {
			f.Message = "The target admits a request during a lock-out."
			f.Allowed, f.Seen = fmt.Sprintf("no admission for %s after a refusal", k.Rule.Lockout), "an admission"
		} else if first := k.run.first; first != nil {
			f.Seen += fmt.Sprintf(" (%d in a row, within %s)", k.run.admitted+s.Cost, s.Received-first.Sent)
		}
	})
}

func (p *pass) tooFew(s *stake) {
	k := s.counter
	p.report(s, flawKey{check: behaviourCheck(s.Probe), rule: k.Rule.Name, kind: tooFew}, func(f *evidence.Finding) {
		f.Message = "The target refuses a request that the rule allows."
		f.Allowed = fmt.Sprintf("no refusal until the allowance of %d is spent", k.Capacity())
		f.Seen = s.describe("refused", "at least", k.capacity()-s.view(behaviour).most)
	})
}

// describe says what was done with a request, and what bounds the allowance that was left.
func (s *stake) describe(done, bound string, left float64) string {
	request, amount := "a request", bound+" "+figure(left)
	if s.Cost != 1 {
		request = fmt.Sprint("a request that costs ", s.Cost)
	}
	if left < 0.005 {
		amount = "nothing"
	}
	return fmt.Sprintf("%s %s with %s left", request, done, amount)
}

// figure writes a count that may be fractional.
func figure(count float64) string { return fmt.Sprint(math.Round(count*100) / 100) }
