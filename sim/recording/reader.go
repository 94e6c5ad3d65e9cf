package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mailru/easyjson/jlexer"
	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// A recorded is one of our recordings, read. Its exchanges are kept as rows
// without pointers, which cost the garbage collector nothing.
type recorded struct {
	name string
	*Head
	// policy is the one to judge it by, and notes say how that came about.
	policy     *policies.Policy
	notes      []string
	end        *end
	identities []evidence.Identity
	outages    []evidence.Outage
	rows       pile[row]
	requests   definitions[request]
	responses  definitions[response]
	labels     numbering
	words      numbering
	// fields are those of the last response, of which the next repeats most.
	fields []field
}

type field struct {
	name  string
	lines []string
}

type row struct {
	seq                                     int
	due, sent, received                     evidence.Micros
	connection, request, response, identity int32
	// late is that of a gauge.Sample, and tail that of its exchange.
	late, tail int32
}

func damaged(format string, args ...any) error {
	return fmt.Errorf(format+"; the recording is damaged or was edited, so cut it off before this line or record again", args...)
}

func readOwn(name string, in *input) (*recorded, error) {
	r := &recorded{name: name}
	return r, in.eachLine(func(line []byte) error {
		switch {
		case r.end != nil:
			return errors.New("something follows the end of the recording; give each recording as a file of its own")
		case line[0] == '[':
			return r.readExchange(line)
		case bytes.HasPrefix(line, []byte(responsePrefix)):
			return r.readResponse(line)
		}
		return r.readRecord(line)
	})
}

func (r *recorded) readExchange(line []byte) error {
	var n [7]int64
	lexer := jlexer.Lexer{Data: line}
	lexer.Delim('[')
	for i := range n {
		n[i] = lexer.Int64()
		lexer.WantComma()
	}
	label := lexer.UnsafeString()
	more, i := [...]int64{n[2] - n[1], 0}, 0
	for lexer.WantComma(); !lexer.IsDelim(']'); lexer.WantComma() {
		if i++; i <= len(more) && r.Head != nil && r.Load != nil {
			more[i-1] = lexer.Int64()
		} else {
			lexer.SkipRecursive() // A later release added it.
		}
	}
	lexer.Delim(']')
	lexer.Consumed()
	due, sent, received := evidence.Micros(n[1]), evidence.Micros(n[2]), evidence.Micros(n[3])
	switch {
	case !lexer.Ok():
		return damaged("an exchange is not seven whole numbers and a label")
	case min(due, sent) < -longestRun || received < sent || max(due, received) > longestRun:
		return damaged("the times %d, %d and %d are out of order or out of range", due, sent, received)
	case uint64(n[5]) >= uint64(len(r.requests.byID)) || uint64(n[6]) >= uint64(len(r.responses.byID)):
		return damaged("no earlier line gives request %d or response %d", n[5], n[6])
	case r.rows.size >= mostExchanges:
		return errTooMany
	}
	r.rows.add(row{int(n[0]), due, sent, received, int32(n[4]), r.requests.byID[n[5]], r.responses.byID[n[6]], r.labels.number(label), short(more[0]), short(more[1])})
	return nil
}

func short(time int64) int32 { return int32(min(max(time, 0), math.MaxInt32)) }

// readResponse does without reflection, since under load most responses may differ.
func (r *recorded) readResponse(line []byte) error {
	var read response
	lexer := &jlexer.Lexer{Data: line}
	members(lexer, func(string) {
		members(lexer, func(name string) {
			switch name {
			case "id":
				read.ID = lexer.Int()
			case "status":
				read.Status = lexer.Int()
			case "header":
				read.Header = r.readHeader(lexer)
			case "error":
				read.Error = lexer.String()
			case "failure":
				read.Failure = send.FailureNamed(lexer.UnsafeString())
			case "body":
				read.Body = r.words.keep(lexer.UnsafeString())
			case "body_cut":
				read.BodyCut = lexer.Bool()
			default:
				lexer.SkipRecursive()
			}
		})
	})
	if lexer.Consumed(); !lexer.Ok() || read.Status < 0 || read.Status > 999 {
		return damaged("a response is not as the format has it")
	}
	return r.responses.define(read.ID, read)
}

func (r *recorded) readHeader(lexer *jlexer.Lexer) map[string][]string {
	header, n := map[string][]string{}, 0
	members(lexer, func(name string) {
		if n == len(r.fields) {
			r.fields = append(r.fields, field{})
		}
		f, lines := &r.fields[n], make([]string, 0, 4)
		for lexer.Delim('['); !lexer.IsDelim(']'); lexer.WantComma() {
			lines = append(lines, lexer.UnsafeString())
		}
		if lexer.Delim(']'); f.name != name {
			f.name = strings.Clone(name)
		}
		if !slices.Equal(f.lines, lines) {
			f.lines = make([]string, len(lines))
			for i, line := range lines {
				f.lines[i] = strings.Clone(line)
			}
		}
		if n++; len(lines) > 0 {
			header[f.name] = f.lines
		}
	})
	return header
}

