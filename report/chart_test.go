package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestBoundaryBurstBarsAreVisible(t *testing.T) {
	f, err := charts(boundaryBurst())[0].draw()
	if err != nil {
		t.Fatal(err)
	}
	rectangle := regexp.MustCompile(`M([\d.]+),[\d.]+L([\d.]+),`)
	for _, svg := range []string{string(f.Wide), string(f.Narrow)} {
		before, _, _ := strings.Cut(svg, "fill:#0072B2")
		if !strings.Contains(before, "stroke-dasharray") {
			t.Error("the window edge is not drawn beneath the bars")
		}
		bars := rectangle.FindAllStringSubmatch(before[strings.LastIndex(before, "<path"):], -1)
		if len(bars) != 2 {
			t.Fatalf("got %d bars, want one on either side of the edge", len(bars))
		}
		for _, bar := range bars {
			left, _ := strconv.ParseFloat(bar[1], 64)
			right, _ := strconv.ParseFloat(bar[2], 64)
			if right-left < 3 {
				t.Errorf("a bar spans only %g to %g", left, right)
			}
		}
	}
}

func tickLabels(axis plot.Axis) string {
	var labels []string
	for _, tick := range axis.Tick.Marker.Ticks(axis.Min, axis.Max) {
		labels = append(labels, tick.Label)
	}
	return strings.Join(labels, " ")
}

func TestTimeAxis(t *testing.T) {
	for end, want := range map[evidence.Micros]string{
		3 * millisecond: "(milliseconds) 0 1 2 3",
		2 * minute:      "(seconds) 0 30 60 90 120",
		hour:            "(minutes) 0 15 30 45 60",
		day:             "(hours) 0 6 12 18 24",
		92 * day:        "(days) 0 20 40 60 80",
	} {
		var axis plot.Axis
		setTimeAxis(&axis, 0, float64(end), 5)
		wantAll(t, axis.Label.Text+" "+tickLabels(axis), want)
	}
}

func TestCountAxis(t *testing.T) {
	for top, want := range map[float64]string{0: "0 1", 2.5: "0 1 2", 4200: "0 1,000 2,000 3,000 4,000", 2e6: "0 500,000 1M 1.5M 2M"} {
		var axis plot.Axis
		setCountAxis(&axis, "requests", 0, top, 5)
		if got := tickLabels(axis); got != want {
			t.Errorf("up to %g: got %q, want %q", top, got, want)
		}
	}
}

func TestBinsLoseNoRequest(t *testing.T) {
	b := newBins(500*millisecond, 241, 75)
	got := b.sum(500*millisecond, slices.Repeat([]int64{1}, 241))
	if want := append(slices.Repeat([]float64{4}, 60), 1); !slices.Equal(got, want) || b.widthText() != "2s" {
		t.Errorf("got %v per %s, want %v per 2s", got, b.widthText(), want)
	}
}

func TestThinKeepsALoneViolation(t *testing.T) {
	points := make([]point, 1000)
	points[777].Violation = true
	if kept := thin(points, 75); len(kept) > 75 || !slices.Contains(kept, points[777]) {
		t.Errorf("kept %d points: %v", len(kept), kept)
	}
}

func TestValueRangeIsNotFlattened(t *testing.T) {
	for _, sample := range []evidence.Sample{
		{Value: 1.8e9, Low: 1.8e9 - 1, High: 1.8e9 + 1},
		{Value: 5, Low: -maxValue, High: maxValue},
	} {
		if low, high := valueRange([]point{{Sample: sample}}); low >= sample.Value || high <= sample.Value || high-low > 30 {
			t.Errorf("%+v is drawn from %g to %g", sample, low, high)
		}
	}
}

