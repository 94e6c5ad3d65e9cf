package replay

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unsafe"
)

// MaxLine is the length in bytes of the longest line that is read.
const MaxLine = 256 << 10

const (
	blockSize     = 2 * MaxLine
	shownProblems = 5
)

var errLongLine = fmt.Errorf("the line is longer than the limit of %d KiB; give a log with one request on each line", MaxLine>>10)

// A block is some whole lines of a log, and what one goroutine made of them.
// Its buffers are used again, so any text that outlives it must be cloned.
type block struct {
	*job
	// inner is the format of the requests, which a collector's may wrap.
	format, inner *format
	clock         clock
	buffer        []byte
	cells         []string

	requests []request
	// names holds the caller and then the route of each request, end to end.
	names []byte
	// account holds the block's share of the file's, with lines counted from its start.
	account
}

type request struct {
	time, swap          int64
	callerEnd, routeEnd int32
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (b *block) use(f *format) {
	b.format, b.inner, b.clock = f, f.ofRequests(), clock{zone: b.Zone, order: b.Dates}
	if f.utc {
		b.clock.zone = nil
	}
}

// parse reads lines, but for the first skip of them. It stops at the line of an error.
func (b *block) parse(text string, skip int) error {
	b.requests, b.names = b.requests[:0], b.names[:0]
	b.account = account{found: make([]string, len(b.fields))}
	for coloured := coloured(text); text != ""; {
		b.lines++
		first := cmp.Or(strings.IndexByte(text, '\n')+1, len(text))
		end := first
		if b.format.delimiter != 0 && b.lines > skip {
			end = b.format.recordEnd(text, first)
		}
		line := trimLine(text[:end])
		if len(line) > MaxLine {
			return errLongLine
		}
		if coloured {
			line = trimLine(uncolour(line))
		}
		if err := b.parseLine(line, b.lines <= skip); err != nil {
			return err
		}
		if end > first {
			b.lines += strings.Count(line, "\n")
		}
		text = text[end:]
	}
	return nil
}

func (b *block) parseLine(line string, title bool) error {
	reason := ""
	if line != "" && !title && (b.format.delimiter != 0 || !strings.HasPrefix(line, "#")) {
		if reason = b.parseRequest(line); reason == "" {
			return nil
		}
	}
	switch {
	case strings.Trim(line, " \t,;|\"\x1a") == "":
	case !title && line != b.format.header && strings.HasPrefix(line, w3cHeader):
		return errors.New("the columns change here; split the file at this line and give both parts")
	case title || line == b.format.header || line[0] == '#' || reason == aside:
		b.skipped++
	default:
		if b.unreadable++; len(b.problems) < shownProblems {
			b.problems = append(b.problems, Problem{Line: b.lines, Reason: reason, Shape: strings.Clone(shape(line))})
		}
	}
	return nil
}

// aside is the reason for a line that is not meant as a request.
const aside = "it is no request"

// parseRequest adds the request on a line, or says why there is none.
func (b *block) parseRequest(line string) (reason string) {
	f := b.inner
	if f != b.format {
		line = b.format.unwrap(b.cells, line)
	}
	if b.cells = f.split(b.cells[:0], line, f.width); f.width < f.widest && f.sources[clientField][0].read(line, b.cells) == "" {
		b.cells = f.split(b.cells[:0], line, f.widest)
	}
	if f.only != "" && !strings.Contains(line, f.only) || f.delimiter != 0 && b.isTotal(line) {
		return aside
	}
	at, reason := b.readTime(line)
	if reason != "" {
		return reason
	}
	start := len(b.names)
	key, reason := b.addCaller(line)
	if reason != "" {
		b.names = b.names[:start]
		return reason
	}
	callerEnd := len(b.names)
	b.addRoute(line, key)
	b.requests = append(b.requests, request{at.time, at.swap, int32(callerEnd), int32(len(b.names))})
	b.fractions = b.fractions || at.time%second != 0
	if at.shows != "" || at.swap != 0 {
		b.noteDate(at, b.clock.date)
	}
	return ""
}