// members calls read at each value of an object.
func members(lexer *jlexer.Lexer, read func(name string)) {
	for lexer.Delim('{'); !lexer.IsDelim('}'); lexer.WantComma() {
		name := lexer.UnsafeFieldName(false)
		lexer.WantColon()
		read(name)
	}
	lexer.Delim('}')
}

// readRecord passes over a kind of line that a later release added.
func (r *recorded) readRecord(line []byte) error {
	if r.Head == nil {
		if version := gjson.GetBytes(line, "limitrig_recording.version").Int(); version > Version {
			return fmt.Errorf("the recording is of version %d, and this limitrig reads up to %d; use a later release", version, Version)
		}
	}
	var read record
	switch err := json.Unmarshal(line, &read); {
	case err != nil:
		return damaged("this is not a line of a recording")
	case (read.Head == nil) == (r.Head == nil):
		return errors.New("a recording has one head, on its first line; give each recording as a file of its own")
	case read.Head != nil:
		r.Head = read.Head
		return r.check()
	case read.Identity != nil:
		r.identities = append(r.identities, *read.Identity)
	case read.Request != nil && (read.Request.Replica < 0 || read.Request.Replica >= mostReplicas):
		return damaged("replica %d is out of range", read.Request.Replica)
	case read.Request != nil:
		return r.requests.define(read.Request.ID, *read.Request)
	case read.Outage != nil:
		r.outages = append(slices.DeleteFunc(r.outages, func(o evidence.Outage) bool { return o.Possible.From == read.Outage.Possible.From }), *read.Outage)
	case read.End != nil:
		r.end = read.End
	}
	return nil
}

// checkLabels finds a caller that was never given, and so would seem to have no key.
func (r *recorded) checkLabels() error {
	given := make([]bool, len(r.labels.texts))
	for _, id := range r.identities {
		if number, used := r.labels.numbers[id.Label]; used {
			given[number] = true
		}
	}
	if i := slices.Index(given, false); i >= 0 {
		return fmt.Errorf("no line gives the identity %s; the recording is damaged or was edited, so record again", yamlfile.Quote(r.labels.texts[i]))
	}
	return nil
}

const mostReplicas = 1 << 16

func (h *Head) check() error {
	o := h.Options
	switch {
	case h.Version < 1 || h.Start.Unix() < 0:
		return damaged("the head lacks its version or its start")
	case h.Shard < 0 || h.Shard >= max(h.Shards, 1):
		return damaged("there is no shard %d among %d", h.Shard, h.Shards)
	case min(h.Uncertainty.Duration(), o.Tolerance, o.Timeout) < 0 || o.Replicas > mostReplicas ||
		max(h.Uncertainty, evidence.FromDuration(max(o.Tolerance, o.Timeout))) > longestRun:
		return damaged("an option in the head is out of range")
	}
	return nil
}

// addTo adds the recording to a history. Its times are made later by shift, and
// less sure by blur. Shards interleave their numbers, which then stay apart.
func (r *recorded) addTo(h *evidence.History, shift, blur evidence.Micros, interleave bool) {
	first := len(h.Exchanges)
	h.Exchanges = slices.Grow(h.Exchanges, r.rows.size)[:first+r.rows.size]
	r.rows.inParallel(func(i int, row *row) {
		q, a, x := r.requests.at(int(row.request)), r.responses.at(int(row.response)), &h.Exchanges[first+i]
		*x = evidence.Exchange{
			Seq: row.seq, Probe: q.Probe, Rule: q.Rule, Twist: q.Twist, Identity: r.labels.texts[row.identity], Replica: q.Replica,
			Connection: int(row.connection), Method: q.Method, Path: q.Path, Attributes: q.Attributes, Attempt: q.Attempt,
			Due: row.due + shift - blur, Sent: row.sent + shift - blur, Received: row.received + shift + blur, Tail: evidence.Micros(row.tail),
			Status: a.Status, Error: a.Error, Header: a.Header, Body: a.Body, BodyCut: a.BodyCut,
		}
		if interleave {
			x.Seq, x.Connection = x.Seq*r.Shards+r.Shard, min(x.Connection, 1)*(x.Connection*r.Shards+r.Shard)
		}
	})
	for _, o := range r.outages {
		o.Possible = evidence.Span{From: o.Possible.From + shift - blur, To: o.Possible.To + shift + blur}
		o.Certain = evidence.Span{From: o.Certain.From + shift + blur, To: o.Certain.To + shift - blur}
		h.Outages = append(h.Outages, o)
	}
	h.Identities = append(h.Identities, r.identities...)
	for _, target := range r.Targets {
		if !slices.Contains(h.Targets, target) {
			h.Targets = append(h.Targets, target)
		}
	}
	ending := cmp.Or(r.end, &end{Stopped: r.name + " was cut off before the run ended.", Interrupted: true})
	if h.Stopped, h.Interrupted = cmp.Or(h.Stopped, ending.Stopped), h.Interrupted || ending.Interrupted; h.Probes == nil {
		h.Probes = ending.Probes
	}
}
