package report

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/limitrig/limitrig/reference/evidence"
)

// Terminal writes r as short, aligned tables. The last line is the verdict in
// capitals, if there is one, and the summary.
func Terminal(w io.Writer, r *evidence.Result) error {
	v := newView(r, maxRows, false)
	blocks := []string{block(v.Title, v.Question), block(v.Totals.lines()...)}
	for _, s := range v.sections() {
		for _, p := range s.Panels {
			blocks = append(blocks, p.text())
		}
	}
	for _, f := range v.Explained {
		blocks = append(blocks, f.text())
	}
	for _, f := range v.Findings {
		blocks = append(blocks, f.text())
	}
	blocks = append(blocks, v.MoreFindings, noteBlock(v.Notes), join(": ", verdictFor(isTerminal(w), v.Verdict), v.Summary))
	_, err := io.WriteString(w, join("\n\n", blocks...)+"\n")
	return err
}

// verdictColours are ANSI codes: bold, and green, red or yellow.
var verdictColours = map[evidence.Verdict]string{evidence.Pass: "1;32", evidence.Fail: "1;31", evidence.Inconclusive: "1;33"}

// verdictFor colours the verdict on a terminal that says what it is, unless
// NO_COLOR is set.
func verdictFor(terminal bool, verdict string) string {
	colour, kind := verdictColours[evidence.Verdict(verdict)], os.Getenv("TERM")
	if colour == "" || kind == "" || kind == "dumb" || os.Getenv("NO_COLOR") != "" || !terminal {
		return strings.ToUpper(verdict)
	}
	return "\x1b[" + colour + "m" + strings.ToUpper(verdict) + "\x1b[0m"
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func block(lines ...string) string { return join("\n", lines...) }

func noteBlock(notes []string) string {
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = "Note: " + note
	}
	return block(lines...)
}
