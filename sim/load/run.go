package load

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/recording"
	"github.com/limitrig/limitrig/sim/send"
)

// grace is how long after its end a run may still send what was due before it.
const grace = 250 * time.Millisecond

// A run is a plan being carried out. One goroutine paces it, workers send, and
// one more takes their exchanges to the judge.
type run struct {
	*Plan
	ctx    context.Context
	stop   context.CancelCauseFunc
	sender *send.Client
	alarm  alarm
	// history is the judge's, and only its goroutine touches it.
	history evidence.History

	mu      sync.Mutex
	traffic traffic
	backlog backlog
	guard   guard
	outages []evidence.Outage
	// unended tells of the events that may still be in force.
	unended []string
	// wakeAt is when the pacer has asked to be woken, or 0 if it is awake.
	wakeAt time.Duration
	// taken counts the jobs made, flying those not yet done, and starved those that
	// found every worker busy.
	taken, flying, starved int64
	// answered counts the jobs done, which the judge may be yet to see.
	answered evidence.Totals
	// ended is when the pacer stopped.
	ended time.Duration
}

// A job is one request, from when it is due until it has been judged.
type job struct {
	evidence.Exchange
	run     *run
	request *request
	group   int
	// call is set if the client reacts.
	call *scenarios.Call
	// bulk is the size of its response.
	bulk int
	// began is when a worker took it up, and passed when it entered the backlog.
	began, passed evidence.Micros
	failure       send.Failure
	kind          conform.Kind
	entered, done bool
}

// A halt ends a run on purpose.
type halt struct{ error }

// Run sends the load and judges it. When ctx ends it stops sending at once, and
// gives the result so far. A plan is run once.
func (p *Plan) Run(ctx context.Context) (*evidence.Result, error) {
	if err := p.checkStart(); err != nil {
		return nil, err
	}
	r := p.newRun(ctx)
	defer r.stop(nil)
	defer r.alarm.close()
	defer r.sender.Close()
	defer context.AfterFunc(r.ctx, func() {
		r.sender.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.wake()
	})()
	referee := r.newReferee()
	start := p.start(time.Now())
	r.sender.Start, r.history.Start = start, start
	p.Record.Begin(p.Policy, recording.Head{
		Start: start, Options: p.Options, Targets: r.history.Targets, Load: new(p.terms()),
		Shard: p.Shard.Index, Shards: p.Shard.Count, Uncertainty: evidence.FromDuration(p.Uncertainty),
	})
	var others sync.WaitGroup
	sent, finish := context.WithCancel(r.ctx)
	others.Go(func() { r.playEvents(sent) })
	others.Go(func() {
		send.Drive(p.Workers, r.next, r.do)
		finish()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.backlog.close()
	})
	referee.follow()
	others.Wait()
	return referee.conclude(ctx), nil
}

func (p *Plan) newRun(ctx context.Context) *run {
	const mostTargets = 100
	r := &run{Plan: p, alarm: newAlarm(p.Transport == nil), backlog: backlog{news: make(chan struct{}, 1)}}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.history = evidence.History{Targets: p.targets[:min(len(p.targets), mostTargets)], Incomplete: p.Shard.Count > 1}
	r.sender = send.NewClient(send.Options{
		Route: p.Route, Transport: p.Transport, Timeout: p.Timeout, Keep: conform.HeadersRead(p.format),
	})
	prepare := func(order attack.Order) *request {
		filled := p.client.Fill(order)
		return &request{filled, r.sender.Prepare(filled.HTTP, filled.Body)}
	}
	if p.Scenario != nil {
		r.traffic = p.newPlayed(prepare)
	} else {
		r.traffic = p.newSteady(prepare)
	}
	return r
}

// next waits until a request is due, and returns its job.
func (r *run) next() (*job, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		now, due := time.Since(r.sender.Start), r.traffic.due()
		until := min(due, r.Duration)
		switch {
		case r.over(now, due):
			r.ended = min(max(now, 0), r.Duration)
			return nil, false
		case r.backlog.full():
			until = max(r.Duration+grace, now+time.Millisecond)
		case due <= now:
			return r.newJob(due), true
		}
		r.wakeAt = until
		r.alarm.set(until - now)
		r.mu.Unlock()
		r.alarm.wait()
		r.mu.Lock()
		r.wakeAt = 0
	}
}

func (r *run) over(now, due time.Duration) bool {
	switch {
	case r.ctx.Err() != nil, r.spent():
		return true
	case r.Rate == Max:
		return now >= r.Duration
	case due == never:
		return now >= r.Duration || r.cast == nil || !r.cast.reacts && len(r.Scenario.Events) == 0
	}
	return now >= r.Duration+grace
}

func (r *run) spent() bool { return r.Budget > 0 && r.taken >= int64(r.Budget) }

// wake has the pacer look again.
func (r *run) wake() {
	if r.wakeAt != 0 || r.ctx.Err() != nil {
		r.alarm.set(0)
	}
}

func (r *run) newJob(due time.Duration) *job {
	j := &job{run: r}
	r.traffic.take(j)
	j.Exchange = *j.request.Exchange
	if j.Due = evidence.FromDuration(due); j.call != nil {
		j.Attempt = j.call.Attempt
	}
	if r.flying >= int64(r.Workers) {
		r.starved++
	}
	r.taken, r.flying = r.taken+1, r.flying+1
	return j
}

// do sends a job, unless the run has stopped while it waited for a worker.
func (r *run) do(j *job) {
	if j.began = r.sender.Now(); r.ctx.Err() != nil || j.began.Duration() > r.Duration+grace {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.taken, r.flying, r.backlog.dropped = r.taken-1, r.flying-1, r.backlog.dropped+1
		return
	}
	if r.Rate == Max {
		j.Due = j.began
	}
	var early evidence.Micros
	if r.Transport != nil { // It may not say when it has a connection.
		early = j.Pass()
	}
	j.failure = r.sender.Send(r.ctx, j.request.prepared, &j.Exchange, j)
	if r.Transport != nil {
		j.Sent = early
	} else if !j.entered { // It got no connection, so it never left.
		j.Sent = j.Pass()
		j.Received = j.Sent
	}
	j.kind, j.bulk = conform.Classify(r.Policy, &j.Exchange, j.request.Ticket.Unauthorized), j.Bulk()
	if j.kind == conform.Admitted {
		j.Tail = r.sender.Now() - j.Received
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.backlog.finish(j)
	j.kind.Count(&r.answered)
	if r.flying--; j.failure != send.Interrupted && !gauge.During(r.outages, &j.Exchange) {
		if err := r.guard.note(j); err != nil {
			r.stop(halt{err})
		}
	}
	if j.call != nil {
		if r.traffic.react(j); r.traffic.due() < r.wakeAt {
			r.wake()
		}
	}
}

// Pass implements send.Gate. Taking the time under the lock keeps the backlog in
// the order sent.
func (j *job) Pass() evidence.Micros {
	r := j.run
	r.mu.Lock()
	defer r.mu.Unlock()
	r.backlog.enter(j)
	j.passed = r.sender.Now()
	return j.passed
}

// noteStop notes in the history why the run stopped early, if it did.
func (r *run) noteStop() {
	cause := context.Cause(r.ctx)
	if reason, halted := errors.AsType[halt](cause); halted || cause == nil {
		if err := cmp.Or(reason.error, r.guard.unfit()); err != nil {
			r.history.Stopped = r.Scrub(err.Error())
		}
		return
	}
	r.history.Stopped, r.history.Interrupted = "The run was interrupted, with no violation so far.", true
}
