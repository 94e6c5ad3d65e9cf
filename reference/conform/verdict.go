package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A verdict is the checks of a run, as they are being decided.
type verdict struct {
	*judge
	checks   []evidence.Check
	findings []evidence.Finding
	notes    []string
	// unrefused says that no rule refused anything.
	unrefused bool
	// unfilled names the rules that never showed their capacity.
	unfilled []string
	// coverage is a sentence that says how many rules were tested.
	coverage string
}

// decide works from two passes: sole takes the run to be all the traffic there
// was, and proven assumes no more than is known. They may be one.
func (j *judge) decide(sole, proven *pass) *verdict {
	v := &verdict{judge: j, checks: slices.Clone(j.history.Probes)}
	v.unrefused = !slices.ContainsFunc(sole.rules, func(t ruleTally) bool { return t.rejected > 0 })
	v.addCounts(sole)
	v.addResponseChecks(sole)
	causes := j.causes(proven)
	if proven != sole {
		excuse := " Answers varied so much in speed that a stalled clock would look the same; use a URL that answers sooner, or run again when the target is less busy."
		if proven.tolerance > sole.tolerance {
			excuse = " Clocks that stall or disagree would look the same; if they agree, say store.clock: store, and if they may differ, raise --tolerance."
		}
		if proven.foreign {
			excuse = " Other traffic on this identity would look the same; if there is none, pass --exclusive."
		}
		for _, f := range j.causes(sole) {
			if !slices.ContainsFunc(causes, func(c *flaw) bool { return c.rule == f.rule && c.behavioural() || c.flawKey == f.flawKey }) {
				v.set(f, evidence.Undecided, f.Message+excuse)
			}
		}
	}
	for _, f := range sole.flaws {
		if c := v.check(f); c.Outcome == evidence.Passed && !slices.ContainsFunc(causes, func(c *flaw) bool { return c.flawKey == f.flawKey }) &&
			slices.ContainsFunc(causes, func(c *flaw) bool { return c.kind != wrongForm }) && f.assumption == "" {
			if c.Outcome, c.Detail = evidence.Undecided, evidence.Disturbed; len(causes.binding()) == 0 {
				c.Detail = f.Message + " That is not proven; see the notes."
			}
		}
	}
	for i, c := range v.checks {
		if sole.first != nil && c.Name == CheckReplicas && c.Outcome == evidence.Passed {
			v.checks[i].Outcome, v.checks[i].Detail = evidence.Undecided, evidence.Disturbed
		}
	}
	for _, f := range causes {
		v.apply(f)
	}
	if len(sole.policy.Reading) > 0 {
		v.notes = append(v.notes, "The target follows a legal alternative: "+strings.Join(sole.policy.Reading, ", ")+".")
	}
	if sole.first != nil {
		v.notes = append(v.notes, "The first replica is at odds with the policy by itself, so the checks count only its responses.")
	}
	if sole.stalls != nil {
		v.notes = append(v.notes, "Some answers were held up, so times near them are judged as if the target's clock stood still.")
	}
	if extra := sole.tolerance - micros(evidence.FromDuration(j.Tolerance)); extra > 0 {
		v.notes = append(v.notes, fmt.Sprintf("The replicas' clocks may be up to %s apart, so times are judged no more finely.", evidence.Micros(extra)))
	}
	v.addUntested(sole)
	for i := range v.checks {
		if c := &v.checks[i]; slices.Contains(j.Ignore, c.Name) {
			c.Outcome, c.Detail = evidence.Skipped, LeftOut
		}
	}
	return v
}

// causes returns one flaw for each cause. Once a rule's behaviour is wrong, what
// the headers say of it cannot be judged.
func (j *judge) causes(p *pass) flaws {
	causes := j.distinct(p, func(f *flaw) *flaw { return j.diagnose(p, f.rule) })
	for i, f := range causes {
		causes[i] = j.reread(p, f)
	}
	return causes
}

