package load_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/load"
)

func TestARateIsKeptAndMayStayUnderTheLimit(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		var last load.Status
		b.Rate, b.Duration, b.Watch = 0.5, time.Hour, func(s load.Status) { last = s }
		r := b.run(b.Context(), evidence.Pass, "stayed under the limit")
		if l := r.Load; r.Totals.Admitted != 1800 || l.Reached != 0.5 || l.Asked != 0.5 || l.Behind || l.Lateness.Max != 0 || last.Requests < 1799 {
			b.Errorf("%+v, %+v, last shown as %+v", r.Totals, l, last)
		}
	})
}

func TestRateMaxIsBoundedByItsDurationAlone(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		b.Rate, b.Duration, b.Workers = load.Max, 110*time.Millisecond, 8
		if r := b.run(b.Context(), evidence.Pass, ""); r.Totals.Requests <= attack.DefaultBudget || r.Duration.Duration() > b.Duration+time.Millisecond {
			b.Errorf("%+v in %s", r.Totals, r.Duration)
		}
	})
}

func TestLatencyCountsFromWhenDueAndBlamesTheRightSide(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		b.before(func(http.ResponseWriter) bool { time.Sleep(40 * time.Millisecond); return true })
		b.Rate, b.Duration = 100, 2*time.Second
		b.bound("admitted.p99<50ms", "rejected.max <= 41ms", "errors<1", "rate>=99%", "rejected>50%")
		b.run(b.Context(), evidence.Pass, "")
		b.bound("p50<30ms")
		b.run(b.Context(), evidence.Fail, "The threshold p50<30ms is broken")

		b.Workers = 2
		b.bound("p99<50ms", "rate>=99%")
		r := b.run(b.Context(), evidence.Inconclusive, "All 2 workers were busy")
		if l := r.Load; !l.Behind || l.Unsent+r.Totals.Requests != 200 || l.Rejected.Max < evidence.Second || r.Duration > 2400_000 {
			b.Errorf("%+v in %s", l, r.Duration)
		}
	})
}

func TestErrorsAreCountedByKind(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		var n atomic.Int64
		b.before(func(w http.ResponseWriter) bool {
			switch n.Add(1) % 50 {
			case 10, 20, 30:
				w.WriteHeader(http.StatusBadGateway)
				return false
			case 40:
				time.Sleep(6 * time.Second)
			}
			return true
		})
		b.Rate, b.Duration = 100, 2*time.Second
		if l := b.run(b.Context(), evidence.Inconclusive, "16 of the 76 requests that were not rejected ended in errors").Load; l.Errors["5xx"] != 12 || l.Errors["timeout"] != 4 {
			b.Error(l.Errors)
		}
		b.bound("errors<25%")
		b.run(b.Context(), evidence.Pass, "mostly status 502")
		b.bound("errors.timeout<4")
		b.run(b.Context(), evidence.Fail, "it is 4 of the 76")
	})
}

func TestAFewLostAnswersDoNotStopARun(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		b.Rate, b.Duration, b.network.Loss = 1000, 6*time.Second, 0.01
		b.run(b.Context(), evidence.Pass, "")
	})
}

func TestATargetThatHangsIsSpared(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		var n atomic.Int64
		b.before(func(http.ResponseWriter) bool {
			if n.Add(1) > 100 {
				time.Sleep(time.Minute)
			}
			return true
		})
		b.Rate, b.Duration = 50, time.Hour
		if r := b.run(b.Context(), evidence.Inconclusive, "to spare the target"); r.Duration > 10*evidence.Second {
			b.Error("it went on for", r.Duration)
		}
	})
}

func TestNoPassOnAPathThatDoesNotExist(t *testing.T) {
	for _, rate := range []load.Rate{1, 100} {
		onBench(t, "nginx", 1, func(b *bench) {
			b.before(func(w http.ResponseWriter) bool { w.WriteHeader(http.StatusNotFound); return false })
			b.Rate, b.Duration, b.MintIP = rate, 5*time.Second, false
			b.Policy = policytest.Builtin(t, "nginx", "zone.burst=1000")
			b.run(b.Context(), evidence.Inconclusive, "answered 404")
		})
	}
}

