package tune

import (
	"math"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/sim"
)

// obstacle says what stands in the way of the goals, if the trials show it.
func (s *search) obstacle() string {
	all := s.valid()
	switch holding, sparing := s.conflict(); {
	case sparing == nil:
		return s.whoRejects(all[len(all)-1])
	case holding == nil:
		return english.Sprintf(" Even %s admits more than a cap allows.", s.fields.describe(all[0].at))
	default:
		return english.Sprintf(" The goals conflict: the caps hold up to %s, and the rejections are few enough only from %s.",
			s.fields.describe(holding.at), s.fields.describe(sparing.at))
	}
}

// whoRejects names the rules that reject in the loosest trial, and what to do about it.
func (s *search) whoRejects(loosest *trial) string {
	var parts []string
	worst := slices.Index(loosest.byRule, slices.Max(loosest.byRule))
	for i, n := range loosest.byRule {
		if n > 0 {
			parts = append(parts, english.Sprintf("%d under %s", n, s.Policy.Rules[i].Name))
		}
	}
	chosen, rule := s.fields.describe(loosest.at), s.Policy.Rules[worst].Name
	switch {
	case parts == nil:
		return english.Sprintf(" With %s no rule rejects anything, so the rejections are those of a store that fails closed.", chosen)
	case !slices.Contains(s.varied, rule):
		return english.Sprintf(" Even with %s, the rejections are %s; vary %s.limit.", chosen, sim.List(parts), rule)
	}
	return english.Sprintf(" Even with %s, the rejections are %s; widen the range, or vary what else limits those callers.", chosen, sim.List(parts))
}

func (s *search) notes(stopped bool) (notes []string) {
	if !s.complete && !stopped {
		notes = append(notes, s.doubt())
	}
	if s.loosest && s.lead.meets() && !s.lead.binds {
		notes = append(notes, "The caps hold although the rule rejects nothing, so any looser value meets them too.")
	}
	for _, i := range s.fields.amounts() {
		notes = append(notes, s.unsteady(i)...)
		if s.lead.meets() && !s.loosest && s.lead.at[i] == 0 {
			notes = append(notes, english.Sprintf("%s is at the low end of its range, so the goals do not fix it; try a lower range, or more traffic.", s.fields[i].path))
		}
	}
	if invalid := s.invalid(); len(invalid) > 0 {
		notes = append(notes, english.Sprintf("%d choices make no valid policy, such as %v.", len(invalid), invalid[0].invalid))
	}
	return append(notes, s.planNotes()...)
}

// doubt says how fine an incomplete search was.
func (s *search) doubt() string {
	var sentences []string
	if s.lead.meets() {
		sentences = append(sentences, english.Sprintf("One step %ser misses the goals.", s.betterWord()))
	}
	if margin := s.margin(); margin > 0 {
		sentences = append(sentences, english.Sprintf("Not all combinations were searched, and another may be up to %.0f%% %ser.", math.Ceil(100*margin), s.betterWord()))
	}
	var steps []string
	for _, i := range s.fields.amounts() {
		if step := s.widestStep(i); step > 1 {
			steps = append(steps, english.Sprintf("%s in steps of up to %.0f", s.fields[i].path, step))
		}
	}
	if !s.steady() && steps != nil {
		sentences = append(sentences, english.Sprintf("Rejections need not fall steadily here, so a value that was left out may do better: the search tried %s.", sim.List(steps)))
	}
	return strings.Join(append(sentences, "To try more, raise --trials or narrow --vary to a range."), " ")
}

// margin is the share of the lead's allowance by which the unsearched boxes could beat it.
func (s *search) margin() (most float64) {
	if s.lead.meets() {
		for _, b := range s.clip(s.unsearched) {
			most = max(most, math.Abs(s.fields.allowance(s.best(b))/s.fields.allowance(s.lead.at)-1))
		}
	}
	return most
}

// widestStep is the furthest apart that two trials are which have a rival of the lead between them.
func (s *search) widestStep(field int) (widest float64) {
	f, previous := &s.fields[field], int64(0)
	for _, t := range s.line(s.lead.at, field) {
		if at := t.at[field]; at > previous+1 && at <= s.whole().high[field] && s.beats(t.at.with(field, at-1)) {
			widest = max(widest, f.size(at)-f.size(previous))
		}
		previous = t.at[field]
	}
	return widest
}

// unsteady names the values that are looser than the lead's and reject too many.
func (s *search) unsteady(field int) []string {
	f := &s.fields[field]
	missing := slices.DeleteFunc(s.line(s.lead.at, field), func(t *trial) bool { return t.invalid != nil || t.spares || t.at[field] < s.lead.at[field] })
	if len(missing) == 0 || !s.lead.spares {
		return nil
	}
	more := ""
	if len(missing) > 1 {
		more = ", as do some up to " + f.value(missing[len(missing)-1].at[field])
	}
	return []string{english.Sprintf("Rejections do not fall steadily: %s=%s is looser, and misses the goals%s.", f.path, f.value(missing[0].at[field]), more)}
}
