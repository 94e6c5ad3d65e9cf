package recording

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A run is the recordings of one run: a single one, or some of its shards.
type run []*recorded

// startsWithin is how far apart the shards of one run may say that they began.
const startsWithin = time.Minute

// addToRuns files a recording with the other shards of its run.
func addToRuns(runs []run, r *recorded) ([]run, error) {
	for i, shards := range runs {
		for _, other := range shards {
			if r.repeats(other) {
				return nil, fmt.Errorf("it records the same requests as %s; give each once", other.name)
			}
		}
		first := shards[0]
		if r.Shards > 1 && r.Shards == first.Shards && r.Policy == first.Policy && r.Start.Sub(first.Start).Abs() <= startsWithin &&
			!slices.ContainsFunc(shards, func(other *recorded) bool { return other.Shard == r.Shard }) {
			runs[i] = append(shards, r)
			return runs, nil
		}
	}
	return append(runs, run{r}), nil
}

// repeats reports a copy, perhaps cut off. Two generators that were given one start
// still differ in their first times.
func (r *recorded) repeats(other *recorded) bool {
	return other.Start.Equal(r.Start) && other.Shard == r.Shard && other.Shards == r.Shards && slices.Equal(other.Targets, r.Targets) &&
		(r.Shards > 1 || r.rows.size == 0 || other.rows.size == 0 || *r.rows.at(0) == *other.rows.at(0))
}

// history merges the shards, and says what that has cost.
func (shards run) history(p *policies.Policy) (h *evidence.History, notes []string) {
	// There is nothing to collect, and a collection would read each page before it is written.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	h = &evidence.History{Start: shards[0].Start}
	size, most := 0, evidence.Micros(0)
	for _, r := range shards {
		if size += r.rows.size; len(shards) > 1 {
			most = max(most, r.Uncertainty)
		}
		if r.Start.Before(h.Start) {
			h.Start = r.Start
		}
	}
	h.Start, h.Exchanges = h.Start.Add(-most.Duration()), make([]evidence.Exchange, 0, size)
	if shards.separateAddresses(p) {
		h.Incomplete = true
		notes = append(notes, "The shards ran on several machines, which the target may see as one address or as several, so no refusal is called early.")
	}
	for _, r := range shards {
		r.addTo(h, evidence.FromDuration(r.Start.Sub(h.Start)), min(r.Uncertainty, most), len(shards) > 1)
		h.Incomplete = h.Incomplete || r.end == nil || r.rows.size < r.end.Exchanges // Requests in flight at a cut were never written.
	}
	if len(shards) < shards[0].Shards {
		h.Incomplete = true
		notes = append(notes, fmt.Sprintf("This is %d of %d shards, so only what the others' traffic cannot explain is judged.", len(shards), shards[0].Shards))
	}
	if most > 0 {
		notes = append(notes, fmt.Sprintf("Times are widened by the uncertainty of each machine's clock, up to %s.", most))
	}
	return h, notes
}

// separateAddresses gives each machine an address of its own, and reports whether
// any rule can tell.
func (shards run) separateAddresses(p *policies.Policy) (matters bool) {
	ownAddress := func(id evidence.Identity) bool { return id.Attributes[policies.AttrIP] == evidence.ThisMachine }
	if !slices.ContainsFunc(shards, func(r *recorded) bool { return r.Machine != shards[0].Machine }) || !countsBy(p, policies.AttrIP) {
		return false
	}
	for _, r := range shards {
		for i := range r.identities {
			if id := &r.identities[i]; ownAddress(*id) {
				number := r.labels.number(id.Label)
				id.Label += " on " + r.Machine
				r.labels.texts[number], id.Attributes[policies.AttrIP], matters = id.Label, r.Machine, true
			}
		}
	}
	return matters
}

func countsBy(p *policies.Policy, attribute string) bool {
	return slices.ContainsFunc(p.Rules, func(r *policies.Rule) bool { return slices.Contains(r.By, attribute) })
}
