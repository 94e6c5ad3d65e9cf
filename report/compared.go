package report

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxCompared is the most policies shown side by side.
const maxCompared = 8

func compared(r *evidence.Result) []evidence.Result {
	return r.Compared[:min(len(r.Compared), maxCompared)]
}

// comparedView has one table of all the policies in place of the first one's.
func comparedView(v view, r *evidence.Result, limit int, verbose bool) view {
	v = view{Title: v.Title, Question: v.Question, Verdict: v.Verdict, Summary: v.Summary, Checks: v.Checks, Notes: v.Notes, logs: v.logs}
	columns := []column[comparison]{textColumn("Figure", labelKind, func(c comparison) string { return c.label })}
	all := compared(r)
	for i := range all {
		columns = append(columns, column[comparison]{title: name(all[i].PolicyName), kind: numberKind, cell: func(c comparison) string { return c.cell(&all[i]) }})
		v.Estimates = append(v.Estimates, estimateTable(&all[i], limit, verbose))
	}
	rows := slices.DeleteFunc(comparisons(r), func(c comparison) bool {
		return !c.always && !slices.ContainsFunc(all, func(r evidence.Result) bool { return !slices.Contains([]string{"", "0", "0s", "1.00x"}, c.cell(&r)) })
	})
	v.Compared = tabulate(rows, limit, "figure", columns...)
	return v
}

// A comparison is one row of the table of policies. Unless always, it is left out
// when it says nothing of any.
type comparison struct {
	label  string
	always bool
	cell   func(*evidence.Result) string
}

func comparisons(r *evidence.Result) []comparison {
	type result = *evidence.Result
	count := func(label string, always bool, n func(result) int64) comparison {
		return comparison{label, always, func(r result) string { return number(n(r)) }}
	}
	calls := func(label string, text func(*evidence.Calls) string) comparison {
		return comparison{label, false, func(r result) string { return text(cmp.Or(r.Calls, &evidence.Calls{})) }}
	}
	logged := func(label string, text func(result) string) comparison {
		return comparison{label + " rejected", false, func(r result) string {
			if len(r.Logs) == 0 || r.Affected == nil {
				return ""
			}
			return text(r)
		}}
	}
	rows := []comparison{
		count("Requests", true, func(r result) int64 { return r.Totals.Requests }),
		count("Admitted", true, func(r result) int64 { return r.Totals.Admitted }),
		count("Rejected", true, func(r result) int64 { return r.Totals.Rejected }),
		count("Unauthorized", false, func(r result) int64 { return r.Totals.Unauthorized }),
		count("Unenforced", false, func(r result) int64 { return r.Totals.Unenforced }),
		count("Delayed", false, func(r result) int64 { return r.Totals.Delayed }),
		count("Overloaded", false, func(r result) int64 { return r.Totals.Overloaded }),
		count("Clients with a rejection", false, func(r result) int64 { return int64(cmp.Or(r.Affected, &evidence.Affected{}).Rejected) }),
		logged("Share of requests", func(r result) string { return evidence.Percent(r.Totals.Rejected, r.Totals.Requests) }),
		logged("Share of clients", func(r result) string { return evidence.Percent(r.Affected.Rejected, r.Affected.Clients) }),
		calls("Calls abandoned", func(c *evidence.Calls) string { return number(c.Abandoned) }),
		calls("Amplification", amplification),
		calls("Success p50", func(c *evidence.Calls) string { return timeToSuccess(c, c.P50) }),
		calls("Success p99", func(c *evidence.Calls) string { return timeToSuccess(c, c.P99) }),
		count("Backend peak", false, func(r result) int64 { return cmp.Or(r.Backend, &evidence.Backend{}).Peak }),
		{"Peak nearest its limit", false, func(r result) string { return highestPeak(r.Rules) }},
	}
	for _, g := range several(r.Groups) {
		rows = append(rows, count("Admitted in group "+name(g.Name), true, func(r result) int64 { return shareNamed(r.Groups, g.Name).Admitted }),
			count("Rejected in group "+name(g.Name), false, func(r result) int64 { return shareNamed(r.Groups, g.Name).Rejected }))
	}
	for _, p := range shownPlans(r) {
		rows = append(rows, comparison{"Rejected on plan " + name(p.Name), true, func(r result) string {
			if share := shareNamed(r.Plans, p.Name); share.Requests > 0 {
				return number(share.Rejected)
			}
			return ""
		}})
	}
	return append(rows, ruleComparisons(r)...)
}

func shareNamed(shares []evidence.Share, name string) evidence.Share {
	if i := slices.IndexFunc(shares, func(s evidence.Share) bool { return s.Name == name }); i >= 0 {
		return shares[i]
	}
	return evidence.Share{}
}

func ruleComparisons(r *evidence.Result) (rows []comparison) {
	seen := map[string]bool{}
	for _, policy := range compared(r) {
		for _, rule := range policy.Rules {
			if rule.Rejected == 0 || seen[rule.Name] {
				continue
			}
			seen[rule.Name] = true
			rows = append(rows, comparison{"Rejected by rule " + name(rule.Name), true, func(r *evidence.Result) string {
				if i := slices.IndexFunc(r.Rules, func(other evidence.Rule) bool { return other.Name == rule.Name }); i >= 0 {
					return number(r.Rules[i].Rejected)
				}
				return ""
			}})
		}
	}
	return rows
}

func highestPeak(rules []evidence.Rule) string {
	rules = evidence.Fullest(rules)
	if len(rules) == 0 {
		return ""
	}
	p := rules[0].Peak
	text := name(rules[0].Name) + onPlan(p.Plan) + ": " + number(p.Admitted) + " of " + number(p.Limit-p.Burst)
	if p.Burst > 0 {
		text += " + " + number(p.Burst)
	}
	if p.AcrossReset {
		text += " (across a reset)"
	}
	if p.Sampled {
		text += " (sampled)"
	}
	return text
}

// comparedCharts draws the totals, each policy's traffic, and then each one's fullest rule.
func comparedCharts(r *evidence.Result) []chart {
	var demand, traffic, usage []chart
	var totals []evidence.Share
	for _, policy := range compared(r) {
		totals = append(totals, evidence.Share{Name: policy.PolicyName, Totals: policy.Totals})
		titled := func(charts []chart) []chart {
			if len(charts) > 0 {
				charts[0].title = name(policy.PolicyName) + ": " + charts[0].title
			}
			return charts[:min(len(charts), 1)]
		}
		demand = append(demand, titled(demandCharts(&policy))...)
		traffic, usage = append(traffic, titled(trafficCharts(&policy))...), append(usage, titled(usageCharts(&policy))...)
	}
	return slices.Concat(shareCharts("policy", totals), demand, onOneScale(traffic), onOneScale(usage))
}

// onOneScale gives one upright axis to those timelines that measure the same thing.
func onOneScale(charts []chart) []chart {
	axis := func(c chart, l layout) plot.Axis {
		s := newSheet(l)
		c.compose(s)
		return s.Y
	}
	scaled := slices.Clone(charts)
	for i, c := range charts {
		scaled[i].compose = func(s *sheet) {
			own := axis(c, s.layout)
			for _, other := range charts {
				if y := axis(other, s.layout); y.Label.Text == own.Label.Text {
					s.reach = max(s.reach, y.Max)
				}
			}
			c.compose(s)
		}
	}
	return scaled
}
