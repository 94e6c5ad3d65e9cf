package sim

import (
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestAGroupThatARuleCannotCountGivesNoPass(t *testing.T) {
	const account = "{name: account, match: {paths: /login}, by: username, algorithm: fixed-window, limit: 5, per: 1m"
	const everyone = "{name: address, by: ip, algorithm: fixed-window, limit: 99, per: 1m"
	for _, c := range []struct {
		rules, users, expect string
		warns                bool
		want                 evidence.Verdict
	}{
		{account + "}", "request: POST /login", "groups: {users: {rejected: 0}}", true, evidence.Inconclusive},
		{account + "}", "request: POST /login", "rejected: 0", true, evidence.Inconclusive},
		{account + "}", "request: POST /login", "rules: {account: {rejected: 0}}", true, evidence.Inconclusive},
		{account + "}", "request: POST /login", "groups: {users: {rejected: 1}}", true, evidence.Fail},
		{account + "}", "request: POST /login", "groups: {named: {rejected: 0}}", true, evidence.Pass},
		{account + "}", "request: GET /", "rejected: 0", false, evidence.Pass},
		{account + "}", `request: POST /login, attributes: {username: ""}`, "rejected: 0", false, evidence.Pass},
		{account + ", one-of: who}, " + everyone + ", one-of: who}", "request: POST /login", "rejected: 0", false, evidence.Pass},
		{"{name: stage, by: environment, algorithm: fixed-window, limit: 5, per: 1m}", "request: GET /", "rejected: 0", true, evidence.Inconclusive},
		{"{name: stage, by: environment, algorithm: fixed-window, limit: 5, per: 1m}", "environment: test", "rejected: 0", false, evidence.Pass},
	} {
		r := written(t, `
duration: 1m
traffic:
  - {name: users, rate: 2/min, `+c.users+`}
  - {name: named, rate: 2/min, request: POST /login, attributes: {username: a}}
expect: {`+c.expect+`}
---
identify: {key: {header: X-Key}}
attributes: {username: {body: username}}
rules: [`+c.rules+`]`).run(t, Options{})
		if r.Verdict != c.want || strings.Contains(r.Summary, "never counts the group users") != c.warns {
			t.Errorf("%+v: %s: %s", c, r.Verdict, r.Summary)
		}
	}
}

func TestALogHasAGapOnlyWhereTheRuleMatches(t *testing.T) {
	p := policyOf(t, "attributes: {username: {body: username}}\nrules: {name: r, match: {paths: /login}, by: username, algorithm: fixed-window, limit: 5, per: 1m}")
	for path, want := range map[string]int{"/login": 1, "/other": 0} {
		if r := replayed(t, p, "time,ip,path\n1800000000,a,/\n1800000000,a,"+path+"\n").run(t, Options{}); len(r.Groups[0].Uncounted) != want {
			t.Errorf("%s: %+v", path, r.Groups)
		}
	}
}
