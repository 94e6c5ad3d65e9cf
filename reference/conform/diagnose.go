package conform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A diagnosis looks for the cause of a rule's flaws of behaviour, which are already proven.
type diagnosis struct {
	*judge
	// proof is the pass that found them, and tally what it saw of the rule.
	proof *pass
	tally *ruleTally
	rule  string
	seen  flaws
	conduct
}

// A fit is a theory that explains the whole history, and the pass in which it does.
type fit struct {
	theory
	pass *pass
}

// diagnose returns the first flaw of behaviour on a rule, under the check and in
// the words of its cause. If several causes fit, or none, it gives the symptom.
func (j *judge) diagnose(p *pass, rule string) *flaw {
	d := &diagnosis{
		judge: j, proof: p, rule: rule, tally: &p.rules[slices.Index(p.policy.RuleNames(), rule)],
		seen: p.flaws.where(func(f *flaw) bool { return f.rule == rule && f.behavioural() }),
	}
	const enough = 100_000 // to tell causes apart
	d.judge = j.upTo(d.seen[len(d.seen)-1], enough)
	d.conduct = d.observe()
	found, cause := d.explain()
	found.check, found.Check, found.Message, found.Hint, found.Count = cause.check, cause.check, cmp.Or(cause.message, found.Message), cause.hint, 0
	for _, f := range d.seen {
		found.Count += f.Count
	}
	if cause.check == CheckCount && d.tally.limit.Bucket != nil && !d.tally.followed && d.tally.rejected > 0 {
		found.Hint = strings.TrimSpace(found.Hint + " The refill was not probed, and a wrong rate can look the same.")
	}
	return &found
}

// explain returns the flaw to show, and what to say of it.
func (d *diagnosis) explain() (flaw, theory) {
	found, check := plainest(d.seen)
	if d.tally.rejected == 0 {
		return found, d.unlimited()
	}
	tiers := d.theories
	if d.Load && d.tally.limit.Bucket != nil && found.late && !found.idle { // Kept empty, a bucket shows only its rate.
		if check, tiers = CheckRefill, nil; !d.excerpt { // An opening is too short to tell rates apart.
			tiers = func() []tier { return []tier{{periods: true}} }
		}
	}
	var fits []fit
	if tiers != nil && (!d.excerpt || d.first(d.run(d.proof.reading), "") != nil) { // Any theory fits an opening without a flaw.
		fits = d.fitting(tiers())
	}
	if len(fits) == 0 {
		return found, d.symptom(check, &found)
	}
	var causes []string
	for _, f := range slices.Backward(fits) {
		if found = d.locate(f); f.message == "" {
			f.theory = d.symptomUnder(f.check, found.kind)
			f.message = cmp.Or(f.message, found.Message)
		}
		if len(fits) == 1 {
			return found, f.theory
		}
		causes = slices.Insert(causes, 0, strings.ToLower(f.message[:1])+strings.TrimSuffix(f.message[1:], "."))
	}
	return found, theory{check: fits[0].check, hint: "More than one cause fits: " + strings.Join(causes, "; or ") + "."}
}

// first returns a pass's first flaw of behaviour on the rule, under a check if one is given.
func (d *diagnosis) first(p *pass, check string) *flaw {
	return p.flaws.where(func(f *flaw) bool { return f.rule == d.rule && (check == "" || f.check == check) }).behaviour()
}

// locate picks the flaw to show for a cause. Where windows really begin is known
// now, so the first flaw is the real one.
func (d *diagnosis) locate(f fit) flaw {
	if f.pass == nil || f.pass.rules[d.tally.limit.RuleIndex].limit.Per != d.tally.limit.Per {
		return *d.seen[0]
	}
	informed := d.proof.reading
	informed.phases, informed.brief, informed.focus = f.pass.grids, true, d.rule
	return *cmp.Or(d.first(d.run(informed), f.without), d.first(d.proof, f.without), d.seen[0])
}

