package attack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/secret"
)

// A Plan is the probes for one run. Making it sends nothing.
type Plan struct {
	Config
	// Requests is the most that the run sends, and Duration about how long it takes.
	Requests int
	Duration time.Duration

	engine   *reference.Engine
	format   *wire.Format
	origins  []string // the replicas, as scheme://host
	shapes   []*shape
	callers  *registry
	subjects []*subject
	probes   []*probe
	// together says that the main probes run side by side.
	together bool
}

// A probe is the requests that test one clause of one rule.
type probe struct {
	check   string
	subject *subject
	stage   stage
	// requests is the most that it may send, and wait how long it idles.
	requests int
	wait     time.Duration
	script   func(*prober)
	// skip, if set, says why it does not run.
	skip string
}

// rule names the rule whose check this is. Some checks are of the whole target.
func (probe *probe) rule() string {
	switch probe.check {
	case conform.CheckRetryAfter, conform.CheckOutage, conform.CheckUnknownPath, conform.CheckInvalidKey:
		return ""
	}
	return probe.subject.Rule.Name
}

// A stage says when a probe runs. Only the main ones may run side by side.
type stage int

const (
	opening stage = iota
	main
	closing
)

// NewPlan checks the configuration and plans the probes that fit its bounds.
func NewPlan(config Config) (*Plan, error) {
	p, err := newEmptyPlan(config)
	if err != nil {
		return nil, err
	}
	p.warnIfKeyless()
	p.findSubjects()
	p.callers.minted = 0 // Those so far were only for planning.
	for _, s := range p.subjects {
		if s.Rule.Queue && s.skip == "" {
			p.Timeout = max(p.Timeout, config.Timeout+s.rest(), conform.DefaultTimeout+s.rest())
		}
	}
	p.planProbes()
	p.fit()
	return p, nil
}

// newEmptyPlan checks the configuration, and reads its requests, callers and secrets.
func newEmptyPlan(config Config) (*Plan, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	p := &Plan{Config: config, engine: reference.New(config.Policy)}
	p.format = wire.New(p.engine)
	p.Budget, p.MaxDuration = cmp.Or(p.Budget, DefaultBudget), cmp.Or(p.MaxDuration, DefaultMaxDuration)
	p.Timeout, p.Replicas = cmp.Or(p.Timeout, conform.DefaultTimeout), max(p.Replicas, 1)
	if err := p.selectChecks(); err != nil {
		return nil, err
	}
	hidden := secret.Set{}
	if err := p.readShapes(hidden); err != nil {
		return nil, err
	}
	sample, _ := p.build(context.Background(), call{shape: p.shapes[0]}, 0)
	p.callers = newRegistry(&p.Config, sample, hidden)
	if p.identifyListed(); p.Proxy != nil {
		hidden.AddURL(p.Proxy)
	}
	p.Scrub = hidden.Scrubber(p.Policy)
	p.warnOfSlips()
	return p, nil
}

// selectChecks turns Only into the checks to ignore.
func (p *Plan) selectChecks() error {
	if err := cmp.Or(p.Check(p.Policy), conform.Respell(p.Policy, p.Only)); err != nil {
		return err
	}
	isRule := func(name string) bool { return strings.HasPrefix(name, conform.RuleCheck("")) }
	for _, rule := range p.Policy.Rules {
		if name := conform.RuleCheck(rule.Name); slices.ContainsFunc(p.Only, isRule) && !slices.Contains(p.Only, name) {
			p.Ignore = append(p.Ignore, name)
		}
	}
	checks := slices.DeleteFunc(slices.Clone(p.Only), isRule)
	for _, name := range conform.Checks(p.format) {
		if len(checks) > 0 && name != conform.CheckCount && !slices.Contains(checks, name) {
			p.Ignore = append(p.Ignore, name)
		}
	}
	return nil
}

// fit skips, whole, each probe that is not wanted or would break a bound.
func (p *Plan) fit() {
	p.together = p.canRunTogether()
	p.Requests = preflightTries * len(p.preflights())
	var longest time.Duration // of the probes that run side by side
	likely := p.Requests      // A probe seldom needs much over a third of its most, and leaves the rest to later ones.
	for _, probe := range p.probes {
		s, wait := probe.subject, probe.wait
		if s != nil && s.reach > 0 {
			wait += s.slowed * time.Duration(probe.requests) / time.Duration(2*s.reach)
		}
		duration := p.Duration + wait
		if p.together && probe.stage == main {
			duration = p.Duration + max(wait-longest, 0)
		}
		switch {
		case probe.skip != "":
		case slices.Contains(p.Ignore, probe.check):
			probe.skip = conform.LeftOut
		case p.Quick && (probe.wait > time.Second/2 || !s.minted && slices.ContainsFunc(p.subjects, func(s *subject) bool { return s.minted && s.skip == "" })):
			probe.skip = "it has to wait; leave out --quick"
		case likely+probe.requests > p.Budget:
			probe.skip = probe.overBudget()
		case duration > p.MaxDuration*19/20:
			probe.skip = overTime(wait)
		default:
			if p.together && probe.stage == main {
				longest = max(longest, wait)
			}
			p.Requests, p.Duration, likely = p.Requests+probe.requests, duration, likely+probe.requests/3
		}
	}
	// Without its count, nothing else about a rule is worth sending.
	for _, probe := range p.probes {
		if probe.skip == "" && p.countOf(probe.subject).skip != "" {
			probe.skip = p.countOf(probe.subject).skip
			p.Requests, p.Duration = p.Requests-probe.requests, max(p.Duration-probe.wait, 0)
		}
	}
	if p.Requests = min(p.Requests, p.Budget); !slices.ContainsFunc(p.probes, runs) {
		p.Requests, p.Duration = 0, 0
	}
}

func (probe *probe) overBudget() string {
	return fmt.Sprintf("it may need %d requests; raise --budget", probe.requests)
}

func overTime(wait time.Duration) string {
	return fmt.Sprintf("it takes %s; raise --max-duration, or shorten the window on both sides with --set", wait.Round(time.Second))
}

func runs(probe *probe) bool { return probe.skip == "" }

func (p *Plan) countOf(s *subject) *probe {
	return p.probes[slices.IndexFunc(p.probes, func(probe *probe) bool { return probe.subject == s && probe.check == conform.CheckCount })]
}

// canRunTogether reports that every probe has counters of its own, or shares
// only ones that could take all the probes at once.
func (p *Plan) canRunTogether() bool {
	requests := 0
	for _, probe := range p.probes {
		if runs(probe) && probe.stage != closing {
			requests += probe.requests
		}
	}
	return !slices.ContainsFunc(p.subjects, func(s *subject) bool {
		tight := func(l *reference.Limit) bool { return l.Capacity() < 2*s.cost*int64(requests) }
		return s.skip == "" && !s.invalid && (!s.minted || slices.ContainsFunc(s.shared, tight))
	})
}
