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
	if !s.Rule.Queue { // A queue answers too late for anything that needs timing.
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
		probes = append(probes, p.quotaProbes(s)...)
	}
	probes = slices.DeleteFunc(probes, func(probe *probe) bool { return probe == nil })
	for _, probe := range probes {
		probe.subject = s
	}
	return probes
}

// targetProbes plans what is tried once, on the first rule that can be tested.
func (p *Plan) targetProbes() (probes []*probe) {
	i := slices.IndexFunc(p.subjects, func(s *subject) bool { return s.skip == "" && !s.invalid && !s.Rule.Queue })
	if i < 0 {
		return nil
	}
	s := p.subjects[i]
	for _, probe := range []*probe{p.unknownPathProbe(s), p.invalidKeyProbe(s), p.outageProbe(s)} {
		if probe != nil {
			probe.subject, probe.stage, probes = s, closing, append(probes, probe)
		}
	}
	return probes
}
