package attack

import (
	"fmt"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
)

// restFirst is how long a probe that needs a new counter waits for one.
func (s *subject) restFirst() time.Duration {
	if s.minted {
		return 0
	}
	return s.rest()
}

// countProbe drains a counter. Minted, it drains two, a moment apart: a window's
// boundary can excuse one extra admission in either, but not in both.
func (p *Plan) countProbe(s *subject) *probe {
	probe := &probe{check: conform.CheckCount, stage: opening, requests: p.drainRequests(s)}
	drains := 1
	if s.minted || s.Rule.Queue {
		drains, probe.requests = 2, 2*probe.requests
	}
	switch {
	case s.Rule.Queue:
		probe.wait = 2 * (s.period() + s.restFirst())
	case !s.minted && !p.Quick && (s.Bucket != nil || !p.retries(s)):
		probe.wait = s.rest()
	}
	if probe.wait > p.MaxDuration*9/10 && !s.Rule.Queue { // It cannot be waited out; too many admissions can still show.
		probe.wait = 0
	}
	probe.script = func(r *prober) {
		var last tally
		overfull := 0
		for i := range drains {
			c := r.forCount(probe.wait > 0)
			if i > 0 {
				r.sleep(min(3*(p.Tolerance+r.trip()), s.period()/3))
			}
			if last = r.tryDrain(c); last.refused > 0 && last.passed > s.units()+int((p.Tolerance+r.trip())/max(s.token(), 1)) {
				overfull++
			}
		}
		if last.odd > 0 && last.refused == 0 && drains == 1 { // Perhaps the wrong status: see it once more.
			last = r.tryDrain(r.fresh())
		}
		if last.refused == 0 {
			r.unrefused(last)
			s.unanswered = last.odd > 0
		}
		if s.Rule.Queue && overfull == drains {
			r.giveUp("its queue took %d at once, where the policy allows %d; a delayed answer cannot prove when it was admitted", last.passed, s.units())
		}
	}
	if drains == 1 {
		probe.requests += p.drainRequests(s)
	}
	return probe
}

// forCount returns a call whose counter holds nothing from before the run, if
// there is time for that. Only a bucket must also be full, to be counted exactly.
func (p *prober) forCount(rest bool) call {
	if s := p.subject; rest && (s.Bucket != nil || s.Rule.Lockout > 0) {
		return p.fresh()
	} else if left := s.rest() - time.Since(p.sender.Start); !s.minted && !p.Quick && left < p.MaxDuration*9/10 {
		p.sleep(left)
	}
	return p.any()
}

// raceProbe leaves room for one request and releases many at once.
func (p *Plan) raceProbe(s *subject) *probe {
	const crowd, spare = 20, 2
	rounds := 1
	if s.Bucket != nil || s.minted && s.units() <= 100 {
		rounds = 3
	}
	probe := &probe{check: conform.CheckRace, stage: main, requests: (rounds + spare) * (s.reach + crowd + 8), wait: s.restFirst()}
	if s.Bucket != nil {
		probe.requests, probe.wait = rounds*(crowd+8)+2*p.drainRequests(s), time.Duration(rounds)*s.token()*11/10
	}
	probe.script = func(r *prober) {
		var t tally
		c := r.any()
		// More than one may pass because a window ended just then, but not time after time.
		again := func(round int) bool {
			return s.Bucket == nil && t.passed > round && round < rounds+spare && r.hasTime(2*s.restFirst())
		}
		for round := 0; round < rounds || again(round); round++ {
			if s.Bucket != nil {
				r.drain(c)
				r.sleep(s.token() * 11 / 10)
			} else {
				c = r.fresh()
				r.nearlyDrain(c)
			}
			t.add(r.wave(c, crowd))
		}
		if t.refused == 0 { // Too fast a refill, or a new window: then at least end on a refusal.
			r.drain(c)
		}
		r.detail = fmt.Sprintf("%d at once, with room for one", crowd)
	}
	return probe
}

// nearlyDrain leaves room for one. The last few go together, so that each must
// state its own Remaining.
func (p *prober) nearlyDrain(c call) {
	const together = 4
	units := p.subject.units()
	if units < 2*together+1 || p.subject.period() < 20*(p.Tolerance+p.trip()) {
		p.use(c, units-1)
		return
	}
	p.use(c, units-1-together)
	p.sleep(2 * (p.Tolerance + p.trip()))
	p.wave(c, together)
}

// replicasProbe drains through every replica: in turn if they share a counter,
// and one after the other if each has its own.
func (p *Plan) replicasProbe(s *subject) *probe {
	replicas := len(s.shape.urls)
	probe := &probe{check: conform.CheckReplicas, stage: main, requests: replicas * p.drainRequests(s)}
	if replicas < 2 {
		probe.skip = "it needs a URL for each replica; repeat --url, or with one instance pass --skip replicas"
		return probe
	}
	if p.Policy.Store.Scope == policies.PerReplica {
		probe.wait = s.restFirst()
		probe.script = func(r *prober) {
			c := r.fresh()
			for c.replica = range replicas {
				r.drain(c)
			}
			r.detail = fmt.Sprintf("each of %d replicas drained", replicas)
		}
		return probe
	}
	// Clocks that disagree show as the allowance returns, and in Date if it is read often.
	const looks = 40
	probe.wait = min(s.period()*11/10, 4*time.Second)
	if p.Quick {
		probe.wait = 0
	}
	probe.requests += p.followRequests(s, probe.wait) + looks*replicas
	probe.script = func(r *prober) {
		c := r.any()
		c.spread = true
		r.drain(c)
		c.spread = false
		for look := 0; look == 0 || look < looks && probe.wait > 0; look++ {
			for c.replica = range replicas {
				r.drain(c)
			}
			r.sleep(probe.wait / (looks + 1))
		}
		r.detail = fmt.Sprintf("one counter drained through %d replicas", replicas)
	}
	return probe
}
