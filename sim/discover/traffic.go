package discover

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

// maxWidth is the most requests that one caller has in flight.
const maxWidth = 64

// traffic sends the requests of a run, within its bounds. Once the run has
// stopped every step does nothing. Lanes may use it side by side.
type traffic struct {
	*Plan
	ctx   context.Context
	stop  context.CancelCauseFunc
	start time.Time
	// usual is the status of an admitted request, and refusal that of a rejected one.
	usual, refusal int

	mu       sync.Mutex
	totals   evidence.Totals
	troubles attack.Troubles
	trips    []micros // of the latest admissions
	// width is how many requests in flight it takes to drain the counter.
	width int
	// largest is the most that one drain was admitted.
	largest int64
}

// A lane is the requests that met one counter.
type lane struct {
	caller attack.Caller
	// fresh says that the counter was new at the first of them.
	fresh bool
	waves []wave
	// drains holds what each step that ended at a refusal was admitted.
	drains []int64
	// rested is the longest idle time that such a step came after.
	rested micros
}

// A wave is requests sent together.
type wave struct {
	exchanges         []*evidence.Exchange
	admitted, refused int64
}

// at is about when the wave was decided.
func (w wave) at() micros {
	x := w.exchanges[len(w.exchanges)/2]
	return (x.Sent + x.Received) / 2
}

// span is from its first request to its last answer.
func (w wave) span() interval[micros] {
	span := interval[micros]{w.exchanges[0].Sent, w.exchanges[0].Received}
	for _, x := range w.exchanges {
		span = span.hull(interval[micros]{x.Sent, x.Received})
	}
	return span
}

func (t *traffic) live() bool { return t.ctx.Err() == nil }

func (t *traffic) now() micros { return evidence.FromDuration(time.Since(t.start)) }

func (t *traffic) sleepUntil(at micros) {
	if wait := at - t.now(); wait > 0 {
		select {
		case <-time.After(wait.Duration()):
		case <-t.ctx.Done():
		}
	}
}

func (t *traffic) sent() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals.Requests
}

func (t *traffic) largestDrain() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(t.largest, 1)
}

func (t *traffic) drainWidth() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(t.width, 1)
}

func (t *traffic) setWidth(width int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.width = min(width, maxWidth)
}

// trip is a typical round trip of late.
func (t *traffic) trip() micros {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.trips) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t.trips))[len(t.trips)/2]
}

// blur is how finely one request places an instant on the target's clock.
func (t *traffic) blur() micros { return evidence.FromDuration(t.Tolerance) + t.trip() }

func (t *traffic) classify(x *evidence.Exchange) conform.Kind {
	kind := conform.Classify(&policies.Policy{Identify: t.Policy.Identify, Rejection: policies.Response{Status: int64(t.refusal)}}, x, false)
	if kind == conform.Admitted && x.Status >= http.StatusBadRequest && t.usual != 0 && x.Status != t.usual {
		return conform.Unknown
	}
	return kind
}

// send makes up to n requests together, and returns their exchanges.
func (t *traffic) send(who attack.Caller, n int) []*evidence.Exchange {
	if !t.live() {
		return nil
	}
	t.mu.Lock()
	n = min(n, t.Budget-int(t.totals.Requests))
	t.totals.Requests += int64(n)
	t.mu.Unlock()
	if n == 0 {
		t.stop(fmt.Errorf("The run used its budget of %d requests; raise --budget.", t.Budget)) //nolint:revive,staticcheck // It is shown as a sentence.
	}
	exchanges := make([]*evidence.Exchange, n)
	var flights sync.WaitGroup
	for i := range exchanges {
		flights.Go(func() { exchanges[i] = t.client.Send(t.ctx, who) })
	}
	flights.Wait()
	return exchanges
}

// file adds exchanges to a lane, and stops the run if the target is in trouble.
func (t *traffic) file(l *lane, exchanges []*evidence.Exchange) wave {
	const remembered = 31
	w := wave{exchanges: exchanges}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, x := range exchanges {
		kind := t.classify(x)
		switch kind {
		case conform.Admitted:
			w.admitted++
			t.trips = append(t.trips[max(len(t.trips)+1-remembered, 0):], x.Received-x.Sent)
		case conform.Rejected:
			w.refused++
		default:
			t.totals.Unknown++
		}
		if err := t.troubles.Note(x, kind); err != nil {
			t.stop(err)
		}
	}
	t.totals.Add(evidence.Totals{Admitted: w.admitted, Rejected: w.refused})
	if len(exchanges) > 0 {
		l.waves = append(l.waves, w)
	}
	return w
}

func (t *traffic) wave(l *lane, n int) wave { return t.file(l, t.send(l.caller, n)) }

// spend sends up to most requests, and returns how many were admitted. It stops
// at a refusal unless it is to go onward.
func (t *traffic) spend(l *lane, most int64, onward bool) (admitted int64) {
	const singles = 4
	width, last, idle := int64(t.drainWidth()), wave{}, micros(0)
	if n := len(l.waves); n > 0 {
		idle = t.now() - l.waves[n-1].at()
	}
	for sent := int64(0); sent < most && (onward || last.refused == 0) && t.live(); sent += int64(len(last.exchanges)) {
		n := min(width, most-sent)
		if !onward { // The counter is often empty already, so the waves start small.
			n = min(n, 1+3*sent)
		}
		last = t.wave(l, int(n))
		admitted += last.admitted
	}
	// A refusal bounds the count sharply only if nothing overlaps it.
	for i := 0; i < singles && !onward && (len(last.exchanges) > 1 && last.refused > 0 || i > 0 && last.admitted > 0); i++ {
		last = t.wave(l, 1)
		admitted += last.admitted
	}
	if last.refused > 0 {
		l.drains, l.rested = append(l.drains, admitted), max(l.rested, idle)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.largest = max(t.largest, admitted)
	return admitted
}

// drainSize is the most that a drain sends. A supplied caller's first drain may
// have found only the last of a much larger allowance.
func (t *traffic) drainSize() int64 { return max(3*t.largestDrain()+8, int64(t.Budget)/16) }

func (t *traffic) drain(l *lane) int64 { return t.spend(l, t.drainSize(), false) }

// history returns the lanes as the checker needs them: each is one key, and every
// rejection is a 429. Only if asked does it keep the headers.
func (t *traffic) history(lanes []*lane, headers bool) *evidence.History {
	statuses := map[conform.Kind]int{conform.Admitted: http.StatusOK, conform.Rejected: http.StatusTooManyRequests}
	h := &evidence.History{Start: t.start}
	for i, l := range lanes {
		id := evidence.Identity{Label: fmt.Sprint(i), Attributes: map[string]string{policies.AttrKey: fmt.Sprint(i)}}
		if l.fresh {
			id.Minted = []string{policies.AttrKey}
		}
		h.Identities = append(h.Identities, id)
		for _, w := range l.waves {
			for _, x := range w.exchanges {
				plain := evidence.Exchange{
					Seq: x.Seq, Identity: id.Label, Method: x.Method, Path: "/", Sent: x.Sent, Received: x.Received,
					Status: cmp.Or(statuses[t.classify(x)], min(x.Status, 1)*http.StatusBadGateway),
				}
				if headers {
					plain.Header, plain.Body, plain.BodyCut = x.Header, x.Body, x.BodyCut
				}
				h.Exchanges = append(h.Exchanges, plain)
			}
		}
	}
	slices.SortStableFunc(h.Exchanges, func(a, b evidence.Exchange) int { return cmp.Compare(a.Sent, b.Sent) })
	return h
}
