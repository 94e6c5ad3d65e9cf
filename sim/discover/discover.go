// Package discover infers the policy of an endpoint from its behaviour.
//
// It has no model of its own. Package conform refutes whole ranges of candidate
// rules, and the reference algorithms predict which probe best separates those
// that survive. Like package attack, through which it sends, it runs on the wall
// clock and under testing/synctest. docs/discover.md gives the method.
package discover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
)

type micros = evidence.Micros

const millisecond = evidence.Second / 1000

// A Plan is a discovery that has sent nothing yet.
type Plan struct {
	attack.Config
	client *attack.Client
}

// NewPlan checks a configuration whose Policy is from Blank.
func NewPlan(config attack.Config) (*Plan, error) {
	if len(config.URLs) > 1 {
		return nil, errors.New("--url: discover studies one URL at a time; give only one")
	}
	client, err := attack.NewClient(config)
	if err != nil {
		return nil, err
	}
	return &Plan{client.Config(), client}, nil
}

// Remote reports whether the run would send anything to a host other than loopback.
func (p *Plan) Remote() bool { return p.client.Remote() }

// Describe writes the plan for a person to approve.
func (p *Plan) Describe(w io.Writer) {
	fmt.Fprintf(w, "Plan: at most %d requests, for at most %s, to %s\n", p.Budget, policies.Duration(p.MaxDuration), p.client.Target())
	if p.MintKey {
		fmt.Fprintf(w, "Made-up keys go in %s.\n", p.Policy.Identify.Key.Header)
	}
	if p.MintIP {
		fmt.Fprintf(w, "Made-up addresses go in %s.\n", p.Policy.Identify.IP.Header)
	}
	fmt.Fprintln(w, "The limit is not known yet: the run uses up whichever it meets, a daily quota too, for all who share that counter.")
}

// A run is a plan being carried out.
type run struct {
	*traffic
	// parent ends when the user interrupts.
	parent context.Context
	random *rand.Rand
	keying keying
	// lanes are the evidence. Unless callers are minted there is one.
	lanes []*lane
	// field holds the rules that the evidence leaves, or is nil before there is any.
	field *field
	// reached is the largest drain that the field has been told of, and likely the capacities.
	reached int64
	likely  []int64
	// contradicted says that the latest evidence refutes the whole field.
	contradicted bool
	// looks counts the close looks at a bucket's capacity.
	looks int
	// stalled counts the latest rounds that brought no progress.
	stalled int
	// thought is how long the latest round took to plan.
	thought micros
	// assumed is how soon the evidence takes slow admissions to be decided, or 0.
	assumed micros
	// doubts make the result inconclusive, and notes do not.
	doubts, notes []string
}

// Run probes the target. When ctx ends it stops sending at once, and concludes
// from what it has. A plan is run once.
func (p *Plan) Run(ctx context.Context) *Result {
	start, finish := p.client.Open()
	r := &run{traffic: &traffic{Plan: p, start: start}, parent: ctx, random: rand.New(rand.NewPCG(1, 1))}
	r.timing.slack = evidence.FromDuration(conform.DefaultTolerance)
	ctx, cancel := context.WithTimeoutCause(ctx, p.MaxDuration, attack.OutOfTime(p.MaxDuration))
	defer cancel()
	r.ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	r.play()
	finish()
	return r.conclude()
}

func (r *run) play() {
	first := r.open()
	if first == nil {
		return
	}
	if r.findKeying(first); !r.live() {
		return
	}
	r.lanes = []*lane{first}
	if !r.keying.minted {
		if !r.awaitRecovery(first) || !r.separate(true) {
			return
		}
		if r.field.cycle() < pressFor/2 {
			r.progress("looking for a second limit")
			r.press(first, r.now()+pressFor, nil)
		}
		r.separate(false)
		return
	}
	// One caller takes all that it can meanwhile. It joins the evidence last, so
	// that a second limit does not hide the first.
	veteran, enough, done := r.mint(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		r.press(veteran, r.now()+pressFor, enough)
	}()
	second := r.mint() // Rejections in the trials may have counted against the first.
	r.lanes = append(r.lanes, second)
	r.drain(second)
	found := r.awaitRecovery(second) && r.separate(true)
	if close(enough); !found {
		r.stop(errDone)
	} else if r.now() < pressFor {
		r.progress("looking for a second limit")
	}
	if <-done; found {
		r.lanes = append(r.lanes, veteran)
		r.separate(false)
	}
}

// errDone stops the sending of a run that has its answer.
var errDone = errors.New("done")

func (r *run) progress(format string, args ...any) {
	if r.Progress != nil {
		r.Progress(fmt.Sprintf(format, args...))
	}
}

func (r *run) doubt(format string, args ...any) {
	r.doubts = append(r.doubts, r.Scrub(fmt.Sprintf(format, args...)))
}

func (r *run) note(format string, args ...any) {
	r.notes = append(r.notes, r.Scrub(fmt.Sprintf(format, args...)))
}
