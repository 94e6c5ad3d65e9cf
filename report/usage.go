package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxRuleCharts is the most rules that get a chart of one kind.
const maxRuleCharts = 3

// usageCharts returns a chart for each of the few rules nearest their limit, or
// furthest over it.
func usageCharts(r *evidence.Result) (charts []chart) {
	rules := slices.DeleteFunc(evidence.Fullest(r.Rules), func(rule evidence.Rule) bool { return !plottable(r.Timeline.Step, rule.Peak.Usage) })
	for _, rule := range rules[:min(len(rules), maxRuleCharts)] {
		c := usageChart(r.Timeline, rule.Name, rule.Peak)
		if r.Mode == evidence.Attack {
			c.caption += liveCaveat(rule, r.Findings)
		}
		charts = append(charts, c)
	}
	return charts
}

func liveCaveat(rule evidence.Rule, findings []evidence.Finding) string {
	caveat := " Only requests that surely fell in the window count."
	if rule.Peak.Load() > 1 && !slices.ContainsFunc(findings, func(f evidence.Finding) bool { return f.Rule == rule.Name }) {
		caveat += " Going over is not itself a violation: a policy may allow it at a window's edge, across replicas or in an outage."
	}
	return caveat
}

func usageChart(t evidence.Timeline, rule string, peak *evidence.Peak) chart {
	limit, legend := float64(max(peak.Limit, 0)), "limit of "+number(peak.Limit-peak.Burst)
	if peak.Burst > 0 {
		legend += " plus a burst of " + number(peak.Burst)
	}
	unit := abridge(cmp.Or(peak.Unit, "requests"), narrow.labelLength/2)
	title, label := "Usage of "+name(rule)+onPlan(peak.Plan), unit+" in progress"
	if peak.Window > 0 {
		title, label = title+" in a rolling window", unit+" in the last "+span(peak.Window)
	}
	return chart{
		title:   title,
		caption: fmt.Sprintf("Each bar is the most that any one counter had admitted. Peak: %s, from %s.", peakText(peak), span(peak.At)),
		height:  240,
		compose: func(s *sheet) {
			b := newBins(t.Step, len(peak.Usage), s.marks)
			stack := []series{{label: "within the limit", colour: skyBlue}, {label: "over the limit", colour: vermilion}}
			for _, used := range b.fold(t.Step, peak.Usage, func(a, b float64) float64 { return max(a, b) }) {
				stack[0].values = append(stack[0].values, min(used, limit))
				stack[1].values = append(stack[1].values, max(used-limit, 0))
			}
			s.addTimeline(t, b, label, max(tallest(stack), limit))
			s.addStack(stack, b.bar(0))
			s.add(key{legend, "level", ink}, s.level(inkLine, limit))
		},
	}
}
