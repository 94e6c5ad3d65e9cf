package redisstore_test

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
)

func TestMain(m *testing.M) {
	// Fixed, so that a failure repeats; -rapid.seed on the command line wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var noon = limiter.At(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))

func open(t *testing.T, address string) *redisstore.Server {
	t.Helper()
	server, err := redisstore.Open(address, 30*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server
}

// inspected returns a real Redis, and a client with which to look inside it.
func inspected(t *testing.T) (*redisstore.Server, *redis.Client) {
	url := redistest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(url, "redis://")})
	t.Cleanup(func() { client.Close() })
	return open(t, url), client
}

// A caller has a rule of 10 a minute to itself.
type caller struct {
	t       *testing.T
	engine  *reference.Engine
	replica reference.Replica
}

func newCaller(t *testing.T, store func(*reference.Engine) reference.Store, settings ...string) *caller {
	e := reference.New(policytest.Parse(t, `
identify: {key: {header: Key}}
attributes: {n: {header: N}}
rules: [{name: r, by: [key], algorithm: fixed-window, limit: 10, per: 1m, cost: n, refund: true}]`, settings...))
	return &caller{t, e, reference.Replica{Store: store(e)}}
}

func using(s reference.Store) func(*reference.Engine) reference.Store {
	return func(*reference.Engine) reference.Store { return s }
}

// spend checks what remains after a request, and returns a way to refund it.
func (c *caller) spend(at limiter.Time, cost string, want reference.Outcome, remaining int64) (refund func(at limiter.Time)) {
	c.t.Helper()
	ticket := c.engine.Match(reference.Request{Attributes: map[string]string{policies.AttrKey: "key-s3cret", "n": cost}})
	d := c.replica.Decide(c.t.Context(), ticket, noon+at)
	if got := ticket.Charges[0].Status.Remaining; d.Err != nil || d.Outcome != want || got != remaining {
		c.t.Fatalf("cost %s: outcome %d with %d left (%v), want %d with %d", cost, d.Outcome, got, d.Err, want, remaining)
	}
	return func(at limiter.Time) {
		if err := c.replica.Refund(c.t.Context(), ticket, d, noon+at); err != nil {
			c.t.Fatal(err)
		}
	}
}

var counters = []string{"r.align=calendar", "r.align=first-request", "r.algorithm=sliding-log", "r.algorithm=sliding-counter", "r.algorithm=token-bucket"}

func TestRefunds(t *testing.T) {
	const admitted, minute = reference.Admitted, limiter.Minute
	for _, name := range []string{"memory", "miniredis", "redis"} {
		t.Run(name, func(t *testing.T) {
			store := func(e *reference.Engine) reference.Store { return e.NewMemory(0) }
			if name != "memory" {
				address := redisstore.Embedded
				if name == "redis" {
					address = redistest.Start(t)
				}
				server, prefix := open(t, address), ""
				store = func(*reference.Engine) reference.Store { prefix += "+"; return server.Store(prefix, 0) }
			}
			for _, counter := range counters {
				t.Run(counter+" once", func(t *testing.T) {
					c := newCaller(t, store, counter)
					c.spend(0, "5", admitted, 5)
					refund := c.spend(0, "4", admitted, 1)
					refund(0)
					refund(0)
					c.spend(0, "1", admitted, 4)
				})
				t.Run(counter+" never above the capacity", func(t *testing.T) {
					c := newCaller(t, store, counter)
					c.spend(0, "10", admitted, 0)(minute / 2)
					c.spend(minute/2, "1", admitted, 9)
				})
				if counter == "r.algorithm=token-bucket" {
					continue // It has no windows.
				}
				t.Run(counter+" never to a later window", func(t *testing.T) {
					c := newCaller(t, store, counter)
					refund := c.spend(0, "4", admitted, 6)
					c.spend(2*minute, "9", admitted, 1)
					refund(2 * minute)
					c.spend(2*minute, "2", reference.Rejected, 1)
				})
			}
		})
	}
}

