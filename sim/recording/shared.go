package recording

import (
	"encoding/binary"
	"slices"

	"github.com/mailru/easyjson/jwriter"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// What many exchanges share is written once, as a request or a response.

func (w *Writer) requestOf(x *evidence.Exchange, group int) int {
	w.key = w.key[:0]
	w.identify([]int{x.Replica, x.Attempt, group}, x.Probe, x.Rule, x.Twist, x.Method, x.Path)
	for _, name := range sortedKeys(&w.names, x.Attributes) {
		w.identify(nil, name, x.Attributes[name])
	}
	id, known := w.requests.number(w.key)
	if !known {
		w.encode(record{Request: &request{id, x.Probe, x.Rule, x.Twist, x.Replica, x.Method, w.censor.path(x.Path), x.Attributes, x.Attempt, group}})
	}
	return id
}

func (w *Writer) responseOf(x *evidence.Exchange, failure send.Failure) int {
	cut := 0
	if w.key = w.key[:0]; x.BodyCut {
		cut = 1
	}
	w.identify([]int{x.Status, cut}, x.Error, string(failure), x.Body)
	if x.Body != "" { // A body may have to repeat the path.
		w.identify(nil, x.Path)
	}
	for _, name := range sortedKeys(&w.names, x.Header) {
		w.identify([]int{len(x.Header[name])}, name)
		w.identify(nil, x.Header[name]...)
	}
	id, known := w.responses.number(w.key)
	if !known {
		r := w.censor.response(x)
		r.Failure = failure
		w.writeResponse(id, r)
	}
	return id
}

// writeResponse does without reflection, since under load most responses may differ.
func (w *Writer) writeResponse(id int, r response) {
	text := jwriter.Writer{NoEscapeHTML: true}
	text.Buffer.Buf = w.key[:0]
	text.RawString(responsePrefix + `{"id":`)
	text.Int(id)
	text.RawString(`,"status":`)
	text.Int(r.Status)
	text.RawString(`,"header":{`)
	for i, name := range sortedKeys(&w.names, r.Header) {
		comma(&text, i)
		text.String(name)
		text.RawString(":[")
		for i, line := range r.Header[name] {
			comma(&text, i)
			text.String(line)
		}
		text.RawByte(']')
	}
	text.RawByte('}')
	if r.Error != "" {
		text.RawString(`,"error":`)
		text.String(r.Error)
	}
	if r.Failure != "" {
		text.RawString(`,"failure":`)
		text.String(string(r.Failure))
	}
	if r.Body != "" {
		text.RawString(`,"body":`)
		text.String(r.Body)
	}
	if r.BodyCut {
		text.RawString(`,"body_cut":true`)
	}
	text.RawString("}}\n")
	w.write(&text)
}

const responsePrefix = `{"response":`

func comma(text *jwriter.Writer, before int) {
	if before > 0 {
		text.RawByte(',')
	}
}

// identify adds values to the key, so that no others give the same.
func (w *Writer) identify(numbers []int, texts ...string) {
	for _, n := range numbers {
		w.key = binary.AppendVarint(w.key, int64(n))
	}
	for _, text := range texts {
		w.key = append(binary.AppendUvarint(w.key, uint64(len(text))), text...)
	}
}

func sortedKeys[V any](scratch *[]string, m map[string]V) []string {
	names := (*scratch)[:0]
	for name := range m {
		names = append(names, name)
	}
	slices.Sort(names)
	*scratch = names
	return names
}

// A table numbers what has been written lately. When full it starts again.
type table struct {
	ids   map[string]int
	bytes int
}

func (t *table) number(key []byte) (id int, known bool) {
	const mostBytes = 1 << 20
	if id, known = t.ids[string(key)]; known {
		return id, true
	}
	if t.ids == nil || t.bytes > mostBytes {
		*t = table{ids: map[string]int{}}
	}
	id = len(t.ids)
	t.ids[string(key)], t.bytes = id, t.bytes+len(key)
	return id, false
}
