package discover

import (
	"cmp"
	"context"
	"fmt"
	"math"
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
	statuses

	mu       sync.Mutex
	totals   evidence.Totals
	troubles attack.Troubles
	timing   timing
	// width is how many requests in flight it takes to drain the counter.
	width int
	// largest is the most that one drain was admitted.
	largest int64
	// dragged is the most admitted in a step that a slow backend may have spread over several
	// windows: the first, or one that met no refusal. It does not count as a drain.
	dragged int64
}

// statuses are those of an admitted request and of a rejected one.
type statuses struct{ usual, refusal int }

// A lane is the requests that met one counter.
type lane struct {
	caller attack.Caller
	// fresh says that the counter was new at the first of them.
	fresh bool
	waves []wave
	// flights are yet to join the waves. sent counts the requests of all flights, and used is when the last was decided.
	flights []*flight
	sent    int64
	used    micros
	// drains holds what each step that ended at a refusal was admitted.
	drains []int64
	// rested is the longest idle time that such a step came after.
	rested micros
}

// A wave is requests sent together.
type wave struct {
	exchanges         []*evidence.Exchange
	admitted, refused int64
	// within, if set, is how soon each is taken to have been decided.
	within micros
}

// decided is when a request of the wave had been decided.
func (w wave) decided(x *evidence.Exchange) micros {
	if w.within > 0 {
		return min(x.Received, x.Sent+w.within)
	}
	return x.Received
}

// at is about when the wave was decided.
func (w wave) at() micros {
	x := w.exchanges[len(w.exchanges)/2]
	return (x.Sent + w.decided(x)) / 2
}

// span is from its first request to its last decision.
func (w wave) span() interval[micros] {
	span := interval[micros]{w.exchanges[0].Sent, w.exchanges[0].Sent}
	for _, x := range w.exchanges {
		span = span.hull(interval[micros]{x.Sent, w.decided(x)})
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

func (t *traffic) mostDragged() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dragged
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

// blur is how finely one request places an instant on the target's clock.
func (t *traffic) blur() micros { return evidence.FromDuration(t.Tolerance) + t.trip() }

func (s statuses) classify(p *policies.Policy, x *evidence.Exchange) conform.Kind {
	kind := conform.Classify(&policies.Policy{Identify: p.Identify, Rejection: policies.Response{Status: int64(s.refusal)}}, x, false)
	if kind == conform.Admitted && x.Status >= http.StatusBadRequest && s.usual != 0 && x.Status != s.usual {
		return conform.Unknown
	}
	return kind
}

func (t *traffic) classify(x *evidence.Exchange) conform.Kind {
	return t.statuses.classify(t.Policy, x)
}

// file adds exchanges to a lane, and stops the run if the target is in trouble.
func (t *traffic) file(l *lane, exchanges []*evidence.Exchange) wave {
	w := wave{exchanges: exchanges}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, x := range exchanges {
		kind := t.classify(x)
		switch kind {
		case conform.Admitted:
			w.admitted++
			t.timing.admissions = t.timing.admissions.with(x)
		case conform.Rejected:
			w.refused++
			t.timing.refusals = t.timing.refusals.with(x)
		default:
			t.totals.Unknown++
		}
		if err := t.troubles.Note(x, kind); err != nil {
			t.stop(err)
		}
	}
	t.totals.Add(evidence.Totals{Admitted: w.admitted, Rejected: w.refused})
	if w.within = t.timing.prompt(); len(exchanges) > 0 {
		l.waves, l.used = append(l.waves, w), max(l.used, w.at())
	}
	return w
}

func (t *traffic) wave(l *lane, n int) wave { return t.file(l, t.send(l.caller, n)) }

// drainSize is the most that a drain sends. A supplied caller's first drain may
// have found only the last of a much larger allowance.
func (t *traffic) drainSize() int64 {
	return max(3*max(t.largestDrain(), t.mostDragged())+8, int64(t.Budget)/16)
}

// drain spends until a refusal, and returns how many were admitted.
func (t *traffic) drain(l *lane) int64 {
	before := l.admitted(math.MaxInt64)
	t.spend(l, t.drainSize(), false)
	t.land(l)
	return l.admitted(math.MaxInt64) - before
}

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
