package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
)

// open is the end of a span that has none yet.
const open = evidence.Micros(math.MaxInt64 >> 8)

// plays reports whether the user gave a command for an event.
func (c *Config) plays(e *scenarios.Event) bool {
	return c.OnEvent != nil || c.StartOutage != nil && e.Redis == scenarios.Down
}

// playEvents runs the user's commands until ctx ends, and then ends what has begun.
// Of several shards only the first runs them; the others allow for them by the clock.
func (r *run) playEvents(ctx context.Context) {
	if r.Scenario == nil {
		return
	}
	var begun []*scenarios.Event
	outages := map[*scenarios.Event]int{}
	for _, m := range r.Scenario.Moments() {
		at := m.At
		if r.Shard.Index > 0 && !m.Ends {
			at -= 2 * r.Uncertainty
		}
		select {
		case <-time.After(time.Until(r.sender.Start.Add(at))):
		case <-ctx.Done():
		}
		switch {
		case ctx.Err() != nil:
		case m.Ends:
			begun = slices.DeleteFunc(begun, func(e *scenarios.Event) bool { return e == m.Event })
			r.endEvent(m.Event, outages[m.Event])
		default:
			if outages[m.Event] = r.beginEvent(m.Event); lasts(m.Event) {
				begun = append(begun, m.Event)
			}
		}
	}
	<-ctx.Done()
	for _, e := range begun {
		r.endEvent(e, outages[e])
	}
}

func lasts(e *scenarios.Event) bool {
	return e.For > 0 || e.Redis == scenarios.Down || e.Redis == scenarios.Slow
}

// beginEvent returns the number of its outage. To the judge every event is one, in
// which counters may be lost and no decision is held to them.
func (r *run) beginEvent(e *scenarios.Event) (outage int) {
	r.mu.Lock()
	from := r.sender.Now()
	outage, r.outages = len(r.outages), append(r.outages, evidence.Outage{Possible: evidence.Span{From: from, To: open}})
	r.mu.Unlock()
	r.Record.OutageBegins(from)
	err := r.command(r.ctx, e, "start", r.StartOutage)
	switch {
	case err != nil:
		r.stop(halt{fmt.Errorf("The command that starts the event at %s failed: %w.", e.At, err)}) //nolint:revive,staticcheck // It is a summary.
	case e.Rule != "" || e.Jump != 0: // The policy, or the clock, is no longer the one that is judged by.
	case !lasts(e):
		r.closeOutage(outage)
	case e.Redis == scenarios.Down && e.Replicas == nil && r.Shard.Index == 0 && r.Scenario.Deployment.Shared(r.Policy):
		r.mu.Lock()
		r.outages[outage].Certain = evidence.Span{From: r.sender.Now() + evidence.FromDuration(grace), To: open}
		r.mu.Unlock()
	}
	return outage
}

// endEvent runs its command even after an interrupt.
func (r *run) endEvent(e *scenarios.Event, outage int) {
	r.mu.Lock()
	if certain := &r.outages[outage].Certain; certain.To == open {
		certain.To = r.sender.Now()
		certain.From = min(certain.From, certain.To)
	}
	r.mu.Unlock()
	if err := r.command(context.WithoutCancel(r.ctx), e, "end", r.EndOutage); err != nil {
		err = fmt.Errorf("The command that ends the event at %s failed, so it may still be in force: %w.", e.At, err) //nolint:revive,staticcheck // It is a summary.
		r.mu.Lock()
		r.unended = append(r.unended, err.Error())
		r.mu.Unlock()
		r.stop(halt{err})
		return
	}
	r.closeOutage(outage)
}

func (r *run) closeOutage(outage int) {
	settling := attack.Reconnect
	if r.Shard.Index > 0 { // It cannot know how long the first shard's command takes.
		settling += 2*r.Uncertainty + 30*time.Second
	}
	r.mu.Lock()
	r.outages[outage].Possible.To = r.sender.Now() + evidence.FromDuration(settling)
	ended := r.outages[outage]
	r.mu.Unlock()
	r.Record.Outage(ended)
}

// command runs the user's own for one phase of an event.
func (r *run) command(ctx context.Context, e *scenarios.Event, phase string, forOutage func(context.Context) error) error {
	switch {
	case r.Shard.Index > 0:
		return nil
	case e.Redis == scenarios.Down && forOutage != nil:
		return forOutage(ctx)
	}
	kind, value := kindOf(e)
	replicas := strings.Trim(fmt.Sprint(slices.Concat(e.Replicas, e.Restart, e.Remove)), "[]")
	return r.OnEvent(ctx, []string{"LIMITRIG_EVENT=" + kind, "LIMITRIG_PHASE=" + phase, "LIMITRIG_REPLICAS=" + replicas, "LIMITRIG_VALUE=" + value})
}

// kindOf names an event as --on-event is told of it.
func kindOf(e *scenarios.Event) (kind, value string) {
	kind, value = "redis-"+string(e.Redis), e.Latency.String()
	switch {
	case e.Restart != nil:
		kind, value = "restart", ""
	case e.Remove != nil:
		kind, value = "remove", ""
	case e.Add > 0:
		kind, value = "add", fmt.Sprint(e.Add)
	case e.Jump != 0:
		kind, value = "jump", time.Duration(e.Jump).String()
	case e.Rule != "":
		kind, value = "rule", fmt.Sprint(e.Rule, " ", e.Limit, " ", e.Burst)
	}
	return kind, value
}
