package policies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

const clean = `identify:
  key: {header: X-API-Key}
rules:
  - name: per-key
    by: [key]
    algorithm: fixed-window
    limit: 1000
    per: 1d
`

// changed returns the clean file with one text in place of another.
func changed(old, text string) string { return strings.Replace(clean, old, text, 1) }

// place removes the ^ that marks where text is at fault, and says where it stood.
func place(text string) (unmarked, at string) {
	before, after, _ := strings.Cut(text, "^")
	return before + after, fmt.Sprintf(":%d:%d: ", strings.Count(before, "\n")+1, len(before)-strings.LastIndex(before, "\n"))
}

// refused checks that err holds the place and the value, and after a semicolon the remedy.
func refused(t *testing.T, err error, at, value, remedy string) {
	t.Helper()
	_, message, placed := strings.Cut(fmt.Sprint(err), at)
	fault, advice, _ := strings.Cut(message, "; ")
	if err == nil || !placed || !strings.Contains(fault, value) || !strings.Contains(advice, remedy) {
		t.Errorf("error: %v\n want: %s ... %s; ... %s", err, at, value, remedy)
	}
}

var badFiles = []struct{ text, value, remedy string }{
	{"^", "empty", "limitrig show"},
	{"^just words", "key: value", "limitrig show"},
	{"^name: x", `"rules" is missing`, "add a line"},
	{"rules: ^[]", "there are 0", "from 1 to"},
	{"^traffic: []", "scenario", "limitrig sim"},
	{clean + "version: ^2\nnovelty: 1", `"2"`, "upgrade"},
	{clean + "---\n^name: x", "second document", "remove the ---"},
	{clean + "^rules: []", `"rules" is given twice`, "keep one"},
	{changed("    limit", "^\tlimit"), "not valid YAML", "spaces, not tabs"},
	{changed("per-key", "caf\xe9^ au lait"), "UTF-8", "save the file as UTF-8"},
	{"^```yaml\n" + clean + "```", "not valid YAML", "Markdown"},
	{"name:\u00a0x\nrules^: []", "not valid YAML", "no-break"},
	{changed("fixed-window", "^ｆｉｘｅｄ－ｗｉｎｄｏｗ"), "is not known", "use one of"},
	{changed("per-key", "^!env x"), "tag", "remove it"},
	{changed("limit:", "^limt:"), `"limt"`, `did you mean "limit"?`},
	{changed("limit:", "^Limit:"), `"Limit"`, `did you mean "limit"?`},
	{changed("limit:", "^maximum:"), `"maximum"`, "use one of: name,"},
	{changed("fixed-window", "^fixed-windwo"), `"fixed-windwo"`, `did you mean "fixed-window"?`},
	{changed("[key]", "[^organization]"), `"organization"`, `did you mean "organisation"?`},
	{changed("name: per-key\n    by: [key]", "^name: per-key"), `"by" is missing`, "[] for one counter"},
	{changed("per-key", "^per key"), `"per key"`, "letters, digits"},
	{changed("1000", "^60/min"), `"60/min" is a rate`, "limit: 60 and, on its own line, per: min"},
	{changed("1000", "^1.000"), `"1.000"`, "digits only"},
	{changed("1000", "^1,00"), `"1,00"`, "digits only"},
	{changed("1000", "^-1"), `"-1"`, "0 or more"},
	{changed("1000", "^1000000000001"), `"1000000000001"`, "smaller"},
	{changed("1000", "^[1]"), "a list", "one value"},
	{changed(" 1000", "^"), "limit: the value is missing", "write one"},
	{"rules: {name: a, limit: 1,^000}", "comma", "without commas"},
	{changed("1d", "^60"), `"60" has no unit`, "60s"},
	{changed("1d", "^inf"), `"inf"`, "30s"},
	{changed("1d", "^1M"), `"1M"`, "m or month"},
	{changed("1d", "^0s"), `"0s"`, "1ms or more"},
	{changed("1d", "^4000d"), `"4000d"`, "shorter"},
	{changed("1d", "^month\n    align: first-request"), `"month"`, "30d"},
	{clean + "    burst: ^5", `"5" means nothing to a fixed window`, "token-bucket"},
	{changed("fixed-window", "token-bucket\n    burst: ^0"), `"0"`, "whole capacity"},
	{clean + "    cost: ^0", `"0"`, "1 or more"},
	{clean + "    cost: ^tokens", `"tokens"`, "add it there"},
	{clean + "    refund: ^maybe", `"maybe"`, "true or false"},
	{clean + "    refund: true\n    count-rejections: ^true", "contradicts refund", "keep one"},
	{clean + "    overshoot: ^x%", `"x%"`, "5%"},
	{clean + "    match: {paths: ^v1/things}", `"v1/things"`, "begins with /"},
	{clean + "    match: {paths: ^/v1*}", `"/v1*"`, "whole segment"},
	{clean + "    match: {paths: ^/v1/:id}", `"/v1/:id"`, "{name}"},
	{clean + "    match: {methods: ^GET POST}", `"GET POST"`, "[GET, POST]"},
	{clean + "    match: {methods: ^[]}", "empty list", "add an item"},
	{clean + "    match: {where: {ip: ^10.0.0.0/8}}", `"10.0.0.0/8"`, "198.51.100.7"},
	{clean + "    before: ^x", `"x"`, "move the rule"},
	{clean + "  - {name: ^per-key}", `"per-key" names two rules`, "rename"},
	{"rules: {name: a, by: ^key, algorithm: sliding-log, limit: 1, per: 1s}", `"key"`, "add identify"},
	{changed("{header: X-API-Key}", "^{header: A, query: b}"), "exactly one place", "one of header"},
	{changed("X-API-Key", "^X API"), `"X API"`, "name alone"},
	{changed("identify:", "identify:\n  ip: {header: F, hop: ^0}"), `"0"`, "first, last"},
	{clean + "attributes: {^ip: {header: A}}", `"ip" is built in`, "another name"},
	{clean + "plans: {free: {^per-kye: 1}}", `"per-kye"`, `did you mean "per-key"?`},
	{clean + "plans: {free: {}}\ndefault-plan: ^Free", `"Free"`, `did you mean "free"?`},
	{clean + "    locked: true\nplans: {free: {^per-key: 1}}", "locked", "remove"},
	{clean + "store: {fallback-algorithm: ^sliding-log}", `"sliding-log"`, "on-failure: local"},
	{clean + "store: {timeout: ^0s}", `"0s"`, "1ms or more"},
	{clean + "headers: {Left: ^remain}", `"remain"`, `did you mean "remaining"?`},
	{clean + "headers: {A: limit, ^a: limit}", `"a" is already sent`, "remove"},
	{clean + "headers: {A: ^\"{limit}\\r\\nB: 1\"}", "cannot be sent in a header", "line break"},
	{clean + "headers: {A: {value: limit, rule: ^perkey}}", `"perkey"`, `did you mean "per-key"?`},
	{clean + "rejection: {status: ^200}", `"200"`, "400 to 599"},
	{clean + "rejection: {content-type: ^json}", `"json"`, "application/json"},
	{clean + "rejection: {body: {wait: ^{retry-after}}}", "as a map", "quotes"},
	{clean + "rejection: {body: ^'Wait {retry_after}'}", "{retry_after}", `did you mean "retry-after"?`},
	{clean + "assumed: {^per-key.burst: why}", `"per-key.burst"`, "write the value out"},
	{clean + "assumed: {per-key.per: {or: [^60]}}", `"60"`, "60s"},
	{"extends: ^cosss", `"cosss"`, `did you mean "coss"?`},
	{"extends: ^gone.yaml", `"gone.yaml"`, "check the path"},
	{"extends: cos\nrules: [{name: ^organization, limit: 1}]", `"organization"`, `did you mean "organisation"?`},
	{"extends: cos\nrules: [{name: public, before: ^organisation}]", "cannot move", "remove"},
}