// distinct is causes, with explain to name the cause of a rule's first flaw.
func (j *judge) distinct(p *pass, explain func(*flaw) *flaw) (causes flaws) {
	var broken []string
	for _, f := range p.flaws {
		if f.behavioural() && !slices.Contains(broken, f.rule) {
			broken, causes = append(broken, f.rule), append(causes, explain(f))
		}
	}
	// What lets a caller past one rule lets it past the others too.
	general := causes.binding().where(func(f *flaw) bool { return f.check == CheckSameKey || f.check == CheckReplicas || f.check == CheckRace })
	if len(general) > 0 {
		causes = causes.where(func(f *flaw) bool { return f == general[0] || f.kind != tooMany && !slices.Contains(general, f) })
	}
	isWait := func(f *flaw) bool {
		return slices.ContainsFunc(p.format.Headers, func(h *wire.Header) bool { return h.Waits() && headerCheck(h) == f.check })
	}
	for _, f := range j.overrun(p) {
		switch {
		case f.behavioural(), (f.kind != wrongForm || f.detail == "hopeless") && len(broken) > 0:
		case f.kind == brokenPromise && slices.ContainsFunc(p.flaws, isWait):
		default:
			causes = append(causes, f)
		}
	}
	return causes.where(func(f *flaw) bool { return !slices.Contains(j.Ignore, f.check) })
}

// check returns the check that a flaw falls under, adding it if need be. Only
// checks of behaviour are kept rule by rule.
func (v *verdict) check(f *flaw) *evidence.Check {
	rule := f.rule
	if !f.behavioural() && f.check != CheckCount {
		rule = ""
	}
	return v.find(f.check, rule)
}

func (v *verdict) find(name, rule string) *evidence.Check {
	i := slices.IndexFunc(v.checks, func(c evidence.Check) bool { return c.Name == name && c.Rule == rule })
	if i < 0 {
		i, v.checks = len(v.checks), append(v.checks, evidence.Check{Name: name, Rule: rule, Outcome: evidence.Passed})
	}
	return &v.checks[i]
}

func (v *verdict) set(f *flaw, outcome evidence.Outcome, detail string) {
	if c := v.check(f); c.Outcome != evidence.Failed {
		c.Outcome, c.Detail = outcome, detail
	}
}

// apply makes a cause a finding, or a note if it rests on an assumption.
func (v *verdict) apply(f *flaw) {
	if f.assumption != "" {
		v.notes = append(v.notes, fmt.Sprintf("%s Allowed: %s. Seen: %s. This is no violation, as it rests on an assumption: %s.",
			f.Message, f.Allowed, f.Seen, f.assumption))
		if f.behavioural() {
			v.set(f, evidence.Undecided, f.Message+" That rests on an assumption; --set makes it binding.")
		} else if c := v.check(f); c.Outcome == evidence.Passed && !strings.Contains(c.Detail, "assumption") {
			c.Detail += ", but for an assumption (see the notes)"
		}
		return
	}
	v.set(f, evidence.Failed, f.Message)
	finding := f.Finding
	if finding.Rule = v.check(f).Rule; f.rule != "" && f.kind != wrongForm {
		finding.Clause = f.rule + ": " + finding.Clause
	}
	finding.Evidence = nil
	for _, x := range f.Evidence {
		finding.Evidence = append(finding.Evidence, Scrubbed(x, v.Scrub, 600))
	}
	v.findings = append(v.findings, finding)
}

// Scrubbed returns a copy of x without secrets, and with no text much longer
// than most.
func Scrubbed(x evidence.Exchange, scrub func(string) string, most int) evidence.Exchange {
	clean := func(text string) string { return shorten(scrub(text), most) }
	header := make(map[string][]string, len(x.Header))
	for name, lines := range x.Header {
		for _, line := range lines {
			header[name] = append(header[name], clean(line))
		}
	}
	body := scrub(x.Body)
	x.Header, x.Path, x.Error, x.Body, x.BodyCut = header, clean(x.Path), clean(x.Error), shorten(body, most), x.BodyCut || len(body) > most
	return x
}

