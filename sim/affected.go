package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// maxAffected is how many of the most affected clients a result names.
const maxAffected = 10

type loser struct {
	group, client int
	clientTally
}

func worseFirst(a, b loser) int {
	return cmp.Or(cmp.Compare(b.rejected, a.rejected), cmp.Compare(a.group, b.group), cmp.Compare(a.client, b.client))
}

func (r *run) affected() *evidence.Affected {
	affected := &evidence.Affected{Clients: r.scenario.Clients(), Most: []evidence.Loser{}}
	var worst []loser
	for _, l := range r.loops {
		for i := range l.groups {
			for position, c := range l.groups[i].clients {
				if c.rejected > 0 {
					affected.Rejected++
					worst = rank(worst, loser{i, l.groups[i].first + position<<l.shift, c})
				}
			}
		}
	}
	for _, w := range worst {
		g := r.scenario.Traffic[w.group]
		share := evidence.Loser{Name: g.Name, Requests: w.requests, Rejected: w.rejected}
		if g.Log != nil {
			share.Name = g.Log.Clients[w.client]
		} else if g.Clients > 1 {
			share.Name = fmt.Sprintf("%s #%d", g.Name, w.client)
		}
		affected.Most = append(affected.Most, share)
	}
	return affected
}

// rank keeps the worst few, in order.
func rank(worst []loser, l loser) []loser {
	if len(worst) == maxAffected && worseFirst(l, worst[maxAffected-1]) > 0 {
		return worst
	}
	i, _ := slices.BinarySearchFunc(worst, l, worseFirst)
	worst = slices.Insert(worst, i, l)
	return worst[:min(len(worst), maxAffected)]
}

// affectedPaths lists the methods and paths with the most rejections.
func (r *run) affectedPaths() []evidence.Loser {
	byName := map[string]evidence.Loser{}
	for _, hit := range []bool{true, false} { // Another log may have sent a path without harm.
		for _, g := range r.loops[0].groups {
			for i, t := range g.routes {
				if (t.rejected > 0) != hit || !hit && len(r.scenario.Traffic) == 1 {
					continue
				}
				name := g.Log.Table.Routes[i].String()
				if l, known := byName[name]; name != "" && (hit || known) {
					byName[name] = evidence.Loser{Name: name, Requests: l.Requests + t.requests, Rejected: l.Rejected + t.rejected}
				}
			}
		}
	}
	return mostRejected(slices.Collect(maps.Values(byName)))
}

func mostRejected(all []evidence.Loser) []evidence.Loser {
	slices.SortFunc(all, func(a, b evidence.Loser) int {
		return cmp.Or(cmp.Compare(b.Rejected, a.Rejected), strings.Compare(a.Name, b.Name))
	})
	return all[:min(len(all), maxAffected)]
}

// countsOthers reports whether a rule counts by more than what names a client.
func countsOthers(r *policies.Rule) bool {
	return slices.ContainsFunc(r.By, func(name string) bool { return name != policies.AttrIP && name != policies.AttrKey })
}

// affectedHolders lists the organisations, users and the like of the logs that had the
// most rejections, for each thing that rules count by.
func (r *run) affectedHolders(rules []evidence.Rule) (all []evidence.Holders) {
	for i, rule := range r.engine.Policy.Rules {
		if rules[i].Rejected == 0 || !countsOthers(rule) || slices.ContainsFunc(all, func(h evidence.Holders) bool { return slices.Equal(h.By, rule.By) }) {
			continue
		}
		if losers := r.losersBy(rule.By); losers != nil {
			all = append(all, evidence.Holders{By: rule.By, Rejected: len(losers), Most: mostRejected(losers)})
		}
	}
	return all
}

// A ledger has the holder of each pooled counter of some limits, by Limit.ID and position.
type ledger [][]*evidence.Loser

// eachEntry calls visit with each shape of the logs and each of its counters in a ledger.
// first marks the first of a shape's.
func (r *run) eachEntry(all ledger, visit func(log *scenarios.Log, shape scenarios.Shape, entry **evidence.Loser, refused int64, first bool)) {
	for i, bindings := range r.logs.bindings {
		g := &r.loops[0].groups[i]
		for j, b := range bindings {
			k, first := &g.kinds[b.kind], true
			for n, t := range k.tables {
				if id, position := k.ticket.Charges[n].Limit.ID, r.logs.positions[int(b.first)+n]; all[id] != nil && t.pooled > 0 {
					visit(g.Log, g.Log.Shapes[j], &all[id][position], r.tally.refusals[id].of(t.first+reference.Key(position)), first)
					first = false
				}
			}
		}
	}
}

// losersBy adds up the counters of each holder, under all rules that count by the same.
// It keeps no name of those that had no rejection, who may be millions.
func (r *run) losersBy(by []string) (losers []evidence.Loser) {
	all, byName, limits := make(ledger, len(r.logs.pools)), map[string]*evidence.Loser{}, 0
	for id, pool := range r.logs.pools {
		if pool != nil && pool.limit.Role == reference.Allowance && slices.Equal(pool.limit.Rule.By, by) {
			all[id], limits = make([]*evidence.Loser, pool.pooled), limits+1
		}
	}
	r.eachEntry(all, func(log *scenarios.Log, shape scenarios.Shape, entry **evidence.Loser, refused int64, _ bool) {
		if refused > 0 && *entry == nil {
			name := holderName(log, shape, by)
			*entry = cmp.Or(byName[name], &evidence.Loser{Name: name})
			byName[name], (*entry).Rejected = *entry, (*entry).Rejected+refused
		}
	})
	spared := &evidence.Loser{}
	r.eachEntry(all, func(log *scenarios.Log, shape scenarios.Shape, entry **evidence.Loser, _ int64, first bool) {
		if first && *entry == nil && limits > 1 { // Another of its counters may have refused it.
			*entry = cmp.Or(byName[holderName(log, shape, by)], spared)
		}
		if first && *entry != nil {
			(*entry).Requests += int64(shape.Requests)
		}
	})
	for name, holder := range byName {
		if name != "" {
			losers = append(losers, *holder)
		}
	}
	return losers
}

// holderName is free of secrets, and empty if the log does not give all of it.
func holderName(log *scenarios.Log, shape scenarios.Shape, by []string) string {
	route, shown := log.Table.Routes[shape.Route], log.Table.Shown(shape.Caller)
	shown[policies.AttrMethod], shown[policies.AttrPath] = route.Method, route.Path
	parts := make([]string, len(by))
	for i, name := range by {
		if parts[i] = shown[name]; parts[i] == "" {
			return ""
		}
	}
	return strings.Join(parts, ", ")
}
