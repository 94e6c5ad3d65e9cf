package conform

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// Request rebuilds what a policy saw of an exchange, with labels for secrets.
func Request(x *evidence.Exchange, id *evidence.Identity, rule *policies.Rule) reference.Request {
	attributes := id.Attributes
	if len(x.Attributes) > 0 {
		attributes = maps.Clone(x.Attributes)
		maps.Copy(attributes, id.Attributes)
	}
	return reference.Request{Method: x.Method, Path: x.Path, Attributes: attributes, InvalidKey: id.InvalidKey, Rule: rule}
}

// FreshOperation begins each idempotency key that a run makes up, and so is
// known not to have been used before it.
const FreshOperation = "limitrig-"

// A visit is an exchange as one pass sees it.
type visit struct {
	*evidence.Exchange
	caller *evidence.Identity
	kind   Kind
	// The limiter had done all that it did for the request between these.
	sent, received micros
	// stakes has one for each rule that applies, in order.
	stakes    []*stake
	operation *operation
	// answer is set while the visit is being judged.
	answer *answer
	// kept says that something refers to the visit after it has been judged.
	kept bool
	// held is the room for the stakes.
	held []stake
}

// An operation is an idempotency key.
type operation struct {
	// tried says that the server may know it, and done since when it surely does.
	tried bool
	done  micros
	// first is the first request sent with it.
	first *visit
}

// retry notes a request with the key. It may overtake the first one sent, which is
// then the replay.
func (o *operation) retry(v *visit) {
	if !o.tried {
		o.tried, o.first = true, v
		return
	}
	for i := 0; o.first != nil && i < len(o.first.stakes); i++ {
		if s := o.first.stakes[i]; s.rule().Refund {
			s.spared, s.least, s.shown.least = true, 0, 0
		}
	}
	o.first = nil
}

// A stake is one visit's part in one counter.
type stake struct {
	*visit
	counter *counter
	Cost    int64
	gate    bool
	// stage numbers the all-or-nothing groups.
	stage int

	// least and most bound what stayed charged. They tighten once the response is
	// understood; opened is most as it was when the request was sent.
	least, most, opened int64
	// shown bounds the request's own charge as its headers count it.
	shown struct{ least, most int64 }
	// refund is what may have been charged and then given back.
	refund int64
	// spared says that the rule may have been skipped, for a replay.
	spared bool

	// passed says that the rule surely let the request by, suspect that it may
	// have refused it, and refused that nothing else can have.
	passed, suspect, refused bool
	// heard marks the lenses that have learned from this request.
	heard []bool

	// hurried says that the stake is judged without learning from it.
	hurried bool
	views   []remembered

	before snapshot
	starts []spanSet // of its window, for each lens
	// began is where its window on a grid did, once behaviour has shown that.
	began span
}

// A snapshot is what a counter and its meter note when a request is sent.
type snapshot struct {
	answered       traffic
	lock           span
	least, most    float64
	early, refused int64
	starts         []spanSet
	closed         int
	oldestFlight   micros
}

// overlapping is the most that the requests which overlap s may charge.
func (s *stake) overlapping() int64 { return s.counter.sent.cost - s.before.answered.cost - s.opened }

// alone reports that no other request on the counter overlaps s.
func (s *stake) alone() bool { return s.counter.sent.requests-s.before.answered.requests == 1 }

func (s *stake) rule() *policies.Rule { return s.counter.Rule }

func (s *stake) hopeless() bool { return s.Cost > s.counter.Capacity() }

// refundGrace is how long after its response a refund may land.
const refundGrace = 50_000

func (p *pass) classify(x *evidence.Exchange, ticket *reference.Ticket) Kind {
	if x.Status == p.standIn && p.standIn != 0 {
		return Rejected
	}
	if p.answers.find(x.Header).cached {
		return Unknown
	}
	return classifyStatus(p.policy, x, ticket.Unauthorized)
}

