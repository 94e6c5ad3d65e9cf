package attack

import (
	"slices"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/wire"
)

// probesFor plans the probes of one rule, the most telling first.
func (p *Plan) probesFor(s *subject) []*probe {
	if s.skip != "" {
		return []*probe{{check: conform.CheckCount, subject: s, skip: s.skip}}
	}
	probes := []*probe{p.countProbe(s), p.keyProbe(s)}
	if s.Rule.Queue {
		probes = append(probes, p.queueProbes(s)...)
	} else {
		retry := []*probe{p.retryProbe(s)}
		if !slices.ContainsFunc(p.format.Headers, (*wire.Header).Waits) {
			retry = nil
		}
		// A supplied identity must first be waited out, and a retry spends that time well.
		if probes = append(probes, p.sameKeyProbe(s)); s.minted {
			probes = append(probes, retry...)
		} else {
			probes = append(retry, probes...)
		}
		probes = append(probes, p.refillProbe(s), p.algorithmProbe(s), p.idleProbe(s), p.raceProbe(s), p.replicasProbe(s), p.spellingProbe(s))
		probes = append(append(probes, p.quotaProbes(s)...), p.edgeProbe(s))
	}
	probes = slices.DeleteFunc(probes, func(probe *probe) bool { return probe == nil })
	for _, probe := range probes {
		probe.subject = s
	}
	return probes
}

// planProbes puts the probes in order. Those with invalid keys come last, as a
// target may then refuse everything from our address for a while.
func (p *Plan) planProbes() {
	closeWith := func(s *subject, probes ...*probe) {
		for _, probe := range probes {
			if probe != nil {
				probe.subject, probe.stage, p.probes = s, closing, append(p.probes, probe)
			}
		}
	}
	for _, s := range p.subjects {
		if !s.invalid {
			p.probes = append(p.probes, p.probesFor(s)...)
		}
	}
	// What is tried once is tried on the first rule that can be tested.
	first := slices.IndexFunc(p.subjects, func(s *subject) bool { return s.skip == "" && !s.invalid && !s.Rule.Queue })
	if first >= 0 {
		s := p.subjects[first]
		closeWith(s, p.unknownPathProbe(s), p.outageProbe(s), p.invalidKeyProbe(s))
	}
	for _, s := range p.subjects {
		if s.invalid {
			closeWith(s, p.probesFor(s)...)
		}
	}
}
