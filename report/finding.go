package report

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxExchanges is the most evidence shown for one finding.
const maxExchanges = 12

// A finding is an evidence.Finding in Plain text.
type finding struct {
	Subject  string
	Message  string
	Facts    []fact
	Evidence table
}

// A fact is one labelled line.
type fact struct{ Label, Text string }

// known returns the facts that have a text.
func known(facts ...fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Text == "" })
}

func describeFinding(f evidence.Finding, verbose bool) finding {
	var often string
	if f.Count > 0 {
		often = counted(f.Count, "time")
	}
	return finding{
		Subject: subject(f.Check, f.Rule),
		Message: prose(f.Message),
		Facts: known(
			fact{"Clause", prose(f.Clause)},
			fact{"Allowed", prose(f.Allowed)},
			fact{"Seen", prose(f.Seen)},
			fact{"How often", often},
			fact{"Hint", prose(f.Hint)},
		),
		Evidence: exchangeTable(f.Evidence, maxExchanges, verbose),
	}
}

// subject names a check and its rule: "count (per-key)".
func subject(check, rule string) string {
	if rule == "" {
		return name(check)
	}
	return fmt.Sprintf("%s (%s)", name(check), name(rule))
}

// text returns f as lines for a fixed-width font.
func (f finding) text() string {
	lines := []string{join(": ", f.Subject, f.Message)}
	for _, item := range f.Facts {
		lines = append(lines, fmt.Sprintf("%-10s %s", item.Label+":", item.Text))
	}
	return join("\n  ", append(lines, f.Evidence.lines()...)...)
}
