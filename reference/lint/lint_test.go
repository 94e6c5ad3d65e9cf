package lint_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/lint"
)

// expect checks the warnings, each given as the start of "CHECK RULE: MESSAGE".
func expect(t *testing.T, p *policies.Policy, want ...string) {
	t.Helper()
	r := lint.Run(p, true)
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprintf("%s %s: %s", f.Check, f.Rule, f.Message))
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("warnings:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if verdict := map[bool]evidence.Verdict{true: evidence.Pass, false: evidence.Fail}[len(want) == 0]; r.Verdict != verdict {
		t.Errorf("verdict %s, want %s", r.Verdict, verdict)
	}
}

func TestBuiltins(t *testing.T) {
	const month, marketing = "quota-used-up email.day: On free, one day's", "starvation email.marketing: On enterprise, free and scale,"
	for name, want := range map[string][]string{
		"cos":             {"shared-counter public:", "window-boundary public:", "window-boundary organisation:", "fails-open"},
		"cos-per-ip":      {"shared-counter public:", "window-boundary public-ip:", "window-boundary public:", "window-boundary organisation:", "fails-open"},
		"causeloop":       {"spoofable-address : The caller chooses the first X-Forwarded-For value", "per-replica"},
		"causeloop-redis": {"window-boundary ip:", "spoofable-address"},
		"coss": {
			"unreachable risk.assess: risk.assess is unreachable: the same requests must pass api.authentication.key",
			"unreachable risk.limit:", month, "starvation api.read:", marketing,
		},
		"coss-cached-auth": {month, marketing},
	} {
		t.Run(name, func(t *testing.T) { expect(t, policytest.Builtin(t, name), want...) })
	}
}

// parse reads a policy whose rules a, b and c are logs by key, of 100 a minute,
// but for what each item of rules says.
func parse(t *testing.T, rest string, rules ...string) *policies.Policy {
	t.Helper()
	text := "rules:\n"
	for i, rule := range rules {
		text += fmt.Sprintf("- {<<: {name: %c, by: [key], algorithm: sliding-log, limit: 100, per: 1m}, %s}\n", 'a'+i, rule)
	}
	if !strings.Contains(rest, "identify:") {
		text += "identify: {key: {header: K}}\n"
	}
	return policytest.Parse(t, text+rest)
}

const (
	bucket = "algorithm: token-bucket, per: 1s, "
	fixed  = "algorithm: fixed-window, "
	plans  = "default-plan: free\nplans: "
	skips  = "identify: {key: {header: K}, missing-key: skip}"
)

