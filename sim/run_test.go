package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

const second = evidence.Second

// A setup is a scenario and the policy to run it under.
type setup struct {
	scenario *scenarios.Scenario
	policy   *policies.Policy
}

func load(t testing.TB, scenario, policy string) setup {
	t.Helper()
	s, err := scenarios.Load(scenario)
	check(t, err)
	p, err := s.LoadPolicy(policy)
	check(t, err)
	return setup{s, p}
}

// written loads a scenario from its text. What follows a line of --- is its policy.
func written(t testing.TB, text string) setup {
	t.Helper()
	dir := t.TempDir()
	scenario, policy, hasPolicy := strings.Cut(text, "\n---\n")
	if hasPolicy {
		scenario += "\npolicy: p.yaml"
		check(t, os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(policy), 0o600))
	}
	check(t, os.WriteFile(filepath.Join(dir, "s.yaml"), []byte(scenario), 0o600))
	return load(t, filepath.Join(dir, "s.yaml"), "")
}

func (s setup) run(t testing.TB, options Options) *evidence.Result {
	t.Helper()
	result, err := Run(t.Context(), s.scenario, s.policy, options)
	check(t, err)
	return result
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON(t testing.TB, r *evidence.Result) string {
	t.Helper()
	data, err := json.Marshal(r)
	check(t, err)
	return string(data)
}

// wantPass also checks that the parts of the result add up.
func wantPass(t *testing.T, r *evidence.Result) {
	t.Helper()
	if r.Verdict != evidence.Pass {
		t.Errorf("the verdict is %q: %+v", r.Verdict, r.Checks)
	}
	var replicas, steps evidence.Totals
	for _, share := range r.Replicas {
		replicas.Add(share.Totals)
	}
	for i, admitted := range r.Timeline.Admitted {
		steps.Add(evidence.Totals{Admitted: admitted, Rejected: r.Timeline.Rejected[i], Unauthorized: r.Timeline.Other[i]})
	}
	if all := r.Totals; replicas != all || all.Requests != all.Admitted+all.Rejected+all.Unauthorized ||
		steps != (evidence.Totals{Admitted: all.Admitted, Rejected: all.Rejected, Unauthorized: all.Unauthorized}) {
		t.Errorf("the totals are %+v, over replicas %+v, and over time %+v", all, replicas, steps)
	}
}

func wantNote(t *testing.T, r *evidence.Result, words string) {
	t.Helper()
	if !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, words) }) {
		t.Errorf("no note says %q: %q", words, r.Notes)
	}
}

func TestBuiltinsMeetTheirExpectations(t *testing.T) {
	for _, name := range scenarios.Library.Names() {
		t.Run(name, func(t *testing.T) { wantPass(t, load(t, name, "").run(t, Options{})) })
	}
}

func TestBoundaryBurst(t *testing.T) {
	r := load(t, "boundary-burst", "").run(t, Options{})
	if !strings.Contains(r.Summary, "120 admitted in 2 s, twice the limit of 60 per 1m") {
		t.Errorf("the summary is %q", r.Summary)
	}
	if r.Totals != (evidence.Totals{Requests: 120, Admitted: 120}) || r.Replicas[0].Name != "replica 0" || r.Question == "" {
		t.Errorf("got %+v", r)
	}
	if edges := r.Timeline.Edges; !slices.Equal(edges, []evidence.Micros{60 * second}) {
		t.Errorf("the edges are %v", edges)
	}
	p := r.Rules[1].Peak
	if p.At != 59*second || p.Within != 2*second || p.Window != 60*second || p.Limit != 60 || p.Sampled || r.Rules[0].Peak != nil {
		t.Errorf("the peak is %+v", p)
	}
	for at, want := range map[evidence.Micros]int64{58: 0, 59: 60, 60: 120, 118: 120, 119: 60} {
		if got := p.Usage[at*second/r.Timeline.Step]; got != want {
			t.Errorf("the usage at %d s is %d, want %d", at, got, want)
		}
	}
}

func TestOutageIsOnTheTimeline(t *testing.T) {
	r := load(t, "redis-outage", "").run(t, Options{})
	if got := r.Timeline.Outages; !slices.Equal(got, []evidence.Span{{From: 90 * second, To: 135 * second}}) {
		t.Errorf("the outages are %v", got)
	}
	wantNote(t, r, "WARNING: the store was unavailable for 45 s from 90 s, and 473 requests")
}

func TestWrongExpectationsFail(t *testing.T) {
	const scenario = "policy: cos\nduration: 1m\ntraffic: {name: a, rate: 2/s}\nexpect:\n  requests: {min: 120, max: 120}\n  "
	for expect, want := range map[string]evidence.Check{
		"admitted: 61":                              {Name: "admitted", Detail: "expected 61, seen 60"},
		"rejected: {max: 59}":                       {Name: "rejected", Detail: "expected at most 59, seen 60"},
		"groups: {a: {admitted: {min: 61}}}":        {Name: "group:a:admitted", Detail: "expected at least 61, seen 60"},
		"rules: {public: {peak: {min: 1, max: 2}}}": {Name: "peak", Rule: "public", Detail: "expected 1 to 2, seen 0"},
	} {
		want.Outcome = evidence.Failed
		r := written(t, scenario+expect).run(t, Options{})
		if r.Verdict != evidence.Fail || len(r.Checks) != 2 || r.Checks[0].Outcome != evidence.Passed || r.Checks[1] != want {
			t.Errorf("%s: the verdict is %q: %+v", expect, r.Verdict, r.Checks)
		}
	}
}

