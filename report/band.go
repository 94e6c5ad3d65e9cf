package report

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxValue bounds what is plotted to where float64 still counts in ones.
const maxValue = 1e15

// bandCharts returns a chart for each band with samples.
func bandCharts(r *evidence.Result) (violated, clean []chart) {
	for _, band := range r.Bands {
		switch {
		case slices.ContainsFunc(band.Samples, isViolation):
			violated = append(violated, bandChart(band, r.Timeline))
		case len(band.Samples) > 0:
			clean = append(clean, bandChart(band, r.Timeline))
		}
	}
	return violated, clean
}

func isViolation(s evidence.Sample) bool { return s.Violation }

// bandName writes "Retry-After", or "reset in RateLimit".
func bandName(band evidence.Band) string { return join(" in ", name(band.Quantity), name(band.Header)) }

func bandChart(band evidence.Band, t evidence.Timeline) chart {
	title, waits := bandName(band), band.Unit == "seconds"
	if waits {
		title += " against the true wait,"
	}
	return chart{
		title:   join(" under ", title, name(band.Rule)),
		caption: bandCaption(band),
		height:  240,
		compose: func(s *sheet) {
			points, timed := s.placeSamples(band.Samples, waits)
			points = thin(points, s.marks)
			low, high := valueRange(points)
			setCountAxis(&s.Y, abridge(cmp.Or(band.Unit, "value"), narrow.labelLength), low, high, countTicks)
			if s.Add(&plotter.Grid{Horizontal: gridLine}); timed {
				s.addMarkers(t)
			}
			s.addRanges(points)
			s.addPoints(points)
		},
	}
}

func bandCaption(band evidence.Band) string {
	samples, verdict := band.Samples, ", with no violation."
	if i := slices.IndexFunc(samples, isViolation); i >= 0 {
		verdict = ". The first violation is at " + instant(samples[i].At) + "."
	}
	caption := counted(max(band.Seen, len(samples)), "value") + " on one counter, from " + instant(samples[0].At) + verdict
	if band.Seen > len(samples) || len(samples) > wide.marks {
		caption += " Not all are drawn."
	}
	if band.Absolute {
		caption += " Each is an instant, shown as the time left until it."
	}
	return caption
}

// A point is a sample of bounded size, placed at x.
type point struct {
	evidence.Sample
	x float64
}

// placeSamples sets the horizontal axis and places samples on it: waits by time,
// unless they came in bursts, each of which would fall on one upright line. Counts
// move with each response, so they go in order.
func (s *sheet) placeSamples(samples []evidence.Sample, waits bool) (points []point, timed bool) {
	bound := func(v float64) float64 { return clamp(v, -maxValue, maxValue) }
	points = make([]point, len(samples))
	from, to := maxValue, -maxValue
	for i, sample := range samples {
		sample.Value, sample.Low, sample.High = bound(sample.Value), bound(sample.Low), bound(sample.High)
		points[i] = point{sample, bound(float64(sample.At))}
		from, to = min(from, points[i].x), max(to, points[i].x)
	}
	if waits && to > from && spreadOut(points, from, to) {
		margin := (to - from) / 50
		setTimeAxis(&s.X, from-margin, to+margin, s.ticks)
		return points, true
	}
	for i := range points {
		points[i].x = float64(i + 1)
	}
	setCountAxis(&s.X, "samples, in time order", 0, float64(len(points)+1), s.ticks)
	return points, false
}

// spreadOut reports whether points fill a third of the columns that they could.
func spreadOut(points []point, from, to float64) bool {
	const columns = 100
	filled := map[int]bool{}
	for _, p := range points {
		filled[int((p.x-from)/(to-from)*columns)] = true
	}
	return 3*len(filled) > min(len(points), columns)
}

// thin keeps at most limit points, evenly. It keeps a violation over its neighbours.
func thin(points []point, limit int) []point {
	var kept []point
	for chunk := range slices.Chunk(points, ceilDiv(len(points), limit)) {
		i := slices.IndexFunc(chunk, func(p point) bool { return p.Violation })
		kept = append(kept, chunk[max(i, 0)])
	}
	return kept
}

// valueRange covers every value and the allowed ranges, with room to spare.
func valueRange(points []point) (low, high float64) {
	low, high = maxValue, -maxValue
	ceiling := high
	for _, p := range points {
		low, high = min(low, p.Value, max(p.Low, 0)), max(high, p.Value, p.Low)
		ceiling = max(ceiling, p.High)
	}
	// Zero is the natural floor, unless it would flatten the values.
	if low < 1000*(high-low+1) {
		low = min(low, 0)
	}
	// A range that is open above would flatten everything else.
	high = max(high, min(ceiling, high+2*(high-low+1)))
	room := max(high-low, 1) / 20
	return low - room, high + room
}

// addRanges draws what the policy allowed and, where the run could tell, the true wait.
func (s *sheet) addRanges(points []point) {
	allowed, waits := boxes{least: 7}, boxes{least: 2}
	half := (s.X.Max - s.X.Min) / float64(len(points)+1) / 2
	for _, p := range points {
		if p.Low <= p.High {
			allowed.all = append(allowed.all, box{p.x - half, p.x + half, p.Low, p.High})
		}
		if from, to := p.Wait.From.Seconds(), p.Wait.To.Seconds(); from < to && to-from < (s.Y.Max-s.Y.Min)/10 {
			waits.all = append(waits.all, box{p.x - half, p.x + half, from, to})
		}
	}
	s.addBoxes("allowed", paleBlue, allowed)
	s.addBoxes("true wait, where the run could tell", grey, waits)
}

func (s *sheet) addPoints(points []point) {
	var legal, illegal plotter.XYs
	for _, p := range points {
		if p.Violation {
			illegal = append(illegal, plotter.XY{X: p.x, Y: p.Value})
		} else {
			legal = append(legal, plotter.XY{X: p.x, Y: p.Value})
		}
	}
	s.addGlyphs(key{"observed", "dot", blue}, draw.GlyphStyle{Shape: draw.CircleGlyph{}, Radius: s.fontSize / 6}, legal)
	s.addGlyphs(key{"violation", "triangle", vermilion}, draw.GlyphStyle{Shape: draw.PyramidGlyph{}, Radius: s.fontSize / 2.4}, illegal)
}

func (s *sheet) addGlyphs(k key, style draw.GlyphStyle, at plotter.XYs) {
	if len(at) > 0 {
		style.Color = k.colour
		s.add(k, &plotter.Scatter{XYs: at, GlyphStyle: style})
	}
}
