package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
	"github.com/limitrig/limitrig/scenarios"
)

func connect(t *testing.T, address string) *redisstore.Server {
	t.Helper()
	server, err := redisstore.Open(address, 10*time.Second)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

func TestRedisGivesTheSameResultAsMemory(t *testing.T) {
	setups := map[string]setup{"random traffic": written(t, randomTraffic)}
	for _, name := range scenarios.Library.Names() {
		setups[name] = load(t, name, "")
	}
	for _, c := range slices.Concat(closedForms, eventForms) {
		setups[c.name] = written(t, c.text)
	}
	compare := func(t *testing.T, server *redisstore.Server, mostRequests int64) {
		for name, s := range setups {
			inMemory := s.run(t, Options{})
			if inMemory.Totals.Requests > mostRequests {
				continue
			}
			if got, want := asJSON(t, s.run(t, Options{Redis: server})), asJSON(t, inMemory); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
			}
		}
	}
	t.Run("miniredis", func(t *testing.T) { compare(t, connect(t, redisstore.Embedded), 300) }) // It is slow.
	t.Run("real", func(t *testing.T) { compare(t, connect(t, redistest.Start(t)), 4000) })
}

func TestRedisIsLeftAsItWas(t *testing.T) {
	redis, s := miniredis.RunT(t), load(t, "replica-skew", "")
	check(t, redis.Set("theirs", "1"))
	var during []string
	ctx, cancel := context.WithCancel(t.Context())
	r, err := Run(ctx, s.scenario, s.policy, at(0.4, func() {
		during = slices.DeleteFunc(redis.Keys(), func(key string) bool { return key == "theirs" || redis.TTL(key) > 0 })
		cancel()
	}, Options{Redis: connect(t, "redis://"+redis.Addr())}))
	check(t, err)
	if after := redis.Keys(); !r.Partial || len(during) != 2 || !slices.Equal(after, []string{"theirs"}) {
		t.Errorf("the run kept %q without expiry, and left %q", during, after)
	}
}

func TestAFailureOfRedisIsAnError(t *testing.T) {
	s := load(t, "redis-outage", "")
	redis := miniredis.RunT(t)
	options := Options{Redis: connect(t, "redis://"+redis.Addr())}
	if _, err := Run(t.Context(), s.scenario, s.policy, at(0.38, func() { redis.SetError("ERR broken") }, options)); err == nil || !strings.Contains(err.Error(), "failed at 2m15s") {
		t.Errorf("after the scenario's outage: got %v", err)
	}
	if _, err := Run(t.Context(), s.scenario, s.policy, options); err == nil || !strings.Contains(err.Error(), "does not answer") {
		t.Errorf("from the start: got %v", err)
	}
}
