package gauge_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/gauge"
)

// Whatever the rule and the traffic, and though their words and identifiers vary.
func TestACorrectLimitersRefusalsAreNeverErrors(t *testing.T) {
	for _, rule := range []string{
		"token-bucket, burst: 1", "token-bucket, burst: 30", "fixed-window", "fixed-window, align: first-request", "sliding-log", "sliding-counter",
		"sliding-counter, count-rejections: true", "fixed-window, lockout: 20s",
	} {
		engine := reference.New(policytest.Parse(t, "rules: [{name: r, by: [ip], limit: 10, per: 1s, algorithm: "+rule+"}]\nrejection: {status: 503}"))
		refused := 0
		for seed := range uint64(200) {
			random, at := rand.New(rand.NewPCG(seed, 1)), evidence.Micros(0)
			sifter := gauge.NewSifter(wire.New(engine), 1, func(s *gauge.Sample) {
				if s.Kind == conform.Unknown {
					t.Fatalf("%s, seed %d: the refusal at %s is taken for an error: %s", rule, seed, s.Exchange.Sent, s.Exchange.Error)
				}
			})
			ticket, replica := engine.Match(reference.Request{Attributes: map[string]string{"ip": "a"}}), reference.Replica{Store: reference.NewNamed(engine.NewMemory(0))}
			for range 200 {
				if at += evidence.Micros(random.IntN(1 + int(seed)*1000)); random.IntN(12) == 0 {
					at += evidence.Micros(random.IntN(2_000_000))
				}
				s := gauge.Sample{Exchange: &evidence.Exchange{Sent: at, Status: 200}, Ticket: ticket, Kind: conform.Admitted, Took: 1000}
				if replica.Decide(t.Context(), ticket, limiter.Time(at)+limiter.Time(1e15+seed*7919)).Refused != nil {
					s.Kind, s.Exchange.Status, s.Exchange.Body = conform.Rejected, 503, fmt.Sprintf("wait a %s, %x", []string{"moment", "second"}[random.IntN(2)], random.Uint64()|1<<63)
					refused++
				}
				sifter.Add(&s)
			}
			sifter.Flush()
		}
		if refused == 0 {
			t.Errorf("%s refused nothing", rule)
		}
	}
}
