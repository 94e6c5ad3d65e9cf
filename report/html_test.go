package report

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/limitrig/limitrig/reference/evidence"
)

var svgPattern = regexp.MustCompile(`(?s)<svg.*?</svg>`)

// A parsedPage is what a browser makes of a page.
type parsedPage struct {
	// markup counts elements by name, and attributes as "element@attribute".
	markup map[string]int
	text   string
}

func parsePage(t *testing.T, source string) parsedPage {
	t.Helper()
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		t.Fatal(err)
	}
	markup := map[string]int{}
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			markup[node.Data]++
		} else if node.Type == html.TextNode && node.Parent.Data != "style" && strings.TrimSpace(node.Data) != "" {
			text.WriteString(node.Data + "\n")
		}
		for _, attribute := range node.Attr {
			markup[node.Data+"@"+attribute.Key]++
		}
	}
	return parsedPage{markup, text.String()}
}

// wantOnlyText checks that a page of hostile text has the markup of a harmless one.
func wantOnlyText(t *testing.T, source string) {
	t.Helper()
	got, want := parsePage(t, source), parsePage(t, render(t, HTML, withText("harmless")))
	if !maps.Equal(got.markup, want.markup) {
		t.Errorf("hostile text changed the markup:\ngot  %v\nwant %v", got.markup, want.markup)
	}
	wantAll(t, got.text, Plain(hostile))
}

func TestHTMLKeepsHostileTextAsText(t *testing.T) {
	wantOnlyText(t, render(t, HTML, withText(hostile)))
}

func TestManyFindingsAreFoldedAboveThePlots(t *testing.T) {
	r := failingAttack()
	r.Findings = slices.Repeat(r.Findings, 13)
	_, rest, _ := strings.Cut(render(t, HTML, r), "<details><summary>3 more</summary>")
	if folded, after, _ := strings.Cut(rest, "</details>"); strings.Count(folded, "<article") != 3 || !strings.Contains(after, "<figure") {
		t.Errorf("the fold holds %s", folded)
	}
}

func TestHTMLOrder(t *testing.T) {
	rest := parsePage(t, render(t, HTML, failingAttack())).text
	for _, part := range []string{
		"\nfail\nRetry-After is too short.", "A punctual retry", `{"error":"slow down"}`,
		"Retry-After against the true wait, under per-key", "violation\n", "Requests over time", "outage", "X-RateLimit-Remaining under per-key",
		"Requests by rule", "Requests by replica", "Checks", "Traffic", "Window 60 s",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order", part)
		}
	}
}

func TestHTMLIsSelfContained(t *testing.T) {
	fetching := regexp.MustCompile(`(?i)<script|<link|\b(src|href)=|url\(|@import|ZgotmplZ`)
	if found := fetching.FindString(render(t, HTML, withText("x"))); found != "" {
		t.Errorf("the page holds %q", found)
	}
}

func TestHTMLStaysUnderOneMegabyte(t *testing.T) {
	r := withText(strings.Repeat(`"`, 2*proseLength))
	r.Findings[0].Evidence = slices.Repeat(r.Findings[0].Evidence[:1], 20)
	r.Findings, r.Checks, r.Notes = slices.Repeat(r.Findings, 20), slices.Repeat(r.Checks, 100), slices.Repeat(r.Notes, 300)
	r.Rules, r.Replicas, r.Bands = slices.Repeat(r.Rules, 100), slices.Repeat(r.Replicas, 200), slices.Repeat(r.Bands, 100)
	r.Timeline.Admitted = slices.Repeat(r.Timeline.Admitted, 100)
	r.Timeline.Edges = slices.Repeat([]evidence.Micros{minute}, 10_000)
	source := render(t, HTML, r)
	if len(source) >= 1_000_000 {
		t.Errorf("the page has %d bytes", len(source))
	}
	wantAll(t, source, "more findings in the JSON result", "more plots", "Requests over time")
}

func BenchmarkHTML(b *testing.B) {
	r := failingAttack()
	for b.Loop() {
		render(b, HTML, r)
	}
}
