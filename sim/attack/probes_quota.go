package attack

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
)

// refundWait lets a refund land after its response.
const refundWait = 80 * time.Millisecond

// largestCost bounds a request that a probe sizes itself.
const largestCost = 10_000

// quotaProbes plans what only rules with costs, refunds or partners need.
func (p *Plan) quotaProbes(s *subject) (probes []*probe) {
	add := func(check string, skip string, script func(*prober)) {
		probes = append(probes, &probe{
			check: check, stage: main, requests: 2*p.drainRequests(s) + 16, wait: s.restFirst() + refundWait, skip: skip, script: script,
		})
	}
	if s.Rule.Cost.Attribute != "" {
		sized := p.shapeFor(s, func(other *shape) bool { return other.sized() && !other.refused() })
		add(conform.CheckNeverFits, unless(sized != nil && s.Capacity() < largestCost, "it needs a request with {cost} in --identities"),
			func(r *prober) { r.neverFits(sized) })
	}
	if s.Rule.Refund {
		refused := p.shapeFor(s, (*shape).refused)
		add(conform.CheckRefund, unless(refused != nil, "it needs a request with refused: true in --identities"), func(r *prober) { r.refund(refused) })
	}
	if s.Rule.Refund && p.Policy.Idempotency != nil {
		add(conform.CheckReplay, "", (*prober).replay)
	}
	if partner := p.partnerOf(s); partner != nil || s.Rule.Together != "" && p.hasWiderPartner(s) {
		add(conform.CheckAllOrNothing, unless(partner != nil, "it needs a request in --identities that meets another rule of its group, and not this one"),
			func(r *prober) { r.allOrNothing(partner) })
		if partner != nil {
			probes[len(probes)-1].requests += p.drainRequests(partner)
			probes[len(probes)-1].wait += partner.restFirst()
		}
	}
	return probes
}

func unless(possible bool, reason string) string {
	if possible {
		return ""
	}
	return reason
}

// shapeFor finds a wanted request that meets the same counter as the subject's own.
func (p *Plan) shapeFor(s *subject, wanted func(*shape) bool) *shape {
	caller := p.newCall(s).caller
	for _, other := range p.shapes {
		if _, same := p.relation(s, call{caller: caller, shape: s.shape}, call{caller: caller, shape: other}); same && wanted(other) && p.harmless(s, other) {
			return other
		}
	}
	return nil
}

// partnerOf finds a rule that the subject's rejections must not charge, being in
// its group or after it, and that can be drained without its refusing.
func (p *Plan) partnerOf(s *subject) *subject {
	caller := p.newCall(s).caller
	i := slices.IndexFunc(p.subjects, func(other *subject) bool {
		_, withIt := p.counterOf(other, call{caller: caller, shape: s.shape})
		_, needsIt := p.counterOf(s, call{caller: caller, shape: other.shape})
		spared := other.RuleIndex > s.RuleIndex || s.Rule.Together != "" && other.Rule.Together == s.Rule.Together && !other.CountRejections
		return other != s && other.skip == "" && spared && withIt && (!needsIt || other.crowd != nil && s.crowd == nil)
	})
	if i < 0 {
		return nil
	}
	return p.subjects[i]
}

// hasWiderPartner reports that the subject's requests are also charged to a rule
// of its group that a run could drain, so that a partial charge could show.
func (p *Plan) hasWiderPartner(s *subject) bool {
	caller := p.newCall(s).caller
	for _, c := range p.ticket(call{caller: caller, shape: s.shape}).Charges {
		if r := c.Limit.Rule; r != nil && r != s.Rule && r.Together == s.Rule.Together && !isQuota(c.Limit) {
			return true
		}
	}
	return false
}

func (p *prober) neverFits(sized *shape) {
	c := p.fresh()
	p.send(call{caller: c.caller, shape: sized, cost: p.subject.Capacity() + 1})
	p.drain(c)
	p.detail = fmt.Sprintf("a cost of %d was refused and charged nothing", p.subject.Capacity()+1)
}

// part sends about a third of the capacity: as one request if the shape can be
// sized, and otherwise as a few.
func (p *prober) part(c call) (last answer) {
	times := min(max(p.subject.units()/3, 1), 5)
	if c.shape.sized() {
		times, c.cost = 1, min(max(p.subject.Capacity()/3, 1), largestCost)
	}
	for range times {
		last = p.send(c)
	}
	return last
}

// refund spends a part first, so that a double refund is not hidden by the cap.
func (p *prober) refund(refused *shape) {
	c := p.fresh()
	p.use(c, max(p.subject.units()/2, min(p.subject.units()-1, 1)))
	if a := p.part(call{caller: c.caller, shape: refused}); a.kind != conform.Admitted || a.Status < http.StatusBadRequest {
		p.giveUp("the request that should be refused downstream got %s", p.Scrub(describe(a.Exchange)))
	}
	p.sleep(refundWait)
	p.drain(c)
	p.detail = "a request refused downstream was refunded, once"
}

func (p *prober) replay() {
	c := p.fresh()
	once := c
	once.operation = conform.FreshOperation + rand.Text()
	if once.shape.sized() {
		once.cost = min(max(p.subject.Capacity()/3, 1), largestCost)
	}
	if a := p.send(once); !a.passed() || a.Status >= http.StatusMultipleChoices {
		p.giveUp("the request to replay got %s", p.Scrub(describe(a.Exchange)))
	}
	p.part(once)
	p.sleep(refundWait)
	p.drain(c)
	p.detail = "a replay was charged nothing"
}

// allOrNothing gets refused by the subject several times, and then sees what its
// partner has left.
func (p *prober) allOrNothing(partner *subject) {
	p.await(partner)
	c := p.fresh()
	p.drain(c)
	p.wave(c, 6)
	p.sleep(refundWait)
	p.subject, c.shape = partner, partner.shape
	p.drain(p.joinCrowd(partner, c))
	p.detail = "refused requests charged nothing to " + partner.Rule.Name
}
