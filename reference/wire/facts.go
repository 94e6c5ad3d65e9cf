// Package wire puts a policy on HTTP. It reads callers from requests and writes
// them in, and it writes and parses headers and bodies from one description, so
// that what is served and what is checked cannot drift apart.
package wire

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// Facts are what a response can say about one rule.
type Facts struct {
	Rule           string
	Capacity, Rate int64
	Period         limiter.Time
	limiter.Status
	Now  limiter.Time
	Path string
}

// NewFacts describes a counter of l at now.
func NewFacts(l *reference.Limit, status limiter.Status, now limiter.Time) Facts {
	return Facts{Rule: l.Rule.Name, Capacity: l.Capacity(), Rate: int64(l.Limit), Period: l.Period(), Status: status, Now: now}
}

func (f *Facts) text(q policies.Quantity, n Notation) string {
	instant := func(at limiter.Time) string {
		if at == limiter.Never { // Only a body asks; the header is left out.
			at = f.Now
		}
		if !n.Unit.Absolute() {
			at -= f.Now
		}
		return n.Write(at)
	}
	switch q {
	case policies.QLimit:
		return strconv.FormatInt(f.Capacity, 10)
	case policies.QRate:
		return strconv.FormatInt(f.Rate, 10)
	case policies.QWindow:
		return seconds.Write(f.Period)
	case policies.QRemaining:
		return strconv.FormatInt(f.Remaining, 10)
	case policies.QUsed:
		return strconv.FormatInt(f.Capacity-f.Remaining, 10)
	case policies.QReset:
		return instant(f.Reset)
	case policies.QNext:
		return instant(f.Next)
	case policies.QRetryAfter:
		return instant(f.Retry)
	case policies.QPath:
		return f.Path
	default:
		return f.Rule
	}
}

func (f *Facts) render(t policies.Template, n Notation) string {
	if q := t.Sole(); q != "" {
		return f.text(q, n)
	}
	return string(f.appendParts(make([]byte, 0, 64), t.Parts, n))
}

func (f *Facts) appendParts(out []byte, parts []policies.Part, n Notation) []byte {
	var number string
	for i := range parts {
		switch part := &parts[i]; {
		case part.Quantity != "":
			number = f.text(part.Quantity, n)
			out = append(out, number...)
		case part.Plural != "" && number != "1":
			out = append(out, part.Plural...)
		default:
			out = append(out, part.Text...)
		}
	}
	return out
}

// A pattern is the inverse of render: it finds the quantities in a text.
type pattern struct {
	quantities []policies.Quantity
	// expression is nil for one quantity alone. It is compiled on first use, as a
	// server never needs it.
	expression func() *regexp.Regexp
}

type capture struct {
	quantity policies.Quantity
	text     string
}

func compile(t policies.Template) pattern {
	if q := t.Sole(); q != "" {
		return pattern{quantities: []policies.Quantity{q}}
	}
	var p pattern
	expression := `(?s)^`
	quote := func(text string) string { return regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")) }
	for _, part := range t.Parts {
		switch {
		case part.Quantity != "":
			p.quantities, expression = append(p.quantities, part.Quantity), expression+`(.*?)`
		case part.Plural != "":
			expression += `(?:` + quote(part.Text) + `|` + quote(part.Plural) + `)`
		default:
			expression += quote(part.Text)
		}
	}
	p.expression = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression + `$`) })
	return p
}

func (p pattern) match(text string) ([]capture, bool) {
	found := []string{text, text}
	if p.expression != nil {
		if found = p.expression().FindStringSubmatch(text); found == nil {
			return nil, false
		}
	}
	captures := make([]capture, len(p.quantities))
	for i, q := range p.quantities {
		captures[i] = capture{q, found[i+1]}
	}
	return captures, true
}
