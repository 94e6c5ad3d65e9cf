package report

import "slices"

// A section is tables under one title. Every form of report shows them all.
type section struct {
	Title  string
	place  position
	Panels []panel
}

// A position is where a section stands on a page.
type position int

const (
	abovePlots position = iota
	belowPlots
	atEnd
)

// A panel is a table, sentences about it, or both.
type panel struct {
	// Name says what the table holds, where there is no title above it.
	Name    string
	Table   table
	Remarks []string
}

func newPanel(name string, t table, remarks ...string) panel {
	remarks = slices.DeleteFunc(append([]string{t.Rest}, remarks...), func(s string) bool { return s == "" })
	t.Rest = ""
	return panel{name, t, remarks}
}

func (p panel) text() string { return block(append(p.Table.lines(), p.Remarks...)...) }

// sections returns those that have something to say, in the order of a terminal.
func (v view) sections() []section {
	var estimates []panel
	for _, t := range v.Estimates {
		estimates = append(estimates, newPanel("seeds", t))
	}
	all := []section{
		{"Logs", atEnd, slices.Clone(v.logs)},
		{"Traffic", atEnd, []panel{
			newPanel("rules", v.Rules, v.Unjudged, v.Idle), newPanel("groups", v.Groups), newPanel("plans", v.Plans), newPanel("replicas", v.Replicas), newPanel("backend", table{}, v.Backend),
		}},
		{"Clients", atEnd, []panel{newPanel("calls", v.Calls), newPanel("clients", v.Losers)}},
		{"Who gets hurt", belowPlots, slices.Clone(v.hurt)},
		{"Trade-off", belowPlots, slices.Clone(v.tradeOff)},
		{"Load", abovePlots, v.Load.panels()},
		{"Side by side", abovePlots, []panel{newPanel("compared", v.Compared)}},
		{"Over seeds", atEnd, estimates},
		{"Checks", belowPlots, []panel{newPanel("checks", v.Checks)}},
	}
	for i := range all {
		all[i].Panels = slices.DeleteFunc(all[i].Panels, func(p panel) bool { return len(p.Table.Rows)+len(p.Remarks) == 0 })
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.Panels) == 0 })
}

// placed returns the sections at one position.
func (v view) placed(at position) []section {
	return slices.DeleteFunc(v.sections(), func(s section) bool { return s.place != at })
}
