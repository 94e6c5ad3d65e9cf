package discover

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

// A flight is requests sent together, whose answers may be yet to come.
type flight struct {
	// exchanges may be read once landed is closed.
	exchanges []*evidence.Exchange
	landed    chan struct{}
	// open counts the requests without an answer, and failed those that were not admitted.
	open, refused, failed atomic.Int64
	// filed, if set, is called once it is among its lane's waves.
	filed func()
}

// launch makes up to n requests together.
func (t *traffic) launch(who attack.Caller, n int) *flight {
	n = t.allot(n)
	f := &flight{exchanges: make([]*evidence.Exchange, n), landed: make(chan struct{})}
	if f.open.Store(int64(n)); n == 0 {
		close(f.landed)
	}
	status := t.statuses // The opening may learn another meanwhile.
	for i := range n {
		go func() {
			f.exchanges[i] = t.client.Send(t.ctx, who)
			kind := status.classify(t.Policy, f.exchanges[i])
			if kind == conform.Rejected {
				f.refused.Add(1)
			}
			if kind != conform.Admitted {
				f.failed.Add(1)
			}
			if f.open.Add(-1) == 0 {
				close(f.landed)
			}
		}()
	}
	return f
}

// allot takes up to n requests from the budget.
func (t *traffic) allot(n int) int {
	if !t.live() {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	n = min(n, t.Budget-int(t.totals.Requests))
	if t.totals.Requests += int64(n); n == 0 {
		t.stop(fmt.Errorf("The run used its budget of %d requests; raise --budget.", t.Budget)) //nolint:revive,staticcheck // It is shown as a sentence.
	}
	return n
}

// send makes up to n requests together, and returns their exchanges.
func (t *traffic) send(who attack.Caller, n int) []*evidence.Exchange {
	f := t.launch(who, n)
	<-f.landed
	return f.exchanges
}

// An outlook is what a flight seems to have come to. What is not answered counts as admitted.
type outlook struct{ sent, admitted, refused int64 }

// fly sends up to n requests on a lane, and waits until they are decided. The lane
// must land before its waves are read.
func (t *traffic) fly(l *lane, n int) outlook {
	for len(l.flights) > 0 && (l.flights[0].open.Load() == 0 || l.open() >= maxWidth) {
		t.landFirst(l)
	}
	f := t.launch(l.caller, min(n, maxWidth-l.open()))
	l.flights, l.sent = append(l.flights, f), l.sent+int64(len(f.exchanges))
	var decided <-chan time.Time
	if within := t.prompt(); within > 0 {
		decided = time.After(within.Duration())
	}
	select {
	case <-f.landed:
	case <-decided:
	}
	l.used = t.now()
	return outlook{int64(len(f.exchanges)), int64(len(f.exchanges)) - f.failed.Load(), f.refused.Load()}
}

// open counts the lane's requests in flight.
func (l *lane) open() (n int) {
	for _, f := range l.flights {
		n += int(f.open.Load())
	}
	return n
}

// land waits for the lane's answers, and files them.
func (t *traffic) land(l *lane) {
	for len(l.flights) > 0 {
		t.landFirst(l)
	}
}

func (t *traffic) landFirst(l *lane) {
	f := l.flights[0]
	<-f.landed
	l.flights = l.flights[1:]
	if t.file(l, f.exchanges); f.filed != nil {
		f.filed()
	}
}

// spend sends up to most requests, and returns how many seem to have been admitted.
// It stops at a refusal unless it is to go onward.
func (t *traffic) spend(l *lane, most int64, onward bool) (admitted int64) {
	const singles = 4
	width, last, idle, before := int64(t.drainWidth()), outlook{}, micros(0), l.sent
	if l.used > 0 {
		idle = t.now() - l.used
	}
	first := len(l.waves) + len(l.flights)
	for sent := int64(0); sent < most && (onward || last.refused == 0) && t.live(); sent += last.sent {
		n := min(width, most-sent)
		if !onward { // The counter is often empty already, so the waves start small.
			n = min(n, 1+3*sent)
		}
		last = t.fly(l, int(n))
		admitted += last.admitted
	}
	// A refusal bounds the count sharply only if nothing overlaps it.
	for i := 0; i < singles && !onward && (last.sent > 1 && last.refused > 0 || i > 0 && last.admitted > 0); i++ {
		last = t.fly(l, 1)
		admitted += last.admitted
	}
	if l.sent > before {
		l.flights[len(l.flights)-1].filed = func() { t.tally(l, l.waves[min(first, len(l.waves)):], idle) }
	}
	return admitted
}

// tally notes what the waves of one step were admitted, after so long idle.
func (t *traffic) tally(l *lane, waves []wave, idle micros) {
	var admitted int64
	for _, w := range waves {
		admitted += w.admitted
	}
	drained := len(waves) > 0 && waves[len(waves)-1].refused > 0
	if drained {
		l.drains, l.rested = append(l.drains, admitted), max(l.rested, idle)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if drained || t.timing.prompt() == 0 {
		t.largest = max(t.largest, admitted)
	} else {
		t.dragged = max(t.dragged, admitted)
	}
}
