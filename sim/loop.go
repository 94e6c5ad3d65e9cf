package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/scenarios"
)

// maxWaiting bounds the retries, requests in progress and writes of one run.
const maxWaiting = 16_000_000

// A loop plays one partition of a run, or the whole of it, in time order. Within
// one instant come events, writes, the backend, retries and then first attempts.
type loop struct {
	*plan
	// ctx is for the stores, and does not end.
	ctx        context.Context
	arrivals   *scenarios.Arrivals
	balance    scenarios.Balancer
	groups     []group
	deployment *deployment
	backend    *backend
	tally      *tally
	tracer     *tracer
	// shift turns a client's number into its position among those of the loop.
	shift uint

	batch    []scenarios.Arrival
	buffer   [256]scenarios.Arrival
	call     scenarios.Call
	queued   [1]scenarios.Arrival
	decision reference.Decision
	calls    queue[scenarios.Call]
	flights  queue[*flight]
	landed   []*flight
	// due is when the first of the queues is, and now is the time of the last step.
	due, now, end time.Duration
	// room is the loop's share of maxWaiting.
	room int
	// vast says that the loop's counters outgrow the processor's cache.
	vast    bool
	touched int64
	err     error
}

// A group is those clients of a traffic group that a loop plays.
type group struct {
	*scenarios.Group
	kinds []kind
	// clients is by position, and first is the number of the one at position 0.
	clients []clientTally
	first   int
	calls   callTally
	// routes counts the requests of a log by route. fates is by plan, and then by client.
	routes []clientTally
	fates  map[string][]fate
}

// A kind is one kind of request of a group. Its clients take turns with one ticket.
type kind struct {
	*scenarios.Kind
	ticket reference.Ticket
	// tables has an item for each of the ticket's charges.
	tables []*table
	// followed is the number of clients that the peak follows on some counter.
	followed int
	watches  []watch
	// flies says that more happens to an admitted request, and simple that nothing
	// follows from any decision.
	flies, simple bool
	// logs is nil unless it comes from one. fates is then its plan's, if there are plans.
	logs  *logged
	fates []fate
	kindTally
}

// A table is the part of some counters that a loop holds.
type table struct {
	grid
	first    reference.Key
	size     int
	followed int
	peak     *peak
	trails   []trail
	name     string
}

// advance plays everything before the time until. It returns early if abort ends.
func (l *loop) advance(abort context.Context, until time.Duration) error {
	between := 4096 // steps between looks around
	if l.deployment.stores.redis != nil {
		between = 16
	}
	for l.err == nil && abort.Err() == nil {
		horizon := min(until, l.tally.due(), l.deployment.due())
		switch reached := l.play(horizon, between); {
		case l.waiting() > l.room:
			return fmt.Errorf("at %s of the run, over %d million retries, requests and writes would be waiting; send less, or shorten the waits", l.now, maxWaiting/1_000_000)
		case !reached:
		case horizon == until:
			l.now = until
			return l.failure()
		default:
			l.now = horizon
			l.tally.advance(horizon)
			l.applyEvents()
		}
	}
	return l.failure()
}

func (l *loop) failure() error {
	if l.err == nil {
		return nil
	}
	return fmt.Errorf("the Redis store failed at %s of the run: %w", l.now, l.err)
}

// check notes a failure of a real Redis.
func (l *loop) check(err error) {
	if err != nil && l.err == nil && !errors.Is(err, errOutage) {
		l.err = err
	}
}

func (l *loop) waiting() int {
	return l.calls.len() + l.flights.len() + l.deployment.writes.len() + len(l.deployment.held) + l.backend.queued()
}

// play takes some steps, and reports whether nothing is left before horizon.
func (l *loop) play(horizon time.Duration, steps int) bool {
	for ; steps > 0 && l.err == nil; steps-- {
		if len(l.batch) == 0 {
			l.refill()
		}
		switch a := &l.batch[0]; {
		case min(a.At, l.due) >= horizon:
			return true
		case a.At < l.due:
			sent := l.send(l.batch, min(horizon, l.due), nil)
			l.batch, steps = l.batch[sent:], steps+1-sent
		default:
			l.wake()
		}
	}
	return false
}

func (l *loop) refill() {
	if l.batch = l.buffer[:l.arrivals.Read(l.buffer[:])]; len(l.batch) == 0 {
		l.batch = append(l.batch, scenarios.Arrival{At: never})
		return
	}
	if l.logs != nil {
		l.logs.resolve(l.batch)
	}
	if l.vast {
		l.touch()
	}
}

// touch reads the counters of the batch ahead of their use.
func (l *loop) touch() {
	memory, _ := l.deployment.replicas[0].counters.(*reference.Memory)
	for i := range l.batch {
		a := &l.batch[i]
		g, position := &l.groups[a.Group], a.Client>>(l.shift&63)
		if l.touched += g.clients[position].requests; memory == nil {
			continue
		}
		k := &g.kinds[a.Kind]
		for j, t := range k.tables {
			counter := t.position(position, a.Alias)
			if k.logs != nil {
				counter = int(k.logs.positions[a.Alias+j])
			}
			memory.Touch(k.ticket.Charges[j].Limit, t.first+reference.Key(counter))
		}
	}
}

// wake takes the first thing that is due from the queues.
func (l *loop) wake() {
	switch l.now = l.due; l.now {
	case l.deployment.writes.due():
		l.check(l.deployment.land(l.ctx))
	case l.flights.due():
		var f *flight
		l.flights.pop(&f)
		l.proceed(f)
	default:
		l.calls.pop(&l.call)
		l.queued[0] = l.call.Arrival
		l.send(l.queued[:], never, &l.call)
	}
	l.review()
}

func (l *loop) review() { l.due = min(l.deployment.writes.due(), l.flights.due(), l.calls.due()) }
