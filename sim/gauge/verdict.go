package gauge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// tolerable says that one request in so many may fail, or go unsent, in a run that passes.
const tolerable = 20

// Conclude adds the figures to the judge's result on a history, and lets them bear
// on its verdict. It is called once, after End.
func (m *Meter) Conclude(r *evidence.Result, h *evidence.History) {
	m.agree(r.Totals)
	r.Load = m.measure()
	if t := m.terms; t.Groups != nil {
		r.Scenario, r.Question, r.Seed, r.Groups = t.Scenario, t.Question, t.Seed, m.shares()
	}
	m.addEndings(r)
	if h.Stopped != "" && r.Verdict == evidence.Inconclusive {
		r.Summary = h.Stopped // It comes before a doubt about a finding.
	}
	passed := r.Verdict == evidence.Pass
	doubts, remarks := m.reservations(r)
	if passed && doubts != nil {
		r.Verdict, r.Summary = evidence.Inconclusive, "No violation is proven, but "+strings.Join(doubts, " And ")
	}
	m.applyThresholds(r, h)
	if !passed {
		remarks = append(doubts, remarks...)
	}
	for _, remark := range remarks {
		if remark = strings.ToUpper(remark[:1]) + remark[1:]; r.Verdict == evidence.Fail {
			r.Notes = append(r.Notes, remark)
		} else {
			r.Summary += " " + remark
		}
	}
}

func (m *Meter) addEndings(r *evidence.Result) {
	for _, p := range m.parts {
		r.Partial = r.Partial || p.Early && r.Verdict != evidence.Fail
		for _, note := range p.Notes {
			if !slices.Contains(r.Notes, note) {
				r.Notes = append(r.Notes, note)
			}
		}
		if p.Predicted != nil && len(m.parts) == 1 {
			r.Load.Predicted, r.Timeline.Edges = p.Predicted, p.Predicted.Timeline.Edges
		}
	}
}

// reservations lists what stood between the load asked for and the verdict. Doubts
// keep a run from passing.
func (m *Meter) reservations(r *evidence.Result) (doubts, remarks []string) {
	add := func(text string, grave bool, bound string, bounded func(Threshold) bool) {
		switch {
		case text == "":
		case !grave || slices.ContainsFunc(m.terms.Thresholds, bounded):
			remarks = append(remarks, text+".")
		case r.Verdict == evidence.Pass:
			doubts = append(doubts, fmt.Sprintf("%s; --threshold '%s' sets what passes.", text, bound))
		default:
			doubts = append(doubts, text+".")
		}
	}
	text, grave := m.failures()
	add(text, grave, "errors<X%", func(t Threshold) bool { return t.subject == "errors" && t.detail == "" && t.below })
	text, grave = m.declines()
	add(text, grave, "errors.4xx<=X%", func(t Threshold) bool { return t.detail == declined })
	if l := r.Load; l.Unsent > 0 {
		text = fmt.Sprintf("the generator sent %d of %d requests", m.requests, m.requests+l.Unsent)
		add(text, tolerable*l.Unsent > m.requests+l.Unsent, "rate>=X%", func(t Threshold) bool { return t.subject == "rate" && !t.below })
	}
	r.Notes = append(r.Notes, m.explanations(r.Load)...)
	return doubts, remarks
}

// failures sets errors against what the limiter let by: its refusals, however many,
// say nothing of the backend's health.
func (m *Meter) failures() (text string, grave bool) {
	all := m.count(class.failed)
	if all == 0 {
		return "", false
	}
	sure := m.count(func(c class) bool { return c.failed() && !c.excused() })
	doubted := m.count(func(c class) bool { return c.unexplained }) > 0 // They may be the limiter's fault.
	first, last := evidence.Micros(1<<62), evidence.Micros(0)
	for _, t := range m.tallies {
		if t.failed() {
			first, last = min(first, t.first), max(last, t.last)
		}
	}
	when := fmt.Sprintf(" (%s, sent from %.1fs to %.1fs)", m.commonest(class.failed), max(first, 0).Seconds(), last.Seconds())
	const few = 2 // A tight limit admits so little that one or two are a large share by chance.
	total := m.count(class.forBackend)
	behind := tolerable*sure > total && (sure > few || 2*sure >= total)
	if behind || sure == all {
		return fmt.Sprintf("%d of the %d requests that were not rejected ended in errors", all, m.count(class.unrejected)) + when, behind || doubted
	}
	ended := m.count(class.ended)
	return fmt.Sprintf("%d of %d requests ended in errors", all, ended) + when, tolerable*all > ended || doubted
}

// declines tells of admitted requests that the backend turned down. If nearly all
// were, the load did not do the work that it was meant to.
func (m *Meter) declines() (text string, grave bool) {
	n, admitted := m.count(class.declined), m.count(ofKind(conform.Admitted))
	if m.count(ofKind(conform.Rejected)) > 0 { // That shows that they met the limiter.
		n -= m.count(class.wrongPassword)
	}
	if tolerable*n <= admitted {
		return "", false
	}
	return fmt.Sprintf("%d of the %d admitted requests did not succeed (%s)", n, admitted, m.commonest(class.declined)), tolerable*(admitted-n) < admitted
}

// commonest names what most of some samples ended in.
func (m *Meter) commonest(wanted func(class) bool) (name string) {
	counts := map[string]int64{}
	for _, t := range m.tallies {
		own := string(t.failure)
		if own == "" {
			own = fmt.Sprint("status ", t.status)
		}
		if wanted(t.class) {
			if counts[own] += t.count; counts[own] > counts[name] {
				name = own
			}
		}
	}
	if len(counts) > 1 {
		return "mostly " + name
	}
	return name
}

func (m *Meter) explanations(l *evidence.Load) (notes []string) {
	if l.Behind {
		starved := int64(0)
		for _, p := range m.parts {
			starved += p.Starved
		}
		cause := "This machine could not keep up, which is no fault of the target; lower the rate, or divide it with --shard."
		if 100*starved > m.requests {
			cause = fmt.Sprintf("All %d workers were busy; raise --workers, unless this machine is out of processor time.", m.terms.Workers)
		}
		unsent := "though all were sent"
		if l.Unsent > 0 {
			unsent = fmt.Sprintf("and %d not at all", l.Unsent)
		}
		notes = append(notes, fmt.Sprintf("The generator fell behind: 1%% of requests left over %s late, %s. The latencies include that. %s", l.Lateness.P99, unsent, cause))
	}
	if n := l.Errors[string(send.Local)]; n > 0 {
		notes = append(notes, fmt.Sprintf("This machine ran out of files or ports for %d requests, which is no fault of the target; lower --workers.", n))
	}
	due := func(c class) bool { return c.failed() && c.kind == conform.Unknown && c.status >= 400 && !c.room }
	if l.Rejected.Count == 0 && 2*m.count(due) > m.count(class.failed) {
		notes = append(notes, fmt.Sprintf("Nothing was rejected, and the errors (%s) came when refusals were due. "+
			"If that is how the limiter refuses, say so with --set rejection.status.", m.commonest(due)))
	}
	if n := l.Errors[unexplained]; n > 0 {
		notes = append(notes, fmt.Sprintf("%d responses have the status of a rejection, and count as errors: no rule had cause to refuse them, "+
			"or they are unlike the others. The limiter may be stricter than the policy, or spent by other traffic. %s", n, ambiguity))
	}
	return notes
}
