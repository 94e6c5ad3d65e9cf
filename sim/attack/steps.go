package attack

import (
	"math"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// width is how many requests must be in flight to drain the subject well before
// it recovers. It is 1 wherever that will do, since order makes bounds sharp.
func (p *prober) width() int {
	s := p.subject
	if s.Rule.Queue {
		return s.units() + 3
	}
	lead := 10.0 // times the rule's own rate
	if s.Bucket != nil {
		lead = 4
	}
	need := math.Ceil(lead * float64(max(p.trip(), p.service())) / float64(max(s.token(), 1)))
	return int(max(min(need, float64(s.units()+1), maxWidth), 1))
}

// drainRequests is the most that one drain sends: enough to pass a window's
// boundary and still be refused, or to prove that nothing ever is.
func (p *Plan) drainRequests(s *subject) int {
	most := (s.reach + int(s.Rule.Overshoot.Of(s.Capacity()))) * p.Replicas
	if s.Bucket != nil {
		return 3*most + 8
	}
	return 2*most + 8
}

// A tally counts the answers to some step.
type tally struct {
	passed, refused, odd int
	// refusals are those of the last wave.
	refusals []*evidence.Exchange
	lastOdd  *evidence.Exchange
}

func (t *tally) add(answers []answer) {
	t.refusals = nil
	for _, a := range answers {
		switch {
		case a.kind == conform.Rejected:
			t.refused, t.refusals = t.refused+1, append(t.refusals, a.Exchange)
		case a.passed():
			t.passed++
		default:
			t.odd, t.lastOdd = t.odd+1, a.Exchange
		}
	}
}

// use sends n requests, and stops early at a refusal.
func (p *prober) use(c call, n int) (t tally) {
	for sent := 0; sent < n && t.refused == 0 && p.live(); sent = t.passed + t.odd {
		t.add(p.wave(c, min(p.width(), n-sent)))
	}
	return t
}

// drain sends until a request is refused. If none is, the probe gives up, and the
// run stops if that already proves a fault.
func (p *prober) drain(c call) tally {
	t := p.tryDrain(c)
	if t.refused == 0 {
		p.unrefused(t)
	}
	return t
}

func (p *prober) tryDrain(c call) (t tally) {
	const oddWaves = 4 // in a row; one lost answer is nothing
	most, odd, start := p.drainRequests(p.subject), 0, time.Now()
	p.held = false
	untouched := p.subject.minted && c.crowd == nil && !p.callers.hasUsed(c.caller)
	for sent := 0; sent < most && t.refused == 0 && odd < oddWaves && t.odd < 16+sent/4 && p.live(); sent = t.passed + t.odd {
		width := p.width()
		switch left := p.subject.units() + 1 - t.passed; {
		case p.slow() && untouched && left > 0:
			width = min(width, left)
		case p.slow() && t.passed > 0 && left > 0:
			width = min(width, left, max(4*t.passed, 10))
		case p.subject.Bucket == nil: // A window is often empty already, so its waves start small.
			width = min(width, max(t.passed, 1))
		default:
			width = max(width, p.catchUp(sent, time.Since(start)))
		}
		before := t.passed
		if t.add(p.wave(c, min(width, most-sent))); t.passed > before {
			odd = 0
		} else {
			odd++
		}
	}
	return t
}

// catchUp is the width for a bucket that has regained much of what a drain has
// sent so far. A busy machine stalls now and then, which no typical trip shows.
func (p *prober) catchUp(sent int, took time.Duration) int {
	s := p.subject
	if s.governed != nil || s.Rule.Queue {
		return 0
	}
	return min(4*int(took/max(s.token(), 1))-sent, s.units()+1, maxWidth)
}

func (p *prober) unrefused(t tally) {
	if p.live() {
		p.haltIfProven()
	}
	if t.odd > 0 {
		p.giveUp("after %d admitted, the target gave no rejection but: %s", t.passed, p.Scrub(describe(t.lastOdd)))
	}
	if p.live() && p.held && p.probe.check != conform.CheckCount {
		p.thwarted = true
		p.giveUp("another rule allows too few requests to keep this one drained")
	}
	p.giveUp("%d requests were admitted and none refused; they may be too slow for this rule", t.passed)
}

// pollStep is the mean time between the drains of follow.
func (s *subject) pollStep() time.Duration {
	if s.Bucket != nil {
		return max(min(s.token()*3/8, s.period()/16), s.period()/80, 5*time.Millisecond)
	}
	return max(s.period()/40, 5*time.Millisecond)
}

const mostCloseLooks = 12

// promised is how long the latest refusals still ask us to wait, or very long if
// they do not say.
func (p *prober) promised(t tally) time.Duration {
	until := evidence.Micros(-1)
	for _, x := range t.refusals {
		if promised, ok := conform.Promised(p.format, x); ok {
			until = max(until, promised)
		}
	}
	if until < 0 {
		return math.MaxInt64
	}
	return (until - p.sender.Now()).Duration()
}

// follow takes all that the rule gives for a while, at uneven steps, so that
// refusals come at every phase of a window and of a second.
func (p *prober) follow(c call, span time.Duration) (step time.Duration) {
	end := time.Now().Add(span)
	var last tally
	closeLooks := mostCloseLooks
	for i := 1.0; p.live() && time.Now().Before(end); i++ {
		step = p.subject.pollStep()
		if p.width() > 1 {
			step = max(step, 2*p.trip())
		}
		_, uneven := math.Modf(i * math.Phi)
		pause := time.Duration(float64(step) * (0.5 + uneven))
		// A long step could pass over the last second of a wait, where rounding shows.
		if look := max(p.promised(last)-1400*time.Millisecond, 400*time.Millisecond); last.passed == 0 && last.refused > 0 && look < pause && closeLooks > 0 {
			pause, closeLooks = look, closeLooks-1
		}
		p.sleep(min(pause, time.Until(end)))
		last = p.drain(c)
	}
	return step
}

// followRequests is the most that follow sends, after a drain.
func (p *Plan) followRequests(s *subject, span time.Duration) int {
	periods, waste := float64(span)/float64(s.period()), 1.5
	switch {
	case s.Bucket != nil:
		waste = 2.5
	case s.Window != nil && !s.Window.Sliding:
		periods, waste = math.Ceil(periods), 1.25
	default:
		periods++
	}
	return int(periods*waste*float64(s.reach*p.Replicas)) + 2*int(span/s.pollStep()) + mostCloseLooks + 16
}

// glimpse is how many requests show whether they meet an empty counter: more
// than it can have regained meanwhile.
func (p *prober) glimpse() int {
	regained := int((p.Tolerance + 2*p.trip()) / max(p.subject.token(), 1))
	return min(2*p.width()+2*regained+3, glimpseRequests(p.subject))
}

func glimpseRequests(s *subject) int {
	if s.Window != nil && !s.Window.Sliding || s.Log != nil {
		return min(s.units(), 4)
	}
	return min(s.units(), 4+s.units()/2)
}