// fitting returns the causes that fit, from the first tier that has any.
func (d *diagnosis) fitting(tiers []tier) []fit {
	for _, tier := range tiers {
		var fits []fit
		for _, t := range tier.theories {
			if slices.ContainsFunc(fits, func(f fit) bool { return f.covers(t) }) || t.rivalOnly && fits == nil {
				continue
			}
			if t.observed {
				fits = append(fits, fit{theory: t})
			} else if p := d.try(t); p != nil && !p.broken() {
				if t.further != nil {
					if further := d.try(*t.further); further != nil && !further.broken() {
						t.message = t.further.message
					}
				}
				fits = append(fits, fit{t, p})
			}
		}
		if tier.periods {
			fits = append(fits, d.fitPeriod()...)
		}
		if len(fits) > 1 {
			fits, _ = d.witnessed(fits, varies)
		}
		if len(fits) > 0 {
			return fits
		}
	}
	return nil
}

// witnessed keeps the fits under which the chosen headers tell the truth, if there
// are any: a target's headers mostly come from the counter that it really keeps.
func (d *diagnosis) witnessed(fits []fit, chosen func(*wire.Header) bool) (_ []fit, some bool) {
	kept := slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return !d.truthful(f, chosen) })
	whole := func(f fit) bool { return f.without == "" }
	if len(kept) == 0 || slices.ContainsFunc(fits, whole) && !slices.ContainsFunc(kept, whole) { // What is set aside cannot lie.
		return fits, false
	}
	return kept, true
}

// truthful reports that some of the chosen headers were sent, and that all their values agree with a fit.
func (d *diagnosis) truthful(f fit, chosen func(*wire.Header) bool) (heard bool) {
	if f.pass == nil {
		return false
	}
	r := f.pass.reading
	r.brief = false
	p := d.upTo(d.seen[len(d.seen)-1], mostKept).run(r)
	for i, h := range p.format.Headers {
		if !chosen(h) {
			continue
		}
		if p.flaws.misstatement(h) != nil {
			return false
		}
		heard = heard || p.headers[i].latest != nil && p.headers[i].latest[d.tally.limit.RuleIndex] != nil
	}
	return heard
}

// varies reports a header that follows the counter, and so cannot be a mere copy of the policy.
func varies(h *wire.Header) bool {
	return statesTime(h) || states(h, policies.QRemaining, policies.QUsed)
}

func statesTime(h *wire.Header) bool {
	return states(h, policies.QReset, policies.QNext, policies.QRetryAfter)
}

// states reports that a header states any of the quantities.
func states(h *wire.Header, quantities ...policies.Quantity) bool {
	return slices.ContainsFunc(quantities, func(q policies.Quantity) bool { return h.Value.Has(q) || h.Each.Has(q) })
}

// try judges behaviour under a theory. It returns nil if the theory makes no sense here.
func (d *diagnosis) try(t theory) (p *pass) {
	j, r := d.judge, d.proof.reading
	if t.racing {
		j = d.withRacesMarked()
	}
	if t.without != "" && !slices.ContainsFunc(j.exchanges, func(x *evidence.Exchange) bool { return x.Probe == t.without }) {
		return nil
	}
	if t.perReplica {
		r.policy = apart(r.policy)
	} else {
		r.policy = amended(r.policy, d.rule, t.settings...)
	}
	if r.policy == nil {
		return nil
	}
	r.without, r.brief, r.focus, r.foreign, r.perConnection = t.without, true, d.rule, false, t.perConnection
	if t.copies > 0 { // So loose a bound fits much; no one connection may break the tight one.
		single := r
		if single.perConnection, single.lenient, r.copies = true, true, t.copies; j.run(single).broken() {
			return nil
		}
	}
	variants := []reading{r}
	if rule := r.policy.Rule(d.rule); rule.Algorithm != j.policy.Rule(d.rule).Algorithm || rule.Align == policies.Unspecified {
		variants = r.variants()
	}
	for _, variant := range variants {
		if p = j.run(variant); !p.broken() {
			break
		}
	}
	return p
}

// amended returns p with other values, each as FIELD=VALUE, in one rule or
// section. It returns nil if they make no sense there.
func amended(p *policies.Policy, place string, fields ...string) *policies.Policy {
	if len(fields) == 0 {
		return p
	}
	settings := make([]policies.Setting, len(fields))
	for i, field := range fields {
		var err error
		if settings[i], err = policies.ParseSetting(place + "." + field); err != nil {
			return nil
		}
	}
	changed, err := p.With(settings...)
	if err != nil {
		return nil
	}
	return changed
}
