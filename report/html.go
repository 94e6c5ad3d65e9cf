package report

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A page stays under maxPageBytes, of which plots may take maxPlotBytes. The
// rest holds at least one of everything, at its longest and fully escaped.
const (
	maxPageBytes = 1_000_000
	maxPlotBytes = 750_000
)

var (
	//go:embed page.html page.css
	pageFiles    embed.FS
	pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
		"headers": func(cell string) []string { return strings.Split(cell, headerSeparator) },
	}).ParseFS(pageFiles, "page.html", "page.css"))
)

type page struct {
	view
	// Headline is the first sentence of the summary, and Details the rest.
	Headline, Details string
	Badge             string
	Facts             []fact
	Figures           []figure
	// Above and Below stand on either side of the plots.
	Above, Below []section
	// MoreFigures remarks on the plots that did not fit.
	MoreFigures string
}

// HTML writes r as one self-contained page of under 1 MB, which runs no script
// and fetches nothing.
func HTML(w io.Writer, r *evidence.Result) error {
	p := page{Facts: runFacts(r), Badge: badge(r)}
	var err error
	if p.Figures, p.MoreFigures, err = drawCharts(charts(r)); err != nil {
		return fmt.Errorf("drawing the plots: %w", err)
	}
	return writeWithin(w, maxPageBytes, func(limit int) (string, error) {
		p.view = newView(r, limit, true)
		p.Headline, p.Details = splitSummary(p.view, r)
		p.Above, p.Below = p.placed(abovePlots), slices.Concat(p.placed(belowPlots), p.placed(atEnd))
		var b strings.Builder
		if err := pageTemplate.Execute(&b, p); err != nil {
			return "", fmt.Errorf("writing the result as HTML: %w", err)
		}
		return b.String(), nil
	})
}

// writeWithin shortens the lists of a document until it is under size bytes.
// Escaping can make text five times longer, so only rendering tells what fits.
func writeWithin(w io.Writer, size int, render func(limit int) (string, error)) error {
	for limit := maxRows; ; limit /= 2 {
		document, err := render(limit)
		if err != nil {
			return err
		}
		if len(document) < size || limit == 1 {
			_, err := io.WriteString(w, document)
			return err
		}
	}
}

// splitSummary parts the answer from what is said after it. An attack's summary may
// quote a target, and stays whole.
func splitSummary(v view, r *evidence.Result) (headline, details string) {
	if headline, details, several := strings.Cut(v.Summary, ". "); several && r.Mode != evidence.Attack {
		return headline + ".", details
	}
	return cmp.Or(v.Summary, v.Title), ""
}

// badge words the verdict. A simulation passes by going as its scenario expects,
// however badly the policy fares.
func badge(r *evidence.Result) string {
	if r.Mode == evidence.Simulation && r.Verdict == evidence.Pass && r.Tuning == nil {
		return "pass: as the scenario expects"
	}
	return cmp.Or(name(string(r.Verdict)), "result")
}

// drawCharts draws as many charts as fit in maxPlotBytes, and remarks on the rest.
func drawCharts(all []chart) (figures []figure, rest string, err error) {
	size := 0
	for i, c := range all {
		f, err := c.draw()
		if err != nil {
			return nil, "", err
		}
		if size += len(f.Wide) + len(f.Narrow); size > maxPlotBytes {
			return figures, "The data of " + counted(len(all)-i, "more plot") + " is in the JSON result.", nil
		}
		figures = append(figures, f)
	}
	return figures, "", nil
}

// runFacts returns what a reader needs in order to repeat the run.
func runFacts(r *evidence.Result) []fact {
	var seed, start string
	if r.Mode == evidence.Simulation {
		seed = strconv.FormatUint(r.Seed, 10)
	}
	if !r.Start.IsZero() {
		start = r.Start.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return known(
		fact{"Policy", prose(policyNames(r))},
		fact{"Scenario", prose(r.Scenario)},
		fact{"Targets", prose(strings.Join(r.Targets, ", "))},
		fact{"Start", start},
		fact{"Duration", span(r.Duration)},
		fact{"Seed", seed},
	)
}
