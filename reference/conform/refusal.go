package conform

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/wire"
)

// A comparison is that of a response with the rejection of one rule.
type comparison struct {
	of compared
	// body and contentType are the differences, and alike says that an assumption
	// excuses all those of the body.
	body, contentType []wire.Difference
	alike             bool
}

// compared is what a comparison rests on, besides the headers.
type compared struct {
	text, path   string
	whole, spelt bool
	made         bool
}

// resembles reports whether the response is the rejection of the stake's rule.
func (p *pass) resembles(s *stake) bool {
	return int64(s.Status) == p.rejectionOf(s).Status && p.compare(s).alike
}

func (p *pass) rejectionOf(s *stake) *wire.Refusal { return p.format.Rejections[s.counter.RuleIndex] }

func (p *pass) compare(s *stake) *comparison {
	c := &s.answer.comparisons[s.counter.RuleIndex]
	of := compared{s.Body, s.Path, !s.BodyCut && s.Method != http.MethodHead, s.Probe == CheckSpelling, true}
	if c.of == of {
		return c
	}
	want := p.rejectionOf(s)
	p.key = appendTexts(p.key[:0], want.ContentType, s.answer.contentType)
	*c = comparison{of: of, alike: true, contentType: p.types.get(p.key, func() []wire.Difference { return want.CompareType(s.answer.contentType) })}
	if of.whole {
		c.body = p.compareBody(s)
		c.alike = !slices.ContainsFunc(c.body, func(d wire.Difference) bool { return p.assumedOfRejection(s, d) == "" })
	}
	return c
}

// compareBody holds a body to what the rest of its exchange says.
func (p *pass) compareBody(s *stake) []wire.Difference {
	refusal := p.rejectionOf(s)
	if refusal.Body == nil && refusal.Absent == nil {
		return nil
	}
	each := func(know func(policies.Quantity, string)) {
		if know(policies.QRule, s.rule().Name); s.Probe != CheckSpelling {
			know(policies.QPath, s.Path)
		}
		for i, h := range p.format.Headers {
			q, lines := h.Value.Sole(), s.answer.fields[i].lines
			sameUnit := !q.Timed() || h.Notation == wire.Notation{Unit: policies.AsSeconds, Round: policies.RoundUp}
			if q.Numeric() && sameUnit && h.Rule == "" && len(lines) == 1 && lines[0] != "" && !strings.ContainsFunc(lines[0], notDigit) {
				know(q, lines[0])
			}
		}
	}
	p.key = p.key[:0]
	each(func(q policies.Quantity, text string) { p.key = appendTexts(p.key, string(q), text) })
	p.key = append(p.key, s.Body...)
	return p.compared.get(p.key, func() []wire.Difference {
		known := map[policies.Quantity]string{}
		each(func(q policies.Quantity, text string) { known[q] = text })
		return refusal.CompareBody(s.Body, known)
	})
}

func notDigit(r rune) bool { return r < '0' || r > '9' }

// assumedOfRejection names the open assumption that excuses a difference, or "".
// What is assumed of a member is its value: it must still be there.
func (p *pass) assumedOfRejection(s *stake, d wire.Difference) string {
	if d.Missing {
		return ""
	}
	return p.policy.Assumes("rejection."+d.Field, s.rule().Name+".rejection."+d.Field)
}

// judgeRefusal compares the status and body with those of the rule to blame,
// unless they are those of another suspect.
func (p *pass) judgeRefusal(blamed *stake, suspects []*stake) {
	if i := slices.IndexFunc(suspects, p.resembles); i >= 0 && !p.resembles(blamed) {
		blamed = suspects[i]
	}
	want := p.rejectionOf(blamed)
	if p.statuses++; int64(blamed.Status) != want.Status {
		p.differs(blamed, CheckStatus, wire.Difference{Field: "status", Want: fmt.Sprint(want.Status), Got: fmt.Sprint(blamed.Status)},
			fmt.Sprintf("The target refuses with status %d, not %d.", blamed.Status, want.Status))
		return // The body is then some other page.
	}
	c := p.compare(blamed)
	for _, d := range c.contentType {
		d.Got = p.quote(d.Got)
		p.differs(blamed, CheckBody, d, "A rejection has the wrong content type.")
	}
	if c.of.whole {
		p.bodies++
	}
	for _, d := range c.body {
		member, isMember := strings.CutPrefix(d.Field, "body.")
		message := "A rejection has the wrong body."
		switch {
		case d.Missing:
			d.Got, message = "no such member", fmt.Sprintf("A rejection's body lacks %s.", member)
		case isMember:
			d.Got, message = p.excerpt(d.Got), fmt.Sprintf("A rejection's body has the wrong %s.", member)
		case d.Field == "absent":
			d.Got, message = p.excerpt(d.Got), "A rejection's body has a member that the policy rules out."
		default:
			d.Got = p.quote(d.Got)
		}
		p.differs(blamed, CheckBody, d, message)
	}
}

func (p *pass) differs(s *stake, check string, d wire.Difference, message string) {
	key := flawKey{check: check, rule: s.rule().Name, kind: wrongForm, detail: fmt.Sprint(d.Field, d.Missing)}
	if f := p.note(key, s.Exchange); f != nil {
		f.Message, f.Clause, f.Allowed, f.Seen = message, "rejection."+d.Field, p.Scrub(d.Want), d.Got
		f.assumption = p.assumedOfRejection(s, d)
	}
}

// excerpt shows JSON from the target, without secrets and not too long.
func (p *pass) excerpt(text string) string { return shorten(p.Scrub(text), 120) }

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
