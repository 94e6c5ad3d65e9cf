package replay

import (
	"cmp"
	"encoding/csv"
	"slices"
	"strings"
)

// splitDelimited cuts a CSV record. Unlike encoding/csv it works on any line of a
// file alone, so a line cut off inside quotes does not swallow those after it.
func (f *format) splitDelimited(cells []string, line string, width int) []string {
	for len(cells) < width {
		quoted := ""
		if text := strings.TrimLeft(line, " "); strings.HasPrefix(text, `"`) {
			quoted, line = unquote(text[1:])
		}
		end := strings.IndexByte(line, f.delimiter)
		if end < 0 {
			return append(cells, strings.TrimSpace(quoted+line))
		}
		cells, line = append(cells, strings.TrimSpace(quoted+line[:end])), line[end+1:]
	}
	return cells
}

// unquote reads up to a closing quote, where a doubled quote stands for one.
func unquote(text string) (value, rest string) {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			if i++; i == len(text) || text[i] != '"' {
				return strings.ReplaceAll(text[:i-1], `""`, `"`), text[i:]
			}
		}
	}
	return text, ""
}

// maxRecord bounds a CSV record that has line breaks inside quotes.
const maxRecord = 16 << 10

func oddQuotes(text string) bool { return strings.Count(text, `"`)%2 == 1 }

// recordEnd returns the length of the CSV record that text begins with, given that
// of its first line. Lines are joined only if they make a whole, valid record.
func (f *format) recordEnd(text string, first int) int {
	if first > maxRecord || !oddQuotes(text[:first]) {
		return first
	}
	end := first
	for line := range strings.Lines(text[first:min(len(text), maxRecord)]) {
		if end += len(line); oddQuotes(line) {
			strict := csv.NewReader(strings.NewReader(text[:end]))
			strict.Comma, strict.FieldsPerRecord = rune(f.delimiter), len(f.columns)
			if _, err := strict.Read(); err == nil && strict.InputOffset() == int64(end) {
				return end
			}
			break
		}
	}
	return first
}

// blockEnd returns where to end a block so that no line or record is divided, or 0
// if text has no line end.
func (f *format) blockEnd(text string) int {
	end := strings.LastIndexByte(text, '\n') + 1
	if f.delimiter == 0 || end < 2*maxRecord || !strings.Contains(text[end-maxRecord:], `"`) {
		return end
	}
	at := 0
	for at < end-maxRecord {
		at += f.recordEnd(text[at:end], strings.IndexByte(text[at:], '\n')+1)
	}
	return at
}

var totalLabels = []string{"total", "totals", "grand total", "subtotal", "sum"}

func isTotalLabel(cell string) bool {
	cell = strings.TrimSuffix(cell, ":")
	return strings.HasSuffix(cell, " Total") ||
		slices.ContainsFunc(totalLabels, func(label string) bool { return len(label) == len(cell) && strings.EqualFold(label, cell) })
}

// isTotal reports whether the record in hand is one that a spreadsheet adds to its data.
func (b *block) isTotal(line string) bool {
	if !isTotalLabel(cmp.Or(b.cells...)) {
		return false
	}
	client, _ := b.value(clientField, line)
	return client == "" || isTotalLabel(client)
}
