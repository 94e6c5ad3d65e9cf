package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// CSV writes every table of r, and the series behind its plots, with one value on
// each line: table, row, column, value. No cell can be taken for a formula.
func CSV(w io.Writer, r *evidence.Result) error {
	v := newView(r, math.MaxInt, true)
	all := records{{"table", "row", "column", "value"}}
	all.addFacts("run", "", slices.Concat(known(fact{"Verdict", v.Verdict}, fact{"Summary", v.Summary}), runFacts(r)))
	all.addTable("totals", v.Totals)
	all.addFindings("findings", v.Findings)
	all.addFindings("rules", v.Explained)
	for _, s := range v.sections() {
		for _, p := range s.Panels {
			all.addTable(p.Name, p.Table)
			for _, remark := range p.Remarks {
				all.add(p.Name, "", "Remark", remark)
			}
		}
	}
	for i, note := range v.Notes {
		all.add("notes", strconv.Itoa(i+1), "Note", note)
	}
	if len(r.Compared) == 0 {
		all.addSeries("", r)
	}
	for _, policy := range compared(r) {
		all.addSeries(name(policy.PolicyName), &policy)
	}
	return csv.NewWriter(w).WriteAll(all)
}

type records [][]string

var (
	numeral = regexp.MustCompile(`^-?\d+(,\d{3})*(\.\d+)?$`)
	// Where the list separator is a semicolon, a spreadsheet begins a cell after each.
	formula = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@＝＋－＠])`)
)

// add takes Plain cells, and skips an empty value.
func (all *records) add(table, row, column, value string) {
	if value == "" {
		return
	}
	cells := []string{table, row, column, value}
	for i, cell := range cells {
		if numeral.MatchString(cell) {
			cells[i] = strings.ReplaceAll(cell, ",", "")
		} else {
			cells[i] = formula.ReplaceAllString(cell, "$1'$2")
		}
	}
	*all = append(*all, cells)
}

func (all *records) addFacts(table, row string, facts []fact) {
	for _, f := range facts {
		all.add(table, row, f.Label, f.Text)
	}
}

func (all *records) addFindings(table string, findings []finding) {
	for i, f := range findings {
		all.addFacts(table, strconv.Itoa(i+1), append([]fact{{"Subject", f.Subject}, {"Message", f.Message}}, f.Facts...))
	}
}

// addTable names each row by its first cell, if that is a label, and otherwise
// numbers it.
func (all *records) addTable(name string, t table) {
	for i, cells := range t.Rows {
		row := strconv.Itoa(i + 1)
		for j, cell := range cells {
			if j == 0 && t.Headings[0].Kind == labelKind {
				row = cell
			} else {
				all.add(name, row, t.Headings[j].Title, cell)
			}
		}
	}
}

// addSeries names the rows of a series over time by their seconds from the start.
func (all *records) addSeries(policy string, r *evidence.Result) {
	of := func(table string) string { return join(" of ", table, policy) }
	all.addTimeline(of("timeline"), r.Timeline)
	if r.Load != nil && r.Load.Predicted != nil {
		all.addTimeline(of("predicted timeline"), r.Load.Predicted.Timeline)
	}
	for _, rule := range evidence.Fullest(r.Rules) {
		all.addSteps(of("usage"), name(rule.Name), r.Timeline.Step, rule.Peak.Usage)
	}
	for _, d := range r.Demand {
		for _, b := range d.Bins {
			all.add(of("peaks under "+name(d.Rule)), fmt.Sprint(b.From, " to ", b.To), "Counters at a limit of "+number(d.Limit), strconv.Itoa(b.Counters))
		}
	}
	for _, band := range r.Bands {
		all.addBand(band)
	}
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func (all *records) addSteps(table, column string, step evidence.Micros, values []int64) {
	for i, n := range values {
		all.add(table, decimal(float64(i)*float64(step)/float64(second)), column, strconv.FormatInt(n, 10))
	}
}

func (all *records) addTimeline(table string, t evidence.Timeline) {
	all.addSteps(table, "Admitted", t.Step, t.Admitted)
	all.addSteps(table, "Rejected", t.Step, t.Rejected)
	all.addSteps(table, "Other", t.Step, t.Other)
	all.addSteps(table, "Overloaded", t.Step, t.Overloaded)
}

func (all *records) addBand(band evidence.Band) {
	table := join(" under ", bandName(band), name(band.Rule))
	for _, s := range band.Samples {
		facts := []fact{{"Value", decimal(s.Value)}, {"Low", decimal(s.Low)}, {"High", decimal(s.High)}, {"Violation", strconv.FormatBool(s.Violation)}}
		if s.Wait.From < s.Wait.To {
			facts = append(facts, fact{"Least true wait", decimal(s.Wait.From.Seconds())}, fact{"Most true wait", decimal(s.Wait.To.Seconds())})
		}
		all.addFacts(table, decimal(s.At.Seconds()), facts)
	}
}
