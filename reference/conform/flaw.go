package conform

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A flawKind says what went wrong, as far as it bears on other flaws.
type flawKind int

const (
	tooMany flawKind = iota
	tooFew
	// wrongValue is a stated number that does not fit the counter, and
	// brokenPromise a wait that was too short. Either may follow from a flaw of
	// behaviour; the rest never do.
	wrongValue
	brokenPromise
	wrongForm
)

type flawKey struct {
	check, rule string
	kind        flawKind
	detail      string
}

// A flaw is every violation of one kind that a pass found.
type flaw struct {
	flawKey
	evidence.Finding
	// assumption, if set, is the open assumption without which it is no violation.
	assumption string
	// guess is the assumption that the requests fall under the rule at all. It
	// counts only if the target never shows that they do.
	guess string
	// Of its first violation: idle says that the counter had been left alone for a
	// while, late that it had had time to recover, and crowded that others overlapped it.
	idle, late, crowded bool
	// claim is the first wrong value, if one was stated.
	claim wire.Claim
}

// flaws are in the order of their first violation.
type flaws []*flaw

func (fs flaws) where(keep func(*flaw) bool) flaws {
	return slices.DeleteFunc(slices.Clone(fs), func(f *flaw) bool { return !keep(f) })
}

func (fs flaws) binding() flaws { return fs.where(func(f *flaw) bool { return f.assumption == "" }) }

func (fs flaws) has(kind flawKind) bool {
	return slices.ContainsFunc(fs, func(f *flaw) bool { return f.kind == kind })
}

// crowded reports that no flaw of behaviour began with a request that was alone.
func (fs flaws) crowded() bool {
	return !slices.ContainsFunc(fs, func(f *flaw) bool { return f.behavioural() && !f.crowded })
}

func (f *flaw) behavioural() bool { return f.kind == tooMany || f.kind == tooFew }

// behaviour returns the first flaw of behaviour, or nil.
func (fs flaws) behaviour() *flaw {
	if i := slices.IndexFunc(fs, (*flaw).behavioural); i >= 0 {
		return fs[i]
	}
	return nil
}

// note counts a violation. For the first of its kind it returns the flaw, with
// the given exchanges as evidence, for the caller to describe; otherwise nil.
func (p *pass) note(key flawKey, proof ...*evidence.Exchange) *flaw {
	if i := slices.IndexFunc(p.flaws, func(f *flaw) bool { return f.flawKey == key }); i >= 0 {
		p.flaws[i].Count++
		return nil
	}
	f := &flaw{flawKey: key, Finding: evidence.Finding{Check: key.check, Rule: key.rule, Count: 1}}
	proof = slices.DeleteFunc(proof, func(x *evidence.Exchange) bool { return x == nil })
	slices.SortFunc(proof, func(a, b *evidence.Exchange) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, x := range slices.Compact(proof) {
		f.Evidence = append(f.Evidence, *x)
	}
	p.flaws = append(p.flaws, f)
	return f
}

// report notes a violation that rests on how a rule counts.
func (p *pass) report(s *stake, key flawKey, describe func(*evidence.Finding), proof ...*evidence.Exchange) *flaw {
	k := s.counter
	if key.kind == tooMany || key.kind == tooFew {
		proof = append(append(proof, k.run.first), k.last[:]...)
	}
	f := p.note(key, append(proof, s.Exchange)...)
	if f != nil {
		f.Clause, f.assumption = k.Rule.Describe(k.Amount), p.assumedOf(s, key.kind)
		f.idle, f.late, f.crowded = k.pause > k.recovery/3, k.everRefused || s.sent-k.first > k.recovery, !s.alone()
		if k.Rule.Name != p.Rule {
			f.guess = p.policy.Assumes(k.Rule.Name + ".match")
		}
		describe(&f.Finding)
	}
	return f
}

// settleGuesses makes each guess an assumption, unless the target bore it out.
func (p *pass) settleGuesses() {
	for _, f := range p.flaws {
		if !p.proves(f) {
			f.assumption = cmp.Or(f.assumption, f.guess)
		}
	}
}

// proves reports that a flaw rests on no assumption, and on no guess still open.
func (p *pass) proves(f *flaw) bool {
	i := slices.Index(p.policy.RuleNames(), f.rule)
	return f.assumption == "" && (f.guess == "" || i >= 0 && p.rules[i].confirmed)
}

// confirm notes the rules that a response shows to apply: by stating the
// capacity, or by a rejection that only rules with the same match give.
func (p *pass) confirm(v *visit, named []*stake) {
	for _, s := range v.stakes {
		otherMatch := func(other *stake) bool { return p.matches[other.counter.RuleIndex] != p.matches[s.counter.RuleIndex] }
		if tally := p.tallyOf(s); !tally.confirmed {
			own := s.rule().Rejection.Body != nil && slices.Contains(named, s) && !slices.ContainsFunc(named, otherMatch)
			tally.confirmed = own || s.statesCapacity()
		}
	}
}

func (s *stake) statesCapacity() bool {
	return s.answer.capacity == s.counter.most && s.rule().Report != policies.ReportNever
}

// assumedOf names an open assumption about how the stake's rule counts, or "".
func (p *pass) assumedOf(s *stake, kind flawKind) string {
	r := s.rule()
	var paths []string
	for _, field := range []string{"limit", "per", "burst", "algorithm", "align", "by", "cost", "count-rejections"} {
		paths = append(paths, r.Name+"."+field)
	}
	if name := r.Cost.Attribute; name != "" && kind != tooMany && s.Attributes[name] == "" && s.caller.Attributes[name] == "" {
		paths = append(paths, "attributes."+name) // The target may find a cost where we found none.
	}
	if s.gate {
		paths = append(paths, r.Name+".charged-by")
	}
	if s.counter.lockout > 0 || r.ChargedBy != nil && s.counter.everRefused {
		paths = append(paths, r.Name+".lockout")
	}
	given := s.caller.Attributes[policies.AttrPlan]
	for plan, changes := range p.policy.Plans {
		if _, differs := changes[r.Name]; differs && given == "" {
			paths = append(paths, "default-plan")
		} else if differs && given == plan {
			paths = append(paths, "plans."+plan+"."+r.Name)
		}
	}
	return p.policy.Assumes(paths...)
}

// quote shows text from the target, without secrets and not too long.
func (p *pass) quote(text string) string { return yamlfile.Quote(p.Scrub(text)) }
