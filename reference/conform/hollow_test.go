package conform_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// both judges a history whole and as it comes, and wants one verdict of each.
func both(t *testing.T, name string, p *policies.Policy, history *evidence.History, want evidence.Verdict, says string) {
	t.Helper()
	for _, r := range []*evidence.Result{conform.Judge(p, history, conform.Options{Load: true}), stream(p, history).Result()} {
		if r.Verdict != want || !strings.Contains(r.Summary, says) {
			t.Errorf("%s: %s: %s", name, r.Verdict, r.Summary)
		}
	}
}

func silent(t *testing.T, rules string) *policies.Policy {
	return policytest.Parse(t, "identify: {ip: {header: X-Forwarded-For}}\nheaders: {}\nrules: ["+rules+"]")
}

func TestASlowBackendHidesNoWrongLimit(t *testing.T) {
	bucket := func(limit int) *policies.Policy {
		return silent(t, fmt.Sprintf("{name: r, by: [ip], algorithm: token-bucket, per: 1s, limit: %d, burst: 100}", limit))
	}
	for served, c := range map[int]struct {
		want evidence.Verdict
		says string
	}{
		1000: {evidence.Pass, "follows the policy"},
		5000: {evidence.Inconclusive, "admits more"},
		800:  {evidence.Inconclusive, "refuses requests"},
	} {
		history := traffic{requests: 9000, gap: 700, caller: hot, served: always(bucket(served)), backend: 4 * evidence.Second}.play()
		both(t, fmt.Sprint("a limit of ", served), bucket(1000), history, c.want, c.says)
	}
}

func TestABurstThatWasNotSeenIsNotVouchedFor(t *testing.T) {
	bucket := func(burst int) *policies.Policy {
		return silent(t, fmt.Sprintf("{name: r, by: [ip], algorithm: token-bucket, per: 1s, limit: 100, burst: %d}", burst))
	}
	history := traffic{requests: 1000, gap: 5000, caller: hot, served: always(bucket(20))}.play()
	history.Identities[0].Minted = nil
	both(t, "the right burst", bucket(20), history, evidence.Pass, "in all")
	both(t, "a greater one", bucket(100), history, evidence.Pass, "capacity of r was not seen")
}

// held is a request every 2 ms to a backend that takes 50 ms, most of it for the body, and has so many places.
func held(places int) *evidence.History {
	history := &evidence.History{Identities: []evidence.Identity{{Label: "a", Attributes: map[string]string{"ip": "a"}, Minted: []string{"ip"}}}}
	var ends []evidence.Micros
	for seq := range 1000 {
		x := evidence.Exchange{Seq: seq, Identity: "a", Method: http.MethodGet, Path: "/", Sent: evidence.Micros(seq) * 2000, Status: http.StatusTooManyRequests}
		x.Received, ends = x.Sent+400, slices.DeleteFunc(ends, func(end evidence.Micros) bool { return end <= x.Sent+200 })
		if len(ends) < places {
			x.Status, x.Received, x.Tail, ends = http.StatusOK, x.Received+10_000, 40_000, append(ends, x.Sent+50_200)
		}
		history.Exchanges = append(history.Exchanges, x)
	}
	return history
}

func TestAConcurrencyRulePassesOnlyWhatTheRequestsInFlightExplain(t *testing.T) {
	const places = "{name: places, by: [ip], algorithm: concurrency, limit: 10}"
	for _, rules := range []string{places, "{name: r, by: [ip], algorithm: token-bucket, per: 1s, limit: 1000}, " + places} {
		p := silent(t, rules)
		both(t, "the right limit", p, held(10), evidence.Pass, "follows the policy")
		both(t, "a lower one", p, held(5), evidence.Inconclusive, "too few requests in flight")
		both(t, "a higher one", p, held(20), evidence.Inconclusive, "over the limit of 10")
		both(t, "none", p, held(1000), evidence.Inconclusive, "over the limit of 10")
	}
}

func TestAConcurrencyRuleDoesNotCoverForAnother(t *testing.T) {
	const rules = "{name: r, by: [ip], algorithm: token-bucket, per: 1s, limit: %d, burst: 5}, {name: places, by: [ip], algorithm: concurrency, limit: 50}"
	history := traffic{requests: 1000, gap: 5000, caller: hot, served: always(silent(t, fmt.Sprintf(rules, 50))), backend: 200_000}.play()
	both(t, "the right rate", silent(t, fmt.Sprintf(rules, 50)), history, evidence.Pass, "")
	both(t, "a higher one", silent(t, fmt.Sprintf(rules, 80)), history, evidence.Inconclusive, "too few requests in flight")
}

func TestSkewThatOnlyMightExplainAFaultGivesNoPass(t *testing.T) {
	window := func(limit int) *policies.Policy {
		return silent(t, fmt.Sprintf("{name: r, by: [ip], algorithm: fixed-window, align: calendar, per: 1s, limit: %d}", limit))
	}
	for name, c := range map[string]struct {
		traffic
		want evidence.Verdict
	}{
		"a little skew":       {traffic{served: always(window(500)), skew: func(seq int) time.Duration { return time.Duration(seq%2) * 100 * time.Millisecond }}, evidence.Pass},
		"a higher limit":      {traffic{served: always(window(650))}, evidence.Inconclusive},
		"one a little higher": {traffic{served: always(window(550))}, evidence.Inconclusive},
	} {
		c.requests, c.gap, c.caller = 9000, 700, hot
		history := c.play()
		for i := range history.Exchanges {
			history.Exchanges[i].Replica = i % 2
			if name != "a little skew" {
				delete(history.Exchanges[i].Header, "Date")
			}
		}
		both(t, name, window(500), history, c.want, "")
	}
}

// Under a sliding counter, the ration of effort runs out within these requests.
func TestALateFaultIsFoundInALongRun(t *testing.T) {
	const requests, late = 30_000, 26_000
	rule := loadRules["counter"]
	p, looser := loadPolicy(t, rule, 20, ""), loadPolicy(t, rule, 21, "")
	tr := traffic{requests: requests, gap: 400, caller: func(seq int) int { return seq % 200 }, served: always(p)}
	both(t, "a correct server", p, tr.play(), evidence.Pass, "")
	history := tr.play()
	history.Exchanges[late].Header["Remaining"] = []string{"19"}
	both(t, "one wrong header", p, history, evidence.Fail, "Remaining")
	tr.caller, tr.served = func(seq int) int { return seq % 200 * min(max(late-seq, 0), 1) }, always(looser)
	history = tr.play()
	for i := range history.Exchanges {
		history.Exchanges[i].Header = nil
	}
	both(t, "one too many", silent(t, "{name: r, by: [ip], per: 1s, limit: 19, "+rule+"}"), history, evidence.Fail, "admits")
}
