package report

import (
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// briefLosers is how many of the most affected clients a terminal names.
const briefLosers = 3

// callTable is empty while it would only repeat the counts of requests.
func callTable(r *evidence.Result, limit int) table {
	type share = evidence.Share
	rows := slices.DeleteFunc(slices.Clone(r.Groups), func(g share) bool { return g.Calls == nil })
	if !slices.ContainsFunc(rows, func(g share) bool { return eventful(g.Calls) }) {
		return table{}
	}
	if len(rows) > 1 && r.Calls != nil {
		rows = slices.Insert(rows, 0, share{Name: "(all)", Calls: r.Calls})
	}
	return tabulate(rows, limit, "group",
		textColumn("Group", labelKind, func(s share) string { return name(s.Name) }),
		countColumn("Calls", func(s share) int64 { return s.Calls.Calls }),
		countColumn("Succeeded", func(s share) int64 { return s.Calls.Succeeded }),
		countColumn("Abandoned", func(s share) int64 { return s.Calls.Abandoned }),
		rareColumn("Failed", func(s share) int64 { return s.Calls.Failed }),
		rareColumn("Unfinished", func(s share) int64 { return s.Calls.Unfinished }),
		textColumn("Amplification", numberKind, func(s share) string { return amplification(s.Calls) }).
			when(func(s share) bool { return s.Calls.Retries > 0 }),
		textColumn("Success p50", numberKind, func(s share) string { return timeToSuccess(s.Calls, s.Calls.P50) }),
		textColumn("p99", numberKind, func(s share) string { return timeToSuccess(s.Calls, s.Calls.P99) }),
		rareColumn("Messages", func(s share) int64 { return s.Calls.Messages }),
	)
}

func eventful(c *evidence.Calls) bool {
	return c != nil && (c.Retries > 0 || c.P99 > 0 || c.Unfinished > 0 || c.Messages > 0)
}

func amplification(c *evidence.Calls) string { return english.Sprintf("%.2fx", c.Amplification) }

func timeToSuccess(c *evidence.Calls, took evidence.Micros) string {
	if c.Succeeded == 0 {
		return ""
	}
	return span(took)
}

// loserTable is empty where each group is one client, and for logs, which have their own.
func loserTable(r *evidence.Result, limit int, verbose bool) table {
	type loser = evidence.Loser
	a := r.Affected
	if a == nil || len(a.Most) == 0 || a.Clients <= len(r.Groups) || len(r.Logs) > 0 {
		return table{}
	}
	if !verbose {
		limit = briefLosers
	}
	t := tabulate(a.Most, limit, "client",
		textColumn("Most affected", labelKind, func(l loser) string { return name(l.Name) }),
		countColumn("Requests", func(l loser) int64 { return l.Requests }),
		countColumn("Rejected", func(l loser) int64 { return l.Rejected }),
	)
	t.Rest = number(a.Rejected) + " of " + counted(a.Clients, "client") + " had a rejection."
	return t
}

func backendText(b *evidence.Backend) string {
	if b == nil {
		return ""
	}
	text := "The backend served " + counted(b.Served, "request") + ", and held at most " + number(b.Peak) + " at once"
	if b.Capacity > 0 {
		text += " (room for " + number(b.Capacity) + ", and " + number(b.Queue) + " waiting)"
	}
	return text + "."
}
