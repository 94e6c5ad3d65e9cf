package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

type loggedLine struct {
	at                          int64 // microseconds
	ip, key, method, path, size string
}

func randomLines(random *rand.Rand) (lines []loggedLine) {
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for at := int64(1_800_000_007_250_000); len(lines) < 3000; at += random.Int64N(2) * random.Int64N(400) * 1000 {
		lines = append(lines, loggedLine{
			at, fmt.Sprint("10.0.0.", random.IntN(1+random.IntN(12))), one("", "k1", "k1", "k2", "gold"),
			one("GET", "GET", "POST", "PUT"), one("/", "/a", "/A/", "/b/1", "/b/2", "/health", "/open"), one("1", "2", "5"),
		})
	}
	return lines
}

func replayLines(t *testing.T, p *policies.Policy, lines []loggedLine) *evidence.Result {
	t.Helper()
	var log strings.Builder
	log.WriteString("time,ip,key,method,path,size\n")
	for _, l := range lines {
		fmt.Fprintf(&log, "%d,%s,%s,%s,%s,%s\n", l.at, l.ip, l.key, l.method, l.path, l.size)
	}
	s, err := scenarios.OfLogs(scenarios.Replay{Logs: []string{"-"}})
	if err == nil {
		s, err = s.ReadLogs(t.Context(), strings.NewReader(log.String()), 1, p)
	}
	var r *evidence.Result
	if err == nil {
		r, err = Run(t.Context(), s, p, Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func policyOf(t *testing.T, text string) *policies.Policy {
	t.Helper()
	p, err := policies.Parse(yamlfile.Source{File: "p.yaml", Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Matching each shape once must decide as matching every line by its strings does.
func TestReplayAgreesWithMatchingEveryLine(t *testing.T) {
	p := policyOf(t, `
identify: {key: {header: X-Key}, missing-key: unauthorized, public: [/open]}
attributes: {size: {header: X-Size}}
exempt: [{paths: [/health]}]
overrides: [{for: {key: gold}, rules: {keys: {limit: 40}}}]
rules:
  - {name: pages, match: [{paths: [/b/*]}], by: [ip, path], algorithm: sliding-log, limit: 1, per: 10s}
  - {name: verbs, match: [{paths: [/]}], by: [method], algorithm: sliding-counter, limit: 3, per: 10s}
  - {name: writes, match: [{methods: [POST]}], by: ip, algorithm: token-bucket, limit: 1, per: 5s, burst: 2, lockout: 3s}
  - {name: named, match: [{where: {path: [/a]}}], by: [], algorithm: fixed-window, limit: 9, per: 7s}
  - {name: keys, by: key, algorithm: fixed-window, limit: 20, per: 10s, cost: size}`)
	lines, engine := randomLines(rand.New(rand.NewPCG(1, 2))), reference.New(p)
	replica := reference.Replica{Store: reference.NewNamed(engine.NewMemory(0))}
	var want outcomes
	byRule := make([]int64, len(p.Rules))
	for _, l := range lines {
		ticket := engine.Match(reference.Request{Method: l.method, Path: l.path, Attributes: map[string]string{"ip": l.ip, "key": l.key, "size": l.size}})
		d := replica.Decide(t.Context(), ticket, limiter.Time(l.at))
		if want[d.Outcome]++; d.Refused != nil {
			byRule[d.Refused.Limit.RuleIndex]++
		}
	}
	r := replayLines(t, p, lines)
	if r.Totals != want.totals(evidence.Totals{}) {
		t.Errorf("totals %+v, want %v", r.Totals, want)
	}
	for i, rule := range r.Rules {
		if rule.Rejected != byRule[i] || rule.Rejected == 0 {
			t.Errorf("%s rejected %d, want %d and some", rule.Name, rule.Rejected, byRule[i])
		}
	}
}

func TestDemandIsEachClientsPeak(t *testing.T) {
	const window = 10_000_000
	lines := randomLines(rand.New(rand.NewPCG(3, 4)))
	for algorithm, together := range map[string]func(earlier, later int64) bool{
		"fixed-window": func(a, b int64) bool { return a/window == b/window },
		"sliding-log":  func(a, b int64) bool { return b-a < window },
	} {
		peaks := map[string]int64{}
		for i, l := range lines {
			var n int64
			for j := i; j >= 0 && together(lines[j].at, l.at); j-- {
				if lines[j].ip == l.ip {
					n++
				}
			}
			peaks[l.ip] = max(peaks[l.ip], n)
		}
		r := replayLines(t, policyOf(t, "rules: {name: r, by: ip, limit: 12, per: 10s, algorithm: "+algorithm+"}"), lines)
		d := r.Demand[0]
		bins := slices.Clone(d.Bins)
		for _, peak := range peaks {
			bins[slices.IndexFunc(bins, func(b evidence.Bin) bool { return b.From <= peak && peak <= b.To })].Counters--
		}
		if slices.ContainsFunc(bins, func(b evidence.Bin) bool { return b.Counters != 0 }) || d.Counters != len(peaks) {
			t.Errorf("%s: demand %+v, want the peaks %v", algorithm, d, peaks)
		}
		if d.Over != r.Affected.Rejected || d.Over == 0 || d.Over == d.Counters {
			t.Errorf("%s: %d clients are over the limit, and %d had a rejection", algorithm, d.Over, r.Affected.Rejected)
		}
	}
}
