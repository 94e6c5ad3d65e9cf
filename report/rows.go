package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

func totalsTable(totals evidence.Totals) table {
	return shareTable([]evidence.Share{{Totals: totals}}, 1, "")
}

// shareTable lists groups or replicas, under title.
func shareTable(shares []evidence.Share, limit int, title string) table {
	type share = evidence.Share
	return tabulate(mostRejectedIfOver(limit, shares, shareTotals), limit, strings.ToLower(title),
		textColumn(title, labelKind, func(s share) string { return name(s.Name) }),
		countColumn("Requests", func(s share) int64 { return s.Requests }),
		countColumn("Admitted", func(s share) int64 { return s.Admitted }),
		countColumn("Rejected", func(s share) int64 { return s.Rejected }),
		rareColumn("Unauthorized", func(s share) int64 { return s.Unauthorized }),
		rareColumn("Unknown", func(s share) int64 { return s.Unknown }),
		rareColumn("Unenforced", func(s share) int64 { return s.Unenforced }),
		rareColumn("Refused downstream", func(s share) int64 { return s.Refused }),
		rareColumn("Replayed", func(s share) int64 { return s.Replayed }),
		rareColumn("Delayed", func(s share) int64 { return s.Delayed }),
		rareColumn("Overloaded", func(s share) int64 { return s.Overloaded }),
	)
}

// mostRejectedIfOver puts first the items that matter, if some must be left out.
func mostRejectedIfOver[T any](limit int, items []T, totals func(T) evidence.Totals) []T {
	if len(items) <= limit {
		return items
	}
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int {
		return cmp.Or(cmp.Compare(totals(b).Rejected, totals(a).Rejected), cmp.Compare(totals(b).Admitted, totals(a).Admitted))
	})
}

func shareTotals(s evidence.Share) evidence.Totals { return s.Totals }

func ruleTotals(r evidence.Rule) evidence.Totals {
	return evidence.Totals{Admitted: r.Admitted, Rejected: r.Rejected}
}

// several returns shares, or none when the totals already tell the whole story.
func several(shares []evidence.Share) []evidence.Share {
	if len(shares) < 2 {
		return nil
	}
	return shares
}

// splitRules separates the rules that saw traffic from the names of the rest.
func splitRules(rules []evidence.Rule) (exercised []evidence.Rule, idle []string) {
	for _, rule := range rules {
		if rule.Admitted != 0 || rule.Rejected != 0 || rule.Charged != 0 || rule.Refunded != 0 || rule.Unenforced != 0 {
			exercised = append(exercised, rule)
		} else {
			idle = append(idle, rule.Name)
		}
	}
	return exercised, idle
}

// ruleTable gives each rule's limit in words if verbose, or if some rule has no
// peak to state it.
func ruleTable(rules []evidence.Rule, limit int, verbose, peaks bool) table {
	type rule = evidence.Rule
	return tabulate(mostRejectedIfOver(limit, rules, ruleTotals), limit, "rule",
		textColumn("Rule", labelKind, func(r rule) string { return name(r.Name) }),
		countColumn("Admitted", func(r rule) int64 { return r.Admitted }),
		countColumn("Rejected", func(r rule) int64 { return r.Rejected }),
		countColumn("Charged", func(r rule) int64 { return r.Charged }).
			when(func(r rule) bool { return r.Charged != 0 && r.Charged != r.Admitted }),
		rareColumn("Refunded", func(r rule) int64 { return r.Refunded }),
		rareColumn("Unenforced", func(r rule) int64 { return r.Unenforced }),
		textColumn("Peak", proseKind, func(r rule) string { return peakText(r.Peak) }).
			when(func(r rule) bool { return peaks && r.Peak != nil }),
		textColumn("Limit", proseKind, func(r rule) string { return r.Limit }).
			when(func(r rule) bool { return r.Limit != "" && (verbose || !peaks || r.Peak == nil) }),
	)
}

