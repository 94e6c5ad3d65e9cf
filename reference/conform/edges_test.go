package conform_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
)

func TestEdgesAreWhereTheTargetsWindowsBegan(t *testing.T) {
	const step, second = evidence.Second / 100, evidence.Second
	p := policytest.Parse(t, talkative+"rules: [{name: r, by: [ip], per: 1s, limit: 5, algorithm: fixed-window, align: calendar}]")
	edges := func(ahead evidence.Micros, requests int) []evidence.Micros {
		id := evidence.Identity{Label: "198.18.0.1", Attributes: map[string]string{"ip": "198.18.0.1"}, Minted: []string{"ip"}}
		history, now := &evidence.History{Start: epoch.UTC(), Identities: []evidence.Identity{id}}, time.Time{}
		handler := server.New(server.Config{Policy: p, Now: func() time.Time { return now }}).Handler(0)
		for i := range requests {
			sent := evidence.Micros(i) * step
			x := evidence.Exchange{Seq: i, Identity: id.Label, Method: http.MethodGet, Path: "/", Sent: sent, Received: sent + 100}
			now = history.Start.Truncate(time.Second).Add((ahead + sent).Duration())
			serve(handler, &x, false)
			history.Exchanges = append(history.Exchanges, x)
		}
		return conform.Judge(p, history, conform.Options{}).Timeline.Edges
	}
	for _, ahead := range []evidence.Micros{300_000, 20_000, 900_000} {
		got := edges(ahead, 300)
		if len(got) != 3 {
			t.Errorf("with a clock %s ahead, the edges of 3s are %v", ahead, got)
		}
		for i, edge := range got {
			if want := evidence.Micros(i+1)*second - ahead; (edge - want).Duration().Abs() > 2*step.Duration() {
				t.Errorf("an edge is at %s, want %s", edge, want)
			}
		}
	}
	if got := edges(0, 4); got != nil {
		t.Errorf("requests that show no edge gave %v", got)
	}
}