func TestUsageChartsPickTheFullestRules(t *testing.T) {
	r := &evidence.Result{Timeline: evidence.NewTimeline(second)}
	for _, used := range []int64{10, 200, 50, 100} {
		r.Rules = append(r.Rules, evidence.Rule{Name: fmt.Sprint(used), Peak: &evidence.Peak{Admitted: used, Limit: 100, Usage: []int64{used}}})
	}
	var got []string
	for _, c := range usageCharts(r) {
		got = append(got, strings.Fields(c.title)[2])
	}
	if want := []string{"200", "100", "50"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSamplesThatAreNotNumbers(t *testing.T) {
	samples := []evidence.Sample{{Value: math.NaN(), Low: math.Inf(-1), High: math.Inf(1)}}
	wantSoundPlots(t, render(t, HTML, &evidence.Result{Bands: []evidence.Band{{Samples: samples}}}))
}

func wantSoundPlots(t *testing.T, source string) {
	t.Helper()
	for _, svg := range svgPattern.FindAllString(source, -1) {
		xmlElements(t, svg)
		if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Fatalf("a plot holds a coordinate that is not a number:\n%.2000s", svg)
		}
	}
}

func TestLatencyIsInAUnitThatFits(t *testing.T) {
	for slowest, want := range map[evidence.Micros]string{400: "microseconds 0 100 200 300 400", 50 * millisecond: "milliseconds 0 10 20 30 40 50"} {
		s := newSheet(wide)
		latencyCharts(&evidence.Load{Rejected: evidence.Latency{P50: 1, Max: slowest}})[0].compose(s)
		if got := s.Y.Label.Text + " " + tickLabels(s.Y); got != want || len(s.legend) != 1 || s.legend[0].Label != "rejected" {
			t.Errorf("got %q with %v, want %q with rejections alone", got, s.legend, want)
		}
	}
}

func TestEveryAxisHasTicksWithRoom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		from := math.Floor(math.Pow(10, 9*random.Float64()))
		to := from + 2 + math.Floor(math.Pow(10, 9*random.Float64()*random.Float64()))
		for _, l := range []layout{wide, narrow} {
			for kind, set := range map[string]func(*plot.Axis){
				"count": func(a *plot.Axis) { setCountAxis(a, "", from, to, l.ticks) },
				"time":  func(a *plot.Axis) { setTimeAxis(a, 1000*from, 1000*to, l.ticks) },
				"log":   func(a *plot.Axis) { setLogAxis(a, "", math.Log10(from), math.Log10(to), l.ticks) },
			} {
				s := newSheet(l)
				set(&s.X)
				s.spaceTicks()
				labels := strings.Fields(tickLabels(s.X))
				if len(labels) < 2 || len(slices.Compact(slices.Clone(labels))) < len(labels) || s.X.Tick.Label.Width(strings.Join(labels, " ")) > l.width {
					t.Fatalf("a %s axis from %g to %g, %g wide, has the ticks %v", kind, from, to, l.width, labels)
				}
			}
		}
	}
}

func legendOf(c chart) string {
	s := newSheet(wide)
	c.compose(s)
	var labels []string
	for _, k := range s.legend {
		labels = append(labels, k.Label)
	}
	return strings.Join(labels, "; ")
}

func TestLivePlotsMarkEdgesAndOutages(t *testing.T) {
	r := failingAttack()
	r.Rules[0].Peak = boundaryBurst().Rules[0].Peak
	r.Timeline.Edges = []evidence.Micros{5 * second}
	r.Timeline.Outages, r.Timeline.Unjudged = []evidence.Span{{From: 10 * second, To: 20 * second}}, []evidence.Span{{From: 20 * second, To: 23 * second}}
	all := charts(r)
	for _, c := range all[:3] { // The wait, the traffic and the usage.
		wantAll(t, legendOf(c), "outage; recovery or other event, not judged; window edge")
	}
	wantAll(t, legendOf(all[0]), "allowed; true wait", "violation")
}

func TestAShortLastBarIsDrawnShort(t *testing.T) {
	if left, right := newBins(second, 61, 31).extent(30); left != float64(60*second) || right != float64(61*second) {
		t.Errorf("it runs from %g to %g", left, right)
	}
}
