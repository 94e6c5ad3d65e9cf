package scenarios

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/policies"
)

// Limits on a scenario under one policy, far above real use.
const (
	// maxOpenWindows bounds skew: a counter keeps a slot for each calendar window
	// that some clock can see.
	maxOpenWindows = 1000
	maxCounters    = 200_000_000
	maxMatches     = 5_000_000   // kinds of request, times rules
	maxEntries     = 200_000_000 // in one sliding log's counters at once
)

// checkSize bounds memory, as if every client met every rule.
func (s *Scenario) checkSize(p *policies.Policy) error {
	if s.openEnded {
		return nil // ReadLogs checks it.
	}
	return cmp.Or(s.checkCounters(p), s.checkMatches(p), s.checkEntries(p))
}

func (s *Scenario) checkCounters(p *policies.Policy) error {
	spread, copies := s.Spread(p), 1
	if !s.Deployment.Shared(p) || p.Store.OnFailure == policies.FailLocal && len(s.Events) > 0 {
		copies = s.AllReplicas()
	}
	var each int64 // counters for one client
	for i, amounts := range p.Amounts() {
		r := p.Rules[i]
		var skewed int64
		if r.Algorithm.Windowed() && r.Align != policies.FirstRequest {
			per := slices.MinFunc(amounts, func(a, b policies.Amount) int { return cmp.Compare(a.Per.Length, b.Per.Length) }).Per.Length
			if skewed = int64(spread / per); skewed > maxOpenWindows {
				return s.tree.At("deployment", "skew").Errorf("the clocks are %s apart, over %d windows of the rule %s; keep them within %s",
					policies.Duration(spread), maxOpenWindows, r.Name, policies.Duration(maxOpenWindows*per))
			}
		}
		each += int64(copies) + skewed
	}
	var callers int64
	for _, g := range s.Traffic {
		callers += int64(g.Clients * max(g.Spoof, 1))
	}
	if counters := each * callers; counters > maxCounters {
		return s.tree.At("traffic").KeyPlace.Errorf("%d clients could need %d counters under %s, over the limit of %d; use fewer clients or replicas, or less skew",
			s.Clients(), counters, p.Name, maxCounters)
	}
	return nil
}

func (s *Scenario) checkMatches(p *policies.Policy) error {
	kinds := 0
	for _, g := range s.Traffic {
		kinds += len(g.Mix)
	}
	if kinds*len(p.Rules) > maxMatches {
		return s.tree.At("traffic").KeyPlace.Errorf("%d kinds of request and the %d rules of %s make over %d pairs; write fewer groups, or shorter mixes",
			kinds, len(p.Rules), p.Name, maxMatches)
	}
	return nil
}

// checkEntries bounds the sliding logs, which remember each instant that they admit at.
func (s *Scenario) checkEntries(p *policies.Policy) error {
	for i, amounts := range p.Amounts() {
		r := p.Rules[i]
		if r.Algorithm != policies.SlidingLog {
			continue
		}
		var widest policies.Amount
		for _, a := range amounts {
			widest.Limit, widest.Per.Length = max(widest.Limit, a.Limit), max(widest.Per.Length, a.Per.Length)
		}
		var entries float64
		for _, g := range s.Traffic {
			entries += g.entriesIn(r, widest)
		}
		if entries > maxEntries {
			return s.tree.At("traffic").KeyPlace.Errorf("the sliding log %s could hold %.3g requests at once, over the limit of %d; send less, or use a sliding counter",
				r.Name, entries, maxEntries)
		}
	}
	return nil
}

// entriesIn is about the most that the group's counters of a sliding log hold.
func (g *Group) entriesIn(r *policies.Rule, a policies.Amount) float64 {
	each := g.pacedIn(min(policies.Duration(a.Per.Length), g.Until-g.From))
	for _, b := range g.Bursts {
		each += float64(min(b.Count, micros(b.Over)+1))
	}
	own := map[string]bool{policies.AttrIP: g.IP == "" || g.Spoof > 0, policies.AttrKey: g.Key == "", policies.AttrOrganisation: g.Key+g.Organisation == ""}
	counters := len(g.Mix)
	if slices.ContainsFunc(r.By, func(name string) bool { return own[name] }) {
		counters *= g.Clients * max(g.Spoof, 1)
	}
	return min(each*float64(g.Clients), float64(a.Limit)*float64(counters))
}
