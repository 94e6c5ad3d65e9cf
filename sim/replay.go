package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// serviceTime is what a concurrency rule lacks without a backend.
const serviceTime = "service time"

// describeLogs adds what was read, whom the rejections fell on, and what the logs
// could not show. There is one loop.
func (r *run) describeLogs(result *evidence.Result) {
	for _, g := range r.logGroups() {
		for _, f := range g.Log.Table.Files {
			log := evidence.Log{Name: f.Name, Format: f.Format, Columns: f.Columns, Requests: f.Requests, Unreadable: f.Unreadable, Skipped: f.Skipped}
			for _, p := range f.Problems {
				log.Problems = append(log.Problems, evidence.Problem(p))
			}
			result.Logs = append(result.Logs, log)
		}
	}
	r.markLacking(result.Rules)
	result.Demand, result.Notes = r.demands(), append(result.Notes, r.logNotes(result.Rules)...)
	if !r.brief {
		result.Affected.Paths, result.Affected.Holders = r.affectedPaths(), r.affectedHolders(result.Rules)
	}
	r.warnOfDoubts(result)
	if result.Totals.Requests == 0 {
		return
	}
	result.Summary = strings.TrimSpace(hurt(result) + hurtPlans(result.Plans) + " " + result.Summary + unread(result.Logs))
	if !slices.ContainsFunc(result.Rules, evidence.Rule.Tried) {
		result.Verdict, result.Summary = evidence.Inconclusive, "No rule could count these requests"+r.whyUntried(result.Rules)+", so the figures say nothing of the policy."
	}
}

// warnOfDoubts gives the result a caveat for what the logs lack, and for each grave doubt.
func (r *run) warnOfDoubts(result *evidence.Result) {
	needers := lacking(result.Rules)
	if delete(needers, serviceTime); len(needers) > 0 && slices.ContainsFunc(result.Rules, evidence.Rule.Tried) { // Or the verdict says so.
		result.Caveats = append(result.Caveats, logHasNo(needers))
	}
	if r.brief {
		return
	}
	for _, g := range r.logGroups() {
		for _, doubt := range g.Doubts(r.engine.Policy) {
			if result.Notes = append(result.Notes, "WARNING: "+doubt.Fact+". "+doubt.Remedy); !doubt.Slight {
				result.Caveats = append(result.Caveats, doubt.Fact)
			}
		}
	}
}

func logHasNo(needers map[string][]string) string {
	return "the log has no " + strings.Join(slices.Sorted(maps.Keys(needers)), " and no ")
}

func (r *run) logGroups() []*scenarios.Group {
	return slices.DeleteFunc(slices.Clone(r.scenario.Traffic), func(g *scenarios.Group) bool { return g.Log == nil })
}

func (r *run) markLacking(rules []evidence.Rule) {
	p := r.engine.Policy
	for i, rule := range p.Rules {
		for _, g := range r.logGroups() {
			rules[i].Lacks = append(rules[i].Lacks, g.Lacks(p, rule)...)
		}
		slices.Sort(rules[i].Lacks)
		rules[i].Lacks = slices.Compact(rules[i].Lacks)
	}
}

// lacking lists the rules that need each thing that the logs lack.
func lacking(rules []evidence.Rule) map[string][]string {
	needers := map[string][]string{}
	for _, rule := range rules {
		for _, name := range rule.Lacks {
			if name != policies.AttrOrganisation || !slices.Contains(rule.Lacks, policies.AttrKey) { // A key would stand for it.
				needers[name] = append(needers[name], rule.Name)
			}
		}
	}
	return needers
}

func (r *run) whyUntried(rules []evidence.Rule) string {
	if needers := lacking(rules); len(needers) > 0 {
		return " (" + logHasNo(needers) + ")"
	}
	return " (none applies to them)"
}

