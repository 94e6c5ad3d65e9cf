package conform

import (
	"container/heap"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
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
	// copies is how many separate counters may stand behind one URL.
	copies int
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
	engine  *reference.Engine
	format  *wire.Format
	// limitHeader, if set, is a header that states the capacity of the reported rule.
	limitHeader string

	callers    map[string]*caller
	counters   map[counterKey]*counter
	grids      map[counterKey]*grid
	operations map[string]*operation
	waiting    byAnswer
	// supplied says that some counter was not minted by this run.
	supplied bool

	kinds   []Kind // of each exchange, in the order sent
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
		Options: &j.Options, reading: r, history: j.history, dates: j.dates, engine: reference.New(r.policy),
		callers: map[string]*caller{}, counters: map[counterKey]*counter{}, grids: map[counterKey]*grid{}, operations: map[string]*operation{},
		rules: make([]ruleTally, len(r.policy.Rules)),
	}
	p.format = wire.New(p.engine)
	if i := slices.IndexFunc(p.format.Headers, func(h *wire.Header) bool { return h.Rule == "" && h.Value.Sole() == policies.QLimit }); i >= 0 {
		p.limitHeader = p.format.Headers[i].Key
	}
	if r.brief {
		p.format.Headers = nil
	}
	p.headers = make([]headerTally, len(p.format.Headers))
	for _, id := range j.history.Identities {
		p.callers[id.Label] = &caller{id}
	}
	return p
}

func (j *judge) run(r reading) *pass {
	p := j.newPass(r)
	defer p.settleGuesses()
	for _, x := range j.exchanges {
		if p.advance(r.stalls.dated(micros(x.Sent))); r.brief && p.broken() {
			return p
		}
		p.begin(p.newVisit(x))
	}
	p.advance(2 * far)
	p.judgeClocks()
	p.judgeSilence()
	return p
}

// broken reports a flaw of behaviour on the rule in focus.
func (p *pass) broken() bool {
	return slices.ContainsFunc(p.flaws, func(f *flaw) bool { return f.behavioural() && (p.focus == "" || f.rule == p.focus) })
}

func (p *pass) caller(label string) *caller {
	if p.callers[label] == nil {
		p.callers[label] = &caller{evidence.Identity{Label: label}}
	}
	return p.callers[label]
}

func (p *pass) timeout() micros { return micros(evidence.FromDuration(p.Timeout)) }

func (p *pass) begin(v *visit) {
	for _, s := range v.stakes {
		s.counter.open(s)
	}
	heap.Push(&p.waiting, v)
}

// advance judges what was answered by now. An exchange that took no time at all,
// as under a virtual clock, still overlaps others sent at its instant.
func (p *pass) advance(now micros) {
	for len(p.waiting) > 0 && p.waiting[0].received <= now && p.waiting[0].sent < now {
		p.finish(heap.Pop(&p.waiting).(*visit))
	}
}

func (p *pass) finish(v *visit) {
	if v.kind != Unknown {
		p.slowest = max(p.slowest, v.received-v.sent)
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
}

// byAnswer is a heap of visits, the first to be answered on top.
type byAnswer []*visit

func (h byAnswer) Len() int { return len(h) }

func (h byAnswer) Less(i, j int) bool {
	return h[i].received < h[j].received || h[i].received == h[j].received && h[i].Seq < h[j].Seq
}

func (h byAnswer) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *byAnswer) Push(v any) { *h = append(*h, v.(*visit)) }

func (h *byAnswer) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
