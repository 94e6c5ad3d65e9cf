package report

import (
	"fmt"
	"html"
	"image/color"
	"io"
	"slices"
	"strings"

	stdfont "golang.org/x/image/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/limitrig/limitrig/reference/evidence"
)

const (
	// maxPictureCharts keeps a picture quick to draw, and under 1 MB.
	maxPictureCharts = 8
	pictureMargin    = 20
	pictureDPI       = 96
)

// SVG writes the answer and the plots of r as one picture.
func SVG(w io.Writer, r *evidence.Result) error {
	p := newPicture(r)
	canvas := vgsvg.New(p.size())
	p.draw(draw.New(canvas))
	var b strings.Builder
	if _, err := canvas.WriteTo(&b); err != nil {
		return err
	}
	// vgsvg names one font, which a reader may not have. These two are as wide.
	head, body, _ := strings.Cut(b.String(), "<g ")
	_, err := fmt.Fprintf(w, "%s<title>%s</title>\n<style>text { font-family: 'Liberation Sans', Arial, Helvetica, sans-serif !important; }</style>\n<g %s",
		head, html.EscapeString(title(r)), body)
	return err
}

// PNG writes the same picture as SVG.
func PNG(w io.Writer, r *evidence.Result) error {
	p := newPicture(r)
	canvas := vgimg.NewWith(vgimg.UseWH(p.size()), vgimg.UseDPI(pictureDPI))
	p.draw(draw.New(boxing{canvas}))
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(w)
	return err
}

// A picture is strips, from the top down, each as wide as the wide layout.
type picture []strip

type strip struct {
	height vg.Length
	draw   func(draw.Canvas)
}

func newPicture(r *evidence.Result) picture {
	var p picture
	v := newView(r, 1, false)
	headline, details := splitSummary(v, r)
	if r.Mode != evidence.Simulation || r.Verdict != evidence.Pass { // That pass says nothing of the policy.
		headline = join(": ", strings.ToUpper(v.Verdict), headline)
	}
	p.addText(lettering(18, stdfont.WeightBold, ink), headline)
	p.addText(lettering(15, stdfont.WeightNormal, ink), details)
	small := lettering(wide.fontSize, stdfont.WeightNormal, muted)
	p.addText(small, join(". ", v.Title, v.Question))
	all, rest := first(charts(r), maxPictureCharts, "plot")
	for _, c := range all {
		s := newSheet(wide)
		c.compose(s)
		p = append(p, strip{height: 18})
		p.addText(lettering(15, stdfont.WeightBold, ink), c.title)
		p.addText(small, c.caption)
		p.addLegend(small, s.legend)
		p = append(p, strip{c.height, s.drawOn})
	}
	if len(all) == 0 {
		rest = "This result has nothing to plot."
	}
	p.addText(small, rest)
	return p
}

func (p picture) size() (width, height vg.Length) {
	for _, s := range p {
		height += s.height
	}
	return wide.width + 2*pictureMargin, height + 2*pictureMargin
}

func (p picture) draw(c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, pictureMargin, -pictureMargin, 0, -pictureMargin)
	for _, s := range p {
		if c.Min.Y = c.Max.Y - s.height; s.draw != nil {
			s.draw(c)
		}
		c.Max.Y = c.Min.Y
	}
}

// addText breaks s into lines that fit: between words, and within a very long one.
func (p *picture) addText(style text.Style, s string) {
	const longest = 40
	var pieces []string
	for word := range strings.FieldsSeq(s) {
		for piece := range slices.Chunk([]rune(word+" "), longest) {
			pieces = append(pieces, string(piece))
		}
	}
	for _, line := range flow(pieces, func(piece string) vg.Length { return breadth(style, piece) }) {
		*p = append(*p, strip{style.Font.Size * 1.45, func(c draw.Canvas) {
			c.FillText(style, vg.Point{X: c.Min.X, Y: c.Center().Y}, strings.TrimSpace(strings.Join(line, "")))
		}})
	}
}

func (p *picture) addLegend(style text.Style, legend []key) {
	width := func(k key) vg.Length { return breadth(style, k.Label) + 40 }
	for _, keys := range flow(legend, width) {
		*p = append(*p, strip{26, func(c draw.Canvas) {
			at := vg.Point{X: c.Min.X, Y: c.Center().Y}
			for _, k := range keys {
				k.draw(c, at.Add(vg.Point{X: 8}))
				c.FillText(style, at.Add(vg.Point{X: 21, Y: 1}), k.Label)
				at.X += width(k)
			}
		}})
	}
}

// flow breaks items into lines of the wide layout, with at least one item on each.
func flow[T any](items []T, width func(T) vg.Length) (lines [][]T) {
	var used vg.Length
	for _, item := range items {
		if used += width(item); lines == nil || used > wide.width {
			lines, used = append(lines, nil), width(item)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], item)
	}
	return lines
}

// draw draws the key's shape around a point, as the style sheet does on a page.
func (k key) draw(c draw.Canvas, at vg.Point) {
	stroke := draw.LineStyle{Color: k.colour, Width: 2}
	switch k.Shape {
	case "level":
		c.StrokeLine2(stroke, at.X-8, at.Y, at.X+8, at.Y)
	case "edge":
		stroke.Dashes = []vg.Length{4, 2}
		c.StrokeLine2(stroke, at.X, at.Y-8, at.X, at.Y+8)
	case "dot":
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: k.colour, Radius: 3.5, Shape: draw.CircleGlyph{}}, at)
	case "triangle":
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: k.colour, Radius: 7, Shape: draw.PyramidGlyph{}}, at)
	default:
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: k.colour, Radius: 7, Shape: draw.BoxGlyph{}}, at)
	}
}