func TestAnErrorGivesPlaceValueAndRemedy(t *testing.T) {
	for _, c := range badFiles {
		text, at := place(c.text)
		_, err := policytest.Try(text)
		refused(t, err, "p.yaml"+at, c.value, c.remedy)
	}
}

func TestABadSettingIsQuoted(t *testing.T) {
	for _, c := range []struct{ setting, value, remedy string }{
		{"per-key.per=60", `"60"`, "60s"},
		{"perkey.limit=1", `"perkey"`, `did you mean "per-key"?`},
		{"per-key.limt=1", `"limt"`, `did you mean "limit"?`},
		{"per-key.limit=unlimted", "not a whole number", `did you mean "unlimited"?`},
		{"per-key.per=2 minuets", "not a length of time", `did you mean "minute"?`},
		{"per-key.per=montly", "not a length of time", `did you mean "month"?`},
		{"per-key.by=kye", `"kye"`, `did you mean "key"?`},
		{"per-key.by=ip,key", "one name", "[ip, path]"},
		{"per-key.limt=null", `"limt"`, `did you mean "limit"?`},
		{"stor.scope=shared", `"stor"`, `did you mean "store"?`},
		{"limit=1", "RULE.FIELD", "per-key"},
		{"per-key.burst=5", "means nothing", "token-bucket"},
		{"per-key.by.key=1", "is a list", "by=[...]"},
		{"per-key.limit", "missing", "RULE.FIELD=VALUE"},
	} {
		_, err := policytest.Try(clean, c.setting)
		refused(t, err, c.setting, c.value, c.remedy)
	}
}

