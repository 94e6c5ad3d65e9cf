package report

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
)

// wantSound renders r in every format, and checks what holds for any result.
func wantSound(t *testing.T, r *evidence.Result) {
	t.Helper()
	for format, write := range writers {
		output := render(t, write, r)
		if flat := strings.NewReplacer("\n", "", "\t", "").Replace(output); Plain(flat) != flat {
			t.Errorf("%s holds a control character or invalid UTF-8", format)
		}
		if r.Verdict != evidence.Pass && strings.Contains(output, "\nPASS") {
			t.Errorf("%s holds a forged line", format)
		}
		switch format {
		case "html":
			wantSoundPlots(t, output)
		case "csv":
			wantNoFormula(t, output)
		case "junit", "svg":
			if found := xmlElements(t, output); found["x-evil"]+found["script"] > 0 {
				t.Errorf("text made elements: %v", found)
			}
		}
	}
}

func TestHostileText(t *testing.T) { wantSound(t, withText(hostile)) }

func TestLongTextIsShortened(t *testing.T) {
	r := withText(strings.Repeat("long ", 20_000))
	for _, write := range []writer{Terminal, JUnit} {
		if size := len(render(t, write, r)); size > 30_000 {
			t.Errorf("wrote %d bytes", size)
		}
	}
}

func TestOddShapes(t *testing.T) {
	for _, fields := range []string{
		`"rules": null`,
		`"rules": [{}, null], "checks": [{}], "findings": [{"evidence": [{}]}], "bands": [{}, {"samples": [{}]}], "replicas": [{}, {}]`,
		`"totals": {"requests": 1, "admitted": 1}, "timeline": {"step_us": 1000, "admitted": [1]}`,
		`"timeline": {"step_us": 0, "admitted": [1, 2]}`,
		`"timeline": {"step_us": 7, "admitted": [1], "other": [-1, 2, 3]}, "rules": [{"peak": {"usage": [1, 2, 3, 4, 5]}}]`,
	} {
		t.Run(fields, func(t *testing.T) {
			r, err := Read(strings.NewReader(`{"version": 1, "mode": "attack", ` + fields + "}"))
			if err != nil {
				t.Fatal(err)
			}
			wantSound(t, r)
		})
	}
}

func TestOddNumbers(t *testing.T) {
	extremes := []int64{math.MinInt64, -1, 0, 1, 1e6, int64(maxStep), math.MaxInt64}
	for _, n := range extremes {
		t.Run(fmt.Sprint("all ", n), func(t *testing.T) { wantSound(t, withNumbers(func() int64 { return n })) })
	}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			wantSound(t, withNumbers(func() int64 { return extremes[random.IntN(len(extremes))] }))
		})
	}
}

func TestWritersRepeatThemselvesAndChangeNothing(t *testing.T) {
	for format, write := range writers {
		for _, build := range []func() *evidence.Result{boundaryBurst, failingAttack} {
			r := build()
			once, twice := render(t, write, r), render(t, write, r)
			if once != twice || !reflect.DeepEqual(r, build()) {
				t.Errorf("%s varies, or changed the result", format)
			}
		}
	}
}

func TestWritersReportAFailedWrite(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for format, write := range writers {
		if err := write(closed, boundaryBurst()); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}
