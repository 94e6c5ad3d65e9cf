package load_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/load"
)

func (b *bench) planSays(want ...string) {
	b.Helper()
	plan, err := load.NewPlan(b.Config)
	b.must(err)
	var text strings.Builder
	plan.Describe(&text, true)
	for _, words := range want {
		if !strings.Contains(text.String(), words) {
			b.Errorf("%q is not in:\n%s", words, &text)
		}
	}
}

func TestThePlanTellsWhatIsSent(t *testing.T) {
	onBench(t, with429, 1, func(b *bench) {
		b.Rate, b.Duration = 300, 10*time.Second
		b.planSays("at most 3000 requests", "sends 300 a second", "about 1021 in all reach the backend, up to 121 a second")

		b.Rate = 0
		b.play("duration: 12s\ntraffic: [{clients: 40, rate: 1/s, arrivals: poisson, changes: [{at: 1s, over: 8s, rate: 10/s}]}]")
		for _, b.Duration = range []time.Duration{0, 2 * time.Second} {
			b.planSays(fmt.Sprintf("at most %d requests", b.run(b.Context(), evidence.Pass, "").Totals.Requests))
		}

		b.play(outage)
		b.Duration, b.OnEvent = 35*time.Second, func(context.Context, []string) error { return nil }
		b.StartOutage = func(context.Context) error { return nil }
		b.EndOutage = b.StartOutage
		b.planSays("Commands run: --outage-start at 10s; --outage-end at 20s; --on-event (restart, start) at 30s\n")
		b.Duration = 15 * time.Second
		b.planSays("Commands run: --outage-start at 10s; --outage-end at 15s\n")
	})
}

func TestThePlanTellsWhatIsLeftOut(t *testing.T) {
	onBench(t, with429, 1, func(b *bench) {
		b.play("duration: 2s\ntraffic: [{rate: 1/s, request: POST /orders}]\nexpect: {admitted: 0}")
		b.URLs = []string{"http://127.0.0.1:8080/api/v2"}
		b.planSays("POST http://127.0.0.1:8080/orders", "take the place of /api/v2", "expect holds for its simulation")
		b.URLs[0] += "/"
		b.planSays("POST http://127.0.0.1:8080/api/v2/orders")
	})
}
