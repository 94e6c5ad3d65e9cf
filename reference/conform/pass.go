package conform

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A reading is one way to take a policy and a history. A history is legal if it
// is so under any reading.
type reading struct {
	policy *policies.Policy
	// anchored takes windows of unspecified alignment to begin with each key's
	// requests, and not on a grid that all share.
	anchored bool
	// foreign allows other traffic on the counters that this run did not mint.
	foreign bool
	// standIn is a status to take for a rejection, or 0.
	standIn   int
	tolerance micros
	horizon   micros // the length of the run
	// stalls, if set, let the target's clock stand still while it was held up.
	stalls stalls
	// brief judges behaviour alone, and only up to its first flaw on the rule
	// focus, or on any if that is empty.
	brief bool
	focus string
	// perConnection gives each connection its own counters, and lenient allows
	// other traffic on every counter. Only theories use them.
	perConnection, lenient bool
	// without takes the responses to one probe as unknown.
	without string
	// first, if set, holds the dates of the first replica, and takes the responses
	// of the others as unknown. Their clocks are within skew of its.
	first *dates
	skew  micros
	// copies is how many separate counters may stand behind one URL.
	copies int
	// decidedWithin, if set, is how soon after it was sent each admission is taken to
	// have been decided.
	decidedWithin micros
	// phases, if set, are where another pass found each grid's windows to begin.
	phases map[counterKey]*grid
}

// A pass judges a history once, under one reading. It takes exchanges in the
// order in which they were sent, and judges each when its answer falls due, by
// which time it has met all that overlap it. It keeps only what can still matter.
type pass struct {
	*Options
	reading
	history *evidence.History
	dates   *dates
	*compiled
	// format is the compiled one, without headers if the pass is brief.
	format *wire.Format

	routes     map[routeKey]*route
	lastRoute  *route
	counters   map[counterKey]*counter
	grids      map[counterKey]*grid
	operations map[string]*operation
	waiting    byAnswer
	// spare visits have been judged, and may be used again.
	spare   []*visit
	scratch scratch
	// A counter that the pass does not hold may have been in use until it joined the
	// run, or until the time forgotten for its limit. It retires some at sweepAt.
	joined    micros
	forgotten []micros
	sweepAt   int
	efforts   []effort // by limit
	// supplied says that some counter was not minted by this run.
	supplied bool

	census  *census // nil unless the pass may give the result
	flaws   flaws
	rules   []ruleTally // like the policy's rules
	headers []headerTally
	// slowest is the longest round trip of a response that was understood.
	slowest micros
	// Responses that were compared with a rejection, punctual retries that were
	// admitted, and responses during an outage.
	statuses, bodies, punctual, duringOutage int
	// silent holds the requests that got no answer during an outage.
	silent []*evidence.Exchange
}

func (j *judge) newPass(r reading) *pass {
	p := &pass{
		Options: &j.Options, reading: r, history: j.history, dates: cmp.Or(r.first, j.dates), compiled: j.compile(r.policy),
		routes: map[routeKey]*route{}, counters: map[counterKey]*counter{}, grids: map[counterKey]*grid{}, operations: map[string]*operation{},
		rules: make([]ruleTally, len(r.policy.Rules)), joined: -far, sweepAt: fewCounters,
	}
	p.forgotten = slices.Repeat([]micros{-far}, len(p.engine.Limits))
	p.efforts = make([]effort, len(p.engine.Limits))
	format := *p.compiled.format
	if p.format = &format; r.brief {
		format.Headers = nil
	}
	for range format.Headers {
		p.headers = append(p.headers, headerTally{latest: make([]*evidence.Exchange, len(p.rules))})
	}
	return p
}

func (j *judge) run(r reading) *pass {
	p := j.newPass(r)
	if !r.brief {
		p.census = j.newCensus()
	}
	for _, x := range j.exchanges {
		if p.advance(r.stalls.dated(micros(x.Sent))); r.brief && p.broken() {
			p.settleGuesses()
			return p
		}
		p.take(x, j.caller)
	}
	p.end()
	return p
}

// take is given each exchange, in the order sent.
func (p *pass) take(x *evidence.Exchange, caller func(*evidence.Exchange) *evidence.Identity) {
	now := p.stalls.dated(micros(x.Sent))
	if p.advance(now); len(p.counters) >= p.sweepAt {
		p.retire(now)
	}
	r := p.route(x, caller)
	kind := p.classify(x, r.ticket)
	v := p.newVisit(x, r, kind)
	for _, s := range v.stakes {
		s.counter.open(s)
	}
	if p.waiting.push(v); p.census != nil {
		p.census.add(v, kind, r.ticket)
	}
}

// end judges all that is left.
func (p *pass) end() {
	p.advance(2 * far)
	p.judgeClocks()
	p.judgeSilence()
	p.settleGuesses()
}

// broken reports a flaw of behaviour on the rule in focus.
func (p *pass) broken() bool {
	return slices.ContainsFunc(p.flaws, func(f *flaw) bool { return f.behavioural() && (p.focus == "" || f.rule == p.focus) })
}

func (p *pass) timeout() micros { return micros(evidence.FromDuration(p.Timeout)) }

// advance judges what was answered by now. An exchange that took no time at all,
// as under a virtual clock, still overlaps others sent at its instant.
func (p *pass) advance(now micros) {
	for q := p.waiting.first(); q != nil && q.items()[0].received <= now && q.items()[0].sent < now; q = p.waiting.first() {
		p.finish(q.pop())
	}
}

func (p *pass) finish(v *visit) {
	if v.kind != Unknown {
		p.slowest = max(p.slowest, v.received-v.sent)
		v.answer = p.answerOf(v.Exchange)
		for _, s := range v.stakes {
			k := s.counter
			s.hurried = k.window != nil && k.effort != nil && k.effort.hurries(k.window, s)
		}
		legal := p.judgeDecision(v)
		if !p.brief {
			p.judgeHeaders(v, legal)
			p.judgePromises(v)
			p.judgeOffer(v)
		}
	}
	for _, s := range v.stakes {
		if p.refunded(s) {
			s.most = 0
		}
		s.counter.close(s)
	}
	if v.operation != nil && v.kind == Admitted && v.Status < 300 {
		v.operation.done = min(v.operation.done, v.received)
	}
	if !v.kept && v.operation == nil {
		p.spare = append(p.spare, v)
	}
}
