package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A headerTally is what a pass has seen of one header.
type headerTally struct {
	// due counts the responses that had to carry it.
	due int
	// clocks bound the clock behind its absolute times, by replica.
	clocks map[int]*headerClock
	// latest is the last exchange in which it spoke of each rule.
	latest []*evidence.Exchange
	bands  bands
}

// A saying is one statement of one header.
type saying struct {
	header int
	wire.Statement
}

var occasions = [...]policies.Occasion{Admitted: policies.OnAdmitted, Rejected: policies.OnRejected, Unauthorized: policies.OnUnauthorized}

// judgeHeaders checks that each header is there when due and well formed, and
// then, if the decision was legal, that what it says fits the counter.
func (p *pass) judgeHeaders(v *visit, legal bool) {
	reported := make([]saying, 0, 8) // These must all describe one rule.
	for i, h := range p.format.Headers {
		subjects := v.subjects(h)
		for _, statement := range p.readHeader(v, i, subjects) {
			said := saying{i, statement}
			switch named := filter(v.stakes, func(s *stake) bool { return s.rule().Name == statement.Rule }); {
			case !legal || len(v.stakes) == 0:
			case statement.Rule != "" && (len(named) == 0 || !statement.Listed && !slices.Contains(subjects, named[0])):
				p.wrongRule(v, i, p.quote(statement.Rule), subjects)
			case statement.Rule != "":
				p.judgeSayings(v, []saying{said}, named)
			case statement.Listed:
				p.judgeSayings(v, []saying{said}, v.stakes)
			case h.Rule != "" || h.Waits():
				p.judgeSayings(v, []saying{said}, subjects)
			default:
				reported = append(reported, said)
			}
		}
	}
	if len(reported) > 0 {
		p.judgeSayings(v, reported, v.subjects(p.format.Headers[reported[0].header]))
	}
	if legal {
		p.teachSilentLenses(v)
	}
}

// subjects lists the rules that a header may describe.
func (v *visit) subjects(h *wire.Header) []*stake {
	hidden := func(s *stake) bool { return s.suspect && s.rule().Report == policies.ReportNever }
	others := v.kind != Rejected || slices.ContainsFunc(v.stakes, hidden)
	return filter(v.stakes, func(s *stake) bool {
		switch r := s.rule(); {
		case h.Rule != "":
			return r.Name == h.Rule
		case h.Value.Source == "":
			return true
		case h.Waits() && v.kind == Rejected: // It may wait for every later rule that would refuse.
			reached := slices.ContainsFunc(v.stakes, func(other *stake) bool { return other.suspect && other.stage <= s.stage })
			return s.suspect || reached && s.explains(behaviour, s.refusable, false)
		default:
			return s.suspect && !hidden(s) || others && !s.gate && r.Report == policies.ReportAlways
		}
	})
}

// readHeader judges a header's presence and form, and returns what it says.
func (p *pass) readHeader(v *visit, i int, subjects []*stake) []wire.Statement {
	h, on := p.format.Headers[i], occasions[v.kind]
	lines := v.answer.fields[i].lines
	required := h.Due(on) && (len(subjects) > 0 || v.kind == Unauthorized && p.format.Fallback != nil && h.Rule == "")
	mayBeHopeless, hopeless := v.hopeless()
	switch {
	case h.Waits() && lines != nil && !h.Due(on) && v.kind == Admitted:
		p.wrongForm(v, h, "unexpected", fmt.Sprintf("%s is sent with an admitted request.", h.Name), "on rejections only")
	case h.Waits() && lines != nil && hopeless:
		p.wrongForm(v, h, "hopeless", fmt.Sprintf("%s promises a wait for a cost that can never fit.", h.Name), "no such header")
	case !required || h.Waits() && mayBeHopeless && lines == nil:
	case lines == nil:
		p.headers[i].due++
		p.wrongForm(v, h, "missing", fmt.Sprintf("%s is missing from a response with status %d.", h.Name, v.Status), "on every response that is "+join(h.On))
	default:
		p.headers[i].due++
		statements, err := p.parse(v.answer, i)
		if err != nil {
			p.wrongForm(v, h, "form", fmt.Sprintf("%s %s.", h.Name, err), describeHeader(h))
		}
		if err == nil || h.Notation.Unit == policies.AsHTTPDate {
			return statements
		}
	}
	return nil
}

// hopeless reports whether a cost that can never fit may have caused the
// refusal, and whether it must have.
func (v *visit) hopeless() (may, must bool) {
	suspects := filter(v.stakes, func(s *stake) bool { return s.suspect })
	i := slices.IndexFunc(suspects, (*stake).hopeless)
	return i >= 0, i >= 0 && suspects[0].stage == suspects[len(suspects)-1].stage
}

