package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// briefHurt is how many clients and paths of a log a terminal names.
const briefHurt = 5

// logPanels say what was read.
func logPanels(r *evidence.Result, limit int) []panel {
	return []panel{newPanel("logs", logTable(r.Logs, limit)), newPanel("unreadable lines", problemTable(r.Logs, limit))}
}

// hurtPanels say whom a policy hurts in some logs. A brief view has no plots, so it
// draws the peaks in text.
func hurtPanels(r *evidence.Result, limit int, verbose bool) []panel {
	a, demands := r.Affected, byPressure(r.Demand)
	if len(r.Logs) == 0 || a == nil {
		return nil
	}
	if !verbose {
		limit = briefHurt
	}
	panels := []panel{
		newPanel("clients", hurtTable("Most affected client", a.Most, limit),
			fmt.Sprintf("%s of %s had a rejection (%s).", number(a.Rejected), counted(a.Clients, "client"), evidence.Percent(a.Rejected, a.Clients))),
	}
	for _, h := range a.Holders[:min(len(a.Holders), limit)] {
		by := name(strings.Join(h.By, " and "))
		panels = append(panels, newPanel("by "+by, hurtTable("Most affected "+by, h.Most, limit), number(h.Rejected)+" in all had a rejection."))
	}
	panels = append(panels, newPanel("paths", hurtTable("Most affected path", a.Paths, limit)), newPanel("peak rates", peakTable(demands, limit)))
	if plotted := spread(demands); len(plotted) > 0 && !verbose {
		panels = append(panels, newPanel("peaks", histogram(plotted[0])))
	}
	return panels
}

func logTable(logs []evidence.Log, limit int) table {
	type log = evidence.Log
	return tabulate(logs, limit, "log",
		textColumn("Log", labelKind, func(l log) string { return fileName(l.Name) }),
		textColumn("Format", labelKind, func(l log) string { return name(l.Format) }),
		countColumn("Requests", func(l log) int64 { return int64(l.Requests) }),
		countColumn("Unreadable", func(l log) int64 { return int64(l.Unreadable) }),
		rareColumn("Skipped", func(l log) int64 { return int64(l.Skipped) }),
		textColumn("Columns", proseKind, func(l log) string {
			var used []string
			for _, field := range slices.Sorted(maps.Keys(l.Columns)) {
				if column := l.Columns[field]; column != field {
					field += "=" + column
				}
				used = append(used, field)
			}
			return strings.Join(used, ", ")
		}),
	)
}

// fileName keeps the end of a long path, which tells files apart.
func fileName(path string) string {
	const longest = 40
	if runes := []rune(path); len(runes) > longest {
		path = "…" + string(runes[len(runes)-longest+1:])
	}
	return name(path)
}

func problemTable(logs []evidence.Log, limit int) table {
	type problem struct {
		file string
		evidence.Problem
	}
	var all []problem
	for _, l := range logs {
		for _, p := range l.Problems {
			all = append(all, problem{l.Name, p})
		}
	}
	return tabulate(all, limit, "line",
		textColumn("Unreadable line", labelKind, func(p problem) string { return fmt.Sprint(fileName(p.file), ":", p.Line) }),
		textColumn("Shape", wireKind, func(p problem) string { return p.Shape }),
		textColumn("Why", proseKind, func(p problem) string { return p.Reason }),
	)
}

func hurtTable(title string, most []evidence.Loser, limit int) table {
	type loser = evidence.Loser
	return tabulate(most[:min(len(most), limit)], limit, "",
		textColumn(title, labelKind, func(l loser) string { return name(l.Name) }),
		countColumn("Requests", func(l loser) int64 { return l.Requests }),
		countColumn("Rejected", func(l loser) int64 { return l.Rejected }),
		textColumn("Share", numberKind, func(l loser) string { return evidence.Percent(l.Rejected, l.Requests) }),
	)
}

func peakTable(demands []evidence.Demand, limit int) table {
	type demand = evidence.Demand
	return tabulate(demands, limit, "rule",
		textColumn("Peak rate under", labelKind, func(d demand) string { return name(d.Rule) }),
		textColumn("Plan", labelKind, func(d demand) string { return name(d.Plan) }),
		countColumn("Counters", func(d demand) int64 { return int64(d.Counters) }),
		countColumn("Median", func(d demand) int64 { return d.P50 }),
		countColumn("p90", func(d demand) int64 { return d.P90 }),
		countColumn("p99", func(d demand) int64 { return d.P99 }),
		countColumn("Highest", func(d demand) int64 { return d.Max }),
		countColumn("Limit", func(d demand) int64 { return d.Limit }),
		rareColumn("Burst", func(d demand) int64 { return d.Burst }),
		countColumn("Over it", func(d demand) int64 { return int64(d.Exceeding()) }),
		textColumn("Measured as", proseKind, measuredAs),
	)
}
