package server_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
	"github.com/limitrig/limitrig/reference/server"
)

// noon is 1893499200 in epoch seconds.
var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const (
	ms  = time.Millisecond
	sec = time.Second
	day = 24 * time.Hour
	// patience keeps a busy machine from looking like an outage.
	patience = 30 * sec
)

// A backend is where counters are kept: in memory if redis is nil.
type backend struct{ redis *redisstore.Server }

// onEachStore runs a test in memory, on miniredis and on real Redis.
func onEachStore(t *testing.T, test func(*testing.T, backend)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { test(t, backend{}) })
	t.Run("miniredis", func(t *testing.T) { test(t, backend{connect(t, redisstore.Embedded, patience)}) })
	t.Run("redis", func(t *testing.T) { test(t, backend{connect(t, redistest.Start(t), patience)}) })
}

func connect(t *testing.T, address string, timeout time.Duration) *redisstore.Server {
	t.Helper()
	redis, err := redisstore.Open(address, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { redis.Close() })
	return redis
}

// A rig is a deployment whose clock stands at noon until it is moved.
type rig struct {
	*server.Deployment
	t    *testing.T
	now  time.Time
	down bool
	log  bytes.Buffer
	sent atomic.Int64
}

func newRig(t *testing.T, config server.Config) *rig {
	r := &rig{t: t, now: noon}
	config.Now, config.Log = func() time.Time { return r.now }, server.NewLog(&r.log)
	config.Hooks.Store = func(_ int, s reference.Store) reference.Store { return breakable{s, &r.down} }
	r.Deployment = server.New(config)
	return r
}

// deploy starts a policy with empty counters. If callers are given, theirs are
// the only valid keys.
func (b backend) deploy(t *testing.T, p *policies.Policy, callers ...policies.Caller) *rig {
	t.Helper()
	return b.replicate(t, p, 1, callers...)
}

func (b backend) replicate(t *testing.T, p *policies.Policy, replicas int, callers ...policies.Caller) *rig {
	t.Helper()
	patient := *p
	patient.Store.Timeout = policies.Duration(patience)
	config := server.Config{Policy: &patient, Replicas: replicas, Redis: b.redis}
	if callers != nil {
		config.Identities = &policies.Identities{}
	}
	for _, c := range callers {
		config.Identities.Identities = append(config.Identities.Identities, policies.Identity{Caller: c})
	}
	if b.redis != nil {
		if err := b.redis.Store("", 0).Clear(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return newRig(t, config)
}

type breakable struct {
	reference.Store
	down *bool
}

func (b breakable) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	if *b.down {
		return false, errors.New("the test took it down")
	}
	return b.Store.Take(ctx, now, group)
}

// at sets the clock to this long after noon.
func (r *rig) at(offset time.Duration) *rig {
	r.now = noon.Add(offset)
	return r
}

type request struct {
	method, path, key, peer, body string
	header                        headers
}

type headers map[string]string

func (q request) with(name, value string) request {
	header := headers{name: value}
	maps.Copy(header, q.header)
	q.header = header
	return q
}

type response struct {
	*httptest.ResponseRecorder
	t *testing.T
}

// send gives each request to the next replica.
func (r *rig) send(q request) response {
	in := httptest.NewRequest(q.method, cmp.Or(q.path, "/v1/things"), strings.NewReader(q.body))
	in.RemoteAddr = cmp.Or(q.peer, in.RemoteAddr)
	if q.key != "" {
		in.Header.Set("Authorization", "Bearer "+q.key)
	}
	for name, value := range q.header {
		in.Header.Set(name, value)
	}
	out := httptest.NewRecorder()
	r.Handler(int(r.sent.Add(1)-1)%r.Replicas).ServeHTTP(out, in)
	return response{out, r.t}
}

// expect sends count requests, each of which must get the status, and returns
// the last response.
func (r *rig) expect(count, status int, q request) (last response) {
	r.t.Helper()
	for i := range count {
		if last = r.send(q); last.Code != status {
			r.t.Fatalf("request %d of %d at %v: status %d, want %d: %s", i+1, count, r.now.Sub(noon), last.Code, status, last.Body)
		}
	}
	return last
}

func (r *rig) admit(count int, q request) response {
	r.t.Helper()
	return r.expect(count, http.StatusOK, q)
}

func (r *rig) refuse(count int, q request) response {
	r.t.Helper()
	return r.expect(count, http.StatusTooManyRequests, q)
}

// exhaust admits exactly count requests, and returns the refusal of the next.
func (r *rig) exhaust(count int, q request) response {
	r.t.Helper()
	r.admit(count, q)
	return r.refuse(1, q)
}

// has checks some headers; "" stands for one that is absent.
func (r response) has(want headers) response {
	r.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got := strings.Join(r.Header().Values(name), ", "); got != want[name] {
			r.t.Errorf("%s: %q, want %q", name, got, want[name])
		}
	}
	return r
}

// only checks every header.
func (r response) only(want headers) response {
	r.t.Helper()
	if len(r.Header()) != len(want) {
		r.t.Errorf("headers %v, want %v", r.Header(), want)
	}
	return r.has(want)
}

func (r response) waits(seconds string) response {
	r.t.Helper()
	return r.has(headers{"Retry-After": seconds})
}

func (r response) says(body string) {
	r.t.Helper()
	if got := strings.TrimSpace(r.Body.String()); got != body {
		r.t.Errorf("body %s, want %s", got, body)
	}
}

func (r response) member(path, want string) response {
	r.t.Helper()
	if got := gjson.Get(r.Body.String(), path).String(); got != want {
		r.t.Errorf("%s is %q, want %q, in %s", path, got, want, r.Body)
	}
	return r
}

func (r response) code(want string) response {
	r.t.Helper()
	return r.member("error.type", "rate_limit_error").member("error.code", want)
}

func (r *rig) logged(count int, text string) {
	r.t.Helper()
	if got := strings.Count(r.log.String(), text); got != count {
		r.t.Errorf("%q is logged %d times, want %d:\n%s", text, got, count, &r.log)
	}
}

func from(address int) string { return fmt.Sprintf("198.51.100.%d:4000", address) }