func hurt(r *evidence.Result) string {
	if r.Totals.Rejected == 0 {
		return "No request was rejected."
	}
	return english.Sprintf("%s of requests were rejected, and %s of clients had a rejection (%d of %d).",
		evidence.Percent(r.Totals.Rejected, r.Totals.Requests), evidence.Percent(r.Affected.Rejected, r.Affected.Clients), r.Affected.Rejected, r.Affected.Clients)
}

// hurtPlans says which plans had no rejections, where others had.
func hurtPlans(plans []evidence.Share) string {
	spared := slices.DeleteFunc(slices.Clone(plans), func(p evidence.Share) bool { return p.Rejected > 0 })
	if len(spared) == 0 || len(spared) == len(plans) {
		return ""
	}
	var names []string
	for _, p := range spared {
		names = append(names, p.Name)
	}
	return " None was on the plan " + strings.Join(names, " or ") + "."
}

func unread(logs []evidence.Log) string {
	var lines int64
	for _, log := range logs {
		lines += int64(log.Unreadable)
	}
	if lines == 0 {
		return ""
	}
	return " " + counted(lines, "line") + " could not be read."
}

func (r *run) logNotes(rules []evidence.Rule) (notes []string) {
	needers := lacking(rules)
	delete(needers, serviceTime) // The deployment's notes say so.
	for _, name := range slices.Sorted(maps.Keys(needers)) {
		const few = 4
		names := needers[name]
		if len(names) > few {
			names = append(names[:few-1:few-1], english.Sprintf("%d more rules", len(names)-few+1))
		}
		notes = append(notes, english.Sprintf("WARNING: no line of the log has the %s, so the figures of %s cannot be trusted. %s",
			name, strings.Join(names, ", "), r.supply(name)))
	}
	for i := range r.loops[0].groups {
		if g := &r.loops[0].groups[i]; g.Log != nil {
			notes = append(notes, r.notesOnLog(g)...)
		}
	}
	return notes
}

// supply says how to give the logs an attribute.
func (r *run) supply(name string) string {
	p, groups := r.engine.Policy, r.logGroups()
	g := groups[slices.IndexFunc(groups, func(g *scenarios.Group) bool {
		return slices.ContainsFunc(p.Rules, func(rule *policies.Rule) bool { return slices.Contains(g.Lacks(p, rule), name) })
	})]
	remedy := g.Log.Table.Remedy(name)
	if i := slices.IndexFunc(p.Rules, func(rule *policies.Rule) bool { return rule.Cost.Attribute == name }); i >= 0 {
		remedy += english.Sprintf(" If every request costs the same, give each rule that cost, as in --set %s.cost=%s.", p.Rules[i].Name, cmp.Or(p.Attributes[name].Default, "1"))
	}
	return remedy
}

func (r *run) notesOnLog(g *group) (notes []string) {
	var free int64
	for _, k := range g.kinds {
		if len(k.ticket.Charges) == 0 && !k.ticket.Unauthorized {
			free += k.outcomes.totals(evidence.Totals{}).Requests
		}
	}
	if free > 0 {
		notes = append(notes, english.Sprintf("No rule applies to %s of the group %s.", counted(free, "request"), g.Name))
	}
	if all := int64(g.Log.Table.Len()); g.Log.Requests < all {
		notes = append(notes, english.Sprintf("The group %s sends %d of the %d requests in its log; the others fall outside its times or methods.", g.Name, g.Log.Requests, all))
	}
	coarse := false
	for _, f := range g.Log.Table.Files {
		coarse = coarse || f.WholeSeconds && !g.Replay.Spread
	}
	if coarse && slices.ContainsFunc(r.logs.pools, feelsInstants) {
		notes = append(notes, "The log has only whole seconds, so each second's requests arrive at one instant, which is hard on a rule that refills within a second; see --spread.")
	}
	return notes
}

func feelsInstants(c *counters) bool {
	if c == nil || !c.spent {
		return false
	}
	if bucket := c.limit.Bucket; bucket != nil {
		return evidence.Micros(bucket.Price(1).Whole) < evidence.Second
	}
	return evidence.Micros(c.limit.Period()) < evidence.Second
}
