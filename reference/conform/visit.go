package conform

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A Kind is what a response shows of the limiter's decision.
type Kind int

// The kinds.
const (
	// Unknown may or may not have been counted.
	Unknown Kind = iota
	Admitted
	Rejected
	// Unauthorized passed the limiter, and got the 401 that its key deserves.
	Unauthorized
)

// CacheHeaders are the headers by which Classify knows a cached response.
var CacheHeaders = []string{"Age", "Cache-Status", "Cf-Cache-Status", "X-Cache", "X-Cache-Status"}

var cacheHit = regexp.MustCompile(`(?i)(^|[^a-z])hit($|[^a-z=])|^[1-9]\d*$`)

// Classify says what a response shows. unauthorized says that the policy gives
// the request a 401.
func Classify(p *policies.Policy, x *evidence.Exchange, unauthorized bool) Kind {
	status := int64(x.Status)
	cached := slices.ContainsFunc(CacheHeaders, func(name string) bool { return slices.ContainsFunc(x.Header[name], cacheHit.MatchString) })
	switch {
	case status == 0 || cached:
		return Unknown
	case unauthorized && (status == p.Unauthorized.Status || status == http.StatusUnauthorized):
		return Unauthorized
	case status == http.StatusTooManyRequests || status >= http.StatusMultipleChoices && p.RejectsWith(status):
		return Rejected
	case unauthorized, status < 200, status/100 == 3, status >= 500, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Unknown
	case x.Probe == CheckSpelling && status >= 400: // This spelling missed the route.
		return Unknown
	}
	return Admitted
}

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
	caller *caller
	kind   Kind
	// The limiter had done all that it did for the request between these.
	sent, received micros
	// stakes has one for each rule that applies, in order.
	stakes    []*stake
	operation *operation
}

type caller struct{ evidence.Identity }

// minted reports whether this run made up the caller's value of an attribute.
func (c *caller) minted(attribute string) bool { return slices.Contains(c.Minted, attribute) }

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

	before snapshot
	starts []spanSet // of its window, for each lens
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

func (p *pass) match(x *evidence.Exchange) *reference.Ticket {
	return p.engine.Match(Request(x, &p.caller(x.Identity).Identity, p.policy.Rule(p.Rule)))
}

func (p *pass) newVisit(x *evidence.Exchange) *visit {
	v := &visit{Exchange: x, caller: p.caller(x.Identity), sent: p.stalls.dated(micros(x.Sent)), received: micros(max(x.Received, x.Sent))}
	ticket := p.match(x)
	if v.kind = Classify(p.policy, x, ticket.Unauthorized); x.Status == p.standIn && p.standIn != 0 {
		v.kind = Rejected
	}
	p.kinds = append(p.kinds, v.kind)
	possible, certain := p.outageAt(x)
	if certain {
		p.judgeOutage(v)
	}
	if (v.kind == Unknown || possible) && (x.Status == 0 || x.Status >= 500) {
		v.received = max(v.received, micros(x.Sent)+2*p.timeout())
	}
	if possible || v.kind == Rejected && (len(ticket.Charges) == 0 || ticket.Concurrent()) || p.without != "" && x.Probe == p.without {
		v.kind = Unknown
	}
	if certain && p.policy.Store.OnFailure != policies.FailLocal {
		return v // Nothing may count it.
	}
	stage := 0
	for i := range ticket.Charges {
		switch c := &ticket.Charges[i]; c.Limit.Role {
		case reference.Allowance:
			if c.Limit.Concurrent { // No exchange shows how long the backend held it.
				break
			}
			v.stakes = append(v.stakes, &stake{visit: v, counter: p.counterFor(v, c), Cost: c.Cost, gate: c.Gate, stage: stage})
		case reference.Claim:
			v.operation = p.operationFor(c.Name, x)
		default:
		}
		if !ticket.Charges[i].Joined {
			stage++
		}
	}
	for _, s := range v.stakes {
		p.presume(s)
	}
	if v.operation != nil && v.kind != Rejected {
		v.operation.retry(v)
	}
	return v
}

func (p *pass) operationFor(name string, x *evidence.Exchange) *operation {
	if p.operations[name] == nil {
		fresh := strings.HasPrefix(x.Attributes[policies.AttrIdempotencyKey], FreshOperation)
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
