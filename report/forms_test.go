package report

import (
	"encoding/csv"
	"image/png"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestEscapeLeavesNoMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"60 per 1m (fixed), 1.5x":     "60 per 1m (fixed), 1.5x",
		"*a* _b_ ~c~ # d":             `\*a\* \_b\_ \~c\~ \# d`,
		"![x](y) <b>&amp;":            `!\[x\](y) &lt;b\>\&amp;`,
		"a|b\\|`c`":                   "a\\|b\\\\\\|\\`c\\`",
		"ask @team of #12 :tada: $x$": "ask `@team` of `#12` `:tada:` `$x$`",
		"http://a.test/* WWW.a.test":  "`http://a.test/*` `WWW.a.test`",
		"`@a`<b>|@c":                  "\\``@a`\\`&lt;b\\>\\|`@c`",
		"1. one":                      `1\. one`,
		"---":                         `\---`,
	} {
		if got := escape(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestMarkdownShowsTheAnswerBeforeWhatIsFolded(t *testing.T) {
	inSight, rest, _ := strings.Cut(render(t, Markdown, failingAttack()), "<details>")
	wantAll(t, inSight, "### FAIL: Attack on GET `http://127.0.0.1:8080/orders`", "Retry-After is too short.",
		"| Requests | Admitted | Rejected | Unknown |\n|--:|--:|--:|--:|\n| 10,509 |", "A punctual retry is refused.", "- Allowed: 49 to 51")
	wantAll(t, rest, "| 10.500s |", "| failed | header:Retry-After |", "| per-address |", "- Window 60 s")
}

func TestMarkdownFitsInAComment(t *testing.T) {
	r := withText(strings.Repeat("<", 2*proseLength))
	r.Findings, r.Checks = slices.Repeat(r.Findings, 20), slices.Repeat(r.Checks, 100)
	if document := render(t, Markdown, r); len(document) > 65_536 || !strings.Contains(document, "more findings in the JSON") {
		t.Errorf("the summary has %d bytes, or does not say what it left out", len(document))
	}
}

func readCSV(t *testing.T, source string, separator rune) [][]string {
	t.Helper()
	reader := csv.NewReader(strings.NewReader(source))
	if reader.Comma = separator; separator != ',' {
		reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	}
	lines, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func wantNoFormula(t *testing.T, source string) {
	t.Helper()
	for _, cell := range slices.Concat(slices.Concat(readCSV(t, source, ','), readCSV(t, source, ';'))...) {
		cell = strings.TrimLeft(cell, ` "`)
		if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(cell, "=+-@") == 0 {
			t.Fatalf("%q could be taken for a formula", cell)
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for _, text := range []string{"=1+1", " +A1", "-1+A1", "@SUM(A1)", "\t=A1", `a;"=A1`, "a\n=A1", `a",=A1`} {
		wantNoFormula(t, render(t, CSV, withText(text)))
	}
}

func TestCSVHoldsTablesAndSeries(t *testing.T) {
	wantAll(t, render(t, CSV, failingAttack()), "table,row,column,value\nrun,,Verdict,fail\n", "\ntotals,1,Requests,10509\n",
		"\nrules,per-key,Rejected,2800\n", "\nchecks,2,Outcome,failed\n", "\nfindings,1,Seen,1\n", "\nRetry-After under per-key,10.5,Violation,true\n")
	wantAll(t, render(t, CSV, boundaryBurst()), "\ntimeline,59,Admitted,60\n", "\nusage,60,per-key,120\n")
}

func TestSVGStandsAlone(t *testing.T) {
	wantAll(t, render(t, SVG, boundaryBurst()), ">One caller got 120", ">Requests over time<", ">window edge<", ">limit of 60<", "(seconds)<", "fill:#FFFFFF")
	wantAll(t, render(t, SVG, &evidence.Result{}), "nothing to plot")
}

func TestPNGShowsTheBars(t *testing.T) {
	picture, err := png.Decode(strings.NewReader(render(t, PNG, boundaryBurst())))
	if err != nil {
		t.Fatal(err)
	}
	// Both plots have bars just after the middle, where the window ends.
	var admitted, over int
	for y := range picture.Bounds().Dy() {
		for x := picture.Bounds().Dx() / 2; x < picture.Bounds().Dx()*6/10; x++ {
			switch r, _, b, _ := picture.At(x, y).RGBA(); {
			case r>>8 == uint32(blue.R) && b>>8 == uint32(blue.B):
				admitted++
			case r>>8 == uint32(vermilion.R) && b>>8 == uint32(vermilion.B):
				over++
			}
		}
	}
	if admitted < 1000 || over < 1000 {
		t.Errorf("%d pixels show admissions, and %d usage over the limit", admitted, over)
	}
}

func TestPicturesStayUnderOneMegabyte(t *testing.T) {
	r := withText(hostile)
	r.Bands = slices.Repeat(r.Bands, 100)
	for _, write := range []writer{SVG, PNG} {
		if size := len(render(t, write, r)); size >= 1_000_000 {
			t.Errorf("the picture has %d bytes", size)
		}
	}
}

func TestPNGShowsThatItLacksALetter(t *testing.T) {
	draw := func(summary string) string { return render(t, PNG, &evidence.Result{Summary: summary}) }
	if draw("rule 検索") != draw("rule □□") || draw("rule 検索") == draw("rule") {
		t.Error("letters that the font lacks are not drawn as boxes")
	}
}

func TestAFailedSimulationOpensWithWhatFailed(t *testing.T) {
	r := boundaryBurst()
	r.Verdict = evidence.Fail
	r.Checks = []evidence.Check{{Name: "requests", Outcome: evidence.Passed}, {Name: "peak", Rule: "per-key", Outcome: evidence.Failed, Detail: "expected 60, seen 120"}}
	wantAll(t, render(t, HTML, r), "<h1>The expectation on peak (per-key) is not met: expected 60, seen 120.</h1>")
}

func TestWhatIsLeftOutRejectedLeast(t *testing.T) {
	r := boundaryBurst()
	r.Rules = append(slices.Repeat(r.Rules[:1], maxRows), evidence.Rule{Name: strings.Repeat("long-", 20) + "last", Rejected: 1})
	wantAll(t, render(t, Terminal, r), "long-last", "1 more rule")
}

func TestWideLettersKeepColumnsInLine(t *testing.T) {
	rows := table{Headings: []heading{{"Rule", labelKind}, {"N", numberKind}}, Rows: [][]string{{"検索", "1"}}}.lines()
	if rows[0] != "Rule  N" || rows[1] != "検索  1" {
		t.Errorf("got %q", rows)
	}
}
