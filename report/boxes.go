package report

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A box is a rectangle in the units of the axes.
type box struct{ left, right, bottom, top float64 }

// boxes plots rectangles as one path, at a fraction of the size of a bar chart.
// Boxes are cut off at the axes.
type boxes struct {
	all    []box
	colour color.Color
	// least is the smallest width and height drawn, so that one request in a
	// million still shows.
	least vg.Length
}

// Plot implements plot.Plotter.
func (b boxes) Plot(c draw.Canvas, p *plot.Plot) {
	x := func(v float64) vg.Length { return c.X(clamp(p.X.Norm(v), 0, 1)) }
	y := func(v float64) vg.Length { return c.Y(clamp(p.Y.Norm(v), 0, 1)) }
	var path vg.Path
	for _, one := range slices.Backward(b.all) { // PNG's rasteriser searches each row from the left.
		var r vg.Rectangle
		r.Min.X, r.Max.X = b.widen(x(one.left), x(one.right))
		r.Min.Y, r.Max.Y = b.widen(y(one.bottom), y(one.top))
		path = append(path, r.Path()...)
	}
	c.SetColor(b.colour)
	c.Fill(path)
}

func (b boxes) widen(from, to vg.Length) (vg.Length, vg.Length) {
	short := max(0, b.least-(to-from))
	return from - short/2, to + short/2
}

// A series is one colour of a stack of bars.
type series struct {
	label  string
	colour color.NRGBA
	values []float64
}

// tallest returns the height of the tallest bar in a stack of equally long series.
func tallest(stack []series) float64 {
	var most float64
	for i := range stack[0].values {
		var height float64
		for _, s := range stack {
			height += s.values[i]
		}
		most = max(most, height)
	}
	return most
}

// addStack piles equally long series on one another. bar places the part of the
// i-th bar that lies between two heights.
func (s *sheet) addStack(stack []series, bar func(i int, from, to float64) box) {
	heights := make([]float64, len(stack[0].values))
	for _, layer := range stack {
		b := boxes{least: 1.5}
		for i, value := range layer.values {
			if value > 0 {
				b.all = append(b.all, bar(i, heights[i], heights[i]+value))
				heights[i] += value
			}
		}
		s.addBoxes(layer.label, layer.colour, b)
	}
}
