package redisstore_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
)

func TestRedisDecidesAsMemoryDoes(t *testing.T) {
	t.Run("miniredis", func(t *testing.T) { t.Parallel(); compareWithMemory(t, redisstore.Embedded, 20) })
	t.Run("redis", func(t *testing.T) { t.Parallel(); compareWithMemory(t, redistest.Start(t), 120) })
}

func compareWithMemory(t *testing.T, address string, steps int) {
	server, run := open(t, address), 0
	rapid.Check(t, func(t *rapid.T) {
		run++
		h := newHistory(t, server.Store(fmt.Sprint(run, ":"), 0))
		for range steps {
			h.advance()
			if len(h.past) > 0 && rapid.IntRange(0, 4).Draw(t, "refund") == 0 {
				h.refund()
			} else {
				h.decide()
			}
		}
	})
}

func pick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func drawRule(t *rapid.T, name, per string, refund bool) string {
	algorithm := policies.Algorithm(pick(t, "algorithm", policies.FixedWindow.Choices()...))
	if algorithm == policies.Concurrency && refund {
		algorithm = policies.SlidingLog
	}
	limit := pick[int64](t, "limit", 3, 7, 1, 20, 999_999_999_989, policies.MaxCount, 0)
	fields := []string{"name: " + name, "algorithm: " + string(algorithm), fmt.Sprint("limit: ", limit), pick(t, "by", "by: [ip]", "by: []")}
	switch {
	case algorithm == policies.TokenBucket:
		fields = append(fields, fmt.Sprint("burst: ", max(pick(t, "burst", limit, limit/2, min(limit*3, policies.MaxCount)), 1)))
	case algorithm == policies.FixedWindow && per == "31d":
		per = "month"
	case algorithm.Windowed():
		fields = append(fields, "align: "+pick(t, "align", "calendar", "first-request"))
	}
	if algorithm == policies.SlidingCounter {
		fields = append(fields, "round: "+pick(t, "round", policies.RoundUp.Choices()...))
	}
	fields = append(fields, "per: "+per, fmt.Sprint("refund: ", refund), "cost: "+pick(t, "cost", "n", "n", "1"),
		pick(t, "option", "locked: false", "locked: false", "lockout: "+strings.Replace(per, "month", "1d", 1), "charged-by: {methods: POST}"))
	if !refund && algorithm != policies.Concurrency {
		fields = append(fields, "count-rejections: "+pick(t, "count-rejections", "false", "true"))
	}
	return strings.Join(fields, ", ")
}

func drawPolicy(t *rapid.T) *policies.Policy {
	pers := pick(t, "periods", []string{"1s", "7s", "1500ms"}, []string{"1ms", "1001us"}, []string{"31d", "7d"}, []string{"1200d", "99999999999999us"})
	text := "attributes: {n: {header: N}}\nidempotency: {header: Once, for: " + pers[0] + "}\nrules:\n"
	for group := range rapid.IntRange(1, 2).Draw(t, "groups") {
		refund := rapid.Bool().Draw(t, "refund")
		for i := range rapid.IntRange(1, 2).Draw(t, "size") {
			text += fmt.Sprintf("- {together: g%d, %s}\n", group, drawRule(t, fmt.Sprintf("r%d.%d", group, i), pick(t, "per", pers...), refund))
		}
	}
	t.Log(text)
	return policytest.Parse(t, text)
}

// A history plays the same steps on memory and on Redis.
type history struct {
	t                 *rapid.T
	engine            *reference.Engine
	replicas          [2]reference.Replica
	latest, now, skew limiter.Time
	past              []exchange
}

type exchange struct {
	tickets   [2]*reference.Ticket
	decisions [2]reference.Decision
}

func newHistory(t *rapid.T, store reference.Store) *history {
	h := &history{t: t, engine: reference.New(drawPolicy(t)), latest: limiter.At(time.Date(2030, 1, 31, 23, 59, 59, 0, time.UTC))}
	h.skew = h.engine.Limits[0].Period() * pick[limiter.Time](t, "skew", 0, 1, 5) / 2
	h.replicas[0].Store, h.replicas[1].Store = reference.NewNamed(h.engine.NewMemory(h.skew)), store
	return h
}

// advance moves on, often to a time that the last status named or just before it,
// and then reads a clock that may be behind.
func (h *history) advance() {
	gap := limiter.Time(rapid.Int64Range(0, int64(h.engine.Limits[0].Period())).Draw(h.t, "gap"))
	times := []limiter.Time{h.latest, h.latest, h.latest + gap/16, h.latest + gap}
	if len(h.past) > 0 {
		s := pick(h.t, "charge", h.past[len(h.past)-1].tickets[0].Charges...).Status
		times = append(times, s.Next-1, s.Next, s.Retry, s.Reset)
	}
	// Lua's numbers hold microseconds exactly until the year 2255.
	if next := pick(h.t, "time", times...); next < limiter.At(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)) {
		h.latest = max(h.latest, next)
	}
	h.now = h.latest - pick(h.t, "behind", 0, 0, h.skew/3, h.skew)
}

func (h *history) decide() {
	capacity := pick(h.t, "limit", h.engine.Limits...).Capacity()
	request := reference.Request{Method: pick(h.t, "method", "POST", "GET"), Attributes: map[string]string{
		"n":                         fmt.Sprint(pick(h.t, "cost", 1, 2, capacity/3, capacity/7, capacity, capacity+1)),
		policies.AttrIP:             pick(h.t, "ip", "a", "a", "b"),
		policies.AttrIdempotencyKey: pick(h.t, "operation", "", "", "x", "y"),
	}}
	var e exchange
	for i := range h.replicas {
		e.tickets[i] = h.engine.Match(request)
		e.decisions[i] = h.replicas[i].Decide(h.t.Context(), e.tickets[i], h.now)
		h.replicas[i].DescribeRest(h.t.Context(), e.tickets[i], e.decisions[i])
	}
	h.past = append(h.past, e)
	memory, redis := e.decisions[0], e.decisions[1]
	if memory.Refused != nil && redis.Refused != nil && *memory.Refused == *redis.Refused {
		redis.Refused = memory.Refused
	}
	if memory != redis || !slices.Equal(e.tickets[0].Charges, e.tickets[1].Charges) {
		h.t.Fatalf("at %d\nmemory: %+v %+v\nRedis:  %+v %+v", h.now, memory, e.tickets[0].Charges, redis, e.tickets[1].Charges)
	}
}

func (h *history) refund() {
	e := h.past[len(h.past)-1-rapid.IntRange(0, min(len(h.past)-1, 6)).Draw(h.t, "age")]
	for i := range h.replicas {
		for _, giveBack := range []func(context.Context, *reference.Ticket, reference.Decision, limiter.Time) error{h.replicas[i].Refund, h.replicas[i].Release} {
			if err := giveBack(h.t.Context(), e.tickets[i], e.decisions[i], h.now); err != nil {
				h.t.Fatal(err)
			}
		}
	}
}
