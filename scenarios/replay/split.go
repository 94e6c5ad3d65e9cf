package replay

import (
	"slices"
	"strconv"
	"strings"
)

// splitWords cuts at spaces outside quotes. A backslash escapes a quote.
func splitWords(cells []string, line string, width int) []string {
	for len(cells) < width && line != "" {
		var end int
		switch line[0] {
		case ' ':
		case '"':
			line = line[1:]
			end = closingQuote(line)
			cells = append(cells, unescape(line[:end]))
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

// unescape undoes the escapes of nginx and Apache, such as \x22 and \".
func unescape(text string) string {
	if strings.IndexByte(text, '\\') >= 0 {
		if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
			return plain
		}
	}
	return text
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

// splitEnvoy cuts `[time] "request" ...`.
func splitEnvoy(cells []string, line string, width int) []string {
	head, _, found := strings.Cut(line, `] "`)
	if !found {
		return cells
	}
	return splitWords(append(cells, head[strings.LastIndexByte(head, '[')+1:]), line[len(head)+1:], width)
}

// splitHAProxy cuts `client [time] frontend backend ... {captured|headers} "request"`.
// HAProxy escapes the quotes, braces and bars in what it logs.
func splitHAProxy(cells []string, line string, _ int) []string {
	head, time, rest, _ := cutAtTime(line)
	rest, request, _ := strings.Cut(strings.TrimPrefix(rest, " "), `"`)
	frontend, rest, _ := strings.Cut(rest, " ")
	if strings.HasSuffix(frontend, ":") { // It reports a connection that failed.
		return cells
	}
	backend, rest, _ := strings.Cut(rest, " ")
	cells = append(cells, withoutOrigin(head[strings.LastIndexByte(head, ' ')+1:]), time, strings.TrimSuffix(request, `"`), frontend, backend)
	_, rest, _ = strings.Cut(rest, "{")
	if captured, _, whole := strings.Cut(rest, "}"); whole {
		return slices.AppendSeq(cells, strings.SplitSeq(captured, "|"))
	}
	return cells
}
