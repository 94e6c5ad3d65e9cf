package load

import (
	"container/heap"
	"math"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/send"
)

// never is later than the end of any run.
const never = time.Duration(math.MaxInt64)

// A request is one that is ready to be sent, perhaps many times.
type request struct {
	attack.Request
	prepared *send.Prepared
}

// traffic is this shard's requests, in time order. It is not safe for concurrent use.
type traffic interface {
	// due is when the next request is, or never if there is none so far.
	due() time.Duration
	// take fills in the next request.
	take(j *job)
	// react lets the client of a job answer its response.
	react(j *job)
	// left counts the requests that are due before an instant. It may use them up.
	left(before time.Duration) int64
}

// steady sends the requests given in turn, evenly.
type steady struct {
	*Plan
	requests     []*request
	taken, total int64
}

func (p *Plan) newSteady(prepare func(attack.Order) *request) *steady {
	s := &steady{Plan: p, total: math.MaxInt64}
	if p.Rate != Max {
		s.total = s.before(p.Duration)
	}
	for _, order := range p.given {
		s.requests = append(s.requests, prepare(order))
	}
	return s
}

// before counts this shard's requests that are due before an instant.
func (s *steady) before(at time.Duration) int64 {
	all := int64(math.Ceil(at.Seconds()*float64(s.Rate) - 1e-6))
	return (all - int64(s.Shard.Index) + int64(s.Shard.Count) - 1) / int64(s.Shard.Count)
}

func (s *steady) due() time.Duration {
	switch {
	case s.Rate == Max:
		return 0
	case s.taken >= s.total:
		return never
	}
	return time.Duration(float64(s.taken*int64(s.Shard.Count)+int64(s.Shard.Index)) / float64(s.Rate) * float64(time.Second))
}

func (s *steady) take(j *job) {
	j.request = s.requests[s.taken%int64(len(s.requests))]
	s.taken++
}

func (*steady) react(*job) {}

func (s *steady) left(before time.Duration) int64 {
	if s.Rate == Max {
		return 0
	}
	return max(s.before(before)-s.taken, 0)
}

// played sends a scenario. Every shard goes through all its arrivals, so that each
// request meets the replica that it would in one run.
type played struct {
	*Plan
	arrivals *scenarios.Arrivals
	balance  scenarios.Balancer
	prepare  func(attack.Order) *request
	ready    map[part]*request

	// next is the first arrival not yet taken, and replica is where it goes.
	next    scenarios.Arrival
	replica int
	// dealt counts the arrivals that went to the shards in turn, and turn the requests given.
	dealt, turn int
	reactions   byTime
}

func (p *Plan) newPlayed(prepare func(attack.Order) *request) *played {
	seed := uint64(p.Scenario.Seed)
	s := &played{
		Plan: p, arrivals: p.Scenario.Arrivals(seed), balance: p.Scenario.Balancer(seed),
		prepare: prepare, ready: map[part]*request{},
	}
	s.advance()
	return s
}

// advance finds this shard's next arrival.
func (s *played) advance() {
	for {
		var more bool
		if s.next, more = s.arrivals.Next(); !more || s.next.At >= s.Duration {
			s.next.At = never
			return
		}
		g, owner := s.cast.roles[s.next.Group].Group, s.next.Group+s.next.Client
		// A client stays with one shard, where its counter can be judged, unless there
		// are too few to share out.
		if g.Clients < 4*s.Shard.Count && (g.Client == nil || g.Client.Pause == 0) {
			owner, s.dealt = s.dealt, s.dealt+1
		}
		if g.Mix[s.next.Kind].WebSocket {
			if call := s.next.Call(); owner%s.Shard.Count == s.Shard.Index {
				s.follow(&call, call.At, messageSent)
			}
		} else if s.replica = s.balance(&s.next); owner%s.Shard.Count == s.Shard.Index {
			return
		}
	}
}

// messageSent stands for the answer to a WebSocket message, which is not sent.
var messageSent = scenarios.Told{Status: 200, RetryAfter: scenarios.Absent, Remaining: scenarios.Absent}

func (s *played) due() time.Duration {
	if len(s.reactions) > 0 {
		return min(s.next.At, s.reactions[0].At)
	}
	return s.next.At
}

func (s *played) take(j *job) {
	call, replica := s.next.Call(), s.replica
	if len(s.reactions) > 0 && s.reactions[0].At <= s.next.At {
		call = heap.Pop(&s.reactions).(scenarios.Call)
		replica = s.balance(&call.Arrival)
	} else {
		s.advance()
	}
	r := &s.cast.roles[call.Group]
	of := part{call.Group, call.Kind, call.Client, call.Alias % r.aliases, s.turn / s.cast.replicas % s.cast.givenFor(r, call.Kind), replica % s.cast.replicas, call.Shape, call.Route}
	if j.request, j.group, s.turn = s.ready[of], call.Group, s.turn+1; j.request == nil {
		if len(s.ready) >= mostReady {
			clear(s.ready)
		}
		j.request = s.prepare(r.order(of))
		s.ready[of] = j.request
	}
	if r.Client != nil {
		j.call = new(call)
	}
}

// mostReady bounds the requests that are kept ready.
const mostReady = 1 << 14

func (s *played) react(j *job) {
	told := scenarios.Told{Status: j.Status, RetryAfter: scenarios.Absent, Remaining: scenarios.Absent}
	if until, waits := conform.Promised(s.format, &j.Exchange); waits {
		told.RetryAfter = (until - j.Received).Duration()
	}
	if s.cast.roles[j.group].Client.SlowBelow > 0 {
		if header, left := conform.Remaining(s.format, &j.Exchange); header != nil {
			told.Remaining = max(left, 0)
		}
	}
	s.follow(j.call, j.Received.Duration(), told)
}

// follow queues what a client sends next.
func (s *played) follow(c *scenarios.Call, at time.Duration, told scenarios.Told) {
	for s.arrivals.React(c, at, told) && c.At < s.Duration && len(s.reactions) < mostReactions {
		if !s.cast.roles[c.Group].Mix[c.Kind].WebSocket {
			heap.Push(&s.reactions, *c)
			return
		}
		at, told = c.At, messageSent
	}
}

// mostReactions bounds the retries that wait. Further calls give up.
const mostReactions = 1 << 22

func (s *played) left(before time.Duration) (left int64) {
	const most = 10_000_000 // Counting takes time, and more would say no more.
	for ; s.next.At < before && left < most; s.advance() {
		left++
	}
	for _, c := range s.reactions {
		if c.At < before {
			left++
		}
	}
	return left
}

// byTime is a heap of calls, the first on top.
type byTime []scenarios.Call

func (h byTime) Len() int           { return len(h) }
func (h byTime) Less(i, j int) bool { return h[i].At < h[j].At }
func (h byTime) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byTime) Push(c any)        { *h = append(*h, c.(scenarios.Call)) }

func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
