package tune

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/limitrig/limitrig/reference/evidence"
)

var english = message.NewPrinter(language.English)

// conclude turns the simulation of the lead into the result of the search.
func (s *search) conclude(r *evidence.Result, complete bool) {
	r.Best, r.Checks = map[string]evidence.Value{}, []evidence.Check{}
	r.Tuning = &evidence.Tuning{Tried: len(s.trials) - len(s.invalid()), Complete: complete}
	if hollow := s.hollow(r); hollow != "" {
		r.Verdict, r.Summary = evidence.Inconclusive, hollow
		return
	}
	s.describeGoals(r)
	for i, f := range s.fields {
		if r.Tuning.Curves = append(r.Tuning.Curves, s.curve(i)); s.lead.meets() {
			r.Best[f.path] = evidence.Value(f.value(s.lead.at[i]))
		}
	}
	switch r.Summary, r.Notes = s.summary(r), append(s.notes(r), r.Notes...); {
	case r.Partial:
		r.Verdict = evidence.Inconclusive
	case s.lead.meets():
		r.Verdict = evidence.Pass
	default:
		r.Verdict = evidence.Fail
	}
}

// hollow says why the traffic can show nothing, if it cannot.
func (s *search) hollow(r *evidence.Result) string {
	if r.Verdict == evidence.Inconclusive {
		return "There is nothing to tune. " + r.Summary
	}
	for _, rule := range r.Rules {
		if !slices.Contains(s.varied, rule.Name) || s.tried[rule.Name] {
			continue
		}
		if rule.Lacks != nil {
			return english.Sprintf("The rule %s cannot be tuned on this traffic, which has no %s.", rule.Name, strings.Join(rule.Lacks, " or "))
		}
		return english.Sprintf("The rule %s cannot be tuned on this traffic, as no request meets it.", rule.Name)
	}
	return ""
}

func (s *search) describeGoals(r *evidence.Result) {
	for i, m := range s.measures {
		measure, f := evidence.Measure{Name: m.name, Goal: m.text}, s.lead.counts[i]
		if m.bound != nil {
			check := evidence.Check{Name: m.name, Outcome: evidence.Passed, Detail: "expected " + m.text + ", seen " + fraction(f, "")}
			if f.Count > m.most(f.Of) {
				check.Outcome = evidence.Failed
			}
			if measure.Share, _ = m.bound.Float64(); !m.share {
				measure.Share /= float64(max(f.Of, 1))
			}
			r.Checks = append(r.Checks, check)
		}
		r.Tuning.Measures = append(r.Tuning.Measures, measure)
	}
}

func fraction(f evidence.Fraction, of string) string {
	return english.Sprintf("%d of %d%s (%s)", f.Count, f.Of, of, evidence.Percent(f.Count, f.Of))
}

// along lists the trials that differ from the lead in at most one field, from the tightest.
func (s *search) along(field int) (trials []*trial) {
	for at, t := range s.trials {
		if t.invalid == nil && at.with(field, 0) == s.lead.at.with(field, 0) {
			trials = append(trials, t)
		}
	}
	slices.SortFunc(trials, func(a, b *trial) int { return cmp.Compare(a.at[field], b.at[field]) })
	return trials
}

// curve keeps the trials next to the lead and an even choice of the rest, less any flat end.
func (s *search) curve(field int) evidence.Curve {
	const most = 100
	c, trials := evidence.Curve{Field: s.fields[field].path}, s.along(field)
	lead := slices.Index(trials, s.lead)
	for n := len(trials); s.fields[field].listed == nil && n > lead+2 && slices.Equal(trials[n-1].counts, trials[n-2].counts); n-- {
		trials = trials[:n-1]
	}
	for i, t := range trials {
		if i == lead {
			c.Chosen = len(c.Trials)
		}
		if max(i-lead, lead-i) <= 2 || i%(len(trials)/most+1) == 0 {
			c.Trials = append(c.Trials, evidence.Trial{Value: evidence.Value(s.fields[field].value(t.at[field])), Meets: t.meets(), Counts: t.counts})
		}
	}
	return c
}

func (s *search) summary(r *evidence.Result) string {
	var figures []string
	for i, m := range s.measures {
		figures = append(figures, fraction(s.lead.counts[i], " "+m.name))
	}
	chosen, outcome := s.fields.describe(s.lead.at), listed(figures)
	best, tried := "tightest", english.Sprintf(" of the %d tried", r.Tuning.Tried)
	if s.loosest {
		best = "loosest"
	}
	if r.Tuning.Complete {
		tried = ""
	}
	if !s.lead.meets() {
		return english.Sprintf("No choice%s meets the goals. The nearest is %s, with %s.", tried, chosen, outcome)
	}
	return english.Sprintf("The %s choice%s that meets the goals is %s. That gives %s.", best, tried, chosen, outcome)
}

func (s *search) notes(r *evidence.Result) (notes []string) {
	if !r.Tuning.Complete && !r.Partial {
		notes = append(notes, "There were too many values to try all, and one that was left out may do better; narrow --vary to a range, or raise --trials.")
	}
	if s.loosest && s.lead.meets() && !s.lead.binds {
		notes = append(notes, "The caps hold although the rule rejects nothing, so any looser value meets them too.")
	}
	for i, f := range s.fields {
		trials := s.along(i)
		looser := trials[slices.Index(trials, s.lead):]
		if j := slices.IndexFunc(looser, func(t *trial) bool { return !t.spares }); j > 0 && f.isAmount() {
			notes = append(notes, english.Sprintf("Rejections do not fall steadily: %s=%s is looser, and misses the goals.", f.path, f.value(looser[j].at[i])))
		}
		if s.lead.meets() && !s.loosest && f.isAmount() && s.lead.at[i] == 0 {
			notes = append(notes, english.Sprintf("%s is at the low end of its range, so the goals do not fix it; try a lower range, or more traffic.", f.path))
		}
		for _, changes := range s.Policy.Plans {
			if _, differs := changes[f.owner]; differs && f.isAmount() {
				notes = append(notes, english.Sprintf("%s is set on every plan; to tune one, vary plans.PLAN.%[1]s.", f.path))
				break
			}
		}
	}
	if invalid := s.invalid(); len(invalid) > 0 {
		notes = append(notes, english.Sprintf("%d choices make no valid policy, such as %v.", len(invalid), invalid[0].invalid))
	}
	return notes
}
