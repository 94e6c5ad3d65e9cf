package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A loadView is what a load run measured.
type loadView struct {
	Latency, Predicted table
	// The rest are sentences.
	Rate, Statuses, Errors, Gap string
}

func newLoadView(r *evidence.Result) *loadView {
	l := r.Load
	if l == nil {
		return nil
	}
	v := &loadView{Latency: latencyTable(l), Rate: "Rate: " + perSecond(l.Reached)}
	if l.Asked > 0 {
		v.Rate += ", of " + perSecond(l.Asked) + " asked"
	}
	if l.Passed > 0 {
		v.Rate += "; " + perSecond(l.Passed) + " admitted"
	}
	var statuses, kinds []string
	for _, status := range slices.Sorted(maps.Keys(l.Statuses)) {
		statuses = append(statuses, fmt.Sprintf("%d (%s)", status, number(l.Statuses[status])))
	}
	if statuses != nil {
		v.Statuses = prose("Statuses: " + strings.Join(statuses, ", "))
	}
	for _, kind := range slices.Sorted(maps.Keys(l.Errors)) {
		kinds = append(kinds, number(l.Errors[kind])+" "+name(kind))
	}
	if v.Errors = "Errors: none"; kinds != nil {
		v.Errors = prose("Errors: " + strings.Join(kinds, ", "))
	}
	if l.Abandoned > 0 {
		v.Errors += "; " + number(l.Abandoned) + " more had no answer yet when the run stopped"
	}
	if l.Predicted != nil {
		v.Predicted = predictedTable(l.Predicted.Totals, r.Totals)
		v.Gap = fmt.Sprintf("The admitted share is %.3f points from the simulation's.", math.Abs(admittedShare(r.Totals)-admittedShare(l.Predicted.Totals)))
	}
	return v
}

func (v *loadView) panels() []panel {
	if v == nil {
		return nil
	}
	return []panel{newPanel("latency", v.Latency, v.Rate, v.Statuses, v.Errors), newPanel("predicted", v.Predicted, v.Gap)}
}

func perSecond(rate float64) string {
	if rate < 100 {
		return fmt.Sprintf("%.3g/s", rate)
	}
	return number(int64(math.Round(min(rate, maxValue)))) + "/s"
}

func percent(part, whole int64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func admittedShare(t evidence.Totals) float64 { return percent(t.Admitted, t.Requests) }

func latencyTable(l *evidence.Load) table {
	type row struct {
		name string
		evidence.Latency
	}
	whole := cmp.Or(l.Completed, l.Admitted)
	rows := []row{{"admitted", whole}}
	if headers := l.Admitted.P99; whole.P99 > headers+headers/10+millisecond {
		rows = []row{{"admitted, to the last byte", whole}, {"admitted, to the headers", l.Admitted}}
	}
	for _, part := range l.Parts[:min(len(l.Parts), maxShareBars)] {
		rows = append(rows, row{"admitted: " + name(part.Name), part.Latency})
	}
	rows = append(rows, row{"rejected", l.Rejected})
	if l.Asked > 0 {
		rows = append(rows, row{"generator's lateness", l.Lateness})
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.Count == 0 })
	time := func(title string, pick func(row) evidence.Micros) column[row] {
		return textColumn(title, numberKind, func(r row) string { return pick(r).String() })
	}
	return tabulate(rows, len(rows), "row",
		textColumn("Time from when due", labelKind, func(r row) string { return r.name }),
		time("p50", func(r row) evidence.Micros { return r.P50 }),
		time("p90", func(r row) evidence.Micros { return r.P90 }),
		time("p99", func(r row) evidence.Micros { return r.P99 }),
		time("p99.9", func(r row) evidence.Micros { return r.P999 }),
		time("Max", func(r row) evidence.Micros { return r.Max }),
	)
}

func predictedTable(predicted, observed evidence.Totals) table {
	rows := []evidence.Share{{Name: "predicted", Totals: predicted}, {Name: "observed", Totals: observed}}
	return tabulate(rows, len(rows), "row",
		textColumn("Traffic", labelKind, func(s evidence.Share) string { return s.Name }),
		countColumn("Requests", func(s evidence.Share) int64 { return s.Requests }),
		countColumn("Admitted", func(s evidence.Share) int64 { return s.Admitted }),
		countColumn("Rejected", func(s evidence.Share) int64 { return s.Rejected }),
		textColumn("Admitted share", numberKind, func(s evidence.Share) string { return fmt.Sprintf("%.3f%%", admittedShare(s.Totals)) }),
	)
}