func repeat(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i, i+1)
	}
	return b.String()
}

func TestLimitsOnSize(t *testing.T) {
	const rule = "  - {name: r%d-%d, by: [], algorithm: sliding-log, limit: 1, per: 1s}\n"
	for want, text := range map[string]string{
		"levels":               "rejection: " + strings.Repeat("[", 50) + strings.Repeat("]", 50),
		"levels deep":          strings.Repeat("[", 100_000),
		"use fewer aliases":    "a0: &a0 [x]\n" + repeat("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]\n", 15),
		"lines, list items":    strings.Repeat("1,", 2_000_000),
		"less nesting":         "a: &a [*a]",
		"from 1 to 1000 rules": clean + repeat(rule, 1000),
		"at most 5000":         "attributes:\n" + repeat("  a%d-%d: {}\n", 5001),
		"plans: there are 101": clean + "plans:\n" + repeat("  p%d-%d: {}\n", 101),
		"more than 256 ways":   clean + "assumed: {per-key.limit: {or: [" + repeat("%d%d, ", 256) + "]}}",
		"256 readings":         clean + "overrides:\n" + repeat("  - {for: {key: k%d}, rules: {per-key: %d}}\n", 2000) + "assumed: {per-key.limit: {or: [" + repeat("%d%d, ", 255) + "]}}",
		"not a length of time": changed("1d", strings.Repeat("1s", 1000)),
	} {
		if _, err := policytest.Try(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %.200v, want %q", err, want)
		}
	}
	_, err := policies.Load(write(t, t.TempDir(), "p.yaml", strings.Repeat("#", yamlfile.MaxBytes+1)))
	refused(t, err, "p.yaml: ", "larger than", "check")
}

func BenchmarkLoadOverrides(b *testing.B) {
	for _, n := range []int{500, 5000, 50_000} {
		text := clean + "overrides:\n" + repeat("  - {for: {organisation: o%d}, rules: {per-key: %d}}\n", n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				policytest.Parse(b, text)
			}
		})
	}
}
