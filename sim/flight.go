package sim

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

// A flight is an admitted request on its way through a queue and the backend.
type flight struct {
	kind     *kind
	call     scenarios.Call
	replica  *replica
	decision reference.Decision
	told     scenarios.Told
	// ticket is a copy, as the kind's own goes on to the next request.
	ticket reference.Ticket
	// life is that of the replica's counters when they were charged.
	life  int
	stage stage
	// answered says that the client has had its response.
	answered bool
}

// A stage is what a flight does next.
type stage int

const (
	leaving  stage = iota // the limiter
	entering              // the backend
	finishing
)

// launch starts a flight, whose decision was known at the time at.
func (l *loop) launch(fresh flight, at time.Duration) {
	var f *flight
	if last := len(l.landed) - 1; last >= 0 {
		f, l.landed = l.landed[last], l.landed[:last]
	} else {
		f = new(flight)
	}
	f.ticket.Charges = append(f.ticket.Charges[:0], fresh.kind.ticket.Charges...)
	fresh.ticket, fresh.life = f.ticket, fresh.replica.life
	*f = fresh
	l.raisePeaks(f.kind, &f.call.Arrival, f.decision.Replayed, unlessQueued)
	if delay := f.ticket.Delay(f.decision); delay > 0 {
		at += delay.Duration()
		f.kind.extra.Delayed++
		f.replica.extra.Delayed++
	}
	l.resume(f, leaving, at)
}

// resume has a flight go on at a time, which may be now.
func (l *loop) resume(f *flight, next stage, at time.Duration) {
	switch f.stage = next; {
	case at == l.now:
		l.proceed(f)
	case at < l.end:
		waiting := f
		l.flights.push(l.now, at, &waiting)
		l.due = min(l.due, at)
	}
}

func (l *loop) proceed(f *flight) {
	switch f.stage {
	case leaving:
		l.leave(f)
	case entering:
		l.enter(f)
	case finishing:
		l.finish(f)
	}
}

func (l *loop) leave(f *flight) {
	l.raisePeaks(f.kind, &f.call.Arrival, f.decision.Replayed, ifQueued)
	switch {
	case f.decision.Replayed:
		l.respond(f, statusDone, succeeded)
		l.landed = append(l.landed, f)
	case f.kind.Scheduled > 0:
		l.respond(f, statusDone, succeeded)
		l.resume(f, entering, l.now+time.Duration(f.kind.Scheduled))
	default:
		l.enter(f)
	}
}

func (l *loop) enter(f *flight) {
	switch b := l.backend; {
	case b == nil:
		l.finish(f)
	case b.Capacity == 0 || b.busy < b.Capacity:
		b.busy++
		b.peak = max(b.peak, b.busy)
		l.resume(f, finishing, l.now+b.serviceTime())
	case b.queued() < b.Queue:
		*b.waiting.push() = f
		b.peak = max(b.peak, b.busy+b.queued())
	default:
		f.kind.extra.Overloaded++
		f.replica.extra.Overloaded++
		l.tally.overload(f.call.At)
		l.turnDown(f, http.StatusServiceUnavailable, abandoned)
	}
}

func (l *loop) finish(f *flight) {
	if b := l.backend; b != nil {
		if b.served++; b.queued() > 0 {
			l.resume(*b.waiting.pop(), finishing, l.now+b.serviceTime())
		} else {
			b.busy--
		}
	}
	if f.kind.Downstream == scenarios.Refuse {
		f.kind.extra.Refused++
		f.replica.extra.Refused++
		l.turnDown(f, http.StatusUnprocessableEntity, failed)
		return
	}
	l.respond(f, statusDone, succeeded)
	l.landed = append(l.landed, f)
}

// turnDown ends a flight whose work was not done, and refunds it.
func (l *loop) turnDown(f *flight, status int, e ending) {
	if l.tracer != nil {
		l.tracer.turnedDown(l.groups[f.call.Group].Group, f, l.now, status)
	}
	if f.life == f.replica.life {
		l.check(f.replica.Refund(l.ctx, &f.ticket, f.decision, l.deployment.begin(f.replica, l.now)))
		l.tally.refund(&f.ticket)
	}
	l.respond(f, status, e)
	l.landed = append(l.landed, f)
}

// respond frees the request's places and answers the client, once.
func (l *loop) respond(f *flight, status int, e ending) {
	if f.answered {
		return
	}
	if f.life == f.replica.life { // Otherwise the places are gone, and those there now are others'.
		l.check(f.replica.Release(l.ctx, &f.ticket, f.decision, l.deployment.begin(f.replica, l.now)))
	}
	l.lowerPeaks(f.kind, &f.call.Arrival)
	l.call, f.answered, f.told.Status = f.call, true, status
	l.answer(&l.call, l.now, f.told, e)
}

// A backend serves some flights at once, and keeps some waiting.
type backend struct {
	*scenarios.Backend
	random     *rand.Rand
	waiting    line[*flight]
	busy, peak int
	served     int64
}

// newBackend returns nil for a scenario without one.
func newBackend(config *scenarios.Backend, seed uint64) *backend {
	if config == nil {
		return nil
	}
	return &backend{Backend: config, random: scenarios.Stream(seed, "backend", "", 0)}
}

func (b *backend) queued() int {
	if b == nil {
		return 0
	}
	return b.waiting.len()
}

func (b *backend) serviceTime() time.Duration {
	mean := time.Duration(b.ServiceTime)
	if b.Distribution != scenarios.Exponential {
		return mean
	}
	return max(time.Duration(b.random.ExpFloat64()*float64(mean)).Round(time.Microsecond), time.Microsecond)
}
