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
)

// A referee takes each exchange, in the order sent, to the judge, the recording
// and the meter.
type referee struct {
	*run
	stream *conform.Stream
	meter  *meter
	// recorded holds the labels of the callers that the recording has been told of.
	recorded map[string]bool
}

func (r *run) newReferee() *referee {
	f := &referee{run: r, meter: newMeter(), recorded: map[string]bool{}}
	f.stream = conform.NewStream(r.Policy, &r.history, evidence.FromDuration(r.Duration)-1, r.idleRules(), r.Options)
	if r.Scenario != nil {
		for _, name := range r.Scenario.GroupNames() {
			f.meter.groups = append(f.meter.groups, evidence.Share{Name: name})
		}
	}
	return f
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
	f.Record.Exchange(&j.Exchange)
	f.stream.Add(&j.Exchange, j.request.Identity)
	f.meter.add(j, during(f.history.Outages, j))
}

func (f *referee) report() {
	if elapsed := time.Since(f.sender.Start); f.Watch != nil && elapsed > 0 {
		f.mu.Lock()
		t := f.answered
		f.mu.Unlock()
		f.Watch(Status{elapsed, f.Duration, t.Requests, t.Rejected, t.Unknown, f.stream.Findings()})
	}
}

// conclude ends the recording, and returns the result.
func (f *referee) conclude(ctx context.Context) *evidence.Result {
	f.ending()
	f.history.Outages = f.outages
	f.Record.End(&f.history)
	result := f.stream.Result()
	result.Load, result.Notes = f.measure(), slices.Concat(f.unended, result.Notes, f.notes)
	result.Partial = result.Partial || f.history.Stopped != "" && f.ended < f.Duration && result.Verdict != evidence.Fail
	f.explainLoad(result)
	f.applyThresholds(result)
	if s := f.Scenario; s != nil {
		result.Scenario, result.Question, result.Seed, result.Groups = s.Name, s.Description, uint64(s.Seed), f.meter.groups
		if f.history.Stopped == "" && !f.cutShort() && f.Shard.Count == 1 {
			f.predict(ctx, result)
		}
	}
	return result
}

// cutShort reports that the budget ended the run.
func (f *referee) cutShort() bool { return f.spent() && f.traffic.due() != never }

// span is the time over which the run was sending, or meant to be.
func (f *referee) span() time.Duration {
	if f.ctx.Err() != nil || f.cutShort() {
		return max(f.ended, time.Millisecond)
	}
	return f.Duration
}

func (f *referee) measure() *evidence.Load {
	m, span := f.meter, f.span()
	l := &evidence.Load{
		Reached: float64(m.totals.Requests) / span.Seconds(), Errors: m.errors,
		Admitted: describe(m.admitted.due), Rejected: describe(m.rejected.due), Lateness: describe(m.lateness),
	}
	if f.Rate == Max {
		return l
	}
	if f.ctx.Err() == nil && !f.cutShort() {
		l.Unsent = f.backlog.dropped + f.traffic.left(span)
	}
	if l.Asked = float64(m.totals.Requests+l.Unsent) / span.Seconds(); f.Scenario == nil {
		l.Asked = float64(f.Rate) / float64(f.Shard.Count)
	}
	const noticeable = 25 * time.Millisecond
	l.Behind = l.Unsent > 0 || l.Lateness.P99.Duration() > noticeable
	return l
}

// explainLoad says what stood between the load asked for and the verdict.
func (f *referee) explainLoad(r *evidence.Result) {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	if l := r.Load; l.Behind {
		cause := "This machine could not keep up, which is no fault of the target; lower the rate, or divide it with --shard."
		if 100*f.starved > f.taken {
			cause = fmt.Sprintf("All %d workers were busy; raise --workers, unless this machine is out of processor time.", f.Workers)
		}
		note("The generator fell behind: 1%% of requests left over %s late, and %d not at all. The latencies include that. %s", l.Lateness.P99, l.Unsent, cause)
		if r.Verdict == evidence.Pass {
			r.Summary += fmt.Sprintf(" The generator fell behind, and reached %.0f of %.0f requests a second.", l.Reached, l.Asked)
		}
	}
	if n := r.Load.Errors["local"]; n > 0 {
		note("This machine ran out of files or ports for %d requests, which is no fault of the target; lower --workers.", n)
	}
	if f.cutShort() {
		note("The run ended after %s, when its budget of %d requests was spent.", f.ended.Round(time.Millisecond), f.Budget)
	}
	if f.Shard.Count > 1 {
		note("This is shard %s, which judges only what the others' traffic cannot explain; give the recordings of all to limitrig check.", &f.Shard)
	}
	if slices.ContainsFunc(f.outages, func(o evidence.Outage) bool { return o.Possible.To == open }) {
		note("After an event that changes a rule or a clock, or that did not end, responses are counted and not judged.")
	}
	const tolerable = 20 // one in so many
	if failures := f.meter.failures(); r.Verdict == evidence.Pass && tolerable*failures > r.Totals.Requests && !f.boundsErrors() {
		r.Verdict = evidence.Inconclusive
		r.Summary = fmt.Sprintf("No violation is proven, but %d of %d responses were errors, which show no decision; --threshold 'errors<X%%' sets what passes.", failures, r.Totals.Requests)
	}
}

// predict simulates the scenario from the instant at which it really began.
func (f *referee) predict(ctx context.Context, r *evidence.Result) {
	s := *f.Scenario
	s.Start = scenarios.Instant(f.history.Start.UTC().Truncate(time.Microsecond))
	simulated, err := sim.Run(ctx, &s, f.Policy, sim.Options{SkipExpect: true})
	if err != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("There is no prediction: %v.", err))
	} else if !simulated.Partial {
		r.Load.Predicted, r.Timeline.Edges = &evidence.Prediction{Totals: simulated.Totals, Timeline: simulated.Timeline}, simulated.Timeline.Edges
	}
}
