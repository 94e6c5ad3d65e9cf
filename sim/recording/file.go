package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on what is read. Memory grows with the exchanges, by some hundreds of
// bytes each.
const (
	mostExchanges = 20_000_000
	mostRecord    = 128 << 20
)

var (
	errTooMany  = fmt.Errorf("there are more than %d exchanges; check a shorter run", mostExchanges)
	errTooLarge = fmt.Errorf("one record is over %d MiB; save the file without large bodies", mostRecord>>20)
)

// A File is one input. Name is for messages.
type File struct {
	Name string
	io.Reader
}

// A kind is a format that can be read.
type kind int

const (
	unknownKind kind = iota
	ownKind
	harKind
	gobKind
	jsonKind
	csvKind
)

// signatures are tried in order, on the first bytes of a file.
var signatures = []struct {
	kind
	*regexp.Regexp
}{
	{ownKind, regexp.MustCompile(`^\s*\{\s*"limitrig_recording"`)},
	{jsonKind, regexp.MustCompile(`^\s*\{[ \t]*"(attack|seq|code|timestamp|latency|bytes_out|bytes_in|error|body|method|url|headers)"`)},
	{harKind, regexp.MustCompile(`(?s)^\s*\{.*"log"\s*:`)},
	{csvKind, regexp.MustCompile(`^\s*"?\d{15,19}"?, *"?\d+"?,`)},
	{gobKind, regexp.MustCompile(`(?s)^.{0,16}\x06Result`)},
}

// An input is a file being read, unpacked and as UTF-8.
type input struct {
	*bufio.Reader
	kind kind
	// cut says that the file ends in the middle of something.
	cut   bool
	meter meter
	long  []byte
}

// A meter ends a read that has been called off, or whose record is too large.
type meter struct {
	ctx    context.Context
	source io.Reader
	spent  int
	// err is why reading failed, for decoders that do not pass it on.
	err error
}

func (m *meter) Read(p []byte) (n int, err error) {
	if err = context.Cause(m.ctx); err == nil && m.spent > mostRecord {
		err = errTooLarge
	}
	if err == nil {
		n, err = m.source.Read(p)
	}
	if m.spent += n; err != nil && !ended(err) {
		m.err = err
	}
	return n, err
}

func ended(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func open(ctx context.Context, file io.Reader) (*input, error) {
	raw := bufio.NewReader(file)
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" { // The next read meets any error again.
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("%w; compress the file again, or give it unpacked", err)
		}
		file = unzipped
	} else {
		file = raw
	}
	in := &input{meter: meter{ctx: ctx, source: transform.NewReader(file, unicode.BOMOverride(transform.Nop))}}
	in.Reader = bufio.NewReaderSize(&in.meter, 256<<10)
	head, _ := in.Peek(4 << 10)
	for _, s := range signatures {
		if s.Match(head) {
			in.kind = s.kind
			return in, nil
		}
	}
	switch {
	case in.meter.err != nil:
		return nil, in.meter.err
	case len(bytes.TrimSpace(head)) == 0:
		return nil, errors.New("the file is empty; give one from attack --record, a HAR file, or vegeta's results")
	}
	return nil, errors.New("this is not a recording, a HAR file or vegeta's results; give one as its program wrote it, " +
		"without a spreadsheet or a formatter between: attack --record, a browser's HAR export, vegeta attack or vegeta encode")
}

// eachLine calls use for each line that is not blank, which it must not keep. A
// last line that has no end and cannot be used was cut off, and is no error.
func (in *input) eachLine(use func(line []byte) error) error {
	for number := 1; ; number++ {
		line, err := in.line()
		if err != nil && !ended(err) {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if bad := use(line); bad != nil && (err == nil || number == 1) {
				return fmt.Errorf("line %d: %w", number, bad)
			} else if in.meter.spent = 0; bad != nil {
				in.cut = true
			}
		}
		if err != nil {
			in.cut = in.cut || errors.Is(err, io.ErrUnexpectedEOF)
			return in.meter.err
		}
	}
}

func (in *input) line() ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	for in.long = append(in.long[:0], line...); errors.Is(err, bufio.ErrBufferFull); in.long = append(in.long, line...) {
		line, err = in.ReadSlice('\n')
	}
	return in.long, err
}
