package recording

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/mailru/easyjson/jwriter"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/gauge"
)

// flushAfter is the longest that a line waits to be written out.
const flushAfter = 100 * time.Millisecond

// A Writer records a run as it goes, in flat memory and without secrets. Call
// Begin first and End last. It is safe for concurrent use, and a nil one records
// nothing. After a failure it writes no more, and Close tells of it.
type Writer struct {
	mu     sync.Mutex
	file   io.WriteCloser
	out    *bufio.Writer // It keeps its first error.
	flush  *time.Timer   // nil unless a flush is due
	err    error
	censor *censor
	count  int

	requests, responses table
	key                 []byte
	names               []string
}

// Create returns a Writer to a new file, or nil for an empty path.
func Create(path string) (*Writer, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return NewWriter(file), nil
}

// NewWriter returns a Writer that takes over file.
func NewWriter(file io.WriteCloser) *Writer {
	return &Writer{file: file, out: bufio.NewWriterSize(file, 64<<10)}
}

// Begin writes the head. Its Options.Scrub removes secrets from all that follows.
func (w *Writer) Begin(p *policies.Policy, head Head) {
	if w == nil {
		return
	}
	w.censor = newCensor(p, head.Options.Scrub)
	head.Version, head.Policy, head.Start = Version, p.Name, head.Start.UTC()
	head.Set, head.Rules = settingsOf(p, w.censor.scrub), rulesOf(p)
	host, _ := os.Hostname() // Without a name, machines are not told apart.
	head.Headers, head.Machine = conform.HeadersRead(w.censor.format), fmt.Sprintf("%.4x", sha256.Sum256([]byte(host)))
	w.add(record{Head: &head})
}

// Identity records a caller, once, before its first exchange.
func (w *Writer) Identity(id *evidence.Identity) { w.add(record{Identity: id}) }

// OutageBegins records that the store may be down from now on. Call it before
// the store is touched, so that a recording cut off in the outage tells of it.
func (w *Writer) OutageBegins(at evidence.Micros) {
	w.Outage(evidence.Outage{Possible: evidence.Span{From: at, To: longestRun}})
}

// Outage records an outage that has ended.
func (w *Writer) Outage(o evidence.Outage) { w.add(record{Outage: &o}) }

// End records the history's probes, and why it stopped. It must follow the last
// exchange: it says that none is missing.
func (w *Writer) End(h *evidence.History) { w.EndLoad(h, nil) }

// EndLoad is End for a run of load.
func (w *Writer) EndLoad(h *evidence.History, load *gauge.Ending) {
	if w == nil {
		return
	}
	w.add(record{End: &end{Exchanges: w.count, Probes: h.Probes, Stopped: h.Stopped, Interrupted: h.Interrupted, Load: load}})
}

// Close writes out what is left, and returns the first failure.
func (w *Writer) Close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flush != nil {
		w.flush.Stop()
	}
	return cmp.Or(w.err, w.out.Flush(), w.file.Close())
}

func (w *Writer) add(r record) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encode(r)
	w.flushSoon()
}

func (w *Writer) encode(r record) {
	encoder := json.NewEncoder(w.out)
	encoder.SetEscapeHTML(false)
	w.err = cmp.Or(w.err, encoder.Encode(r))
}

// Exchange records an exchange that has ended, and keeps nothing of x.
func (w *Writer) Exchange(x *evidence.Exchange) { w.exchange(&gauge.Sample{Exchange: x}) }

// Sample is Exchange for a run of load.
func (w *Writer) Sample(s *gauge.Sample) { w.exchange(s, s.Late, s.Exchange.Tail) }

func (w *Writer) exchange(s *gauge.Sample, more ...evidence.Micros) {
	if w == nil {
		return
	}
	x := s.Exchange
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count++
	request, response := w.requestOf(x, s.Group), w.responseOf(x, s.Failure)
	line := w.key[:0]
	line = append(line, '[')
	for _, n := range [...]int64{int64(x.Seq), int64(x.Due), int64(x.Sent), int64(x.Received), int64(x.Connection), int64(request), int64(response)} {
		line = append(strconv.AppendInt(line, n, 10), ',')
	}
	var text jwriter.Writer
	text.Buffer.Buf, text.NoEscapeHTML = line, true
	text.String(x.Identity)
	for _, time := range more {
		text.RawByte(',')
		text.Int64(int64(time))
	}
	text.RawString("]\n")
	w.write(&text)
	w.flushSoon()
}

func (w *Writer) flushSoon() {
	if w.flush == nil {
		w.flush = time.AfterFunc(flushAfter, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.flush, _ = nil, w.out.Flush()
		})
	}
}

func (w *Writer) write(text *jwriter.Writer) { _, _ = w.out.Write(text.Buffer.BuildBytes()) }
