package attack

import (
	"fmt"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// queueProbes stand in for the probes that need prompt answers.
func (p *Plan) queueProbes(s *subject) []*probe {
	probes := []*probe{p.paceProbe(s)}
	for _, check := range []string{conform.CheckSameKey, conform.CheckIdle, conform.CheckRace, conform.CheckReplicas, conform.CheckSpelling} {
		probes = append(probes, &probe{check: check, skip: "a queue answers too late to show it"})
	}
	return probes
}

// paceProbe fills one queue twice running, and times how it empties. The judge
// faults too quick a pace; a slow one may be the network's, and only leaves doubt.
func (p *Plan) paceProbe(s *subject) *probe {
	const rounds = 2
	return &probe{check: conform.CheckRefill, stage: main, requests: rounds * p.drainRequests(s), wait: s.restFirst() + rounds*s.period(), script: func(r *prober) {
		c, slow := r.fresh(), 0
		var took, due time.Duration
		for range rounds {
			start := time.Now()
			admitted := r.drain(c).passed
			took, due = time.Since(start), time.Duration(admitted)*s.token()
			if took > due*11/10+100*time.Millisecond+4*r.trip() {
				slow++
			}
		}
		r.detail = fmt.Sprintf("a full queue was served in %s", evidence.FromDuration(took))
		if slow == rounds {
			r.giveUp("%s, where the policy needs %s; a slow answer cannot prove a slow rate", r.detail, evidence.FromDuration(due))
		}
	}}
}
