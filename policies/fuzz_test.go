package policies_test

import (
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
)

// FuzzPolicy checks that what loads also compiles, has readings, and prints as a
// file that loads to the same rules.
func FuzzPolicy(f *testing.F) {
	for _, c := range badFiles {
		text, _ := place(c.text)
		f.Add(text, "name=p")
	}
	for _, setting := range []string{"ip.algorithm=token-bucket", "plans.a.ip.limit=1", "headers.Retry-After.as=epoch", "assumed.ip={or: [{}]}", "ip.match={paths: /a/**}"} {
		f.Add("extends: causeloop", setting)
		f.Add("extends: causeloop-redis\nassumed: {rejection: why}\nplans: {a: {ip: 1}}", setting)
	}
	f.Fuzz(func(t *testing.T, text, setting string) {
		if strings.Contains(text, "extends") && strings.ContainsAny(text, `/\`) {
			t.Skip("it may name any file on this machine")
		}
		p, err := policytest.Try(text, setting)
		if err != nil {
			return
		}
		for _, reading := range p.Readings() {
			reference.New(reading).Match(reference.Request{Method: "GET", Path: "/"})
		}
		printed, err := p.YAML()
		if err != nil {
			t.Fatal(err)
		}
		equal(t, describe(policytest.Parse(t, string(printed))), describe(p))
	})
}

func FuzzIdentities(f *testing.F) {
	for _, c := range badIdentities {
		text, _ := place(c.text)
		f.Add(text)
	}
	p, dir := policytest.Builtin(f, "coss"), f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		file, err := policies.LoadIdentities(write(t, dir, "ids.yaml", text), p)
		if err != nil && !strings.Contains(err.Error(), "ids.yaml:") || err == nil && len(file.Identities)+len(file.Requests) == 0 {
			t.Errorf("%+v, %v", file, err)
		}
	})
}

// FuzzValues checks that each kind of value, once read, is in range and reads
// back from its own spelling.
func FuzzValues(f *testing.F) {
	for _, text := range []string{"1h30m", "2 minutes", ".5s", "month", "1,000", "5%", "/v1/{id}/**", "/İ/", "{used}/{limit} {second|seconds}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var period, again policies.Period
		if period.UnmarshalText([]byte(text)) == nil {
			equal(t, again.UnmarshalText([]byte(period.String())), nil)
			equal(t, again, period)
		}
		var limit policies.Limit
		if limit.UnmarshalText([]byte(text)) == nil && (limit < policies.Unlimited || limit > policies.MaxCount) {
			t.Errorf("limit %d", limit)
		}
		var slack policies.Slack
		if slack.UnmarshalText([]byte(text)) == nil && slack.Of(policies.MaxCount) < 0 {
			t.Errorf("slack %v", slack)
		}
		var pattern policies.Pattern
		if pattern.UnmarshalText([]byte(text)) == nil && !pattern.Matches(policies.CleanPath(text)) {
			t.Errorf("%q does not match itself", text)
		}
		if template, err := policies.ParseTemplate(text); err == nil {
			var spelt strings.Builder
			for _, part := range template.Parts {
				switch {
				case part.Quantity != "":
					spelt.WriteString("{" + string(part.Quantity) + "}")
				case part.Plural != "":
					spelt.WriteString("{" + part.Text + "|" + part.Plural + "}")
				default:
					spelt.WriteString(part.Text)
				}
			}
			equal(t, spelt.String(), text)
		}
	})
}
