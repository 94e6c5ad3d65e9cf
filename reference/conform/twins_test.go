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

func TestOverlappingAdmissionsEachStateTheirOwnRemaining(t *testing.T) {
	p := policytest.Parse(t, "{headers: {Remaining: remaining}, rules: [{name: r, by: [ip], algorithm: fixed-window, align: calendar, limit: 10, per: 1m}]}")
	for together, faulted := range map[[3]int]bool{{3, 2, 4}: false, {3, 2, 2}: true, {4, 9, 3}: false} {
		history := &evidence.History{Start: epoch.UTC(), Identities: []evidence.Identity{minted}}
		for seq, remaining := range append([]int{9, 8, 7, 6, 5}, together[:]...) {
			sent := evidence.Micros(min(seq, 5) * tick)
			history.Exchanges = append(history.Exchanges, evidence.Exchange{
				Seq: seq, Identity: minted.Label, Sent: sent, Received: sent + tick/10,
				Status: http.StatusOK, Header: http.Header{"Remaining": {fmt.Sprint(remaining)}},
			})
		}
		if summary := conform.Judge(p, history, conform.Options{}).Summary; strings.Contains(summary, "the same Remaining") != faulted {
			t.Errorf("with %v together: %s", together, summary)
		}
	}
}
