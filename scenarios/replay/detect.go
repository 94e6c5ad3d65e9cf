package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// sampled is how many lines, from the first, decide the format.
const sampled = 200

// detect picks the format that reads the most of the first lines, or else the one
// that shows first. Banners and a server's other messages are thus outvoted.
func (j *job) detect(head string) (*format, error) {
	if !strings.Contains(head, "\n") && strings.Contains(strings.TrimSpace(head), "\r") {
		return nil, errors.New("its lines end in a bare carriage return; save it with LF or CRLF line ends")
	}
	if tarMark := 257; len(head) > tarMark && strings.HasPrefix(head[tarMark:], "ustar") {
		return nil, errors.New("it is a tar archive; unpack it, and give the logs that it holds")
	}
	var lines []string
	for line := range strings.Lines(head) {
		if lines = append(lines, trimLine(uncolour(line))); len(lines) == sampled {
			break
		}
	}
	candidates, nearest := j.candidates(lines)
	var best *format
	most := -1
	for _, f := range candidates {
		if n := j.reads(f, lines); n > most {
			best, most = f, n
		}
	}
	if best != nil {
		return best, best.ofRequests().lacks(j.fields)
	}
	return nil, j.whyUnknown(head, nearest)
}

// candidates lists the formats that some line shows, bound, in the order of those
// lines. nearest is the widest header that lacks a column.
func (j *job) candidates(lines []string) (found []*format, nearest *format) {
	add := func(f *format) {
		f.bind(j.fields)
		found = append(append(found, f), j.wrapped(f, lines)...)
	}
	headed := false
	for i, line := range lines {
		if f := layoutOf(line, lines, found); f != nil {
			add(f)
		} else if !headed && strings.HasPrefix(line, w3cHeader) {
			headed = true
			add(w3cFormat(line, i+1))
		}
		for _, f := range tableFormats(line, i+1) {
			if headed {
				break
			}
			if f.bind(j.fields); f.lacks(j.fields) == nil {
				headed = true
				if f.skip--; j.reads(f, lines[:i+1]) == 0 { // Columns given by number need no header.
					f.skip++
				}
				found = append(found, f)
			} else if nearest == nil || len(f.columns) > len(nearest.columns) {
				nearest = f
			}
			if inner := j.wrapped(f, lines); inner != nil {
				found, headed = append(found, inner...), true
			}
		}
	}
	return found, nearest
}

// layoutOf returns the format that a line shows by itself, unless that is known.
func layoutOf(line string, lines []string, known []*format) *format {
	const longest = 2000 // of what a layout needs to see
	i := slices.IndexFunc(layouts, func(l layout) bool { return l.line.MatchString(line[:min(len(line), longest)]) })
	if i < 0 || slices.ContainsFunc(known, func(f *format) bool { return f.layout == &layouts[i] }) {
		return nil
	}
	f := layouts[i].of(lines)
	f.layout = &layouts[i]
	return f
}

// wrapped lists the formats of any logs that a collector has kept in a column of outer.
func (j *job) wrapped(outer *format, lines []string) (found []*format) {
	for _, message := range outer.find(messageColumns...) {
		wrapper := *outer
		wrapper.message, wrapper.layout = message, nil
		var messages []string
		for _, line := range lines[outer.skip:] {
			messages = append(messages, wrapper.unwrap(nil, line))
		}
		var inner []*format
		for _, line := range messages {
			if f := layoutOf(line, messages, inner); f != nil {
				f.bind(j.fields)
				w := wrapper
				w.inner, w.name = f, f.name+", in "+outer.name
				inner, found = append(inner, f), append(found, &w)
			}
		}
	}
	return found
}

// ofRequests is the format whose cells describe the requests.
func (f *format) ofRequests() *format {
	if f.inner != nil {
		return f.inner
	}
	return f
}

// reads counts the requests that f finds in some lines.
func (j *job) reads(f *format, lines []string) int {
	b := &block{job: j}
	b.use(f)
	_ = b.parse(strings.Join(lines, "\n"), f.skip) // The scan meets the error again.
	return len(b.requests)
}

func (j *job) whyUnknown(head string, nearest *format) error {
	const remedy = "give a common, combined, HAProxy, Envoy, ALB or CloudFront log, JSON lines, HAR, or CSV with a header"
	first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
	unknown := fmt.Errorf("it is in no known format, and begins like %q; %s", shape(first), remedy)
	switch {
	case strings.Contains(head, "\x00"):
		return errors.New("it is not text; unpack or export it first (only gzip is read as it is)")
	case nearest == nil:
		return unknown
	case nearest.mayBeData():
		return fmt.Errorf("%w. In a table without one, number the columns, as in --column time=1 --column client=2", unknown)
	}
	return fmt.Errorf("taking line %d as the header: %w", nearest.skip, nearest.lacks(j.fields))
}
