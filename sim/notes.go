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
	return slices.Concat(r.outageNotes(), r.deploymentNotes(), r.trafficNotes(), r.clientNotes(), r.peakNotes(), flattenedNotes(r.engine.Policy))
}

var outageEffects = map[policies.OnFailure]string{
	policies.FailOpen:   "passed the limiter unchecked and uncounted",
	policies.FailClosed: "got 503, which counts as rejected",
	policies.FailLocal:  "met the replicas' own counters, which start empty",
}

func (r *run) outageNotes() []string {
	p, config, outages := r.engine.Policy, &r.scenario.Deployment, r.outages()
	effect := counted(r.tally.affected, "request") + " " + outageEffects[p.Store.OnFailure]
	switch {
	case outages == nil && r.tally.affected > 0:
		return []string{english.Sprintf("WARNING: the store's latency took requests past the timeout of %s, and %s.", p.Store.Timeout, effect)}
	case outages == nil:
		return nil
	case config.Store.Sync > 0:
		return []string{"Replicas that could not reach Redis went on counting alone, and caught up afterwards."}
	case !config.Shared(p):
		return []string{english.Sprintf("The outage changed nothing: %s keeps its counters on each replica, not in Redis.", p.Name)}
	case r.tally.affected == 0 && r.happens(func(e scenarios.Event) bool { return e.Redis == scenarios.Slow }):
		return []string{english.Sprintf("No request waited for Redis past the timeout of %s.", p.Store.Timeout)}
	case r.tally.affected == 0:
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
	if r.happens(func(e scenarios.Event) bool { return e.Redis != "" && e.Replicas != nil }) {
		when += " to some replicas"
	}
	return []string{english.Sprintf("WARNING: the store was unavailable for %s %s, and %s.", span(down.Duration()), when, effect)}
}

func (r *run) happens(test func(scenarios.Event) bool) bool {
	return slices.ContainsFunc(r.scenario.Events, test)
}

func (r *run) deploymentNotes() (notes []string) {
	p, config := r.engine.Policy, &r.scenario.Deployment
	if !r.scenario.ClocksTrue() && p.Store.Clock == policies.StoreClock {
		notes = append(notes, english.Sprintf("The replicas' clocks change nothing while the store is up: %s goes by the store's clock.", p.Name))
	}
	flushed := r.happens(func(e scenarios.Event) bool { return e.Redis == scenarios.Flushed })
	if !config.Shared(p) && config.Store.Sync == 0 && (config.Store.Latency > 0 || flushed) {
		notes = append(notes, english.Sprintf("The store's latency and flushes change nothing: %s keeps its counters on each replica.", p.Name))
	}
	if config.Backend == nil && slices.ContainsFunc(r.peaksOf(nil), func(p *peak) bool { return p.limit.Concurrent }) {
		notes = append(notes, "Without deployment.backend, requests take no time to serve, so a concurrency rule has little to refuse.")
	}
	for _, e := range r.scenario.Events {
		if e.Rule != "" && p.Rule(e.Rule) == nil {
			notes = append(notes, english.Sprintf("The change to the rule %s does nothing: %s has no such rule.", e.Rule, p.Name))
		} else if e.Rule != "" {
			notes = append(notes, english.Sprintf("The rule %s changes during the run; its peak is set against the highest amount.", e.Rule))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

func (r *run) trafficNotes() (notes []string) {
	p, ignored := r.engine.Policy, map[string]bool{}
	var unlimited []string
	for i, g := range r.scenario.Traffic {
		for j, k := range g.Mix {
			known := g.Under(p, k).All()
			for name, value := range g.CallerOf(k).All() {
				if known[name] != value {
					ignored[name+": "+value] = true
				}
			}
			if k.IdempotencyKey != "" && p.Idempotency == nil {
				ignored["idempotency keys"] = true
			}
			if t := r.kinds[i][j].ticket; g.Log == nil && len(t.Charges) == 0 && !t.Unauthorized && !k.WebSocket {
				unlimited = append(unlimited, g.Name)
			}
		}
	}
	if len(ignored) > 0 {
		notes = append(notes, english.Sprintf("Ignored in the traffic, as unknown to %s: %s.", p.Name, strings.Join(slices.Sorted(maps.Keys(ignored)), "; ")))
	}
	if unlimited != nil {
		notes = append(notes, "No rule limits the requests of: "+strings.Join(slices.Compact(unlimited), ", ")+".")
	}
	return notes
}

func (r *run) clientNotes() (notes []string) {
	p := r.engine.Policy
	note := func(lacking bool, text string, test func(*scenarios.Group) bool) {
		if lacking && slices.ContainsFunc(r.scenario.Traffic, test) {
			notes = append(notes, english.Sprintf(text, p.Name))
		}
	}
	note(!believesForgery(p), "Forged addresses change nothing: %s does not read the first hop of a forwarding header.",
		func(g *scenarios.Group) bool { return g.Spoof > 0 })
	note(r.teller.wait == nil, "Clients get no Retry-After: %s has no such header.",
		func(g *scenarios.Group) bool {
			return g.Client != nil && g.Client.Retries > 0 && g.Client.RetryAfter != scenarios.Ignore
		})
	note(r.teller.remaining == nil, "Clients cannot slow down: no header of %s says what remains.",
		func(g *scenarios.Group) bool { return g.Client != nil && g.Client.SlowBelow > 0 })
	return notes
}

func (r *run) peakNotes() (notes []string) {
	if r.brief {
		return nil
	}
	for _, p := range r.peaksOf(nil) {
		if p.sampled() {
			notes = append(notes, english.Sprintf("The peak of %s is from a sample of %d of its %d counters.", p.limit.Rule.Name, p.followed, p.counters))
		}
		if grain := p.grain(); grain > 0 {
			notes = append(notes, english.Sprintf("The peak of %s may be low by what one counter admits in %s: there were too many admissions to time each.",
				p.limit.Rule.Name, span(grain)))
		}
	}
	return notes
}

func flattenedNotes(p *policies.Policy) []string {
	if p.Flattened == nil {
		return nil
	}
	return []string{english.Sprintf("WARNING: a setting of a rule holds on every plan, so it replaced %s. To change one plan, set plans.PLAN.RULE.FIELD.",
		strings.Join(p.Flattened, ", "))}
}
