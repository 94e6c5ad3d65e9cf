package replay

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"

	"github.com/limitrig/limitrig/policies"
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
	format *format
	clock  clock
	buffer []byte
	cells  []string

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

// parse reads lines, but for the first skip of them. It stops at the line of an error.
func (b *block) parse(text string, skip int) error {
	b.requests, b.names = b.requests[:0], b.names[:0]
	b.account = account{found: make([]string, len(b.fields))}
	for text != "" {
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
	if !title && (b.format.delimiter != 0 || !strings.HasPrefix(line, "#")) {
		if reason = b.parseRequest(line); reason == "" {
			return nil
		}
	}
	switch {
	case strings.Trim(line, " \t,;|\"\x1a") == "":
	case !title && line != b.format.header && strings.HasPrefix(line, w3cHeader):
		return errors.New("the columns change here; split the file at this line and give both parts")
	case title || line == b.format.header || line[0] == '#':
		b.skipped++
	default:
		if b.unreadable++; len(b.problems) < shownProblems {
			b.problems = append(b.problems, Problem{Line: b.lines, Reason: reason, Shape: strings.Clone(shape(line))})
		}
	}
	return nil
}

// parseRequest adds the request on a line, or says why there is none.
func (b *block) parseRequest(line string) (reason string) {
	b.cells = b.format.split(b.cells[:0], line, b.format.width)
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

// value returns a field from the first of its sources that has it.
func (b *block) value(field int, line string) (value string, secret bool) {
	sources := b.format.sources[field]
	for i := range sources {
		if value := sources[i].read(line, b.cells); value != "" {
			b.note(field, &sources[i])
			return value, sources[i].secret
		}
	}
	return "", false
}

func (b *block) note(field int, s *source) {
	if b.found[field] == "" {
		b.found[field] = s.column
	}
}

func (b *block) readTime(line string) (at stamp, reason string) {
	reason = "it has no time; if the log does, name it with --column time=COLUMN"
	sources, tried := b.format.sources[timeField], false
	for i := range sources {
		text := sources[i].read(line, b.cells)
		if text == "" {
			continue
		}
		if len(text) > 2 && (text[1] == ':' || text[2] == ':') {
			date, _ := b.value(dateField, line)
			text = date + " " + text
		}
		if at, ok := b.clock.read(text); ok {
			b.note(timeField, &sources[i])
			return at, ""
		}
		if !tried && len(b.problems) < shownProblems {
			reason = fmt.Sprintf("its time, shaped %q, is not a date and time of day; write it as 2026-03-04T10:05:00Z or in seconds since 1970, "+
				"or give --time-zone for a zone's abbreviation", shape(text))
		}
		tried = true
	}
	return stamp{}, reason
}

func (b *block) readClient(line string) (client string, secret bool) {
	position := policies.Hop(1)
	if forwarded := b.policy.Identify.IP; forwarded != nil {
		position = forwarded.Hop
	}
	for i, s := range b.format.sources[forwardedField] {
		if client = plainClient(hop(s.read(line, b.cells), position), false); client != "" {
			if _, err := netip.ParseAddr(client); err == nil {
				b.note(clientField, &b.format.sources[forwardedField][i])
				return client, false
			}
		}
	}
	if client, secret = b.value(clientField, line); secret {
		return client, true
	}
	if strings.IndexByte(client, ',') >= 0 && strings.ContainsAny(client, ".:") {
		client = cmp.Or(hop(client, position), hop(client, 1))
	}
	return plainClient(client, b.format.ported), false
}

// addCaller appends the client and each attribute that the line has.
func (b *block) addCaller(line string) (key, reason string) {
	client, secret := b.readClient(line)
	b.addValue(clientField, client, secret)
	for i := keyField; i < len(b.fields); i++ {
		if b.format.sources[i] == nil {
			continue
		}
		value, secret := b.value(i, line)
		if i == keyField {
			value = bareKey(value, b.policy.Identify.Key)
			key, secret = value, true
		}
		if b.fields[i].cost && value != "" && !isCost(value) {
			return "", "its " + b.fields[i].name + " is not a number; name the right column with --column cost=COLUMN"
		}
		b.addValue(i, value, secret)
	}
	if client == "" && key == "" {
		return "", "it has no client; if the log does, name it with --column client=COLUMN"
	}
	return key, ""
}

func isCost(text string) bool {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return n >= 0
	}
	_, ok := policies.ParseCost(text)
	return ok
}

// addValue appends a field's number and secrecy, its length and its text.
func (b *block) addValue(field int, value string, secret bool) {
	if value == "" {
		return
	}
	tag := uint64(field) * 2
	if secret {
		tag++
	}
	b.names = append(binary.AppendUvarint(binary.AppendUvarint(b.names, tag), uint64(len(value))), value...)
}

// addRoute appends the method, a space and the path.
func (b *block) addRoute(line, key string) {
	const shortestSecret = 8 // A shorter key would match innocent parts of paths.
	target, _ := b.value(pathField, line)
	method, path := splitTarget(target)
	if own, _ := b.value(methodField, line); own != "" && isMethod(own) {
		method = own
	}
	if len(key) >= shortestSecret {
		path = strings.ReplaceAll(path, key, "{key}")
	}
	b.names = append(append(append(b.names, strings.ToUpper(method)...), ' '), path...)
}
