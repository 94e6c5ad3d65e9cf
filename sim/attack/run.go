package attack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/recording"
)

// A run is a plan being carried out.
type run struct {
	*Plan
	ctx      context.Context
	stop     context.CancelCauseFunc
	sender   *sender
	governor *governor

	mu       sync.Mutex
	history  evidence.History
	outcomes map[*probe]evidence.Check
	// committed counts the requests sent, and those that running probes may still send.
	committed int
	lastHeard time.Time
	// trips are the latest round trips, and services those of admitted requests.
	trips    recent
	services map[*shape]recent
	troubles Troubles
	// statuses are those that preflight found admitted requests to get.
	statuses map[*shape]int
}

// Run sends the probes and judges them. When ctx ends it stops sending at once,
// and judges what it has. A plan is run once.
func (p *Plan) Run(ctx context.Context) (*evidence.Result, *evidence.History) {
	r := &run{Plan: p, governor: newGovernor(), outcomes: map[*probe]evidence.Check{}, statuses: map[*shape]int{}, services: map[*shape]recent{}}
	ctx, cancel := context.WithTimeoutCause(ctx, p.MaxDuration, OutOfTime(p.MaxDuration))
	defer cancel()
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.sender = newSender(&p.Config, conform.HeadersRead(p.format))
	r.history.Start, r.lastHeard = r.sender.Start, r.sender.Start
	p.Record.Begin(p.Policy, recording.Head{Start: r.sender.Start, Options: p.Options, Targets: p.Targets()})
	r.play()
	r.sender.close()

	history := r.snapshot()
	var reason halt
	if cause := context.Cause(r.ctx); errors.As(cause, &reason) {
		history.Stopped = p.Scrub(string(reason))
	} else if cause != nil {
		history.Stopped, history.Interrupted = "The run was interrupted; what it had checked by then showed no violation.", true
	}
	p.Record.End(history)
	return conform.Judge(p.Policy, history, p.Options), history
}

func (r *run) play() {
	if !slices.ContainsFunc(r.probes, runs) {
		if len(r.subjects) == 0 {
			r.stop(halt(r.whyNoSubject()))
		}
		return
	}
	r.preflight()
	for _, stage := range []stage{opening, main, closing} {
		var side sync.WaitGroup
		for _, probe := range r.probes {
			if !runs(probe) || r.stageOf(probe) != stage {
				continue
			}
			if probe.subject.unanswered {
				continue
			}
			if !r.hasTime(probe.wait) { // The target has been slower than planned.
				r.conclude(probe, evidence.Check{Outcome: evidence.Skipped, Detail: overTime(probe.wait)})
				continue
			}
			if !r.commit(probe.requests) {
				if side.Wait(); !r.commit(probe.requests) { // Those that have ended left what they did not need.
					r.conclude(probe, evidence.Check{Outcome: evidence.Skipped, Detail: probe.overBudget()})
					continue
				}
			}
			if side.Go(func() { r.perform(probe) }); stage != main || !r.together {
				side.Wait()
			}
		}
		side.Wait()
	}
}

// hasTime reports whether a wait, and the requests around it, would end within the run's limit.
func (r *run) hasTime(wait time.Duration) bool {
	deadline, _ := r.ctx.Deadline()
	return r.ctx.Err() != nil || time.Until(deadline) > wait+wait/25
}

// commit sets requests aside if the budget has them, or gives some back.
func (r *run) commit(requests int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.committed+requests > r.Budget {
		return false
	}
	r.committed += requests
	return true
}

// stageOf keeps probes that take turns in the order planned, rule by rule.
func (r *run) stageOf(probe *probe) stage {
	if !r.together && probe.stage == opening && !probe.subject.minted {
		return main
	}
	return probe.stage
}

func (r *run) whyNoSubject() string {
	c := call{caller: r.callers.mint(r.callers.supplied[0], r.callers.everything(false)), shape: r.shapes[0]}
	if r.ticket(c).Unauthorized {
		return "Nothing could be checked: the policy gives this request a 401. " + r.keyAdvice() + "."
	}
	return "Nothing could be checked: no rule of the policy counts this request. Check the URL and the key, or name the rule with --rule."
}

func (r *run) perform(probe *probe) {
	if r.ctx.Err() != nil {
		return
	}
	r.tell("probing %s of %s", probe.check, probe.subject.Rule.Name)
	p := &prober{run: r, probe: probe, subject: probe.subject}
	probe.script(p)
	r.commit(p.used - probe.requests)
	outcome := evidence.Check{Outcome: evidence.Passed, Detail: p.detail}
	switch {
	case r.ctx.Err() != nil && !p.settled:
		outcome = evidence.Check{Outcome: evidence.Undecided, Detail: "the run stopped first"}
	case p.thwarted:
		outcome = evidence.Check{Outcome: evidence.Skipped, Detail: p.doubt}
	case p.doubt != "":
		outcome = evidence.Check{Outcome: evidence.Undecided, Detail: p.doubt + p.slowAdvice()}
	}
	r.conclude(probe, outcome)
}

func (r *run) conclude(probe *probe, outcome evidence.Check) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcomes[probe] = outcome
}

// snapshot returns the history so far.
func (r *run) snapshot() *evidence.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	history := r.history
	history.Exchanges, history.Identities, history.Targets = slices.Clone(r.history.Exchanges), r.callers.all(), r.Targets()
	slices.SortFunc(history.Exchanges, func(a, b evidence.Exchange) int { return cmp.Compare(a.Seq, b.Seq) })
	history.Probes = []evidence.Check{}
	worse := map[evidence.Outcome]int{evidence.Skipped: 0, evidence.Passed: 1, evidence.Undecided: 2}
	for _, probe := range r.probes {
		check, ran := r.outcomes[probe]
		if !ran {
			check = evidence.Check{Outcome: evidence.Skipped, Detail: cmp.Or(probe.skip, "the run stopped first")}
		}
		check.Name, check.Rule = probe.check, probe.rule()
		i := slices.IndexFunc(history.Probes, func(c evidence.Check) bool { return c.Name == check.Name && c.Rule == check.Rule })
		if i < 0 {
			history.Probes = append(history.Probes, check)
		} else if worse[check.Outcome] > worse[history.Probes[i].Outcome] {
			history.Probes[i] = check
		}
	}
	return &history
}

// haltIfProven stops the run if what it has seen makes further probes pointless:
// the target cannot tell callers apart, never refuses, or refuses in another way.
func (p *prober) haltIfProven() bool {
	if p.together && p.probe.stage == main { // Others have requests in flight, which the history lacks.
		return false
	}
	if p.settled = conform.Broken(p.Policy, p.snapshot(), p.Options); p.settled {
		p.stop(halt("The run stopped at its first finding."))
	}
	return p.settled
}