// peakText writes "120 in 2s (limit 60 per 1m)".
func peakText(p *evidence.Peak) string {
	if p == nil {
		return ""
	}
	amount := join(" ", number(p.Admitted), name(p.Unit))
	seen, limit := amount+" at once", number(p.Limit)
	if p.Within > 0 {
		seen = amount + " in " + span(p.Within)
	}
	if p.Window > 0 {
		limit = number(p.Limit-p.Burst) + " per " + span(p.Window)
	}
	if p.Monthly {
		limit = number(p.Limit) + " per month"
	}
	if p.Burst > 0 {
		limit += " plus a burst of " + number(p.Burst)
	}
	if limit += onPlan(p.Plan); p.AcrossReset {
		limit += "; across a reset"
	}
	if p.Sampled {
		limit += "; sampled"
	}
	return fmt.Sprintf("%s (limit %s)", seen, limit)
}

func onPlan(plan string) string {
	if plan == "" {
		return ""
	}
	return " on " + name(plan)
}

func checkTable(checks []evidence.Check, limit int) table {
	type check = evidence.Check
	if checks = foldDisturbed(checks); len(checks) > limit {
		// The checks left out must not be the ones that matter.
		urgency := map[evidence.Outcome]int{evidence.Failed: 2, evidence.Undecided: 1}
		checks = slices.SortedStableFunc(slices.Values(checks), func(a, b check) int {
			return urgency[b.Outcome] - urgency[a.Outcome]
		})
	}
	return tabulate(checks, limit, "check",
		textColumn("Outcome", outcomeKind, func(c check) string { return name(string(c.Outcome)) }),
		textColumn("Check", labelKind, func(c check) string { return name(c.Name) }),
		textColumn("Rule", labelKind, func(c check) string { return name(c.Rule) }),
		textColumn("Detail", proseKind, func(c check) string { return c.Detail }),
	)
}

// foldDisturbed gives one row, the last, to the checks that only await another's repair.
func foldDisturbed(checks []evidence.Check) (folded []evidence.Check) {
	var names []string
	for _, c := range checks {
		if c.Detail == evidence.Disturbed {
			names = append(names, name(c.Name))
		} else {
			folded = append(folded, c)
		}
	}
	if len(names) < 2 {
		return checks
	}
	others := fmt.Sprint(len(names), " others")
	return append(folded, evidence.Check{Name: others, Outcome: evidence.Undecided, Detail: evidence.Disturbed + ": " + strings.Join(slices.Compact(names), ", ")})
}

// exchangeTable gives bodies only if verbose, and requests only if they differ.
func exchangeTable(exchanges []evidence.Exchange, limit int, verbose bool) table {
	type exchange = evidence.Exchange
	request := func(e exchange) string { return name(e.Method + " " + e.Path) }
	return tabulate(exchanges, limit, "exchange",
		rareColumn("No.", func(e exchange) int64 { return int64(e.Seq) }),
		textColumn("Sent", numberKind, func(e exchange) string { return instant(e.Sent) }),
		textColumn("Took", numberKind, func(e exchange) string { return span(e.Received - e.Sent) }),
		textColumn("Identity", labelKind, func(e exchange) string { return name(e.Identity) }),
		rareColumn("Replica", func(e exchange) int64 { return int64(e.Replica) }),
		textColumn("Request", labelKind, request).
			when(func(e exchange) bool { return request(e) != request(exchanges[0]) }),
		textColumn("Status", labelKind, statusText),
		textColumn("Headers", wireKind, func(e exchange) string { return headerText(e.Header) }),
		textColumn("Body", wireKind, bodyText).
			when(func(e exchange) bool { return verbose && e.Body != "" }),
	)
}

func statusText(e evidence.Exchange) string {
	if e.Status == 0 {
		return clip(cmp.Or(e.Error, "no response"), 2*nameLength)
	}
	return strconv.Itoa(e.Status)
}

const headerSeparator = " | "

// headerText repeats a repeated header, since that may be the very fault.
func headerText(header map[string][]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[key] {
			lines = append(lines, name(key)+": "+clip(value, 2*nameLength))
		}
	}
	return strings.Join(lines, headerSeparator)
}

func bodyText(e evidence.Exchange) string {
	if e.BodyCut {
		return e.Body + "…"
	}
	return e.Body
}