// addResponseChecks adds the checks that every response serves.
func (v *verdict) addResponseChecks(p *pass) {
	add := func(name string, count int, what, lacking string) {
		c := v.find(name, "")
		switch {
		case count > 0:
			c.Outcome, c.Detail = evidence.Passed, fmt.Sprintf("%s: %d", what, count)
		case c.Outcome == evidence.Passed && c.Detail == "":
			c.Outcome, c.Detail = evidence.Skipped, lacking
		case c.Outcome == evidence.Passed: // Its probe ran, and gave the judge nothing.
			c.Outcome, c.Detail = evidence.Undecided, lacking
		}
	}
	if slices.ContainsFunc(p.format.Headers, (*wire.Header).Waits) {
		add(CheckRetryAfter, p.punctual, "retries admitted after the promised wait", "no retry came after a promised wait")
	}
	for i, h := range p.format.Headers {
		add(headerCheck(h), p.headers[i].due, "responses with the right value", "no response had to carry it")
	}
	add(CheckStatus, p.statuses, "rejections with the right status", "there was no rejection")
	if slices.ContainsFunc(p.format.Rejections, func(r *wire.Refusal) bool { return r.Body != nil || r.ContentType != "" || r.Absent != nil }) {
		add(CheckBody, p.bodies, "rejections with the right body", "no rejection came with a whole body to compare")
	}
	if len(v.history.Outages) > 0 {
		add(CheckOutage, p.duringOutage, "right answers while the store was down", "no answer came while the store was down")
	}
}

// conclude gives the verdict and its reason.
func (v *verdict) conclude() (evidence.Verdict, string) {
	with := func(outcome evidence.Outcome) []evidence.Check {
		return slices.DeleteFunc(slices.Clone(v.checks), func(c evidence.Check) bool { return c.Outcome != outcome })
	}
	passed, skipped, undecided := with(evidence.Passed), with(evidence.Skipped), with(evidence.Undecided)
	isCount := func(c evidence.Check) bool { return c.Name == CheckCount }
	unasked := slices.DeleteFunc(slices.Clone(skipped), func(c evidence.Check) bool { return c.Detail == LeftOut })
	switch {
	case len(v.findings) > 0:
		return evidence.Fail, Summarise(v.findings)
	case v.history.Stopped != "":
		return evidence.Inconclusive, v.history.Stopped
	case len(undecided) > 0:
		return evidence.Inconclusive, fmt.Sprintf("No violation is proven, but the check %s is inconclusive: %s", undecided[0].Name, sentence(undecided[0].Detail))
	case !slices.ContainsFunc(passed, isCount):
		reason := "no rule both admitted and refused a request"
		if i := slices.IndexFunc(skipped, isCount); i >= 0 {
			reason = skipped[i].Detail
		}
		return evidence.Inconclusive, "Nothing could be checked: " + sentence(reason)
	case v.Strict && len(unasked) > 0:
		for i, c := range v.checks {
			if slices.Contains(unasked, c) {
				v.checks[i].Outcome, v.checks[i].Detail = evidence.Failed, "skipped, under --strict: "+c.Detail
			}
		}
		return evidence.Fail, strictSummary(unasked)
	}
	if v.unfilled != nil {
		return evidence.Pass, fmt.Sprintf("The target follows the policy as far as this shows, but the whole capacity of %s was not seen at once; the probes test that. %s", strings.Join(v.unfilled, " and "), v.coverage)
	}
	if v.Load && v.unrefused {
		return evidence.Pass, "The load stayed under the limit, so no refusal was tested; the target follows the policy as far as that shows."
	}
	return evidence.Pass, fmt.Sprintf("The target follows the policy in all %d checks that ran; %d skipped. %s", len(passed), len(skipped), v.coverage)
}

// Summarise gives the summary of a run that failed.
func Summarise(findings []evidence.Finding) string {
	if len(findings) == 1 {
		return findings[0].Message
	}
	return fmt.Sprintf("%d findings. The first: %s", len(findings), findings[0].Message)
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