func TestNoVerdictWithoutExpectations(t *testing.T) {
	if r := written(t, "policy: cos\nduration: 1s\ntraffic: {rate: 1/s}").run(t, Options{}); r.Verdict != "" || len(r.Checks) > 0 {
		t.Errorf("the verdict is %q: %+v", r.Verdict, r.Checks)
	}
	r := load(t, "quota-refunds", "causeloop").run(t, Options{SkipExpect: true})
	if r.Verdict != "" || len(r.Checks) == 0 || slices.ContainsFunc(r.Checks, func(c evidence.Check) bool { return c.Outcome != evidence.Skipped }) {
		t.Errorf("the verdict is %q: %+v", r.Verdict, r.Checks)
	}
	wantNote(t, r, "unknown to causeloop: idempotency keys; plan: pro; recipients: 14")
}

func TestExpectationOnAMissingRuleNeverPasses(t *testing.T) {
	r := load(t, "boundary-burst", "causeloop").run(t, Options{})
	if i := slices.IndexFunc(r.Checks, func(c evidence.Check) bool { return c.Name == "rejected" }); r.Checks[i].Outcome != evidence.Failed {
		t.Errorf("got %+v", r.Checks[i])
	}
}

// randomTraffic uses every source of chance.
const randomTraffic = `
policy: causeloop
set: {ip.limit: 20}
seed: 7
duration: 2m
deployment: {replicas: 3, balance: random}
traffic: [{clients: 9, rate: 2/s, arrivals: poisson}, {rate: 5/s, arrivals: poisson}]`

func TestTheSeedDecidesEverything(t *testing.T) {
	first := written(t, randomTraffic).run(t, Options{})
	if again := written(t, randomTraffic).run(t, Options{Seed: new(uint64(7))}); asJSON(t, first) != asJSON(t, again) {
		t.Error("the same seed gave another result")
	}
	if other := written(t, randomTraffic).run(t, Options{Seed: new(uint64(0))}); other.Totals == first.Totals || other.Seed != 0 {
		t.Errorf("seed %d gave the totals of seed 7", other.Seed)
	}
}

// at returns options that call then once the run has passed a share of its length.
func at(share float64, then func(), options Options) Options {
	once := sync.OnceFunc(then)
	options.Progress = func(done float64) {
		if done >= share {
			once()
		}
	}
	return options
}

func TestStoppingGivesAPartialResult(t *testing.T) {
	for _, clients := range []int64{1, 1000} {
		s := written(t, fmt.Sprintf("policy: cos\nduration: 5m\ntraffic: {clients: %d, rate: 1/s}\nevents: {at: 10s, redis: down}\nexpect: {rejected: 0}", clients))
		ctx, cancel := context.WithCancel(t.Context())
		r, err := Run(ctx, s.scenario, s.policy, at(0.3, cancel, Options{Runs: 1}))
		check(t, err)
		rounds := int64((r.Duration + second - 1) / second)
		if !r.Partial || r.Verdict != evidence.Inconclusive || r.Duration > 200*second || r.Totals.Requests != clients*rounds {
			t.Errorf("got %q with %+v in %s", r.Verdict, r.Totals, r.Duration)
		}
		if steps := len(r.Timeline.Admitted); steps != int(r.Duration/r.Timeline.Step)+1 || r.Timeline.Outages[0].To != r.Duration {
			t.Errorf("the timeline has %d steps and the outages %v", steps, r.Timeline.Outages)
		}
		if r, err = Run(ctx, s.scenario, s.policy, Options{}); err != nil || !r.Partial || r.Totals.Requests > 0 {
			t.Errorf("stopped from the start: got %+v, %v", r, err)
		}
	}
}

func TestCostsThatWouldOverflowAreRefused(t *testing.T) {
	s := written(t, "policy: coss\nduration: 1h\ntraffic: {request: POST /v1/sms, attributes: {segments: 1000000000000}, rate: 1/ms}")
	if _, err := Run(t.Context(), s.scenario, s.policy, Options{}); err == nil || !strings.Contains(err.Error(), "s.yaml:3:10: ") {
		t.Errorf("got %v", err)
	}
}

func TestLongerRunsAllocateNoMore(t *testing.T) {
	allocations := func(duration string) float64 {
		s := written(t, "policy: coss\ndeployment: {replicas: 3}\ntraffic: {clients: 5, request: POST /v1/emails, downstream: refuse, rate: 30/s}\nduration: "+duration)
		return testing.AllocsPerRun(1, func() { s.run(t, Options{}) })
	}
	// 81,000 more requests; the slack is for the wording of larger numbers.
	if short, long := allocations("1m"), allocations("10m"); long > short+100 {
		t.Errorf("got %.0f allocations in a minute, and %.0f in ten", short, long)
	}
}
