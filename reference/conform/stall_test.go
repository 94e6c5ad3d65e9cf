package conform_test

import (
	"net/http"
	"testing"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

func TestAStallExcusesOnlyWhatAStaleClockExplains(t *testing.T) {
	const (
		ok, refused = http.StatusOK, http.StatusTooManyRequests
		bucket      = "algorithm: token-bucket, limit: 1, per: 1s"
		counter     = "algorithm: sliding-counter, align: first-request, round: down, limit: 1, per: 1s"
	)
	type answer struct{ sent, took, status int } // in milliseconds
	for _, c := range []struct {
		name, rule string
		last       []answer
		want       evidence.Verdict
	}{
		{"a prompt refusal after the refill", bucket, []answer{{990, 1, refused}, {1050, 1, refused}}, evidence.Fail},
		{"one that follows a stall", bucket, []answer{{990, 59, refused}, {1050, 1, refused}}, evidence.Pass},
		{"one long after a stall", bucket, []answer{{500, 150, refused}, {1050, 1, refused}}, evidence.Fail},
		{"an early admission after a stall", bucket, []answer{{500, 59, refused}, {560, 1, ok}}, evidence.Fail},
		{"a counter that is late", counter, []answer{{500, 59, refused}, {2100, 1, refused}}, evidence.Fail},
		{"one whose clock may have dropped a stall", counter, []answer{{500, 150, refused}, {2100, 1, refused}}, evidence.Inconclusive},
	} {
		history := &evidence.History{Identities: []evidence.Identity{minted}}
		for i, a := range append([]answer{{0, 1, ok}, {10, 1, refused}, {20, 1, refused}, {30, 1, refused}}, c.last...) {
			history.Exchanges = append(history.Exchanges, evidence.Exchange{
				Seq: i, Identity: minted.Label, Method: http.MethodGet, Path: "/", Status: a.status,
				Sent: evidence.Micros(1000 * a.sent), Received: evidence.Micros(1000 * (a.sent + a.took)),
			})
		}
		p := policytest.Parse(t, "rules: [{name: r, by: [ip], "+c.rule+"}]")
		if result := conform.Judge(p, history, conform.Options{Tolerance: conform.DefaultTolerance}); result.Verdict != c.want {
			t.Errorf("%s: %s, want %s: %s", c.name, result.Verdict, c.want, result.Summary)
		}
	}
}
