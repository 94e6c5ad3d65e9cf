package replay

import (
	"encoding/csv"
	"strings"
)

// splitCommon cuts `client ident user [time] "request" ...`.
func splitCommon(cells []string, line string, width int) []string {
	const anonymous = " - - ["
	var client, rest string
	ident, user := "-", "-"
	if i := strings.IndexByte(line, ' '); i > 0 && strings.HasPrefix(line[i:], anonymous) {
		client, rest = line[:i], line[i+len(anonymous):]
	} else {
		var head string
		head, rest, _ = strings.Cut(line, " [")
		client, ident, user = splitCommonHead(strings.TrimSpace(head))
	}
	end := strings.IndexByte(rest, ']')
	if end < 0 { // A time that is cut off may have lost its zone.
		return cells
	}
	return splitWords(append(cells, client, ident, user, rest[:end]), rest[end+1:], width)
}

// splitCommonHead allows for a virtual host or a syslog prefix before the client,
// a list of forwarded addresses in its place, and spaces in the user's name.
func splitCommonHead(head string) (client, ident, user string) {
	head = strings.ReplaceAll(head, ", ", ",")
	if before, user, found := strings.Cut(head, " - "); found {
		return before[strings.LastIndexByte(before, ' ')+1:], "-", user
	}
	client, head, _ = strings.Cut(head, " ")
	ident, user, _ = strings.Cut(head, " ")
	return client, ident, user
}

// splitWords cuts at spaces outside quotes. A backslash escapes a quote.
func splitWords(cells []string, line string, width int) []string {
	for len(cells) < width && line != "" {
		var end int
		switch line[0] {
		case ' ':
		case '"':
			line = line[1:]
			end = closingQuote(line)
			cells = append(cells, line[:end])
		default:
			if end = strings.IndexByte(line, ' '); end < 0 {
				end = len(line)
			}
			cells = append(cells, line[:end])
		}
		line = line[min(end+1, len(line)):]
	}
	return cells
}

func closingQuote(text string) int {
	for from := 0; ; {
		i := strings.IndexByte(text[from:], '"')
		if i < 0 {
			return len(text)
		}
		i += from
		escapes := 0
		for escapes < i && text[i-escapes-1] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
		from = i + 1
	}
}

// splitALB drops a creation time that is cut off, which would pass for an earlier one.
func splitALB(cells []string, line string, width int) []string {
	const creationTime = 21
	if cells = splitWords(cells, line, width); len(cells) == creationTime+1 && !strings.HasSuffix(cells[creationTime], "Z") {
		return cells[:creationTime]
	}
	return cells
}

// splitW3C cuts at tabs, as CloudFront writes, or else at spaces, as IIS does.
func splitW3C(cells []string, line string, width int) []string {
	if !strings.Contains(line, "\t") {
		return splitWords(cells, line, width)
	}
	for cell := range strings.SplitSeq(line, "\t") {
		if cells = append(cells, strings.TrimSpace(cell)); len(cells) >= width {
			break
		}
	}
	return cells
}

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
