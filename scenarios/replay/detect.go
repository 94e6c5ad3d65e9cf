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
	lines := firstLines(head)
	e := election{job: j, lines: lines}
	for i := 0; i < len(lines) && e.most <= len(lines)/2; i++ {
		e.consider(i)
	}
	switch {
	case e.most == 0 && strings.Contains(head, "\x00"):
		return nil, errors.New("it is not text; unpack or export it first (only gzip is read as it is)")
	case e.best != nil:
		return e.best, e.best.ofRequests().lacks(j.fields)
	}
	return nil, j.whyUnknown(head, e.nearest)
}

func firstLines(head string) (lines []string) {
	for line := range strings.Lines(head) {
		if lines = append(lines, trimLine(uncolour(line))); len(lines) == sampled {
			break
		}
	}
	return lines
}

// An election tries the formats that some lines show.
type election struct {
	*job
	lines []string
	tried []*format
	// best reads the most lines. nearest is the widest header that lacks a column.
	best, nearest *format
	most          int
	// headed says that a header has been found, so no later line is one.
	headed bool
}

func (e *election) try(formats ...*format) {
	for _, f := range formats {
		if n := e.reads(f, e.lines); n > e.most || e.best == nil {
			e.best, e.most = f, n
		}
	}
	e.tried = append(e.tried, formats...)
}

// consider tries what line i shows.
func (e *election) consider(i int) {
	line := e.lines[i]
	f := layoutOf(line, e.lines, e.tried)
	if !e.headed && strings.HasPrefix(line, w3cHeader) {
		f, e.headed = w3cFormat(line, i+1), true
	}
	if f != nil {
		f.bind(e.fields)
		e.try(append([]*format{f}, e.wrapped(f, e.lines)...)...)
	}
	for _, f := range tableFormats(line, i+1) {
		if !e.headed {
			e.considerHeader(f)
		}
	}
}

func (e *election) considerHeader(f *format) {
	found := e.wrapped(f, e.lines)
	if f.bind(e.fields); f.lacks(e.fields) == nil {
		if e.reads(f, append(make([]string, f.skip), f.header)) > 0 { // Columns given by number need no header.
			f.skip--
		}
		found = slices.Insert(found, 0, f)
	} else if e.nearest == nil || len(f.columns) > len(e.nearest.columns) {
		e.nearest = f
	}
	e.try(found...)
	e.headed = found != nil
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
	case nearest == nil:
		return unknown
	case nearest.mayBeData():
		return fmt.Errorf("%w. In a table without one, number the columns, as in --column time=1 --column client=2", unknown)
	}
	return fmt.Errorf("taking line %d as the header: %w", nearest.skip, nearest.lacks(j.fields))
}