type rules = []string

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		want, rest string
		rules      rules
	}{
		{"never-matches b: b never matches: earlier rules", "", rules{"one-of: x, match: {paths: /v1/**}", "one-of: x, match: {paths: '/V1/{id}/x'}"}},
		{"never-matches c: c never matches: earlier rules", "", rules{"one-of: x, match: {methods: GET}", "one-of: x, except: {methods: GET}", "one-of: x"}},
		{"never-matches c:", "", rules{"one-of: x, match: {paths: /a}", "one-of: x, match: {paths: /a/*/**}", "one-of: x, match: {paths: /a/**}"}},
		{"never-matches a: a never matches: all its requests are exempt", "exempt: {paths: /a/*}", rules{"match: {paths: /a/b}"}},
		{"never-matches a: a never matches: its except", "", rules{"match: {methods: GET}, except: {methods: [GET, PUT]}"}},
		{"never-matches a: a never matches: no request", "identify: {key: {header: K}, missing-key: unauthorized}", rules{"by: [ip], match: {key: missing}"}},
		{"never-matches a: a is never charged", "", rules{"by: [ip], charged-by: {key: invalid}"}},
		{"never-fits a:", "", rules{"cost: 101"}},
		{"unreachable b:", "", rules{"", "limit: 101, match: {paths: /a}"}},
		{"unreachable a:", "", rules{"limit: 1000", "by: [organisation]"}},
		{"unreachable b:", "", rules{"", "limit: 6001, per: 1h"}},
		{"unreachable b:", "", rules{bucket + "limit: 1, burst: 10", ""}},
		{"unreachable b: On pro,", plans + "{free: {}, pro: {b: 1000}}", rules{"limit: 500", "match: {paths: /a}"}},
		{"unreachable-override b: Override 1", "overrides: {for: {organisation: o}, rules: {b: 1000}}", rules{"limit: 500", "match: {paths: /a}"}},
		{"unreachable b:", "", rules{"algorithm: concurrency, limit: 5", "algorithm: concurrency"}},
		{"quota-used-up a: One minute's", "", rules{"", fixed + "per: 1d"}},
		{"starvation b:", "", rules{"", "match: {methods: POST}"}},
		{"shared-counter a:", "", rules{"by: [path]"}},
		{"shared-counter a:", "", rules{"by: []", "limit: 10"}},
		{"shared-counter b:", "", rules{"limit: 10, match: {methods: GET}", "by: []"}},
		{"shared-counter b: On big,", plans + "{free: {}, big: {a: unlimited}}", rules{"limit: 10", "by: []"}},
		{"window-boundary a: a is a fixed window, so it admits twice its limit: up to 200 in 2 s", "", rules{fixed}},
		{"key-optional a:", skips, rules{""}},
		{"spoofable-address : The caller chooses value 2", "identify: {ip: {header: x-forwarded-for, hop: 2}}", rules{"by: [ip]"}},
		{"early-retry", "headers: {Retry-After: {value: retry-after, round: down}}", rules{""}},
	} {
		t.Run(c.want, func(t *testing.T) { expect(t, parse(t, c.rest, c.rules...), c.want) })
	}
}

func TestSoundPoliciesRaiseNoAlarm(t *testing.T) {
	for _, c := range []struct {
		name, rest string
		rules      rules
	}{
		{"a bucket", "", rules{bucket + "burst: 300"}},
		{"a rate, an hourly window and a daily quota", "", rules{bucket + "limit: 10", fixed + "limit: 5000, per: 1h", fixed + "limit: 50000, per: 1d"}},
		{"a monthly quota alone", "", rules{fixed + "per: month"}},
		{"narrow before broad", "", rules{"one-of: x, limit: 900, match: {paths: /a/*}", "one-of: x, match: {paths: /a/**}", "one-of: x"}},
		{"overlapping patterns", "", rules{"one-of: x, match: {paths: /a/*}", "one-of: x, match: {paths: /*/b}"}},
		{"what an earlier rule excepts", "", rules{"one-of: x, except: {paths: /a/b, methods: PUT}", "one-of: x"}},
		{"a fallback for callers without an attribute", "", rules{"one-of: x, by: [sub-account]", "one-of: x"}},
		{"a rule for each plan", plans + "{free: {}, pro: {}}", rules{"match: {where: {plan: free}}", "limit: 900, match: {where: {plan: pro}}"}},
		{"a tight route inside a loose limit", "", rules{"", "limit: 5, match: {paths: /login}"}},
		{"a loose route outside a tight limit", "", rules{"except: {paths: /a}", "limit: 900, match: {paths: /a}"}},
		{"keys within an organisation", "", rules{"", "by: [organisation], limit: 900"}},
		{"a loose limit by address", "", rules{"by: [ip], limit: 900", ""}},
		{"a ceiling that only one plan meets", plans + "{free: {}, big: {b: unlimited}}", rules{"limit: 900", ""}},
		{"a ceiling that only an override meets", "overrides: {for: {organisation: o}, rules: {b: 800}}", rules{"limit: 900", ""}},
		{"a ban for those who keep sending", "", rules{"limit: 900, lockout: 1h", ""}},
		{"requests and tokens", "attributes: {tokens: {header: T}}", rules{"", "limit: 90000, cost: tokens"}},
		{"a rate and requests in progress", "", rules{"algorithm: concurrency, limit: 5", "", "limit: 5, match: {paths: /a}"}},
		{"a ban on one plan", plans + "{free: {a: 0}, pro: {}}", rules{"limit: 900, by: [organisation]", ""}},
		{"a shared limit behind each caller's", "", rules{"", "by: [], limit: 900"}},
		{"a shared limit behind each user's", "attributes: {user: {}}", rules{"by: [user]", "by: [], limit: 900"}},
		{"a shared limit that refunds", "", rules{"by: [], limit: 900, refund: true", ""}},
		{"one counter for a named caller", "", rules{"by: [], match: {where: {organisation: acme}}"}},
		{"failed keys", "", rules{"by: [ip], match: {key: any}, charged-by: {key: invalid}, limit: 5", ""}},
		{"addresses for callers without a key", skips, rules{"", "by: [ip], match: {key: missing}"}},
		{"the last hop", "identify: {ip: {header: X-Forwarded-For, hop: last}}", rules{"by: [ip]"}},
		{"a header that the proxy writes", "identify: {ip: {header: CF-Connecting-IP}}", rules{"by: [ip]"}},
		{"a fallback in an outage", "store: {on-failure: local}", rules{""}},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, parse(t, c.rest, c.rules...)) })
	}
}

