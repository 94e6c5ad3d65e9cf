package attack

import (
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
)

// edgeProbe tries a promised wait where a sliding counter's is longest. A caller
// who spends everything just as a window begins must wait for over a window, until
// the weight of that one has fallen by a request. Where windows begin with the
// caller, the plain retry probe does that already.
func (p *Plan) edgeProbe(s *subject) *probe {
	const looks, mostUnits = 8, 200 // in the time of one token; more units cannot be spent in that time
	if !p.retries(s) || s.Window == nil || !s.Window.Sliding || s.Rule.Align == policies.FirstRequest || s.CountRejections || s.Rule.Lockout > 0 ||
		s.slowed > 0 || s.units() > mostUnits || s.token() < 4*p.Tolerance {
		return nil
	}
	// A minted caller is new in the next window. Another must sit out two more.
	pause, leads := s.period(), []time.Duration{s.token() * 3 / 8, s.token() / 4, s.token() / 8}
	if !s.minted {
		pause, leads = 2*pause, leads[1:2]
	}
	return &probe{
		check: conform.CheckRetryAfter, stage: main, wait: s.restFirst() + pause + 2*s.period() + s.token() + time.Second,
		requests: (1+len(leads))*(p.drainRequests(s)+2) + looks*(s.units()+2),
		script: func(r *prober) {
			edge, found := r.lastRefusal(r.fresh(), s.token()/looks, looks*(s.units()+2))
			if !found {
				return
			}
			calls, refusals := make([]call, len(leads)), make([]tally, len(leads))
			for i, lead := range leads {
				r.sleep(time.Until(edge.Add(pause - lead)))
				calls[i] = r.any()
				refusals[i] = r.getRefused(calls[i])
			}
			for i, c := range calls {
				if left := r.promised(refusals[i]); left < s.rest()+time.Second {
					r.sleep(left + p.Tolerance + time.Millisecond)
					r.send(c)
				}
			}
		},
	}
}

// lastRefusal drains a counter and then asks at each step until it is admitted. It
// returns when the last request before that was sent.
func (p *prober) lastRefusal(c call, step time.Duration, most int) (at time.Time, found bool) {
	p.tryDrain(c)
	for at = time.Now(); most > 0 && p.live(); most-- {
		p.sleep(step)
		sent := time.Now()
		if p.send(c).passed() {
			return at, true
		}
		at = sent
	}
	return at, false
}