// blankVisit returns a visit with room for so many stakes.
func (p *pass) blankVisit(stakes int) (v *visit) {
	if last := len(p.spare) - 1; last >= 0 {
		v, p.spare = p.spare[last], p.spare[:last]
	} else {
		v = new(visit)
	}
	*v = visit{stakes: v.stakes[:0], held: slices.Grow(v.held[:0], stakes)[:stakes]}
	return v
}

func (p *pass) newVisit(x *evidence.Exchange, r *route, kind Kind) *visit {
	ticket := r.ticket
	v := p.blankVisit(len(ticket.Charges))
	v.Exchange, v.caller, v.kind, v.sent, v.received = x, r.caller, kind, p.stalls.dated(micros(x.Sent)), micros(max(x.Received, x.Sent))
	possible, certain := p.outageAt(x)
	if certain {
		p.judgeOutage(v)
	}
	if (v.kind == Unknown || possible) && (x.Status == 0 || x.Status >= 500) {
		v.received = max(v.received, micros(x.Sent)+2*p.timeout())
	}
	if p.decidedWithin > 0 && kind == Admitted && !slices.ContainsFunc(ticket.Charges, queues) {
		v.received = min(v.received, micros(x.Sent)+p.decidedWithin)
	}
	if p.elsewhere(x) {
		v.kind, v.received = Unknown, v.received+p.skew
	}
	if possible || v.kind == Rejected && len(ticket.Charges) == 0 || p.without != "" && x.Probe == p.without {
		v.kind = Unknown
	}
	if certain && p.policy.Store.OnFailure != policies.FailLocal {
		return v // Nothing may count it.
	}
	stage := 0
	for i := range ticket.Charges {
		switch c := &ticket.Charges[i]; c.Limit.Role {
		case reference.Allowance:
			s := &v.held[i]
			*s, r.counters[i] = stake{heard: s.heard[:0], views: s.views[:0], starts: s.starts}, p.counterFor(v, c, r.counters[i])
			s.visit, s.counter, s.Cost, s.gate, s.stage = v, r.counters[i], c.Cost, c.Gate, stage
			v.stakes = append(v.stakes, s)
		case reference.Claim:
			v.operation = p.operationFor(c.Name, x)
		default:
		}
		if !ticket.Charges[i].Joined {
			stage++
		}
	}
	for _, s := range v.stakes {
		p.followLeader(s)
		p.presume(s)
		p.noteSpell(s)
	}
	if v.operation != nil && v.kind != Rejected {
		v.operation.retry(v)
	}
	return v
}

func queues(c reference.Charge) bool { return c.Limit.Rule != nil && c.Limit.Rule.Queue }

func (p *pass) operationFor(name string, x *evidence.Exchange) *operation {
	if p.operations[name] == nil {
		fresh := strings.HasPrefix(x.Attributes[policies.AttrIdempotencyKey], FreshOperation) && p.joined == -far && !p.history.Incomplete
		p.operations[name] = &operation{tried: !fresh, done: far}
	}
	return p.operations[name]
}

// presume bounds a stake's charge from the kind of response alone.
func (p *pass) presume(s *stake) {
	r := s.rule()
	s.passed = s.kind == Admitted || s.kind == Unauthorized
	s.spared = r.Refund && s.operation != nil && s.operation.tried
	last := s.stage == s.stakes[len(s.stakes)-1].stage
	if s.gate || s.kind == Rejected && last && !r.CountRejections {
		return
	}
	s.most = min(s.Cost, s.counter.Capacity())
	s.shown.most = s.most
	switch {
	case r.Refund && (s.spared || s.kind != Admitted || s.Status >= 400):
		s.refund = s.most
		s.received = max(s.received, micros(s.Received)+refundGrace)
	case s.passed:
		s.least, s.shown.least = s.most, s.most
	}
}

// refunded reports that whatever s was charged has surely been given back.
func (p *pass) refunded(s *stake) bool {
	if s.refund == 0 || s.kind == Unknown {
		return false
	}
	replayed := s.operation != nil && s.operation.done <= s.sent &&
		(s.received-s.operation.done).Duration() < time.Duration(p.policy.Idempotency.For)/2
	return replayed || s.Status >= 400
}
