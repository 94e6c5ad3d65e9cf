// Package conform judges recorded exchanges against a policy. It does no I/O.
//
// A request was decided at some unknown instant between sent and received, in
// unknown order, by a clock that is not ours. A history is legal if some choice
// of instants explains it, so every test here is a one-sided bound: it can miss
// a fault, and cannot fault a correct server. docs/checks.md gives the method.
package conform

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
)

// Defaults for Options.
const (
	// DefaultTolerance covers a clock that ticks at 250 Hz and is then cached.
	DefaultTolerance = 8 * time.Millisecond
	DefaultTimeout   = 5 * time.Second
)

// Options say what is known of a target beyond its policy.
type Options struct {
	// Tolerance is how far behind the truth the server's clock may read.
	Tolerance time.Duration `json:"tolerance_ns"`
	// Timeout is the client's. A request without an answer may have been counted
	// up to twice this long after it was sent.
	Timeout time.Duration `json:"timeout_ns"`
	// Exclusive says that the history holds all the traffic of its identities.
	Exclusive bool `json:"exclusive,omitempty"`
	// Replicas is how many separate counters may stand behind one URL.
	Replicas int `json:"replicas,omitempty"`
	// Rule names the rule that the requests fall under, whatever their path.
	Rule string `json:"rule,omitempty"`
	// Strict makes a skipped check fail the run.
	Strict bool `json:"strict,omitempty"`
	// Ignore lists checks whose findings do not count.
	Ignore []string `json:"ignore,omitempty"`
	// Drift is the share by which every period may differ from the policy's, so
	// that one verdict covers a range of policies.
	Drift float64 `json:"-"`
	// ExactRounding holds a sliding counter to the rounding that its rule states.
	ExactRounding bool `json:"-"`
	// Steady says that the target's clock drops no time in a stall.
	Steady bool `json:"-"`
	// Literal seeks no other meaning for a header whose values are wrong.
	Literal bool `json:"-"`
	// Load says that the traffic was not planned to reach the limits, so that a rule
	// which it stays under may pass.
	Load bool `json:"load,omitempty"`
	// Scrub removes secrets from text that the target sent.
	Scrub func(string) string `json:"-"`
	// thorough lifts the ration on effort.
	thorough bool
}

// Check returns an error if the options name what the policy lacks. It gives the
// checks to ignore their own spelling.
func (o *Options) Check(p *policies.Policy) error {
	if o.Rule != "" && p.Rule(o.Rule) == nil {
		return fmt.Errorf("--rule: %s has no rule %s; %s", p.Name, yamlfile.Quote(o.Rule), yamlfile.Suggest(o.Rule, p.RuleNames()))
	}
	if err := Respell(p, o.Ignore); err != nil || !slices.Contains(o.Ignore, CheckCount) {
		return err
	}
	return fmt.Errorf("the check %s cannot be skipped: every other rests on it", CheckCount)
}

type judge struct {
	Options
	history   *evidence.History
	exchanges []*evidence.Exchange // in the order sent
	// excerpt says that the exchanges are only the first of a longer run.
	excerpt bool
	callers map[string]*evidence.Identity
	// horizon is the length of the run.
	horizon  micros
	compiled map[*policies.Policy]*compiled
	dates    *dates
	policy   *policies.Policy
	// others are the other readings of the policy, once they have been needed.
	others []*policies.Policy
	// prompt, if set, takes slow admissions to have been decided promptly.
	prompt *pass
	// whole, if set, met every replica's responses, where a fairer pass may not have.
	whole *pass
}

// Judge returns the verdict on a history, with all that a report shows of it.
func Judge(p *policies.Policy, history *evidence.History, options Options) *evidence.Result {
	j := newJudge(p, history, options)
	sole, proven := j.passes(false)
	if !sole.broken() {
		j.prompt = j.promptly(sole.reading)
	}
	if j.prompt != nil {
		for _, x := range j.exchanges {
			j.prompt.take(x, j.caller)
		}
		j.prompt.end()
	}
	return j.result(sole, proven, sole.census)
}

// Broken reports whether a history proves that the target admits or refuses
// wrongly, or refuses with another status. It is quicker than Judge.
func Broken(p *policies.Policy, history *evidence.History, options Options) bool {
	options.thorough = true
	_, proven := newJudge(p, history, options).passes(true)
	return proven.standIn != 0 || proven.flaws.binding().behaviour() != nil
}

