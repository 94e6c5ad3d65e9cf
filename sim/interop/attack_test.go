//go:build interop

package interop

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
)

// The ways in which an attack gets its callers.
const (
	minted     = " --mint key"
	oneKey     = " --exclusive -H X-API-Key:only-key"
	oneAddress = " --exclusive"
)

const (
	tenInTwo    = `"limit": 10, "windowMs": 2000`
	expressKey  = `"keyHeader": "X-API-Key", `
	keyedClient = " --set client.by=[key]"
)

func draft(n int) limiter {
	return express(fmt.Sprintf(`%s, "standardHeaders": "draft-%d", "legacyHeaders": false`, expressKey+tenInTwo, n))
}

// A deployment is a limiter that counts by key, and the policy that it follows.
type deployment struct {
	name    string
	limiter limiter
	policy  string
	// field is the setting that gives the capacity.
	field    string
	capacity int
}

var deployments = []deployment{
	{"nginx", nginx(nginxKey, "5r/s", "burst=10 nodelay"), "nginx --set zone.by=[key]", "zone.burst", 11},
	{"haproxy", haproxy(haproxyKey, 10, "2s"), "haproxy --set table.by=[key]", "table.limit", 10},
	{"express", express(expressKey + tenInTwo), "express" + keyedClient, "client.limit", 10},
	{"throttled", library("-limit=5", "-per=1s", "throttled"), "throttled --set quota.by=[key]", "quota.burst", 11},
	{"httprate", library("httprate"), "httprate --skip retry-after" + keyedClient, "client.limit", 10},
	{"go-limiter", library("go-limiter"), "testdata/go-limiter.yaml --set headers=null", "client.limit", 10},
}

var callers = map[string]string{"minted": minted, "one-key": oneKey}

var retries = flag.Int("retries", 0, "how often to repeat an attack that says the machine was too busy to judge")

// runAttack runs the command. A wrong verdict is never tried again.
func runAttack(t *testing.T, url, args string) (status int, result evidence.Result) {
	t.Helper()
	busy := func(c evidence.Check) bool {
		return c.Outcome == evidence.Undecided && (result.Verdict == evidence.Inconclusive || strings.Contains(c.Detail, "stalled"))
	}
	for try := 0; try == 0 || try <= *retries && slices.ContainsFunc(result.Checks, busy); try++ {
		var output []byte
		status, output = limitrig(t, append([]string{"attack", "--json", "--url", url}, strings.Fields(args)...)...)
		result = evidence.Result{}
		must(t, json.Unmarshal(output, &result))
	}
	return status, result
}

// expect adds a case. It must pass if no findings are given, and otherwise fail
// with findings that match those patterns, each of them and no other.
func expect(t *testing.T, name string, l limiter, args string, findings ...string) {
	t.Helper()
	against(t, name, l, func(t *testing.T, url string) {
		status, result := runAttack(t, url, args)
		var found []string
		for _, f := range result.Findings {
			found = append(found, f.Check+": "+f.Message+" "+f.Hint)
		}
		unmet := func(pattern string) bool { return !slices.ContainsFunc(found, regexp.MustCompile(pattern).MatchString) }
		if status != min(len(findings), 1) || len(found) != len(findings) || slices.ContainsFunc(findings, unmet) {
			t.Errorf("limitrig attack %s: exit status %d, want findings %q", args, status, findings)
			must(t, report.Terminal(t.Output(), &result))
		}
	})
}

func TestPresetsPass(t *testing.T) {
	for way, flags := range callers {
		for _, d := range deployments {
			expect(t, d.name+"-"+way, d.limiter, d.policy+flags)
		}
		expect(t, "nginx-queue-"+way, nginx(nginxKey, "5r/s", "burst=10"), "nginx-queue --set zone.by=[key]"+flags)
	}
	for n := 6; n <= 8; n++ {
		expect(t, fmt.Sprint("express-draft-", n), draft(n), fmt.Sprint("express-draft-", n, keyedClient, minted))
	}
	expect(t, "nginx-address", nginx(nginxAddress, "5r/s", "burst=10 nodelay"), "nginx"+oneAddress)
	expect(t, "haproxy-address", haproxy(haproxyAddress, 10, "2s"), "haproxy"+oneAddress)
	expect(t, "express-address", express(tenInTwo), "express"+oneAddress)
}

