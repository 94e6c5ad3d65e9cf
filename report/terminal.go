package report

import (
	"io"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// Terminal writes r as short, aligned tables without colour. The last line is
// the verdict in capitals, if there is one, and the summary.
func Terminal(w io.Writer, r *evidence.Result) error {
	v := newView(r, maxRows, false)
	blocks := []string{
		block(v.Title, v.Question),
		block(v.Totals.lines()...),
		block(append(v.Rules.lines(), v.Idle)...),
		block(v.Groups.lines()...),
		block(v.Replicas.lines()...),
		block(v.Calls.lines()...),
		block(v.Losers.lines()...),
		v.Backend,
		v.Load.text(),
		block(v.Compared.lines()...),
	}
	for _, t := range append(v.Estimates, v.Checks) {
		blocks = append(blocks, block(t.lines()...))
	}
	for _, f := range v.Explained {
		blocks = append(blocks, f.text())
	}
	for _, f := range v.Findings {
		blocks = append(blocks, f.text())
	}
	blocks = append(blocks, v.MoreFindings, noteBlock(v.Notes), join(": ", strings.ToUpper(v.Verdict), v.Summary))
	_, err := io.WriteString(w, join("\n\n", blocks...)+"\n")
	return err
}

func block(lines ...string) string { return join("\n", lines...) }

func noteBlock(notes []string) string {
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = "Note: " + note
	}
	return block(lines...)
}
