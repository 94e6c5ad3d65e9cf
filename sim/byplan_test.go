package sim

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

const quotaPolicy = `
identify: {key: {header: X-Key}}
attributes: {tokens: {header: X-Tokens, default: 1}}
rules: {name: quota, by: organisation, algorithm: fixed-window, limit: 10, per: month, cost: tokens}
default-plan: free
plans: {free: {}, paid: {quota: 1000}}`

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

func replayed(t *testing.T, p *policies.Policy, log string) setup {
	t.Helper()
	s, err := scenarios.OfLogs(scenarios.Replay{Logs: []string{"-"}})
	check(t, err)
	s, err = s.ReadLogs(t.Context(), strings.NewReader(log), 1, p)
	check(t, err)
	return setup{s, p}
}

func with(t *testing.T, p *policies.Policy, argument string) *policies.Policy {
	t.Helper()
	setting, err := policies.ParseSetting(argument)
	check(t, err)
	p, err = p.With(setting)
	check(t, err)
	return p
}

func TestTheResultIsAboutThePlanNearestItsLimit(t *testing.T) {
	s := written(t, `
duration: 20d
traffic:
  - {name: small, clients: 4, rate: 1/d, attributes: {tokens: 3}}
  - {name: idle, rate: 1/30d}
  - {name: large, plan: paid, rate: 2/d}
expect: {rules: {quota: {peak: 40}}}
---
`+quotaPolicy)
	r := s.run(t, Options{})
	if p := r.Rules[0].Peak; p.Admitted != 9 || p.Limit != 10 || p.Plan != "free" || !p.Monthly || p.AcrossReset || r.Verdict != evidence.Pass {
		t.Errorf("peak %+v, verdict %s", p, r.Verdict)
	}
	if says(t, r.Summary, "10 per month on the plan free, ran out for 4 of 5 counters, first after 3 days"); strings.Contains(r.Summary, "within the limit") {
		t.Error(r.Summary)
	}
	if free, paid := r.Plans[0], r.Plans[1]; free.Requests != 81 || free.Rejected != 68 || free.Clients != 5 || free.Hurt != 4 || paid.Admitted != 40 {
		t.Errorf("plans %+v", r.Plans)
	}
	s.policy = with(t, s.policy, "quota.limit=20")
	says(t, strings.Join(s.run(t, Options{}).Notes, " "), "replaced plans.paid.quota.limit (1000)")
}

// Acme uses two keys and two months. Initech is refused on free, and then pays.
const quotaLog = `time,api_key,org_id,plan,tokens
2026-03-31T23:00:00Z,sk-first-secret,acme,free,6
2026-03-31T23:10:00Z,sk-second-secret,acme,free,4
2026-03-31T23:20:00Z,sk-first-secret,acme,free,2
2026-03-31T23:30:00Z,sk-second-secret,acme,free,1
2026-04-01T00:30:00Z,sk-first-secret,acme,free,9
2026-04-01T00:40:00Z,sk-third-secret,initech,free,11
2026-04-01T00:50:00Z,sk-third-secret,initech,paid,11
`

func TestAReplayNamesPlansOrganisationsAndResets(t *testing.T) {
	r := replayed(t, policyOf(t, quotaPolicy), quotaLog).run(t, Options{})
	plans := []evidence.Share{
		{Name: "free", Totals: evidence.Totals{Requests: 6, Admitted: 3, Rejected: 3}, Clients: 3, Hurt: 3},
		{Name: "paid", Totals: evidence.Totals{Requests: 1, Admitted: 1}, Clients: 1},
	}
	holders := []evidence.Holders{{By: []string{"organisation"}, Rejected: 2, Most: []evidence.Loser{{Name: "acme", Requests: 5, Rejected: 2}, {Name: "initech", Requests: 2, Rejected: 1}}}}
	if !reflect.DeepEqual(r.Plans, plans) || !reflect.DeepEqual(r.Affected.Holders, holders) || r.Rules[0].Charged != 30 || r.Demand[1].Plan != "paid" {
		t.Errorf("plans %+v, holders %+v, rules %+v", r.Plans, r.Affected.Holders, r.Rules)
	}
	says(t, r.Summary, "None was on the plan paid", "19 tokens admitted", "across the reset at 2026-04-01 00:00 UTC, which renewed the limit", "ran out for 1 of 2 counters, first after 20m0s")
}

func TestASecretThatARuleCountsByStaysALabel(t *testing.T) {
	p := policyOf(t, `
attributes: {session: {cookie: sid}}
overrides: [{for: {session: hunter2}, rules: {r: 2}}]
rules: {name: r, by: session, algorithm: fixed-window, limit: 1, per: 1m}`)
	r := replayed(t, p, "time,ip,session\n"+strings.Repeat("1800000000,a,hunter2\n1800000000,a,swordfish\n", 3)).run(t, Options{})
	if got := fmt.Sprint(r.Affected.Holders[0].Most); got != "[{<session 2> 3 2} {<session 1> 3 1}]" {
		t.Error(got)
	}
}

func TestABurstCoversSomeWhoAreOverTheLimit(t *testing.T) {
	p := policyOf(t, "rules: {name: r, by: ip, algorithm: token-bucket, limit: 2, per: 1m, burst: 4}")
	r := replayed(t, p, "time,ip\n"+strings.Repeat("1800000000,a\n", 4)+strings.Repeat("1800000000,b\n", 5)).run(t, Options{})
	if d := r.Demand[0]; d.Over != 2 || d.Exceeding() != 1 || r.Affected.Rejected != 1 {
		t.Errorf("demand %+v", d)
	}
}

// At 1000 the plans share their counters, and when unlimited one has none.
func TestAMemoChangesNoResult(t *testing.T) {
	s, memo := replayed(t, policyOf(t, quotaPolicy), quotaLog), &Memo{}
	for _, limit := range []string{"5", "12", "1000", "unlimited", "11"} {
		s.policy = with(t, s.policy, "plans.free.quota.limit="+limit)
		for _, brief := range []bool{false, true} {
			if got, want := s.run(t, Options{Brief: brief, Memo: memo}), s.run(t, Options{Brief: brief}); !reflect.DeepEqual(got, want) {
				t.Errorf("at %s: %+v, want %+v", limit, got, want)
			}
		}
	}
}
