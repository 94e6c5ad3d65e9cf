package gauge

import (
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
	// current is the cost offered since began, and before that of the span before.
	began           evidence.Micros
	current, before float64
	// pressed is until when more has been offered than fits.
	pressed evidence.Micros
	// answered and unrefused are the latest requests that were let by: surely, and perhaps.
	answered, unrefused evidence.Micros
}

// offer sets what the circumstances say of a sample.
func (p *pressure) offer(s *Sample) {
	at, explained, busy := s.Exchange.Sent, false, false
	for i, c := range p.countersOf(s.Ticket, at) {
		if c == nil {
			continue
		}
		charge := &s.Ticket.Charges[i]
		if !c.offer(at, float64(charge.Cost*p.shares)) && !charge.Limit.Concurrent {
			continue
		}
		s.starving = true
		explained = explained || c.patience == 0 || at-c.unrefused <= c.patience
		busy = busy || c.patience == 0 || at-c.answered <= c.patience
	}
	if s.starving = s.starving && !explained; s.Exchange.Status == 0 {
		s.room = !busy
	} else {
		s.room = !explained
	}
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

func (p *pressure) countersOf(t *reference.Ticket, at evidence.Micros) []*counter {
	const most = 1 << 17
	if t == p.ticket {
		return p.last
	}
	if p.counters == nil || len(p.counters) >= most {
		p.counters = map[counterKey]*counter{}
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
	c := &counter{span: evidence.Micros(l.Period()), capacity: float64(l.Capacity()), began: at, pressed: at - 1, answered: at, unrefused: at}
	if l.Bucket != nil {
		c.span = evidence.Micros(l.Recovery())
	}
	if c.span = max(c.span, 1); l.Rule.Per.Month {
		c.span = 31 * 86400 * evidence.Second
	}
	if !l.CountRejections && !l.Concurrent && l.Rule.Lockout == 0 {
		c.patience = 2*c.span + evidence.Second/2
	}
	return c
}

// offer adds a cost, and reports whether the counter is pressed.
func (c *counter) offer(at evidence.Micros, cost float64) bool {
	if elapsed := at - c.began; elapsed >= 2*c.span {
		c.began, c.before, c.current = at, 0, 0
	} else if elapsed >= c.span {
		c.began, c.before, c.current = c.began+c.span, c.current, 0
	}
	if c.current += cost; c.current+c.before*(1-float64(at-c.began)/float64(c.span)) > c.capacity {
		if c.pressed = at + 2*c.span; c.patience == 0 {
			c.pressed += 86400 * evidence.Second
		}
	}
	return at <= c.pressed
}
