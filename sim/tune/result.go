package tune

import (
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim"
)

var english = message.NewPrinter(language.English)

// conclude turns the simulation of the lead into the result of the search.
func (s *search) conclude(r *evidence.Result) {
	r.Best, r.Checks = map[string]evidence.Value{}, []evidence.Check{}
	r.Tuning = &evidence.Tuning{Tried: len(s.valid()), Complete: s.complete}
	if hollow := s.hollow(); hollow != "" {
		r.Verdict, r.Summary = evidence.Inconclusive, hollow
		return
	}
	s.describeGoals(r)
	for i, f := range s.fields {
		if r.Tuning.Curves = append(r.Tuning.Curves, s.curve(i)); s.lead.meets() {
			r.Best[f.path] = evidence.Value(f.value(s.lead.at[i]))
		}
	}
	switch r.Summary, r.Notes = s.summary(r)+r.Beware(), append(s.notes(r.Partial), r.Notes...); {
	case r.Partial:
		r.Verdict = evidence.Inconclusive
	case s.lead.meets():
		r.Verdict = evidence.Pass
	default:
		r.Verdict = evidence.Fail
	}
}

// hollow says why the traffic can show nothing, if it cannot.
func (s *search) hollow() string {
	r := s.leadResult
	if r.Verdict == evidence.Inconclusive && !r.Partial {
		return "There is nothing to tune. " + r.Summary
	}
	for i := range s.measures {
		if why := s.emptyGoal(i); why != "" {
			return english.Sprintf("The goal on %s says nothing, as %s.", s.measures[i].name(), why)
		}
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
	return s.unreached()
}

// emptyGoal says why a goal does not test what it seems to, if it does not.
func (s *search) emptyGoal(goal int) string {
	m, groups := &s.measures[goal], s.leadResult.Groups
	switch {
	case m.bound == nil:
		return ""
	case s.lead.counts[goal].Of == 0:
		return "no request falls under it"
	case !m.byPlan:
		groups = m.shares(s.leadResult)
	}
	for _, g := range groups {
		if g.Uncounted == nil {
			continue
		}
		// Another rule could only lower what a cap counts, and a log cannot be given what it lacks.
		invented := s.Scenario.Traffic[slices.Index(s.Scenario.GroupNames(), g.Name)].Log == nil
		matters := func(gap evidence.Gap) bool {
			return slices.Contains(s.varied, gap.Rule) || invented && m.quantity != admitted
		}
		if i := slices.IndexFunc(g.Uncounted, matters); i >= 0 {
			return sim.GapWords(g.Name, g.Uncounted[i])
		}
	}
	return ""
}

func (s *search) describeGoals(r *evidence.Result) {
	for i, m := range s.measures {
		measure, f := evidence.Measure{Name: m.name(), Goal: m.text}, s.lead.counts[i]
		if m.bound != nil {
			check := evidence.Check{Name: m.name(), Outcome: evidence.Passed, Detail: "expected " + m.text + ", seen " + m.seen(f, "")}
			if !m.metBy(f) {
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

// seen writes a count of some things, with its share or, if the bound is a rate, its rate.
func (m *measure) seen(f evidence.Fraction, things string) string {
	if m.per != "" {
		return english.Sprintf("%v/%s (%d of %d%s)", number.Decimal(float64(f.Count)/m.periods, number.MaxFractionDigits(2)), m.per, f.Count, f.Of, things)
	}
	return english.Sprintf("%d of %d%s (%s)", f.Count, f.Of, things, evidence.Percent(f.Count, f.Of))
}

func (s *search) summary(r *evidence.Result) string {
	var figures []string
	for i, m := range s.measures {
		figures = append(figures, m.seen(s.lead.counts[i], " "+m.name()))
	}
	chosen, outcome, tried := s.fields.describe(s.lead.at), sim.List(figures), english.Sprintf(" of the %d tried", r.Tuning.Tried)
	if r.Tuning.Complete {
		tried = ""
	}
	if s.lead.meets() {
		return english.Sprintf("The %sest choice%s that meets the goals is %s. That gives %s.", s.betterWord(), tried, chosen, outcome)
	}
	summary := english.Sprintf("No choice%s meets the goals. The nearest is %s, with %s.", tried, chosen, outcome)
	if r.Partial {
		return summary
	}
	return summary + s.obstacle()
}

// betterWord is to be followed by -er or -est.
func (s *search) betterWord() string {
	if s.loosest {
		return "loos"
	}
	return "tight"
}
