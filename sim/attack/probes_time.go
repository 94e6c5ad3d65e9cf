package attack

import (
	"fmt"
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// retries reports whether a retry probe is planned before the subject's count.
func (p *Plan) retries(s *subject) bool {
	return slices.ContainsFunc(p.format.Headers, (*wire.Header).Waits) && !slices.Contains(p.Ignore, conform.CheckRetryAfter) && !s.Rule.Queue
}

// retryProbe gets refused, and comes back exactly when it was told to.
func (p *Plan) retryProbe(s *subject) *probe {
	const tries = 3
	wait := s.period() + time.Second
	if s.Bucket != nil && !s.Rule.CountRejections {
		wait = s.token() + time.Second
	}
	wait += time.Duration(s.Rule.Lockout)
	return &probe{check: conform.CheckRetryAfter, stage: main, requests: 2*p.drainRequests(s) + tries, wait: wait, script: func(r *prober) {
		c := r.any()
		for range tries {
			t := r.getRefused(c)
			if t.refused == 0 && t.odd == 0 {
				r.unrefused(t)
			}
			left := r.promised(t)
			if left > 2*s.rest()+2*time.Second {
				r.giveUp("no rejection promised a wait that could be tried")
			}
			r.sleep(left + p.Tolerance + time.Millisecond)
			if r.send(c).kind != conform.Unknown {
				return
			}
		}
	}}
}

// getRefused drains, and ends on a refusal that overlaps no other request: only
// such a one is held to its promise.
func (p *prober) getRefused(c call) tally {
	t := p.tryDrain(c)
	if alone := (tally{}); t.refused > 0 && p.width() > 1 {
		if alone.add(p.wave(c, 1)); alone.refused > 0 {
			t.refusals = alone.refusals
		} else {
			return p.tryDrain(c)
		}
	}
	return t
}

// refillProbe takes all that it can get for over two windows, or refills of a
// bucket. That finds where windows end, and how fast the allowance returns.
func (p *Plan) refillProbe(s *subject) *probe {
	span := s.period() * 43 / 20
	if s.Bucket != nil {
		span = max(s.period()*3/2, 3*s.token(), min(100*s.token(), time.Second/2)) // A small bucket shows its rate only over many refills.
	}
	span += time.Duration(s.Rule.Lockout)
	return &probe{check: conform.CheckRefill, stage: main, requests: p.drainRequests(s) + p.followRequests(s, span), wait: span, script: func(r *prober) {
		c := r.any()
		r.drain(c)
		step := r.follow(c, span)
		r.detail = fmt.Sprintf("drained about every %s for %s", evidence.FromDuration(step), evidence.FromDuration(span))
	}}
}

// algorithmProbe spends in two parts. A fixed window gives both back together, a
// log each in its turn, and a sliding counter little by little. It starts at
// another phase than the others, which shows whether windows follow the caller.
func (p *Plan) algorithmProbe(s *subject) *probe {
	if s.Bucket != nil { // Following its refill tells all.
		return nil
	}
	offset, pause, span := s.period()*3/10, s.period()*11/20, s.period()*23/20
	if !s.minted {
		offset = 0
	}
	first := max(s.units()/3, 1)
	return &probe{
		check: conform.CheckAlgorithm, stage: main, wait: s.restFirst() + offset + pause + span,
		requests: first + p.drainRequests(s) + p.followRequests(s, span),
		script: func(r *prober) {
			c := r.fresh()
			r.sleep(offset)
			r.use(c, first)
			r.sleep(pause)
			r.drain(c)
			r.follow(c, span)
			r.detail = fmt.Sprintf("spent in two parts, %s apart", evidence.FromDuration(pause))
		},
	}
}

// idleProbe drains after pauses that are shorter and longer than a recovery.
func (p *Plan) idleProbe(s *subject) *probe {
	pauses := []time.Duration{s.period() * 4 / 5, s.period() * 3 / 5, s.rest()}
	if s.Bucket != nil {
		pauses = []time.Duration{s.period() * 2 / 5, s.period() * 4 / 5, max(s.rest()*3/2, s.rest()+s.token()*11/10)}
	}
	probe := &probe{check: conform.CheckIdle, stage: main, requests: p.drainRequests(s)}
	for _, pause := range pauses {
		share := 1.0
		if s.Bucket != nil {
			share = min(float64(pause)/float64(s.period()), 1)
		}
		probe.wait, probe.requests = probe.wait+pause, probe.requests+int(share*float64(p.drainRequests(s)))+8
	}
	probe.script = func(r *prober) {
		c := r.any()
		r.drain(c)
		for _, pause := range pauses {
			r.sleep(pause)
			r.drain(c)
		}
		r.detail = fmt.Sprintf("drained after pauses of up to %s", evidence.FromDuration(pauses[len(pauses)-1]))
	}
	return probe
}
