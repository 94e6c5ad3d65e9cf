package policies_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func describe(p *policies.Policy) string {
	var rules []string
	for _, r := range p.Rules {
		rules = append(rules, r.Name+": "+r.Describe(r.Amount()))
	}
	return strings.Join(rules, "\n")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryBuiltinLoadsAndPrintsAsItself(t *testing.T) {
	for _, name := range policies.Library.Names() {
		p, err := policies.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		combinations := 1
		for _, a := range p.Assumed {
			combinations *= 1 + len(a.Or)
		}
		equal(t, len(p.Readings()), combinations)
		text, err := p.YAML()
		if err != nil {
			t.Fatal(err)
		}
		again := policytest.Parse(t, string(text))
		equal(t, again.Name, name)
		equal(t, describe(again), describe(p))
		equal(t, len(again.Assumed), len(p.Assumed))
	}
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	utf16 := func(bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16(unicode.UseBOM), strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "  \n\n"),
		strings.TrimSpace(clean), "---\n" + clean + "---\n", changed("limit: ", "limit:\t"), changed("[key]", "key"), changed("  - name", "    name"),
		changed("fixed-window", "Fixed_Window"), changed("fixed-window", "FIXED WINDOW"),
		changed("1000", "1,000"), changed("1000", "1_000"), changed("1000", `"1000"`), changed("1000", "01000"),
		changed("1d", "24h"), changed("1d", "1 Day"), changed("1d", "day"), changed("1d", "23h 60min"), changed("1d", "86,400s"),
	} {
		equal(t, describe(policytest.Parse(t, text)), "per-key: 1000 per 1d, fixed window, by key")
	}
	_, err := policytest.Try(utf16(unicode.IgnoreBOM))
	refused(t, err, "p.yaml:1:", "", "save the file as UTF-8")
}

func TestPatterns(t *testing.T) {
	for pattern, paths := range map[string][2]string{ // those that fit, and those that do not
		"/":             {"/ // /a/..", "/a"},
		"/**":           {"/ /a /a/b", "*"},
		"/V1/Things/":   {"/v1/things /V1//THINGS/ /v1/x/../things", "/v1 /v1/thing /v1/things/1"},
		"/v1/{id}/*":    {"/v1/a/b /v1/a/b/", "/v1/a /v1/a/ /v1//b /v1/a/b/c"},
		"/v1/things/**": {"/v1/things /v1/things/ /v1/things/a/b", "/v1/thingsx /v1/things/../x"},
	} {
		var p policies.Pattern
		equal(t, p.UnmarshalText([]byte(pattern)), nil)
		for i, list := range paths {
			for path := range strings.FieldsSeq(list) {
				if got := p.Matches(policies.CleanPath(path)); got != (i == 0) {
					t.Errorf("%s on %s: %v", pattern, path, got)
				}
			}
		}
	}
	where := policytest.Parse(t, clean+"    match: {where: {path: /A//b/, method: get}}").Rules[0].Match[0].Where
	equal(t, where["method"][0]+" "+where["path"][0], "GET /a/b")
}

func TestExtends(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "shared/base.yaml", "extends: cos\nrules: [{name: organisation, limit: 10}]\nheaders: {x-ratelimit-reset: null}")
	p, err := policies.Load(write(t, dir, "shop/shop.yaml", `
extends: ../shared/base.yaml
store: {on-failure: closed}
rules:
  - {name: organisation, algorithm: token-bucket, burst: 5}
  - {name: first, before: public, by: ip, algorithm: sliding-log, limit: 1, per: 1s}`))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, p.Name+p.Description, "shop")
	equal(t, describe(p), `first: 1 per 1s, sliding log, by ip
public: 60 per 1m, fixed window, for everyone together
organisation: 10 per 1m, burst 5, token bucket, by organisation`)
	equal(t, p.Store.OnFailure, policies.FailClosed)
	equal(t, len(p.Headers), 3)

	write(t, dir, "broken.yaml", changed("1d", "60"))
	_, err = policies.Load(write(t, dir, "child.yaml", "extends: broken.yaml"))
	refused(t, err, "broken.yaml:8:10: ", `"60"`, "60s")

	write(t, dir, "b.yaml", "extends: a.yaml")
	_, err = policies.Load(write(t, dir, "a.yaml", "extends: b.yaml"))
	refused(t, err, "b.yaml:1:10: ", "leads back", "stands alone")
}

func TestSettings(t *testing.T) {
	p := policytest.Builtin(t, "coss", "api.read.burst=null", "api.write.limit=1,000", "api.write.algorithm=sliding-log",
		"email.second.limit=7", "plans.free.email.day.per=2d", "headers.retry-after.as=http-date", "store.scope=per-replica")
	equal(t, p.Rule("api.read").Amount().Capacity(), 50)
	equal(t, strings.Contains(describe(p), "api.write: 1000 per 1s, sliding log, by key"), true)
	on := func(plan, rule string) policies.Amount { return p.Rule(rule).Amount().With(p.Plans[plan][rule]) }
	equal(t, on("free", "email.second").Limit, 7) // A setting holds on every plan.
	equal(t, on("free", "email.day").Limit, 3000)
	equal(t, on("free", "email.day").Per.String(), "2d")
	equal(t, p.Headers["Retry-After"].Value.Sole(), policies.QRetryAfter)
	equal(t, p.Headers["Retry-After"].As, policies.AsHTTPDate)
	equal(t, p.Store.Scope, policies.PerReplica)
}

func TestWithLeavesThePolicyAsItWas(t *testing.T) {
	p := policytest.Parse(t, clean)
	setting, err := policies.ParseSetting("per-key.limit=5")
	equal(t, err, nil)
	lower, err := p.With(setting)
	equal(t, err, nil)
	same, err := p.With()
	equal(t, err, nil)
	equal(t, lower.Rules[0].Limit, 5)
	equal(t, same.Rules[0].Limit, 1000)
}

func TestAssumptions(t *testing.T) {
	const text = clean + `rejection: {status: 429, content-type: text/plain}
assumed:
  rejection: Not given.
  per-key.algorithm: {why: Vague., or: [sliding-log]}
  per-key.limit: {or: [2000, 3000]}`
	readings := func(p *policies.Policy) (all []string) {
		for _, r := range p.Readings() {
			all = append(all, strings.Join(r.Reading, " & "))
		}
		return all
	}
	p := policytest.Parse(t, text)
	equal(t, p.Assumes("rejection.status"), "rejection (Not given)")
	equal(t, p.Assumes("per-key.limit", "per-key.per", "rejections"), "") // Alternatives are not open.
	equal(t, strings.Join(readings(p), "|"), "|per-key.algorithm: sliding-log|per-key.limit: 2000|per-key.limit: 3000|"+
		"per-key.algorithm: sliding-log & per-key.limit: 2000|per-key.algorithm: sliding-log & per-key.limit: 3000")
	equal(t, describe(p.Readings()[5]), "per-key: 3000 per 1d, sliding log, by key")

	bound := policytest.Parse(t, text, "rejection.status=403", "per-key.limit=5")
	equal(t, bound.Assumes("rejection.status"), "")
	equal(t, bound.Assumes("rejection.content-type"), "rejection.content-type (Not given)")
	equal(t, slices.Equal(readings(bound), []string{"", "per-key.algorithm: sliding-log"}), true)

	child := policytest.Parse(t, "extends: cos-per-ip\nrules: [{name: public-ip, limit: 10}]")
	equal(t, child.Assumes("public-ip.limit"), "")
	equal(t, child.Assumes("store.clock") == "", false)
}