func TestOffByOneFails(t *testing.T) {
	for way, flags := range callers {
		for _, d := range deployments {
			for _, stated := range []int{d.capacity - 1, d.capacity + 1} {
				expect(t, fmt.Sprint(d.name, "-", way, "-", stated), d.limiter, fmt.Sprint(d.policy, flags, " --set ", d.field, "=", stated),
					fmt.Sprintf("^count: The target admits (at least |at most )?%d where the policy allows %d", d.capacity, stated))
			}
		}
	}
}

func TestRealFaultsAreFound(t *testing.T) {
	const tooShort = "^retry-after: A client that waits as long as it was told is refused again"
	for way, flags := range callers {
		expect(t, "httprate-"+way, library("httprate"), "httprate --set headers.X-RateLimit-Reset.round=up"+keyedClient+flags,
			tooShort, "^header:X-RateLimit-Reset: .*rounded down")
	}
	notGMT := []string{"^header:Retry-After: .*ends in GMT", "^header:X-RateLimit-Reset: .*ends in GMT"}
	expect(t, "go-limiter-minted", library("go-limiter"), "testdata/go-limiter.yaml"+minted,
		append(notGMT, "^header:Retry-After: .*rounded down", "^header:X-RateLimit-Reset: .*rounded down")...)
	// One key's windows may happen to end on whole seconds, where no rounding shows.
	expect(t, "go-limiter-one-key", library("go-limiter"),
		"testdata/go-limiter.yaml --set headers.Retry-After.round=down --set headers.X-RateLimit-Reset.round=down"+oneKey, notGMT...)
}

func TestOtherAmounts(t *testing.T) {
	for _, b := range []struct {
		rate  int
		unit  string
		burst int
	}{{100, "s", 20}, {100, "s", 200}, {50, "s", 0}, {10, "s", 0}, {1, "s", 5}, {30, "m", 2}} {
		rate := fmt.Sprint(b.rate, "r/", b.unit)
		options := map[bool]string{true: fmt.Sprintf("burst=%d nodelay", b.burst)}[b.burst > 0]
		name := fmt.Sprint("nginx-", b.rate, b.unit, "-burst-", b.burst)
		policy := fmt.Sprintf("testdata/bucket.yaml --set zone.limit=%d --set zone.per=1%s --set zone.burst=", b.rate, b.unit)
		expect(t, name, nginx(nginxKey, rate, options), fmt.Sprint(policy, b.burst+1, minted))
		expect(t, name+"-address", nginx(nginxAddress, rate, options), fmt.Sprint(policy, b.burst+1, " --set zone.by=[ip]", oneAddress))
		if b.rate <= 10 && b.burst > 0 {
			expect(t, name+"-too-low", nginx(nginxKey, rate, options), fmt.Sprint(policy, b.burst, minted), "^count: ")
		}
	}
	expect(t, "haproxy-100", haproxy(haproxyKey, 100, "3s"), "haproxy --set table.by=[key] --set table.limit=100 --set table.per=3s"+minted)
	expect(t, "express-100", express(expressKey+`"limit": 100, "windowMs": 1500`), "express --set client.limit=100 --set client.per=1500ms"+keyedClient+minted)
	expect(t, "express-1", express(expressKey+`"limit": 1, "windowMs": 1000`), "express --set client.limit=1 --set client.per=1s"+keyedClient+minted)
	expect(t, "throttled-100", library("-limit=100", "-per=1s", "-burst=99", "throttled"), "throttled --set quota.by=[key] --set quota.limit=100 --set quota.burst=100"+minted)
}
