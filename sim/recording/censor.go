package recording

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/secret"
)

// A censor removes secrets from an exchange, and leaves what the judge makes of
// it. Any query value counts as a secret, so page=1000 meets a limit of 1000.
type censor struct {
	policy *policies.Policy
	format *wire.Format
	scrub  func(string) string
	// spelt holds the segments that the policy's paths spell out, and hidden numbers
	// the others that hold a secret: two paths must stay two.
	spelt  map[string]bool
	hidden map[string]int
}

func newCensor(p *policies.Policy, scrub func(string) string) *censor {
	c := &censor{policy: p, format: wire.New(reference.New(p)), scrub: scrub, spelt: map[string]bool{"": true, ".": true, "..": true}, hidden: map[string]int{}}
	if scrub == nil {
		c.scrub = func(text string) string { return text }
	}
	for _, m := range append(p.Matches(), policies.Match{Paths: p.Identify.Public}) {
		for _, pattern := range m.Paths {
			c.spell(string(pattern))
		}
		c.spell(strings.Join(m.Where[policies.AttrPath], "/"))
	}
	return c
}

func (c *censor) spell(path string) {
	for segment := range strings.SplitSeq(strings.ToLower(path), "/") {
		c.spelt[segment] = true
	}
}

// path keeps the number of segments, and those that rules match by.
func (c *censor) path(path string) string {
	if c.scrub(path) == path {
		return path
	}
	if hidden := c.hide(path, func(segment string) bool { return c.scrub(segment) != segment }); c.scrub(hidden) == hidden {
		return hidden
	}
	return c.hide(path, func(string) bool { return true }) // The secret spans segments.
}

func (c *censor) hide(path string, suspect func(segment string) bool) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		name := strings.ToLower(segment)
		if c.spelt[name] || !suspect(segment) {
			continue
		}
		if c.hidden[name] == 0 {
			c.hidden[name] = len(c.hidden) + 1
		}
		if segments[i] = secret.Redacted; c.hidden[name] > 1 {
			segments[i] += fmt.Sprint(c.hidden[name])
		}
	}
	return strings.Join(segments, "/")
}

func (c *censor) response(x *evidence.Exchange) response {
	r := response{Status: x.Status, Error: c.scrub(x.Error), Header: c.header(x.Header), Body: x.Body, BodyCut: x.BodyCut}
	if x.Body == "" {
		return r
	}
	path := c.path(x.Path)
	pieces := []string{x.Body}
	if path != c.scrub(x.Path) && c.scrub(x.Body) == strings.Join(c.scrubAll(strings.Split(x.Body, x.Path)), c.scrub(x.Path)) {
		pieces = strings.Split(x.Body, x.Path) // No secret reaches into the path from outside.
	}
	if r.Body = strings.Join(c.scrubAll(pieces), path); r.Body != x.Body || path != x.Path {
		r.BodyCut = r.BodyCut || !slices.Equal(c.differences(x.Body, x.Path), c.differences(r.Body, path))
	}
	return r
}

func (c *censor) scrubAll(texts []string) (clean []string) {
	for _, text := range texts {
		clean = append(clean, c.scrub(text))
	}
	return clean
}

// differences lists where a body departs from the rejection of each rule.
func (c *censor) differences(body, path string) (fields []string) {
	for rule, refusal := range c.format.Rejections {
		for _, d := range refusal.CompareBody(body, map[policies.Quantity]string{policies.QPath: path}) {
			fields = append(fields, fmt.Sprint(rule, d.Field, d.Missing))
		}
	}
	return fields
}

func (c *censor) header(header map[string][]string) map[string][]string {
	tainted := func(line string) bool { return c.scrub(line) != line }
	var clean map[string][]string
	for name, lines := range header {
		if !slices.ContainsFunc(lines, tainted) || c.harmless(name, lines) {
			continue
		}
		if clean == nil {
			clean = http.Header(header).Clone()
		}
		clean[name] = c.scrubAll(lines)
	}
	if clean == nil {
		return header
	}
	return clean
}

// harmless reports that a header says only what it is there for: a date, or
// numbers about our rules.
func (c *censor) harmless(name string, lines []string) bool {
	text := strings.Join(lines, ", ")
	if i := slices.IndexFunc(c.format.Headers, func(h *wire.Header) bool { return h.Key == name }); i >= 0 {
		statements, err := c.format.Headers[i].Parse(lines)
		for _, s := range statements {
			if c.policy.Rule(s.Rule) != nil {
				text = strings.ReplaceAll(text, s.Rule, "")
			}
			for _, claim := range s.Claims {
				text = strings.Replace(text, claim.Text, "", 1)
			}
		}
		return err == nil && c.scrub(text) == text
	}
	_, err := http.ParseTime(text)
	return name == "Date" && err == nil
}
