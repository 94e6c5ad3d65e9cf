package load_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/load"
	"github.com/limitrig/limitrig/sim/memnet"
	"github.com/limitrig/limitrig/sim/recording"
)

// A bench is a correct server on a virtual clock, and a load for it.
type bench struct {
	*testing.T
	load.Config
	network *memnet.Network
	down    atomic.Bool
	// file is the recording of the last run.
	file *memoryFile
}

type breakable struct {
	reference.Store
	down *atomic.Bool
}

func (b breakable) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	if b.down.Load() {
		return false, errors.New("the store is down")
	}
	return b.Store.Take(ctx, now, group)
}

func onBench(t *testing.T, policy string, replicas int, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(12345 * time.Millisecond)
		words := strings.Fields(policy)
		b := &bench{T: t, network: &memnet.Network{Hosts: map[string]http.Handler{}}}
		defer b.network.Wait()
		b.Config.Config = attack.Config{
			Policy: policytest.Builtin(t, words[0], words[1:]...), MintKey: true, MintIP: true, Transport: b.network,
			Options: conform.Options{Tolerance: conform.DefaultTolerance},
		}
		config := server.Config{Policy: b.Policy, Replicas: replicas}
		config.Hooks.Store = func(_ int, s reference.Store) reference.Store { return breakable{s, &b.down} }
		deployment := server.New(config)
		for i := range replicas {
			host := fmt.Sprint("127.0.0.1:", 8080+i)
			b.network.Hosts[host], b.URLs = deployment.Handler(i), append(b.URLs, "http://"+host+"/v1/things")
		}
		test(b)
	})
}

func (b *bench) must(err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) play(scenario string) {
	if strings.Contains(scenario, ":") {
		path := filepath.Join(b.TempDir(), "s.yaml")
		b.must(os.WriteFile(path, []byte(scenario), 0o600))
		scenario = path
	}
	var err error
	b.Scenario, err = scenarios.Load(scenario)
	b.must(err)
}

func (b *bench) bound(thresholds ...string) {
	var err error
	b.Thresholds, err = gauge.ParseThresholds(thresholds)
	b.must(err)
}

// before puts a step in front of the first replica, which goes on if it returns true.
func (b *bench) before(step func(http.ResponseWriter) bool) {
	next := b.network.Hosts["127.0.0.1:8080"]
	b.network.Hosts["127.0.0.1:8080"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if step(w) {
			next.ServeHTTP(w, r)
		}
	})
}

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

// run also checks that the recording gives the same figures and the same verdict.
func (b *bench) run(ctx context.Context, want evidence.Verdict, words string) *evidence.Result {
	b.Helper()
	b.file = &memoryFile{}
	b.Record = recording.NewWriter(b.file)
	plan, err := load.NewPlan(b.Config)
	b.must(err)
	r, err := plan.Run(ctx)
	b.must(err)
	b.expect(r, want, words)
	if b.must(b.Record.Close()); b.Shard.Count <= 1 && r.Totals.Requests < 8000 {
		if again := b.check(recording.Config{}, b.file); asJSON(again) != asJSON(r) {
			b.Errorf("live     %s\nrecorded %s", asJSON(r), asJSON(again))
		}
	}
	return r
}

func (b *bench) check(config recording.Config, files ...*memoryFile) *evidence.Result {
	b.Helper()
	config.Policy = cmp.Or(config.Policy, b.Policy)
	c, err := recording.NewChecker(config)
	b.must(err)
	for i, file := range files {
		b.must(c.Read(context.Background(), recording.File{Name: fmt.Sprint(i), Reader: bytes.NewReader(file.Bytes())}))
	}
	r, err := c.Judge()
	b.must(err)
	return r
}

// asJSON leaves out the plots, whose steps follow the length planned or the length recorded.
func asJSON(r *evidence.Result) string {
	text, _ := json.Marshal([]any{r.Verdict, r.Summary, r.Partial, r.Totals, r.Load, r.Groups, r.Checks, r.Notes, r.Scenario})
	return string(text)
}
