package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// notes says what a deployment would have logged, what in the scenario had no
// effect, and which figures are not exact.
func (r *run) notes() []string {
	return slices.Concat(r.outageNotes(), r.clockNotes(), r.trafficNotes(), r.peakNotes())
}

var outageEffects = map[policies.OnFailure]string{
	policies.FailOpen:   "passed the limiter unchecked and uncounted",
	policies.FailClosed: "got 503, which counts as rejected",
	policies.FailLocal:  "met the replicas' own counters, which start empty",
}

func (r *run) outageNotes() []string {
	p, outages := r.engine.Policy, r.outages()
	if outages == nil {
		return nil
	}
	if p.Store.Scope == policies.PerReplica {
		return []string{english.Sprintf("The outage changed nothing: %s keeps its counters on each replica, not in Redis.", p.Name)}
	}
	if r.tally.affected == 0 {
		return []string{"The outage changed nothing: no request needed Redis while it was down."}
	}
	var down evidence.Micros
	for _, o := range outages {
		down += o.To - o.From
	}
	when := "from " + span(outages[0].From.Duration())
	if len(outages) > 1 {
		when = "in " + counted(int64(len(outages)), "outage")
	}
	return []string{english.Sprintf("WARNING: the store was unavailable for %s %s, and %s %s.",
		span(down.Duration()), when, counted(r.tally.affected, "request"), outageEffects[p.Store.OnFailure])}
}

func (r *run) clockNotes() []string {
	skewed := slices.ContainsFunc(r.scenario.Deployment.Skew, func(o scenarios.Offset) bool { return o != 0 })
	if !skewed || !r.deployment.storeClock {
		return nil
	}
	return []string{english.Sprintf("The skew changes nothing while the store is up: %s goes by the store's clock.", r.engine.Policy.Name)}
}

func (r *run) trafficNotes() []string {
	p, ignored := r.engine.Policy, map[string]bool{}
	var unlimited []string
	for i, g := range r.scenario.Traffic {
		known := g.Under(p, g.Mix[0]).All()
		for name, value := range g.All() {
			if known[name] != value {
				ignored[name+": "+value] = true
			}
		}
		if g.IdempotencyKey != "" && p.Idempotency == nil {
			ignored["idempotency keys"] = true
		}
		if t := r.groups[i].ticket; len(t.Charges) == 0 && !t.Unauthorized {
			unlimited = append(unlimited, g.Name)
		}
	}
	var notes []string
	if len(ignored) > 0 {
		notes = append(notes, english.Sprintf("Ignored in the traffic, as unknown to %s: %s.", p.Name, strings.Join(slices.Sorted(maps.Keys(ignored)), "; ")))
	}
	if unlimited != nil {
		notes = append(notes, "No rule limits the requests of: "+strings.Join(unlimited, ", ")+".")
	}
	return notes
}

func (r *run) peakNotes() (notes []string) {
	for _, p := range r.peaksOf(nil) {
		if p.sampled() {
			notes = append(notes, english.Sprintf("The peak of %s is from a sample of %d of its %d counters.", p.limit.Rule.Name, len(p.trails), p.counters))
		}
		if grain := p.grain(); grain > 0 {
			notes = append(notes, english.Sprintf("The peak of %s may be low by what one counter admits in %s: there were too many admissions to time each.",
				p.limit.Rule.Name, span(grain)))
		}
	}
	return notes
}
