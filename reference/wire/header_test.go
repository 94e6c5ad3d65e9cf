package wire_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// now is 1893499200.25 in epoch seconds.
var now = limiter.At(time.Date(2030, 1, 1, 12, 0, 0, 250e6, time.UTC))

const twoRules = `
rules:
  - {name: burst, by: [], algorithm: fixed-window, limit: 10, per: 1s}
  - {name: minute, by: [], algorithm: fixed-window, limit: 50, per: 1m}
`

// refusal returns the answer to the eleventh request under twoRules.
func refusal(t *testing.T, sections, path string) (*wire.Format, http.Header, string) {
	t.Helper()
	e := reference.New(policytest.Parse(t, twoRules+sections))
	replica, ticket, format := reference.Replica{Store: e.NewMemory(0)}, e.Match(reference.Request{}), wire.New(e)
	var d reference.Decision
	for range 11 {
		d = replica.Decide(t.Context(), ticket, now)
	}
	replica.DescribeRest(t.Context(), ticket, d)
	header, reply := http.Header{}, format.Reply(ticket, d, path)
	return format, header, string(format.Write(header, &reply))
}

func summary(statements []wire.Statement) string {
	var all []string
	for _, s := range statements {
		words := s.Rule
		for _, c := range s.Claims {
			words += fmt.Sprintf(" %s=%d", c.Quantity, c.Value)
		}
		all = append(all, strings.TrimSpace(words))
	}
	return strings.Join(all, " | ")
}

const (
	draft7 = `"limit={limit}, remaining={remaining}, reset={reset}"`
	draft8 = `{each: '"{rule}";r={remaining};t={reset}'}`
	envoy  = `{value: limit, each: "{limit};w={window}"}`
)

func TestDialectsAreWrittenAndParsedBack(t *testing.T) {
	for _, c := range []struct{ who, header, text, means string }{
		{"draft 6", "limit", "10", "limit=10"},
		{"draft 6", "remaining", "0", "remaining=0"},
		{"draft 6", "reset", "1", "reset=1000000"},
		{"draft 6 policy", `{each: "{limit};w={window}"}`, "10;w=1, 50;w=60", "limit=10 window=1 | limit=50 window=60"},
		{"draft 7", draft7, "limit=10, remaining=0, reset=1", "limit=10 remaining=0 reset=1000000"},
		{"draft 8", draft8, `"burst";r=0;t=1, "minute";r=40;t=60`, "burst remaining=0 reset=1000000 | minute remaining=40 reset=60000000"},
		{"draft 8, one rule", `'"{rule}";r={remaining};t={reset}'`, `"burst";r=0;t=1`, "burst remaining=0 reset=1000000"},
		{"draft 8 policy", `{each: '"{rule}";q={rate};w={window}'}`, `"burst";q=10;w=1, "minute";q=50;w=60`, "burst rate=10 window=1 | minute rate=50 window=60"},
		{"RFC 9110", "retry-after", "1", "retry-after=1000000"},
		{"RFC 9110 date", "{value: retry-after, as: http-date}", "Tue, 01 Jan 2030 12:00:01 GMT", "retry-after=1893499201000000"},
		{"GitHub, GitLab", "{value: reset, as: epoch}", "1893499201", "reset=1893499201000000"},
		{"GitHub", "used", "10", "used=10"},
		{"GitHub resource", "rule", "burst", "burst"},
		{"Envoy", envoy, "10, 10;w=1, 50;w=60", "limit=10 | limit=10 window=1 | limit=50 window=60"},
		{"Kong", "{value: remaining, rule: minute}", "40", "remaining=40"},
		{"Discord", "{value: reset, as: epoch, decimals: 3}", "1893499201.000", "reset=1893499201000000"},
		{"Discord after", "{value: reset, decimals: 3}", "0.750", "reset=750000"},
		{"Shopify", `"{used}/{limit}"`, "10/10", "used=10 limit=10"},
		{"Shopify wait", "{value: retry-after, decimals: 1}", "0.8", "retry-after=800000"},
		{"OpenAI", "{value: reset, as: duration, rule: burst}", "750ms", "reset=750000"},
		{"OpenAI, long", "{value: reset, as: duration, rule: minute, accuracy: window}", "1m0s", "reset=60000000"},
		{"Anthropic", "{value: reset, as: rfc3339, rule: minute}", "2030-01-01T12:01:00Z", "reset=1893499260000000"},
		{"milliseconds", "{value: next, as: milliseconds}", "750", "next=750000"},
		{"epoch milliseconds", "{value: reset, as: epoch-milliseconds}", "1893499201000", "reset=1893499201000000"},
		{"rounded down", "{value: retry-after, round: down}", "0", "retry-after=0"},
		{"rounded to the nearest", "{value: reset, rule: minute, round: nearest}", "60", "reset=60000000"},
	} {
		format, header, _ := refusal(t, "headers: {X-Limit: "+c.header+"}", "/")
		statements, err := format.Headers[0].Parse(header["X-Limit"])
		if text := header.Get("X-Limit"); text != c.text || err != nil || summary(statements) != c.means {
			t.Errorf("%s: %q means %q (%v), want %q to mean %q", c.who, text, summary(statements), err, c.text, c.means)
		}
	}
}

