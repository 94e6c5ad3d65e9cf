package report

import (
	"image/color"
	"strings"
	"unicode/utf8"

	stdfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func lettering(size vg.Length, weight stdfont.Weight, colour color.Color) text.Style {
	face := sans(size)
	face.Weight = weight
	return text.Style{Color: colour, Font: face, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler}
}

// breadth allows for wide letters, which a reader's font has and ours lacks.
func breadth(style text.Style, s string) vg.Length {
	return style.Width(s) + style.Font.Size/4*vg.Length(columns(s)-utf8.RuneCountInString(s))
}

// A boxing canvas draws a box for a letter that its font lacks, and not nothing.
type boxing struct{ vg.CanvasSizer }

// FillString implements vg.Canvas.
func (b boxing) FillString(face font.Face, at vg.Point, s string) {
	b.CanvasSizer.FillString(face, at, strings.Map(func(r rune) rune {
		if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 {
			return '□'
		}
		return r
	}, s))
}