func TestKeysExpireAndHoldNoSecret(t *testing.T) {
	server, client := inspected(t)
	const linger = time.Hour
	for i, matters := range []time.Duration{45 * time.Second, time.Minute, time.Minute, 105 * time.Second, 30 * time.Second} {
		store := server.Store(counters[i]+":", linger)
		newCaller(t, using(store), counters[i]).spend(15*limiter.Second, "5", reference.Admitted, 5)
		keys := client.Keys(t.Context(), counters[i]+":*").Val()
		if len(keys) != 1 || strings.Contains(keys[0], "s3cret") {
			t.Fatalf("keys %q, want one without the API key", keys)
		}
		if got := client.PTTL(t.Context(), keys[0]).Val() - linger; got > matters+time.Millisecond || got < matters-10*time.Second {
			t.Errorf("%s expires %v beyond the linger, want %v", keys[0], got, matters)
		}
	}
}

func TestAnEmbeddedServerExpiresKeysWhenTold(t *testing.T) {
	server := open(t, redisstore.Embedded)
	c := newCaller(t, using(server.Store("", time.Second)))
	c.spend(0, "5", reference.Admitted, 5)
	server.Elapse(time.Minute)
	c.spend(0, "1", reference.Admitted, 4)
	server.Elapse(time.Minute + time.Second)
	c.spend(0, "1", reference.Admitted, 9)
}

func TestClearDeletesOnlyItsOwnKeys(t *testing.T) {
	server, client := inspected(t)
	ours, theirs := server.Store("a*:", 0), server.Store("ab:", 0)
	newCaller(t, using(ours)).spend(0, "1", reference.Admitted, 9)
	newCaller(t, using(theirs)).spend(0, "1", reference.Admitted, 9)
	if err := ours.Clear(t.Context()); err != nil {
		t.Fatal(err)
	}
	if keys := client.Keys(t.Context(), "*").Val(); len(keys) != 1 || !strings.HasPrefix(keys[0], "ab:") {
		t.Errorf("keys %q remain, want the other store's", keys)
	}
}

func TestCountedRejectionsNeverOverflow(t *testing.T) {
	server, client := inspected(t)
	c := newCaller(t, using(server.Store("", 0)), "r.limit=1000000000000", "r.refund=false", "r.count-rejections=true")
	for range limiter.MaxCount/policies.MaxCount + 2 {
		c.spend(0, "1e13", reference.Rejected, 0)
	}
	key := client.Keys(t.Context(), "*").Val()[0]
	if got, want := client.Get(t.Context(), key).Val(), "1893499200000000 2251799813685248 0"; got != want {
		t.Errorf("state %q, want %q", got, want)
	}
}

func TestATicketKeepsItsCounterAcrossAnOutage(t *testing.T) {
	working, closed := open(t, redisstore.Embedded), open(t, redisstore.Embedded)
	closed.Close()
	e := reference.New(policytest.Builtin(t, "causeloop-redis"))
	replica := reference.Replica{OnFailure: policies.FailLocal, Local: reference.NewNamed(e.NewLocal())}
	ticket := func(ip string) *reference.Ticket {
		return e.Match(reference.Request{Attributes: map[string]string{policies.AttrIP: ip}})
	}
	first, second := ticket("a"), ticket("b")
	for _, server := range []*redisstore.Server{working, closed, working} {
		replica.Store = server.Store("", 0)
		replica.Decide(t.Context(), first, noon)
		replica.Decide(t.Context(), second, noon)
	}
	if got := second.Charges[0].Status.Remaining; got != 598 {
		t.Errorf("%d remain, want 598", got)
	}
}

func TestABadAddressIsNotQuoted(t *testing.T) {
	for _, address := range []string{
		"redis://:s3cret@127.0.0.1:port", "redis://:1/s3cret@127.0.0.1", "redis://:1?s3cret@127.0.0.1",
		"redis://:1#s3cret@127.0.0.1", "redis://:s3cret%@127.0.0.1", "s3cret:x@127.0.0.1", "",
	} {
		_, err := redisstore.Open(address, time.Second)
		if err == nil || strings.Contains(err.Error(), "s3cret") || !strings.Contains(err.Error(), "such as redis://") {
			t.Errorf("%q: error %v, want a remedy and no password", address, err)
		}
	}
}