func TestParsingIsLenientAndItsErrorsStrict(t *testing.T) {
	const unreadable, twice = "cannot be read", "is sent more than once"
	for _, c := range []struct{ header, lines, means, problem string }{
		{"remaining", " 7 ", "remaining=7", ""},
		{"remaining", "-1", "remaining=-1", "is negative"},
		{"remaining", "7.0", "remaining=7", "is not a whole number"},
		{"remaining", "NaN", "", unreadable},
		{"remaining", "", "", unreadable},
		{"remaining", "7\n7", "", twice},
		{"remaining", "7, 7", "", twice},
		{"reset", "1.5", "reset=1500000", "is not a whole number"},
		{"reset", "99999999999999999", "reset=1152921504606846976", ""},
		{"{value: reset, decimals: 3}", "2", "reset=2000000", ""},
		{"{value: reset, as: duration}", "6m0s", "reset=360000000", ""},
		{"{value: reset, as: duration}", "-1s", "reset=-1000000", "is negative"},
		{"{value: reset, as: duration}", "6", "", unreadable},
		{"{value: reset, as: rfc3339}", "2030-01-01T13:00:00.5+01:00", "reset=1893499200500000", ""},
		{"{value: reset, as: http-date}", "Tue, 01 Jan 2030 12:00:00 UTC", "reset=1893499200000000", "is not an HTTP date, which ends in GMT"},
		{"retry-after", "Tue, 01 Jan 2030 12:00:00 GMT", "", unreadable},
		{draft7, "reset=5,limit=9, other=1, remaining=3", "limit=9 remaining=3 reset=5000000", ""},
		{draft7, "limit=9, reset=5", "", "does not have the form " + strings.Trim(draft7, `"`)},
		{draft7, "limit=9, remaining=3, reset=5\nlimit=9, remaining=3, reset=5", "", twice},
		{draft8, `"a, b"; t=30; pk=:cGs=:; r=50` + "\n" + `"c";r=1;t=2`, "a, b remaining=50 reset=30000000 | c remaining=1 reset=2000000", ""},
		{draft8, `"a";r=50`, "", `has an item that is not of the form "{rule}";r={remaining};t={reset}`},
		{envoy, "10", "", "has no item of the form {limit};w={window}"},
		{envoy, ";,;", "", "does not have the form {limit}"},
	} {
		format, _, _ := refusal(t, "headers: {X-Limit: "+c.header+"}", "/")
		statements, err := format.Headers[0].Parse(strings.Split(c.lines, "\n"))
		problem := ""
		if err != nil {
			problem = err.Error()
		}
		if summary(statements) != c.means || problem != c.problem || errors.Is(err, wire.ErrUnreadable) != (problem == unreadable) {
			t.Errorf("%s: %q means %q (%s), want %q (%s)", c.header, c.lines, summary(statements), problem, c.means, c.problem)
		}
		if _, err := format.Headers[0].Parse(nil); err == nil {
			t.Errorf("%s: no lines, and no error", c.header)
		}
	}
}

func TestUnroundedIsTheRangeThatIsShownAlike(t *testing.T) {
	for _, unit := range policies.AsSeconds.Choices() {
		for _, round := range policies.RoundUp.Choices() {
			n := wire.Notation{Unit: policies.Unit(unit), Round: policies.Rounding(round)}
			text := n.Write(now + 123)
			shown, err := n.Read(text)
			least, greatest := n.Unrounded(shown)
			if err != nil || n.Write(least) != text || n.Write(greatest) != text || n.Write(least-1) == text || n.Write(greatest+1) == text {
				t.Errorf("%+v: %s stands for %d to %d (%v)", n, text, least, greatest, err)
			}
		}
	}
}