func (p *pass) wrongForm(v *visit, h *wire.Header, detail, message, allowed string) {
	f := p.note(flawKey{check: headerCheck(h), kind: wrongForm, detail: detail}, v.Exchange)
	if f == nil {
		return
	}
	f.Message, f.Clause, f.Allowed, f.Seen = message, "headers."+h.Name, allowed, "no such header"
	if lines := v.Header[h.Key]; lines != nil {
		f.Seen = p.quote(strings.Join(lines, ", "))
	}
	f.assumption = p.policy.Assumes("headers."+h.Name+".on", "headers."+h.Name+".as")
}

func (p *pass) wrongRule(v *visit, header int, described string, subjects []*stake) {
	h := p.format.Headers[header]
	f := p.note(flawKey{check: headerCheck(h), kind: wrongValue, detail: "rule"}, v.Exchange)
	if f == nil {
		return
	}
	var names, paths []string
	for _, s := range subjects {
		names = append(names, s.rule().Name)
	}
	for _, s := range v.stakes {
		if s.suspect && s.rule().Report == policies.ReportNever || s.rule().Name == described {
			paths = append(paths, s.rule().Name+".report")
		}
	}
	f.Message, f.Clause = "The headers describe the wrong rule.", "headers."+h.Name
	f.Allowed, f.Seen, f.assumption = "the rule "+strings.Join(names, " or "), "the rule "+described, p.policy.Assumes(paths...)
}

// judgeSayings checks statements that are all about one of the subjects.
func (p *pass) judgeSayings(v *visit, sayings []saying, subjects []*stake) {
	misfits := func(s *stake) (n int) {
		for _, said := range sayings {
			if !p.fits(s, said, false) {
				n++
			}
		}
		return n
	}
	fitsAll := func(s *stake) bool { return misfits(s) == 0 }
	if len(subjects) == 0 {
		return
	}
	if len(v.stakes) > 1 {
		fitting := filter(subjects, fitsAll)
		if len(fitting) > 1 {
			return // Nothing can be learned about either.
		}
		if other := slices.IndexFunc(v.stakes, fitsAll); len(fitting) == 0 && other >= 0 && p.rulesOut(sayings, subjects) {
			p.wrongRule(v, sayings[0].header, v.stakes[other].rule().Name, subjects)
			return
		}
		subjects = []*stake{slices.MinFunc(subjects, func(a, b *stake) int { return misfits(a) - misfits(b) })}
	}
	for _, said := range sayings {
		p.judgeSaying(subjects[0], said)
	}
}

// rulesOut reports that the sayings state a constant that no subject has.
func (p *pass) rulesOut(sayings []saying, subjects []*stake) bool {
	return !slices.ContainsFunc(subjects, func(s *stake) bool {
		return !slices.ContainsFunc(sayings, func(said saying) bool {
			return slices.ContainsFunc(said.Claims, func(c wire.Claim) bool { return constant(c.Quantity) && !p.claimFits(s, said.header, c, &view{}) })
		})
	})
}

// teachSilentLenses shows the decision to the lenses whose header said nothing
// of a window. It may refute what the header said before.
func (p *pass) teachSilentLenses(v *visit) {
	for _, s := range v.stakes {
		for i, h := range p.format.Headers {
			if s.counter.Window == nil || s.hurried || len(s.heard) > 0 && s.heard[i] {
				continue
			}
			if s.explains(lensOf(i), s.behaves, true) {
				continue
			}
			if earlier := p.headers[i].latest[s.counter.RuleIndex]; earlier != nil {
				p.report(s, flawKey{check: headerCheck(h), rule: s.rule().Name, kind: wrongValue}, func(f *evidence.Finding) {
					f.Message = fmt.Sprintf("%s does not agree with when the window really ends.", h.Name)
					f.Allowed = describeHeader(h)
					f.Seen = fmt.Sprintf("%s, which request %d then contradicts", p.quote(strings.Join(earlier.Header[h.Key], ", ")), s.Seq)
				}, earlier)
			}
		}
	}
}

func lensOf(header int) lens { return lens(header + 1) }

func describeHeader(h *wire.Header) string {
	text := strings.Trim(h.Value.Source+", "+h.Each.Source, ", ")
	if q := h.Value.Sole(); q != "" && h.Each.Source == "" {
		text = string(q)
	}
	if h.Value.Has(policies.QReset) || h.Value.Has(policies.QNext) || h.Waits() {
		return fmt.Sprintf("%s, as %s rounded %s", text, h.As, h.Round)
	}
	return text
}

func join[T ~string](words []T) string {
	list := make([]string, len(words))
	for i, word := range words {
		list[i] = string(word)
	}
	return strings.Join(list, " or ")
}
