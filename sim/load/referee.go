package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/send"
)

// A referee takes each exchange, in the order sent, to the recording, the judge
// and the meter.
type referee struct {
	*run
	sifter *gauge.Sifter
	stream *conform.Stream
	meter  *gauge.Meter
	// backend is the health of what the limiter lets by, which its refusals would hide.
	backend health
	// suspects counts the refusals that look like failures, and broken the admissions
	// that did not end.
	suspects, broken int64
	// recorded holds the labels of the callers that the recording has been told of.
	recorded map[string]bool
	sample   gauge.Sample
}

func (r *run) newReferee() *referee {
	f := &referee{run: r, meter: gauge.NewMeter(r.terms()), recorded: map[string]bool{}}
	f.stream = conform.NewStream(r.Policy, &r.history, evidence.FromDuration(r.Duration)-1, r.idleRules(), r.Options)
	f.sifter = gauge.NewSifter(r.format, r.Shard.Count, func(s *gauge.Sample) {
		f.stream.Add(s.Exchange, s.Caller)
		f.meter.Add(s)
	})
	return f
}

func (p *Plan) terms() gauge.Terms {
	t := gauge.Terms{Workers: p.Workers, Thresholds: p.Thresholds}
	if s := p.Scenario; s != nil {
		t.Scenario, t.Question, t.Seed, t.Groups = s.Name, s.Description, uint64(s.Seed), s.GroupNames()
	}
	return t
}

// follow returns once every job is done.
func (f *referee) follow() {
	const gather = 2 * time.Millisecond // Waking for each exchange would cost more than judging it.
	watch := time.NewTicker(time.Second / 4)
	defer watch.Stop()
	var batch []*job
	for closed := false; !closed; {
		select {
		case <-f.backlog.news:
			time.Sleep(gather)
		case <-watch.C:
			f.report()
		}
		f.mu.Lock()
		full := f.backlog.full()
		if batch, closed = f.backlog.take(batch[:0]), f.backlog.closed; full {
			f.wake()
		}
		f.history.Outages = append(f.history.Outages[:0], f.outages...)
		f.mu.Unlock()
		for _, j := range batch {
			f.judge(j)
		}
		clear(batch)
	}
}

func (f *referee) judge(j *job) {
	if f.Record != nil && !f.recorded[j.Identity] {
		f.recorded[j.Identity] = true
		f.Record.Identity(j.request.Identity)
	}
	s := &f.sample
	*s = gauge.Sample{
		Exchange: &j.Exchange, Caller: j.request.Identity, Ticket: j.request.Ticket, Kind: j.kind, Failure: j.failure, Group: j.group,
		Late: j.began - j.Due, Took: j.Received - j.Due, InEvent: gauge.During(f.history.Outages, &j.Exchange),
	}
	f.Record.Sample(s)
	suspect := f.sifter.Add(s)
	if suspect {
		f.suspects++
	} else if j.kind == conform.Admitted && j.failure != "" {
		f.broken++
	}
	if j.kind == conform.Rejected && !suspect || s.InEvent || s.Excused() || j.failure == send.Interrupted {
		return
	}
	f.backend.count(j, suspect || j.failed())
	if err := f.backend.review(j.Sent); err != nil {
		f.stop(halt{err})
	}
}

func (f *referee) report() {
	if elapsed := time.Since(f.sender.Start); f.Watch != nil && elapsed > 0 {
		f.mu.Lock()
		t, waiting := f.answered, f.backlog.waiting(f.sender.Now()-evidence.Second)
		f.mu.Unlock()
		f.Watch(Status{elapsed, f.Duration, t.Requests, t.Rejected - f.suspects, t.Unknown + f.suspects + f.broken, waiting, f.stream.Findings()})
	}
}

// conclude ends the recording, and returns the result.
func (f *referee) conclude(ctx context.Context) *evidence.Result {
	f.noteStop()
	f.history.Outages = f.outages
	f.sifter.Flush()
	ending := f.ending(ctx)
	f.Record.EndLoad(&f.history, &ending)
	result := f.stream.Result()
	f.sifter.Doubt(result)
	if f.Shard.Count > 1 {
		ending.Notes = append(ending.Notes, fmt.Sprintf("This is shard %s, which judges only what the others' traffic cannot explain; give the recordings of all to limitrig check.", &f.Shard))
	}
	f.meter.End(ending)
	f.meter.Conclude(result, &f.history)
	return result
}

// ending says what became of the load that was asked for.
func (r *run) ending(ctx context.Context) gauge.Ending {
	e := gauge.Ending{Starved: r.starved, Early: r.history.Stopped != "" && r.ended < r.Duration, Notes: slices.Concat(r.unended, r.notes)}
	span, budgeted := r.Duration, r.spent() && r.traffic.due() != never
	if r.ctx.Err() != nil || budgeted {
		span = max(r.ended, time.Millisecond)
	} else if r.Rate != Max {
		e.Unsent = r.backlog.dropped + r.traffic.left(span)
	}
	if e.Span, e.Asked = evidence.FromDuration(span), max(float64(r.Rate), 0)/float64(r.Shard.Count); r.Scenario != nil {
		e.Asked = float64(r.taken+e.Unsent) / span.Seconds()
	}
	switch ended := r.ended.Round(time.Millisecond); {
	case budgeted:
		e.Notes = append(e.Notes, fmt.Sprintf("The run ended after %s, when its budget of %d requests was spent.", ended, r.Budget))
	case e.Early:
		e.Notes = append(e.Notes, fmt.Sprintf("Sending stopped after %s of %s.", ended, r.Duration))
	case r.Scenario != nil && r.history.Stopped == "" && r.Shard.Count == 1:
		r.predict(ctx, &e)
	}
	if slices.ContainsFunc(r.outages, func(o evidence.Outage) bool { return o.Possible.To == open }) {
		e.Notes = append(e.Notes, "After an event that changes a rule or a clock, or that did not end, responses are counted and not judged.")
	}
	return e
}

// predict simulates the scenario from the instant at which it really began.
func (r *run) predict(ctx context.Context, e *gauge.Ending) {
	s := *r.Scenario
	s.Start = scenarios.Instant(r.history.Start.UTC().Truncate(time.Microsecond))
	simulated, err := sim.Run(ctx, &s, r.Policy, sim.Options{SkipExpect: true})
	if err != nil {
		e.Notes = append(e.Notes, fmt.Sprintf("There is no prediction: %v.", err))
	} else if !simulated.Partial {
		e.Predicted = &evidence.Prediction{Totals: simulated.Totals, Timeline: simulated.Timeline}
	}
}
