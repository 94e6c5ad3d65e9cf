package attack

import (
	"context"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// unknownPathProbe asks for a path that does not exist, where the policy still
// promises headers.
func (p *Plan) unknownPathProbe(s *subject) *probe {
	missing, u := *s.shape, *s.shape.urls[0]
	u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/")+"/limitrig-no-such-path", ""
	missing.urls = append(missing.urls[:0:0], &u)
	caller := p.newCall(s).caller
	if _, meets := p.counterOf(s, call{caller: caller, shape: &missing}); !meets || len(p.format.Headers) == 0 || p.Rule != "" || !p.harmless(s, &missing) {
		return nil
	}
	return &probe{
		check: conform.CheckUnknownPath, requests: 3, wait: s.restFirst(),
		skip: unless(p.allows(AllowPaths), "it sends a path that was not given; pass --allow paths"),
		script: func(r *prober) {
			r.until(call{caller: r.fresh().caller, shape: &missing}, conform.Admitted)
			r.detail = "a path that does not exist was answered with the headers"
		},
	}
}

// invalidKeyProbe gets a 401, for its headers.
func (p *Plan) invalidKeyProbe(s *subject) *probe {
	if p.Policy.Identify.Key == nil || p.Policy.Identify.MissingKey != policies.MissingUnauthorized {
		return nil
	}
	invalid := func() call { return call{caller: p.callers.mint(s.base, p.callers.everything(true)), shape: s.shape} }
	if !p.ticket(invalid()).Unauthorized {
		return nil
	}
	probe := &probe{check: conform.CheckInvalidKey, requests: 3, skip: unless(p.allows(AllowInvalidKeys), "it sends an invalid key; pass --allow invalid-keys")}
	probe.script = func(r *prober) {
		r.until(invalid(), conform.Unauthorized)
		r.detail = "an invalid key got its 401"
	}
	return probe
}

// until repeats a call, as far as the probe may, for a response of one kind.
func (p *prober) until(c call, kind conform.Kind) {
	var last answer
	for range p.probe.requests {
		if last = p.send(c); last.kind == kind {
			return
		} else if last.kind == conform.Rejected { // It may follow an algorithm that recovers more slowly.
			p.sleep(p.subject.period() / 2)
		}
	}
	p.giveUp("the target answered: %s", p.Scrub(describe(last.Exchange)))
}

// Reconnect is how long a target may take to notice that its store is back.
const Reconnect = 3 * time.Second

// outageProbe has the user's commands take the store down, sends as one caller who
// is drained and one who is not, and afterwards sees that neither was counted.
func (p *Plan) outageProbe(s *subject) *probe {
	const during = 5
	if p.StartOutage == nil && !p.Policy.StatesStoreFailure() {
		return nil
	}
	return &probe{
		check: conform.CheckOutage, requests: 3*p.drainRequests(s) + 2*during + 1, wait: s.restFirst() + Reconnect + 2*time.Second,
		skip: unless(p.StartOutage != nil, "it needs commands that stop and start the store; pass --outage-start and --outage-end"),
		script: func(r *prober) {
			drained, spare := r.any(), r.any()
			if s.minted {
				r.drain(drained)
			} else {
				spare = r.fresh()
			}
			r.duringOutage(func() { r.send(drained) }, func() {
				r.wave(spare, during)
				r.wave(drained, during)
			})
			r.sleep(Reconnect)
			r.drain(spare)
		},
	}
}

// duringOutage runs onset and then body while the store is down. The first
// request may be caught half way, so only what body sends is held to the policy.
func (p *prober) duringOutage(onset, body func()) {
	if !p.live() {
		return
	}
	var outage evidence.Outage
	outage.Possible.From = p.sender.Now()
	p.Record.OutageBegins(outage.Possible.From)
	if err := p.StartOutage(p.ctx); err != nil {
		p.giveUp("--outage-start failed: %v", err)
	}
	onset()
	outage.Certain.From = p.sender.Now()
	body()
	outage.Certain.To = p.sender.Now() + 1
	if err := p.EndOutage(context.WithoutCancel(p.ctx)); err != nil {
		p.stop(halt("--outage-end failed, so the store may still be down: " + err.Error()))
	}
	outage.Possible.To = p.sender.Now() + evidence.FromDuration(Reconnect)
	p.Record.Outage(outage)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.Outages = append(p.history.Outages, outage)
}
