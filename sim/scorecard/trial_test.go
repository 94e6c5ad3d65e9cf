package scorecard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/server/fault"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/memnet"
)

// A trial is one attack on one server.
type trial struct {
	*target
	fault string
	seed  uint64
	// lag is the most that a message is delayed, and loss the share never delivered.
	lag  time.Duration
	loss float64
	// offset is the most by which the server's clock is wrong.
	offset time.Duration
	// load, if set, is sent in place of probes.
	load *pressure
}

func (tr trial) String() string {
	return fmt.Sprintf("target %s, fault %q, seed %d, lag %s, loss %g, offset %s", tr.name, tr.fault, tr.seed, tr.lag, tr.loss, tr.offset)
}

func (tr trial) run(t *testing.T) (result *evidence.Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(tr.seed, 1))
		time.Sleep(time.Duration(random.Int64N(int64(time.Hour))))
		var down atomic.Bool
		network := tr.deploy(random, &down)
		config := tr.config(network, &down)
		ctx, stop := context.WithCancel(t.Context())
		var others sync.WaitGroup
		if tr.header != nil {
			tr.spend(network, random.IntN(map[bool]int{true: 40, false: 8}[tr.fault == ""]))
			time.Sleep(time.Millisecond)
		}
		if tr.crowded {
			others.Go(func() {
				for ctx.Err() == nil {
					tr.spend(network, 1+random.IntN(3))
					time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
				}
			})
		}
		defer network.Wait()
		defer others.Wait()
		defer stop()
		if tr.load != nil {
			result = tr.load.run(t, config)
			return
		}
		plan, err := attack.NewPlan(config)
		if err != nil {
			t.Fatal(err)
		}
		result, _ = plan.Run(ctx)
		if result.Totals.Requests > int64(plan.Requests) {
			t.Errorf("%s: %d requests sent, and %d planned", tr, result.Totals.Requests, plan.Requests)
		}
	})
	return result
}

// deploy starts the server. Its clock is wrong, drifts and ticks coarsely, and
// Date comes from it or from a proxy that knows the time.
func (tr trial) deploy(random *rand.Rand, down *atomic.Bool) *memnet.Network {
	start, offset := time.Now(), time.Duration((2*random.Float64()-1)*float64(tr.offset))
	drift, tick := (2*random.Float64()-1)*100e-6, []time.Duration{time.Microsecond, time.Millisecond, 4 * time.Millisecond}[random.IntN(3)]
	var ahead skew
	clock := func() time.Time {
		return time.Now().Add(offset + time.Duration(ahead.by.Load()) + time.Duration(drift*float64(time.Since(start)))).Truncate(tick)
	}
	config := tr.served()
	if tr.fault == "" { // A correct server may follow any legal alternative.
		config.Policy = tr.readings[random.IntN(len(tr.readings))]
	}
	config.Now, config.Hooks.Store = clock, func(_ int, s reference.Store) reference.Store { return breakable{s, down} }
	if tr.fault != "" {
		if err := fault.Plant(tr.fault, &config); err != nil {
			panic(err) // Fatal would end only this worker.
		}
	}
	network, deployment := &memnet.Network{Hosts: map[string]http.Handler{}, Lag: tr.lag, Loss: tr.loss, Seed: tr.seed}, server.New(config)
	for i := range deployment.Replicas {
		network.Hosts[host(i)] = deployment.Handler(i)
	}
	if dated := random.IntN(2) == 0; tr.skewed {
		network.Hosts[host(1)] = skewed(deployment.Handler(1), clock, &ahead, time.Duration((2*random.Float64()-1)*float64(time.Second)*random.Float64()), dated)
		network.Hosts[host(0)] = skewed(deployment.Handler(0), clock, &ahead, 0, dated)
	}
	if tr.balanced {
		var turn atomic.Int64
		network.Hosts[host(0)] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			deployment.Handler(int(turn.Add(1))%deployment.Replicas).ServeHTTP(w, r)
		})
	}
	// Nor can a steadily wrong time be told from a wrong clock, unless Date shows that clock.
	if random.IntN(3) > 0 || tr.mimicsFault(offset) || tr.fault == "reset-rounded-down" || tr.fault == "reset-one-window-late" {
		network.Date = clock
	}
	return network
}

