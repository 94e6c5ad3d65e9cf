package report

import (
	"fmt"
	"html/template"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/limitrig/limitrig/reference/evidence"
)

// Data takes its colours from the Okabe-Ito palette, or is grey.
var (
	blue       = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	orange     = color.NRGBA{0xe6, 0x9f, 0x00, 0xff}
	vermilion  = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	skyBlue    = color.NRGBA{0x56, 0xb4, 0xe9, 0xff}
	paleBlue   = color.NRGBA{0x56, 0xb4, 0xe9, 0x70}
	purple     = color.NRGBA{0xcc, 0x79, 0xa7, 0xff}
	palePurple = color.NRGBA{0xcc, 0x79, 0xa7, 0x48}
	paleYellow = color.NRGBA{0xf0, 0xe4, 0x42, 0x40}
	paleGreen  = color.NRGBA{0x00, 0x9e, 0x73, 0x24}
	grey       = color.NRGBA{0x8c, 0x8c, 0x8c, 0xff}
	ink        = color.NRGBA{0x1f, 0x29, 0x33, 0xff}
	muted      = color.NRGBA{0x52, 0x60, 0x6d, 0xff}
	faint      = color.NRGBA{0xe4, 0xe7, 0xeb, 0xff}
)

// A layout is the room that a plot has. Each plot is drawn in two layouts and
// the style sheet shows one, because a wide plot shrunk to a phone is illegible.
type layout struct {
	width, fontSize vg.Length
	// The most ticks, bars or samples across the plot, and characters in a label.
	ticks, marks, labelLength int
}

var (
	wide   = layout{width: 960, fontSize: 13, ticks: 12, marks: 150, labelLength: 64}
	narrow = layout{width: 330, fontSize: 11, ticks: 5, marks: 75, labelLength: 28}
)

// A chart is a plot that is yet to be drawn. Its text is Plain.
type chart struct {
	title, caption string
	height         vg.Length
	// compose sets the axes and adds the data.
	compose func(*sheet)
}

// charts returns every chart that r has data for, in the order of the page. Violations
// come early, where a full page cannot crowd them out.
func charts(r *evidence.Result) []chart {
	if len(r.Compared) > 0 {
		return comparedCharts(r)
	}
	violated, clean := bandCharts(r)
	lead := min(len(violated), 1)
	return slices.Concat(violated[:lead], tradeOffCharts(r), demandCharts(r), trafficCharts(r), violated[lead:],
		latencyCharts(r.Load), courseCharts(r), usageCharts(r), clean, shareCharts("rule", ruleShares(r.Rules)), replicaCharts(r.Replicas))
}

// A figure is a drawn chart. The page sets its title and legend as HTML, where
// they wrap and can cover no data.
type figure struct {
	Title, Caption string
	Legend         []key
	Wide, Narrow   template.HTML
}

// A key is one entry of a legend. Shape is a CSS class.
type key struct {
	Label, Shape string
	colour       color.NRGBA
}

// Colour returns the key's colour for CSS.
func (k key) Colour() string {
	return fmt.Sprintf("#%02x%02x%02x%02x", k.colour.R, k.colour.G, k.colour.B, k.colour.A)
}

// A sheet is a chart being composed in one layout.
type sheet struct {
	*plot.Plot
	layout
	legend []key
	// reach is the least that the upright axis of a timeline rises to.
	reach float64
}

func (c chart) draw() (figure, error) {
	f := figure{Title: c.title, Caption: c.caption}
	var err error
	if f.Narrow, _, err = c.drawIn(narrow); err != nil {
		return f, err
	}
	f.Wide, f.Legend, err = c.drawIn(wide)
	return f, err
}

func (c chart) drawIn(l layout) (template.HTML, []key, error) {
	s := newSheet(l)
	c.compose(s)
	canvas := vgsvg.New(l.width, c.height)
	s.drawOn(draw.New(canvas))
	var b strings.Builder
	if _, err := canvas.WriteTo(&b); err != nil {
		return "", nil, err
	}
	// The XML prologue has no place inside HTML. The rest is safe as it stands:
	// vgsvg escapes labels, and ours are Plain.
	_, svg, _ := strings.Cut(b.String(), "<svg")
	return template.HTML("<svg" + svg), s.legend, nil
}

func (s *sheet) drawOn(c draw.Canvas) {
	s.spaceTicks()
	s.Draw(draw.Crop(c, 5, -4, 4, -4))
}

func newSheet(l layout) *sheet {
	p := plot.New()
	p.BackgroundColor = nil
	face := sans(l.fontSize)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = face, face
		axis.Label.TextStyle.Color, axis.Tick.Label.Color = muted, muted
		axis.Color, axis.Tick.Color = grey, grey
		axis.Label.Padding, axis.Tick.Length, axis.Padding = 6, 4, 0
	}
	return &sheet{Plot: p, layout: l}
}

var (
	gridLine = draw.LineStyle{Color: faint, Width: 1}
	inkLine  = draw.LineStyle{Color: ink, Width: 1.5}
)

// add draws plotters over what is there, under one key. Unlike Plot.Add, it
// leaves the axes as they were set.
func (s *sheet) add(k key, plotters ...plot.Plotter) {
	if len(plotters) == 0 {
		return
	}
	x, y := s.X, s.Y
	s.Add(plotters...)
	s.X, s.Y = x, y
	s.legend = append(s.legend, k)
}

// addBoxes adds b in the given colour, unless it is empty.
func (s *sheet) addBoxes(label string, colour color.NRGBA, b boxes) {
	if len(b.all) > 0 {
		b.colour = colour
		s.add(key{label, "box", colour}, b)
	}
}

// level is a line across the plot, and upright one from its foot to its top.
func (s *sheet) level(style draw.LineStyle, y float64) plot.Plotter {
	return &plotter.Line{XYs: plotter.XYs{{X: s.X.Min, Y: y}, {X: s.X.Max, Y: y}}, LineStyle: style}
}

func (s *sheet) upright(style draw.LineStyle, x float64) plot.Plotter {
	return &plotter.Line{XYs: plotter.XYs{{X: x, Y: s.Y.Min}, {X: x, Y: s.Y.Max}}, LineStyle: style}
}
