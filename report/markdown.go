package report

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxMarkdownBytes is under the 65,536 characters of a comment on GitHub.
const maxMarkdownBytes = 60_000

// Markdown writes a summary of r for a pull request, in GitHub's dialect. The
// answer and the findings are in sight, and the rest is folded away.
func Markdown(w io.Writer, r *evidence.Result) error {
	return writeWithin(w, maxMarkdownBytes, func(limit int) (string, error) { return newView(r, limit, false).markdown(), nil })
}

func (v view) markdown() string {
	blocks := []string{"### " + join(": ", escape(strings.ToUpper(v.Verdict)), escape(v.Title)), escape(v.Question), escape(v.Summary), v.Totals.markdown()}
	for _, f := range v.Findings {
		blocks = append(blocks, f.markdown())
	}
	blocks = append(blocks, v.MoreFindings)
	for _, s := range v.placed(abovePlots) {
		blocks = append(blocks, s.markdown())
	}
	var rules, notes []string
	for _, f := range v.Explained {
		rules = append(rules, f.markdown())
	}
	blocks = append(blocks, folded("Rules", join("\n\n", rules...)))
	for _, s := range slices.Concat(v.placed(belowPlots), v.placed(atEnd)) {
		blocks = append(blocks, folded(s.Title, s.markdown()))
	}
	for _, note := range v.Notes {
		notes = append(notes, "- "+escape(note))
	}
	return join("\n\n", append(blocks, folded("Notes", block(notes...)))...) + "\n"
}

func (s section) markdown() string {
	var blocks []string
	for _, p := range s.Panels {
		blocks = append(blocks, p.Table.markdown())
		for _, remark := range p.Remarks {
			blocks = append(blocks, escape(remark))
		}
	}
	return join("\n\n", blocks...)
}

func (f finding) markdown() string {
	var facts []string
	for _, item := range f.Facts {
		facts = append(facts, "- "+item.Label+": "+escape(item.Text))
	}
	return join("\n\n", "#### "+join(": ", escape(f.Subject), escape(f.Message)), block(facts...), folded("Evidence", f.Evidence.markdown()))
}

func (t table) markdown() string {
	if len(t.Rows) == 0 || len(t.Headings) == 0 {
		return ""
	}
	row := func(cells []string) string {
		var b strings.Builder
		for _, cell := range cells {
			b.WriteString("| " + escape(cell) + " ")
		}
		return b.String() + "|"
	}
	var alignments strings.Builder
	for _, h := range t.Headings {
		if h.Kind == numberKind {
			alignments.WriteString("--:|")
		} else {
			alignments.WriteString(":--|")
		}
	}
	lines := []string{row(t.titles()), "|" + alignments.String()}
	for _, cells := range t.Rows {
		lines = append(lines, row(cells))
	}
	return join("\n\n", block(lines...), t.Rest)
}

func folded(title, body string) string {
	if body == "" {
		return ""
	}
	return "<details><summary>" + title + "</summary>\n\n" + body + "\n\n</details>"
}

var (
	// A host makes links, mentions, emoji and formulas of these words whatever is
	// escaped, but leaves code alone.
	liveWord = regexp.MustCompile("[^ `|\\\\]*(?i:[@$]|[#!]\\d|gh-\\d|://|www\\.|:[\\w+-]+:)(?:[^ `|\\\\]*[^ `|\\\\,.;])?")
	// listMarker could begin a list, or a rule across the page.
	listMarker = regexp.MustCompile(`^(\d+)([.)]( |$))|^([-+])`)
	markup     = strings.NewReplacer(`\`, `\\`, "`", "\\`", "|", `\|`, "<", "&lt;", ">", `\>`, "&", `\&`,
		"*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "#", `\#`)
)

// escape returns Markdown that shows the Plain text s as it is.
func escape(s string) string {
	var b strings.Builder
	done := 0
	for _, word := range liveWord.FindAllStringIndex(s, -1) {
		b.WriteString(markup.Replace(s[done:word[0]]) + "`" + s[word[0]:word[1]] + "`")
		done = word[1]
	}
	return listMarker.ReplaceAllString(b.String()+markup.Replace(s[done:]), `$1\$2$4`)
}