func newJudge(p *policies.Policy, history *evidence.History, options Options) *judge {
	j := &judge{Options: options, history: history, policy: p, callers: map[string]*evidence.Identity{}, compiled: map[*policies.Policy]*compiled{}}
	for i := range history.Identities {
		j.callers[history.Identities[i].Label] = &history.Identities[i]
	}
	j.exchanges = make([]*evidence.Exchange, len(history.Exchanges))
	if j.Timeout = cmp.Or(j.Timeout, DefaultTimeout); j.Scrub == nil {
		j.Scrub = func(text string) string { return text }
	}
	for i := range history.Exchanges {
		x := &history.Exchanges[i]
		j.exchanges[i], j.horizon = x, max(j.horizon, micros(x.Sent), micros(x.Received))
	}
	slices.SortStableFunc(j.exchanges, func(a, b *evidence.Exchange) int { return cmp.Or(cmp.Compare(a.Sent, b.Sent), a.Seq-b.Seq) })
	j.dates = newDates()
	for _, x := range j.exchanges {
		j.dates.read(x)
	}
	return j
}

func (j *judge) caller(x *evidence.Exchange) *evidence.Identity {
	id := j.callers[x.Identity]
	if id == nil {
		id = &evidence.Identity{Label: x.Identity}
		j.callers[x.Identity] = id
	}
	return id
}

// base is the reading that all others vary.
func (j *judge) base() reading {
	return reading{tolerance: micros(evidence.FromDuration(j.Tolerance)), copies: max(j.Replicas, 1), horizon: j.horizon, foreign: j.history.Incomplete}
}

// passes returns the best pass that takes the history to be all the traffic there
// was, and the best that assumes no more than is known. They may be one.
func (j *judge) passes(brief bool) (sole, proven *pass) {
	base := j.base()
	base.brief = brief
	base.standIn = j.standIn(base)
	sole = j.best(base)
	if sole.contested() {
		switch fairer, stands := j.allowForSkew(base, sole); {
		case stands:
			j.whole, sole, base = sole, fairer, fairer.reading
		case fairer != nil:
			return sole, fairer
		}
	}
	proven = sole
	if sole.doubtful() {
		base, sole, proven = j.allowForStalls(base, sole)
	}
	if proven.doubtful() && sole.supplied && j.mayBeCrowded() {
		base.foreign = true
		proven = j.best(base)
	}
	return sole, proven
}

// mayBeCrowded reports that other traffic is possible, and not already allowed for.
func (j *judge) mayBeCrowded() bool { return !j.Exclusive && !j.history.Incomplete }

// doubtful reports a flaw that another reading might explain.
func (p *pass) doubtful() bool {
	return slices.ContainsFunc(p.flaws, func(f *flaw) bool { return f.kind != wrongForm })
}

// variants returns r with each way to place the windows of its policy.
func (r reading) variants() []reading {
	anchored := r
	r.anchored, anchored.anchored = false, true
	if slices.ContainsFunc(r.policy.Rules, func(r *policies.Rule) bool { return r.Algorithm.Windowed() && r.Align == policies.Unspecified }) {
		return []reading{r, anchored}
	}
	return []reading{r}
}

// best returns the pass of the first reading that leaves no flaw, or else of the
// one that comes nearest.
func (j *judge) best(base reading) (best *pass) {
	settled := func(p *policies.Policy) bool {
		base.policy = p
		for _, r := range base.variants() {
			if best != nil && !r.brief && j.noBetter(r, best) {
				continue
			}
			if p := j.run(r); best == nil || slices.Compare(p.badness(), best.badness()) < 0 {
				best = p
			}
			if !best.doubtful() && len(best.flaws.binding()) == 0 {
				return true
			}
		}
		return false
	}
	if settled(j.policy) {
		return best
	}
	if j.others == nil && len(j.policy.Assumed) > 0 {
		j.others = j.policy.Readings(j.idleRules()...)[1:]
	}
	for _, other := range j.others {
		if settled(other) {
			break
		}
	}
	return best
}

// noBetter rules out a reading quickly: most fail early, on behaviour alone.
func (j *judge) noBetter(r reading, best *pass) bool {
	r.brief = true
	f := j.run(r).flaws.behaviour()
	return f != nil && (f.assumption == "" || best.flaws.binding().behaviour() == nil)
}

// idleRules lists the rules that no exchange meets.
func (j *judge) idleRules() []string {
	p, idle := j.newPass(reading{policy: j.policy}), j.policy.RuleNames()
	for _, x := range j.exchanges {
		for _, c := range p.route(x, j.caller).ticket.Charges {
			idle = slices.DeleteFunc(idle, func(name string) bool { return c.Limit.Rule != nil && c.Limit.Rule.Name == name })
		}
	}
	return idle
}

// badness orders passes. Between two whose behaviour is wrong nothing else
// counts, so that the policy as written stays the one to compare with.
func (p *pass) badness() []int {
	if p.flaws.binding().behaviour() != nil {
		return []int{1}
	}
	violations := 0
	for _, f := range p.flaws {
		violations += f.Count
	}
	return []int{0, len(p.flaws.binding()), len(p.flaws), violations}
}