// mimicsFault reports that a limiter whose clock is off by so much from Date, and
// from ours, sends the very absolute times of one that rounds them down or names
// the wrong window. No judge could pass the one and fail the other.
func (tr trial) mimicsFault(offset time.Duration) bool {
	absolute := slices.ContainsFunc(slices.Collect(maps.Values(tr.policy.Headers)), func(h *policies.Header) bool { return h.As.Absolute() })
	near := func(d time.Duration) bool { return (offset - d).Abs() < 1500*time.Millisecond }
	return absolute && (near(-time.Second) || slices.ContainsFunc(tr.policy.Rules, func(r *policies.Rule) bool { return near(r.Per.Length) || near(-r.Per.Length) }))
}

// A skew is how far ahead the clock is of the replica that is answering.
type skew struct {
	sync.Mutex
	by atomic.Int64
}

// skewed gives a replica a clock of its own, and if dated its own Date.
func skewed(replica http.Handler, clock func() time.Time, ahead *skew, by time.Duration, dated bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ahead.Lock()
		defer ahead.Unlock()
		if ahead.by.Store(int64(by)); dated {
			w.Header().Set("Date", clock().UTC().Format(http.TimeFormat))
		}
		replica.ServeHTTP(w, r)
		ahead.by.Store(0)
	})
}

func host(replica int) string { return fmt.Sprint("127.0.0.1:", 8080+replica) }

func (tr trial) config(network *memnet.Network, down *atomic.Bool) attack.Config {
	config := attack.Config{
		Policy: tr.policy, Method: tr.method, Header: tr.header, Identities: tr.identities, Body: []byte(tr.body), Quick: tr.quick,
		Allow:   []attack.Permit{attack.AllowGlobal, attack.AllowQuota, attack.AllowPaths},
		MintKey: strings.Contains(tr.mint, "key"), MintIP: strings.Contains(tr.mint, "ip"), Transport: network,
		Options: conform.Options{Tolerance: conform.DefaultTolerance, Exclusive: !tr.crowded && (tr.mint == "" || tr.shares)},
	}
	if tr.invalid {
		config.Allow = append(config.Allow, attack.AllowInvalidKeys)
	}
	replicas := max(tr.replicas, 1)
	if tr.balanced {
		config.Replicas, replicas = replicas, 1
	}
	for _, path := range tr.paths {
		for i := range replicas {
			config.URLs = append(config.URLs, "http://"+host(i)+path)
		}
	}
	if tr.outage {
		config.StartOutage = func(context.Context) error { down.Store(true); return nil }
		config.EndOutage = func(context.Context) error { down.Store(false); return nil }
	}
	return config
}

// spend uses the supplied identity behind the attack's back.
func (tr trial) spend(network *memnet.Network, requests int) {
	for range requests {
		r := httptest.NewRequest(tr.method, tr.paths[0], nil)
		r.Header, r.RemoteAddr = tr.header.Clone(), "127.0.0.1:1000"
		network.Hosts[host(0)].ServeHTTP(httptest.NewRecorder(), r)
	}
}

var errDown = errors.New("the store is down")

type breakable struct {
	reference.Store
	down *atomic.Bool
}

func (b breakable) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	if b.down.Load() {
		return false, errDown
	}
	return b.Store.Take(ctx, now, group)
}

// explain says in a line how a run ended, or with -v shows its report.
func explain(result *evidence.Result) string {
	if !*detail {
		text := fmt.Sprintf("%s: %s", result.Verdict, result.Summary)
		for _, f := range result.Findings {
			text += fmt.Sprintf(" [%s %s: %s]", f.Check, f.Rule, f.Message)
		}
		return text
	}
	var text strings.Builder
	_ = report.Terminal(&text, result) // A Builder does not fail.
	return "\n" + text.String()
}