func TestWorstCases(t *testing.T) {
	for want, rules := range map[string]rules{
		"up to 200 in 2 s, across the end of a window":                    {fixed},
		"up to 199 in 2 s, across the end of a window":                    {fixed + "align: first-request"},
		"up to 220 in 1 s, across the end of a window":                    {fixed + "per: 1s, overshoot: 10%"},
		"up to 200 in 2 s, across the end of a window, were it not for b": {fixed, bucket + "limit: 5"},
		"up to 100 at once, and no more in any 1 min":                     {""},
		"up to 30 at once, and 130 in 1 s":                                {bucket + "burst: 30"},
		"up to 30 in the queue, served at 100 in 1 s":                     {bucket + "burst: 30, queue: true"},
		"up to 100 in progress at once, at any rate":                      {"algorithm: concurrency"},
		"no limit": {"limit: unlimited"},
	} {
		if got := lint.Run(parse(t, "", rules...), false).Rules[0].Explanation.WorstCase; got != want {
			t.Errorf("%v: %q, want %q", rules, got, want)
		}
	}
}

func TestNoKeyIsShown(t *testing.T) {
	p := parse(t, "exempt: {where: {key: secret-1}}\noverrides: {for: {key: secret-2}, rules: {b: 900}}", "", "limit: 5, match: {where: {key: [secret-2]}}")
	if text, err := json.Marshal(lint.Run(p, false)); err != nil || strings.Contains(string(text), "secret") || !strings.Contains(string(text), "Override 1") {
		t.Errorf("%s, %v", text, err)
	}
}

func TestManyRoutesAreCompared(t *testing.T) {
	text := "rules:\n"
	for i := range 301 {
		text += fmt.Sprintf("- {name: r%d, one-of: x, match: {methods: GET, paths: /v1/r%d/*}, by: [ip], algorithm: sliding-log, limit: 5, per: 1m}\n", i, i%300)
	}
	expect(t, policytest.Parse(t, text), "never-matches r300:")
}

func TestTooManyKindsOfRequestAreNoStrictPass(t *testing.T) {
	var attributes, where []string
	for i := range 70 {
		attributes, where = append(attributes, fmt.Sprintf("a%d: {}", i)), append(where, fmt.Sprintf("a%d: x", i))
	}
	p := parse(t, "attributes: {"+strings.Join(attributes, ", ")+"}", "match: {where: {"+strings.Join(where, ", ")+"}}")
	if r := lint.Run(p, true); r.Verdict != evidence.Inconclusive || r.Checks[0].Outcome != evidence.Skipped {
		t.Errorf("verdict %s, checks %v", r.Verdict, r.Checks)
	}
}

func TestAMisspeltMethod(t *testing.T) {
	p := policytest.Parse(t, "rules: {name: a, match: {methods: [gte, POST, PURGE, COPY, any]}, by: ip, algorithm: sliding-log, limit: 1, per: 1s}")
	expect(t, p, "unknown-method : ANY is no method", "unknown-method : GTE is no method")
}
