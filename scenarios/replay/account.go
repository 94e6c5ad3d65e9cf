package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// An account is what some lines of a log held besides their requests.
type account struct {
	lines, unreadable, skipped int
	problems                   []Problem
	// found names the first column that supplied each field.
	found     []string
	fractions bool
	// These are the first dates that prove each order, and that read both ways.
	dayFirst, monthFirst, ambiguous sighting
	// These are the first costs whose point may set thousands apart, and cannot.
	grouped, decimal sighting
}

type sighting struct {
	line int
	text string
}

func (a *account) noteDate(at stamp, date string) {
	first := &a.ambiguous
	switch at.shows {
	case DayFirst:
		first = &a.dayFirst
	case MonthFirst:
		first = &a.monthFirst
	}
	if first.line == 0 {
		*first = sighting{a.lines, strings.TrimRight(date, " T:,")}
	}
}

var groupedByPoint = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

// notePoint takes a cost from a table with semicolons, which is how spreadsheets
// save one where 1.200 is a whole number.
func (a *account) notePoint(cost string) {
	if a.decimal.line > 0 || !strings.Contains(cost, ".") {
		return
	}
	first := &a.decimal
	if groupedByPoint.MatchString(cost) {
		first = &a.grouped
	}
	if first.line == 0 {
		*first = sighting{a.lines, strings.Clone(cost)}
	}
}

// add takes in the account of the lines that follow.
func (a *account) add(next *account) {
	for _, p := range next.problems[:min(len(next.problems), shownProblems-len(a.problems))] {
		p.Line += a.lines
		a.problems = append(a.problems, p)
	}
	keep := func(first *sighting, later sighting) {
		if first.line == 0 && later.line > 0 {
			*first = sighting{a.lines + later.line, later.text}
		}
	}
	keep(&a.dayFirst, next.dayFirst)
	keep(&a.monthFirst, next.monthFirst)
	keep(&a.ambiguous, next.ambiguous)
	keep(&a.grouped, next.grouped)
	keep(&a.decimal, next.decimal)
	for i, column := range next.found {
		a.found[i] = cmp.Or(a.found[i], column)
	}
	a.lines += next.lines
	a.unreadable += next.unreadable
	a.skipped += next.skipped
	a.fractions = a.fractions || next.fractions
}

// check says why a whole log cannot be trusted, if it cannot.
func (a *account) check(requests int, format string) error {
	switch {
	case a.unreadable > requests:
		p := a.commonProblem()
		return fmt.Errorf("%d of %d lines cannot be read as %s, such as line %d, shaped %q: %s", a.unreadable, a.unreadable+requests, format, p.Line, p.Shape, p.Reason)
	case a.dayFirst.line > 0 && a.monthFirst.line > 0:
		return fmt.Errorf("line %d has the day first (%s) and line %d the month (%s); write all dates one way, such as 2026-03-04",
			a.dayFirst.line, yamlfile.Quote(a.dayFirst.text), a.monthFirst.line, yamlfile.Quote(a.monthFirst.text))
	case a.ambiguous.line > 0 && a.dayFirst.line == 0 && a.monthFirst.line == 0:
		return fmt.Errorf("line %d: the date %s may have the day or the month first, and no other line shows which; give --dates %s or --dates %s",
			a.ambiguous.line, yamlfile.Quote(a.ambiguous.text), DayFirst, MonthFirst)
	case a.grouped.line > 0 && a.decimal.line == 0:
		return fmt.Errorf("line %d: the point in the cost %s may set apart thousands or a fraction, and no other line shows which; "+
			"save the table without thousands separators, or with commas between its columns", a.grouped.line, a.grouped.text)
	}
	return nil
}

// commonProblem passes over a banner that is unreadable for a reason of its own.
func (a *account) commonProblem() Problem {
	for i, p := range a.problems[1:] {
		if p.Reason == a.problems[i].Reason {
			return a.problems[i]
		}
	}
	return a.problems[0]
}
