package conform

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A meaning is another way to read a header's times.
type meaning struct {
	// words end the sentence "Every value is right if", and remedy, if set, "If that is meant,".
	words, remedy string
	policy        *policies.Policy
	// early says that it rounds some values down, and ofRule that it changes the rule, which all headers describe.
	early, ofRule bool
}

// reread explains a header's wrong times by the other meanings under which all its
// values are right. It returns any other flaw as it is.
func (j *judge) reread(p *pass, f *flaw) *flaw {
	i := slices.IndexFunc(p.format.Headers, func(h *wire.Header) bool { return headerCheck(h) == f.check })
	if j.Literal || i < 0 || f.kind != wrongValue || f.rule == "" || f.assumption != "" || !f.claim.Quantity.Timed() && f.claim.Quantity != "" {
		return f
	}
	h, r := p.format.Headers[i], p.reading
	j = j.upTo(f, mostKept)
	// Where windows really begin is known now, so the first wrong value is the real one.
	r.phases = p.grids
	informed := j.run(r).flaws.misstatement(h)
	if informed == nil { // It is not in what is kept of the run.
		return f
	}
	found := *f
	if informed.claim.Quantity.Timed() && informed.assumption == "" && informed.rule == f.rule {
		found.Finding, found.claim = informed.Finding, informed.claim
		found.Count = f.Count
	}
	r.phases = nil
	fitting := slices.DeleteFunc(meanings(r.policy, h, f.rule), func(m meaning) bool { return !j.bearsOut(r, m, h) })
	if len(fitting) > 0 {
		found.word(h, fitting)
	}
	return &found
}

// upTo returns a judge of the run up to a flaw and so many exchanges past it, as a long run shows no more.
func (j *judge) upTo(f *flaw, more int) *judge {
	last := f.Evidence[len(f.Evidence)-1].Sent
	at, _ := slices.BinarySearchFunc(j.exchanges, last, func(x *evidence.Exchange, sent evidence.Micros) int { return int(x.Sent - sent) })
	shorter := *j
	shorter.exchanges = j.exchanges[:min(at+more, len(j.exchanges))]
	return &shorter
}

// bearsOut reports that a meaning leaves a header without a wrong value.
func (j *judge) bearsOut(r reading, m meaning, h *wire.Header) bool {
	if r.policy = m.policy; m.policy == nil {
		return false
	}
	p := j.run(r)
	if m.ofRule {
		return !p.doubtful()
	}
	return p.flaws.misstatement(h) == nil && p.flaws.behaviour() == nil
}

func (f *flaw) word(h *wire.Header, fitting []meaning) {
	var words []string
	for _, m := range fitting {
		words = append(words, m.words)
	}
	f.Hint = "Every value is right if " + strings.Join(words, ", or if ") + "."
	switch early := !slices.ContainsFunc(fitting, func(m meaning) bool { return !m.early }); {
	case early && h.Round == policies.RoundUp:
		f.Hint = strings.TrimSuffix(f.Hint, ".") + "; " + tooEarly + "."
		if value := micros(f.claim.Value); f.claim.Quantity != "" && !h.Notation.Unit.Absolute() && f.Message != misstates(h, f.claim, "is too high") {
			f.Message, f.Allowed, f.Seen = misstates(h, f.claim, "is too low"), h.Notation.Write(value+h.Notation.Step()), h.Notation.Write(value)
		}
	case len(fitting) == 1 && fitting[0].remedy != "":
		f.Hint += " If that is meant, " + fitting[0].remedy + "."
	}
}

var (
	quantityWords = map[policies.Quantity]string{
		policies.QReset: "when the whole allowance is back", policies.QNext: "when some of the allowance comes back",
	}
	unitWords = map[policies.Unit]string{
		policies.AsSeconds: "a wait in seconds", policies.AsMilliseconds: "a wait in milliseconds",
		policies.AsEpoch: "an epoch time in seconds", policies.AsEpochMilliseconds: "an epoch time in milliseconds",
	}
	roundingWords = map[policies.Rounding]string{policies.RoundUp: "up", policies.RoundDown: "down", policies.RoundNearest: "to the nearest"}
)

// meanings lists the usual ways in which a header's times differ from what its policy says.
func meanings(p *policies.Policy, h *wire.Header, rule string) (all []meaning) {
	set := func(words, field, value string) meaning {
		return meaning{words: words, policy: amended(p, "headers."+h.Name, field+"="+value), remedy: fmt.Sprintf("give the header %s: %s", field, value)}
	}
	for _, round := range []policies.Rounding{policies.RoundUp, policies.RoundDown, policies.RoundNearest} {
		if m := set("it is rounded "+roundingWords[round], "round", string(round)); round != h.Round {
			m.early = round != policies.RoundUp
			all = append(all, m)
		}
	}
	for _, unit := range []policies.Unit{policies.AsSeconds, policies.AsMilliseconds, policies.AsEpoch, policies.AsEpochMilliseconds} {
		if unit != h.As && unitWords[h.As] != "" {
			all = append(all, set("it is "+unitWords[unit], "as", string(unit)))
		}
	}
	if h.Accuracy != policies.WholeWindow && p.Rule(rule).Algorithm != policies.TokenBucket {
		all = append(all, set("it is always a whole window away", "accuracy", string(policies.WholeWindow)))
	}
	if p.Rule(rule).Algorithm != policies.FixedWindow { // Its allowance comes back all at once.
		return append(all, otherQuantities(p, h)...)
	}
	return append(all, meaning{
		words: fmt.Sprint("the window is longer than ", p.Rule(rule).Per), remedy: fmt.Sprintf("pass --set %s.per=PERIOD", rule), ofRule: true,
		policy: amended(p, rule, "align=unspecified", fmt.Sprint("per=", policies.Duration(slices.Max(usualPeriods)))),
	})
}

// otherQuantities takes a header to state the return of all the allowance for that of some, or the other way about.
func otherQuantities(p *policies.Policy, h *wire.Header) []meaning {
	due, stated := policies.QReset, policies.QNext
	switch {
	case h.Value.Sole() == policies.QRetryAfter:
		return []meaning{{words: "it says " + quantityWords[policies.QReset], policy: amended(p, "headers."+h.Name, "value=reset", "on=[rejected]")}}
	case states(h, stated):
		due, stated = stated, due
	case !states(h, due):
		return nil
	}
	var fields []string
	for field, t := range map[string]policies.Template{"value": h.Value, "each": h.Each} {
		if t.Sole() == due {
			fields = append(fields, field+"="+string(stated))
		} else if t.Has(due) {
			fields = append(fields, field+"="+strconv.Quote(strings.ReplaceAll(t.Source, "{"+string(due)+"}", "{"+string(stated)+"}")))
		}
	}
	return []meaning{{
		words: "it says " + quantityWords[stated], policy: amended(p, "headers."+h.Name, fields...),
		remedy: fmt.Sprintf("write %s in place of %s in the policy", stated, due),
	}}
}
