package gauge

import (
	"maps"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// pressure follows, roughly, which counters have cause to refuse. It proves nothing:
// it only says whom to suspect of an error, the limiter or what is behind it.
type pressure struct {
	// shares is how many generators send alike.
	shares   int64
	counters map[counterKey]*counter
	// last are the counters of the ticket seen last.
	ticket *reference.Ticket
	last   []*counter
}

type counterKey struct {
	limit int
	name  string
}

type counter struct {
	// span is the time in which a capacity comes back, and patience the longest for
	// which a busy counter lets nothing by; 0 if its refusals prolong themselves.
	span, patience evidence.Micros
	capacity       float64
	// A bucket has a level as of the latest request. A window has the cost offered in
	// each of the slices that its span may touch.
	bucket bool
	latest evidence.Micros
	level  float64
	slices [slicesInSpan + 1]float32
	// pressed is until when more has been offered than fits.
	pressed evidence.Micros
	// answered and unrefused are the latest requests that were let by: surely, and perhaps.
	answered, unrefused evidence.Micros
}

const slicesInSpan = 8

// offer sets what the circumstances say of a sample.
func (p *pressure) offer(s *Sample) {
	at, pressed, explained := s.Exchange.Sent, false, false
	for i, c := range p.countersOf(s.Ticket, at) {
		charge := &s.Ticket.Charges[i]
		if c == nil || !c.offer(at, float64(charge.Cost*p.shares)) && !charge.Limit.Concurrent {
			continue
		}
		last := c.unrefused
		if s.Exchange.Status == 0 { // Others like it show nothing.
			last = c.answered
		}
		pressed, explained = true, explained || c.patience == 0 || at-last <= c.patience
	}
	s.room, s.starving = !explained, pressed && !explained
}

// pass notes that the sample just offered was not refused by the limiter.
func (p *pressure) pass(s *Sample) {
	for _, c := range p.last {
		if c == nil {
			continue
		}
		if c.unrefused = s.Exchange.Sent; s.Exchange.Status != 0 || s.InEvent {
			c.answered = s.Exchange.Sent
		}
	}
}

// countersOf has one for each charge, or nil for one that is not on an allowance.
func (p *pressure) countersOf(t *reference.Ticket, at evidence.Micros) []*counter {
	const most = 1 << 16
	if t == p.ticket {
		return p.last
	}
	if len(p.counters) >= most { // Those under pressure are the ones that matter.
		maps.DeleteFunc(p.counters, func(_ counterKey, c *counter) bool { return c.pressed < at || len(p.counters) > most*7/8 })
	}
	p.ticket, p.last = t, p.last[:0]
	for _, charge := range t.Charges {
		key := counterKey{charge.Limit.ID, charge.Name}
		c := p.counters[key]
		if c == nil && charge.Limit.Role == reference.Allowance {
			c = newCounter(charge.Limit, at)
			p.counters[key] = c
		}
		p.last = append(p.last, c)
	}
	return p.last
}

func newCounter(l *reference.Limit, at evidence.Micros) *counter {
	c := &counter{
		span: max(evidence.Micros(l.Recovery()), slicesInSpan), capacity: float64(l.Capacity()), bucket: l.Bucket != nil,
		latest: at, answered: at, unrefused: at,
	}
	c.pressed = at + min(c.span, evidence.Second/4) // The last run may have left it spent.
	if l.Rule.Per.Month {
		c.span = 31 * day
	}
	if !l.CountRejections && !l.Concurrent && l.Rule.Lockout == 0 {
		c.patience = 2*c.span + evidence.Second/2
	}
	return c
}

const day = 86400 * evidence.Second

// offer adds a cost, and reports whether the counter is pressed.
func (c *counter) offer(at evidence.Micros, cost float64) bool {
	var used float64
	if at = max(at, c.latest, 0); c.bucket {
		used = c.pour(at, cost)
	} else {
		used = c.slide(at, cost)
	}
	if c.latest = at; used > c.capacity {
		if c.pressed = at + 2*c.span; c.patience == 0 {
			c.pressed += day
		}
	}
	return at <= c.pressed
}

// pour returns the most that a bucket may hold, since requests bunch on their way.
func (c *counter) pour(at evidence.Micros, cost float64) float64 {
	const bunching = evidence.Second / 100
	after := func(elapsed evidence.Micros) float64 {
		return max(c.level-c.capacity*float64(elapsed)/float64(c.span), 0) + cost
	}
	most := after(max(at-c.latest-bunching, 0))
	c.level = min(after(at-c.latest), c.capacity)
	return most
}

// slide returns the most that a window of any phase may hold.
func (c *counter) slide(at evidence.Micros, cost float64) (sum float64) {
	width, kept := (c.span+slicesInSpan-1)/slicesInSpan, evidence.Micros(len(c.slices))
	now := at / width
	for i := max(max(c.latest, 0)/width+1, now-kept+1); i <= now; i++ {
		c.slices[i%kept] = 0
	}
	c.slices[now%kept] += float32(cost)
	for _, offered := range c.slices {
		sum += float64(offered)
	}
	return sum
}
