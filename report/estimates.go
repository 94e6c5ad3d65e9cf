package report

import (
	"math"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// estimateTable lists the figures of several runs. A brief one has only what was admitted
// and rejected of groups, and leaves out those of rules that never varied.
func estimateTable(r *evidence.Result, limit int, verbose bool) table {
	type estimate = evidence.Estimate
	if r.Runs == nil {
		return table{}
	}
	rows := slices.DeleteFunc(slices.Clone(r.Runs.Figures), func(e estimate) bool {
		decided := strings.HasPrefix(e.Name, "group:") && (strings.HasSuffix(e.Name, ":admitted") || strings.HasSuffix(e.Name, ":rejected"))
		return !verbose && (strings.Contains(e.Name, ":") && !decided || e.Rule != "" && e.Min == e.Max)
	})
	return tabulate(rows, limit, "figure",
		textColumn(name(r.PolicyName)+" over "+counted(r.Runs.Count, "run"), labelKind, func(e estimate) string { return subject(e.Name, e.Rule) }),
		textColumn("Mean", numberKind, func(e estimate) string { return estimated(e, e.Mean) }),
		textColumn("95% interval", numberKind, func(e estimate) string { return estimated(e, e.Low) + " to " + estimated(e, e.High) }),
		textColumn("Least", numberKind, func(e estimate) string { return estimated(e, e.Min) }),
		textColumn("Most", numberKind, func(e estimate) string { return estimated(e, e.Max) }),
	)
}

func estimated(e evidence.Estimate, value float64) string {
	switch {
	case e.Time:
		return span(evidence.Micros(min(max(value, 0), math.MaxInt64/2000)))
	case value == math.Trunc(value):
		return english.Sprintf("%.0f", value)
	case value < 10:
		return english.Sprintf("%.3f", value)
	default:
		return english.Sprintf("%.1f", value)
	}
}
