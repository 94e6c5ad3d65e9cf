package attack

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// maxWidth is the most requests that one probe has in flight.
const maxWidth = 128

// A prober plays one probe's script. Once the run has stopped or the probe has
// failed to do its work, every step does nothing, so scripts need not check.
type prober struct {
	*run
	probe   *probe
	subject *subject
	used    int
	// doubt says why the probe proves nothing, and detail what it did otherwise.
	doubt, detail string
	// settled says that the probe itself stopped the run.
	settled bool
	// held says that another rule has slowed the latest drain, and thwarted that
	// this is why the probe gave up.
	held, thwarted bool
}

// An answer is an exchange, as far as a probe needs to understand it.
type answer struct {
	*evidence.Exchange
	kind conform.Kind
	// odd marks an error that is neither a rejection nor what admitted requests get.
	odd bool
}

func (a answer) passed() bool {
	return !a.odd && (a.kind == conform.Admitted || a.kind == conform.Unauthorized)
}

func (p *prober) live() bool { return p.doubt == "" && p.ctx.Err() == nil }

func (p *prober) giveUp(format string, args ...any) {
	if p.live() {
		p.doubt = fmt.Sprintf(format, args...)
	}
}

func (p *prober) sleep(d time.Duration) {
	if d <= 0 || !p.live() {
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-p.ctx.Done():
	}
}

// any returns a call whose counter may be in any state.
func (p *prober) any() call {
	return p.joinCrowd(p.subject, p.newCall(p.subject))
}

// fresh returns a call whose counter is as new: minted, or left to rest.
func (p *prober) fresh() call {
	p.await(p.subject)
	return p.any()
}

// await lets a counter that cannot be minted rest until it is as new.
func (p *prober) await(s *subject) {
	p.mu.Lock()
	since := time.Since(p.lastHeard)
	p.mu.Unlock()
	p.sleep(s.restFirst() - since)
}

func (p *prober) send(c call) answer {
	if answers := p.wave(c, 1); len(answers) > 0 {
		return answers[0]
	}
	return answer{Exchange: &evidence.Exchange{}}
}

// wave sends n requests together. With c.spread each goes to the next replica.
func (p *prober) wave(c call, n int) []answer {
	if n = min(n, p.probe.requests-p.used, p.subject.places); n <= 0 {
		p.giveUp("it used the %d requests planned for it before it was done", p.probe.requests)
	}
	var together func()
	if n > 1 && p.subject.governed == nil {
		together = barrier(n, 250*time.Millisecond+2*p.trip())
	}
	answers := make([]answer, 0, max(n, 0))
	var flights sync.WaitGroup
	for len(answers) < n && p.live() {
		if c.spread {
			c.replica = p.used
		}
		if c.crowd != nil {
			c.caller = c.crowd[p.used%len(c.crowd)]
		}
		request, x := p.build(p.ctx, c, p.used)
		ticket := p.match(x, c.caller)
		for p.live() {
			now := limiter.At(time.Now())
			ready := p.governor.reserve(now, ticket.Charges, p.subject.waitsFor)
			if ready == now {
				break
			}
			p.held = true
			p.sleep((ready - now).Duration())
		}
		if !p.live() {
			break
		}
		p.used++
		p.callers.use(c.caller, p.Record)
		x.Probe, x.Rule = p.probe.check, p.subject.Rule.Name
		answers = append(answers, answer{Exchange: x})
		a := &answers[len(answers)-1]
		flights.Go(func() {
			p.sender.send(request, x, together)
			p.record(a, c.shape, ticket.Unauthorized)
		})
	}
	flights.Wait()
	return answers
}

// barrier returns a function that returns once it has been called n times, or
// after patience. Requests that pass it with their connections leave together.
func barrier(n int, patience time.Duration) func() {
	var mu sync.Mutex
	open := make(chan struct{})
	return func() {
		mu.Lock()
		if n--; n == 0 {
			close(open)
		}
		mu.Unlock()
		select {
		case <-open:
		case <-time.After(patience):
		}
	}
}

// record files an exchange, and stops the run if the target is in trouble.
func (p *prober) record(a *answer, s *shape, unauthorized bool) {
	a.kind = conform.Classify(p.Policy, a.Exchange, unauthorized)
	p.Record.Exchange(a.Exchange)
	p.mu.Lock()
	defer p.mu.Unlock()
	a.odd = a.kind == conform.Unknown || a.kind == conform.Admitted && a.Status >= http.StatusBadRequest && a.Status != p.statuses[s] && p.probe.check != conform.Preflight
	p.history.Exchanges, p.lastHeard = append(p.history.Exchanges, *a.Exchange), time.Now()
	took := (p.sender.Now() - a.Sent).Duration() // The body may come late.
	if services := p.services[s]; a.passed() && !p.subject.Rule.Queue {
		services.add(took)
		p.services[s] = services
	}
	if a.kind == conform.Rejected || a.kind != conform.Unknown && (!p.subject.Rule.Queue || p.trips == nil) {
		p.trips.add(took)
	}
	if p.probe.check == conform.CheckOutage || p.probe.check == conform.CheckSpelling {
		return
	}
	if err := p.troubles.Note(a.Exchange, a.kind); err != nil {
		p.stop(err)
	}
}

func describe(x *evidence.Exchange) string {
	if x.Status == 0 {
		return x.Error
	}
	return fmt.Sprint("status ", x.Status)
}