func TestWhatIsPredictedIsObserved(t *testing.T) {
	for policy, scenario := range map[string]string{
		"cos": "boundary-burst",
		"cos organisation.limit=10 organisation.per=4s": `duration: 20s
traffic:
- {name: polite, clients: 6, rate: 5/s, arrivals: poisson, client: {retries: 2}}
- {name: shared, clients: 4, organisation: acme, rate: 2/s, arrivals: poisson}
- {name: strangers, credentials: invalid, rate: 1/s}
- {name: keyless, credentials: missing, rate: 1/s, mix: [{request: GET /v1/health}, {request: POST /v1/other}]}
- {name: careful, clients: 2, client: {pause: 130ms, slow-below: 4, slowest: 710ms}}`,
		"causeloop ip.limit=10 ip.per=3s": "duration: 20s\ndeployment: {replicas: 3, balance: random}\ntraffic: [{clients: 40, rate: 5/s, zipf: 1}, {spoof: 5, rate: 37/s}]",
	} {
		onBench(t, policy, 3, func(b *bench) {
			if b.play(scenario); b.Scenario.AllReplicas() == 2 {
				b.URLs = b.URLs[:2]
			}
			r := b.run(b.Context(), evidence.Pass, "")
			if r.Load.Predicted == nil || r.Load.Predicted.Totals != r.Totals || r.Totals.Requests < 100 || r.Replicas[1].Requests == 0 {
				b.Errorf("%s: predicted %+v, observed %+v", policy, r.Load.Predicted, r.Totals)
			}
		})
	}
}

const outage = "duration: 40s\ntraffic: [{clients: 3, rate: 7/s, arrivals: poisson}]\nevents: [{at: 10s, redis: down, for: 10s}, {at: 30s, restart: [0]}]"

func TestEventsRunOnlyTheCommandsGiven(t *testing.T) {
	onBench(t, "cos organisation.limit=10 organisation.per=4s", 1, func(b *bench) {
		b.play(outage)
		without := b.run(b.Context(), evidence.Pass, "events are left out")

		var calls []string
		b.OnEvent = func(_ context.Context, environment []string) error {
			calls = append(calls, strings.Join(environment[:3], " "))
			b.down.Store(environment[0] == "LIMITRIG_EVENT=redis-down" && environment[1] == "LIMITRIG_PHASE=start")
			return nil
		}
		r := b.run(b.Context(), evidence.Pass, "")
		held := slices.ContainsFunc(r.Checks, func(c evidence.Check) bool { return c.Name == conform.CheckOutage && c.Outcome == evidence.Passed })
		if !held || r.Totals.Admitted != r.Load.Predicted.Totals.Admitted || r.Totals.Admitted < without.Totals.Admitted+80 ||
			len(calls) != 3 || calls[2] != "LIMITRIG_EVENT=restart LIMITRIG_PHASE=start LIMITRIG_REPLICAS=0" {
			b.Errorf("%+v, predicted %+v, after %q", r.Totals, r.Load.Predicted.Totals, calls)
		}

		b.OnEvent = func(context.Context, []string) error { return nil }
		b.run(b.Context(), evidence.Fail, "refuses requests while its store is down")
	})
}

func TestAnInterruptEndsAnOutage(t *testing.T) {
	onBench(t, "cos", 1, func(b *bench) {
		b.play(outage)
		b.StartOutage = func(context.Context) error { b.down.Store(true); return nil }
		b.EndOutage = func(ctx context.Context) error { b.down.Store(false); return ctx.Err() }
		ctx, cancel := context.WithTimeout(b.Context(), 15*time.Second)
		defer cancel()
		if r := b.run(ctx, evidence.Inconclusive, "interrupted"); b.down.Load() || len(r.Timeline.Outages) != 1 || strings.Contains(fmt.Sprint(r.Notes), "failed") {
			b.Errorf("down: %t, after %v; %q", b.down.Load(), r.Timeline.Outages, r.Notes)
		}
	})
}

func TestShardsTogetherSendTheWhole(t *testing.T) {
	for _, scenario := range []string{"", "duration: 10s\ntraffic: [{clients: 30, rate: 4/s, arrivals: poisson}, {organisation: acme, rate: 31/s}]"} {
		var whole, sum evidence.Totals
		for count, totals := range map[int]*evidence.Totals{1: &whole, 3: &sum} {
			onBench(t, "cos organisation.limit=10 organisation.per=4s", 1, func(b *bench) {
				if b.StartAt = time.Now().Add(time.Minute); scenario == "" {
					b.Rate = 100
				} else {
					b.play(scenario)
				}
				var shards sync.WaitGroup
				results := make([]*evidence.Result, count)
				for i := range count {
					shard := &bench{T: b.T, Config: b.Config}
					shard.Shard = load.Shard{Index: i, Count: count}
					shards.Go(func() { results[i] = shard.run(b.Context(), evidence.Pass, "") })
				}
				shards.Wait()
				for _, r := range results {
					if totals.Add(r.Totals); !r.Start.Equal(b.StartAt) {
						b.Errorf("it began at %s", r.Start)
					}
				}
			})
		}
		if sum != whole || whole.Rejected == 0 {
			t.Errorf("the shards had %+v, and one run %+v", sum, whole)
		}
	}
}
