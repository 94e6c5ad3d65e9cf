package wire_test

import (
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/wire"
)

// FuzzResponse checks that what a target sends is read into numbers that are safe to
// add, or refused with a reason.
func FuzzResponse(f *testing.F) {
	sections := "rejection: {body: {error: {wait: '{retry-after}', text: 'In {retry-after} {second|seconds} at {path}.', list: [1, null]}}, absent: [a.b]}\n" +
		"headers:\n  RateLimit: " + draft8 + "\n  RateLimit-Policy: " + envoy + "\n  Draft7: " + draft7 + "\n  Used: '{used}/{limit}'\n"
	for _, unit := range policies.AsSeconds.Choices() {
		sections += "  " + unit + ": {value: reset, as: " + unit + "}\n"
	}
	format := wire.New(reference.New(policytest.Parse(f, twoRules+sections)))
	for _, text := range []string{
		`"burst";r=0;t=1, "minute";r=40;t=60`, "10, 10;w=1\n50;w=60", "limit=10, remaining=0, reset=1", "3/10", "1e30", "-1.5", "6m0s",
		"Tue, 01 Jan 2030 12:00:01 GMT", "2030-01-01T12:00:01Z", `{"error": {"wait": 1, "text": "In 1 second at /.", "list": [1, null]}}`,
		`%"a"`, "@1", ":YQ==:",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, h := range format.Headers {
			statements, err := h.Parse(strings.Split(text, "\n"))
			if err == nil && len(statements) == 0 {
				t.Errorf("%s: neither a statement nor an error", h.Name)
			}
			for _, s := range statements {
				for _, c := range s.Claims {
					if max(c.Value, -c.Value) > 1<<60 || c.Value < 0 && err == nil && !h.As.Absolute() {
						t.Errorf("%s: %+v", h.Name, c)
					}
				}
			}
		}
		if format.Rejections[0].CompareBody(text, nil) == nil && !strings.Contains(text, "null") {
			t.Error("a body that lacks a member passes")
		}
	})
}

// FuzzTemplate checks that any header which loads can be written and parsed, and that
// one of a single quantity reads back without fault.
func FuzzTemplate(f *testing.F) {
	for _, text := range []string{draft7, draft8, envoy, "{value: reset, as: http-date}", "{value: next, decimals: 3}", `{each: ";"}`, `", ;"`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sections := "headers:\n  RateLimit: " + text
		if _, err := policytest.Try(twoRules + sections); err != nil || strings.ContainsAny(text, "\r\n\u0085\u2028\u2029") {
			return
		}
		format, header, _ := refusal(t, sections, "/")
		for _, h := range format.Headers {
			if _, err := h.Parse(header[h.Key]); err != nil && header[h.Key] != nil && h.Value.Sole() != "" && h.Each.Source == "" {
				t.Errorf("%q %v", header[h.Key], err)
			}
		}
	})
}
