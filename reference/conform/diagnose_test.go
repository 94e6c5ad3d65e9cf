package conform_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

const tenAMinute = `headers: {Remaining: remaining}
rules: [{name: r, by: [ip], algorithm: fixed-window, align: first-request, limit: 10, per: 1m}]`

// inWaves drains four callers in waves of as many as three, as on a busy machine.
// count is told of each request's place in its wave, and returns the count with it.
func inWaves(count func(caller, wave, place int) int) *evidence.History {
	h := &evidence.History{Start: epoch.UTC(), Probes: []evidence.Check{}}
	for caller, probe := range []string{conform.CheckCount, conform.CheckIdle, conform.CheckRefill, conform.CheckAlgorithm} {
		label := fmt.Sprint("198.18.0.", caller)
		h.Identities = append(h.Identities, evidence.Identity{Label: label, Attributes: map[string]string{"ip": label}, Minted: []string{"ip"}})
		for wave := range 24 {
			for place := range 1 + (wave+wave/4*caller)%3 {
				n, sent := count(caller, wave, place), evidence.Micros(caller*1000+wave*20)*1000+evidence.Micros(place)
				x := evidence.Exchange{Seq: len(h.Exchanges), Probe: probe, Identity: label, Connection: 1 + place, Method: http.MethodGet, Path: "/", Sent: sent, Received: sent + 5000}
				x.Status, x.Header = http.StatusOK, map[string][]string{"Remaining": {fmt.Sprint(max(10-n, 0))}}
				if n > 10 {
					x.Status = http.StatusTooManyRequests
				}
				h.Exchanges = append(h.Exchanges, x)
			}
		}
	}
	return h
}

// Both let too much through in every probe, so no one probe can be blamed.
func TestRaceIsToldFromSeparateCounters(t *testing.T) {
	counts := map[[2]int]int{}
	for want, count := range map[string]func(caller, wave, place int) int{
		"Requests that arrive together": func(_, wave, _ int) int { return wave + 1 },
		"Several counters answer": func(caller, _, place int) int {
			worker := [2]int{caller, min(place, 1) * (place + caller) % 2}
			counts[worker]++
			return counts[worker]
		},
	} {
		result := conform.Judge(policytest.Parse(t, tenAMinute), inWaves(count), conform.Options{})
		if !strings.HasPrefix(result.Summary, want) {
			t.Errorf("got %q; want %q", result.Summary, want)
		}
	}
}

// Half the limit and a double charge admit the same requests of a bucket that is never left to refill.
func TestRivalCausesAreListed(t *testing.T) {
	policy := policytest.Parse(t, "rules: [{name: r, by: [ip], algorithm: token-bucket, limit: 1, per: 1h, burst: 20}]")
	counts := map[int]int{}
	result := conform.Judge(policy, inWaves(func(caller, _, _ int) int { counts[caller]++; return counts[caller] }), conform.Options{})
	if len(result.Findings) != 1 {
		t.Fatal(result.Summary)
	}
	f := result.Findings[0]
	if f.Message != "The target refuses a request that the rule allows." || !strings.Contains(f.Hint, "admits 10 where the policy allows 20; or each request is charged twice") {
		t.Errorf("%s %s", f.Message, f.Hint)
	}
}
