package recording

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// errResult quotes nothing, as the decoders' own errors may show a secret.
var errResult = errors.New("this is not a result as vegeta writes it; cut the file off before it, or write it again with vegeta encode")

// readVegeta reads results in any of the three encodings.
func (im *importer) readVegeta(in *input) (err error) {
	first, last, count := uint64(math.MaxUint64), uint64(0), uint64(0)
	next := func(decode vegeta.Decoder) error {
		var r vegeta.Result // A gob decoded into a used one would keep its headers.
		if err := decode(&r); err != nil {
			return cmp.Or(in.meter.err, undecoded(err))
		}
		first, last, count = min(first, r.Seq), max(last, r.Seq), count+1
		return im.addResult(&r)
	}
	if in.kind == gobKind {
		err = eachGob(in, next)
	} else {
		// The JSON decoder takes a blank line for the end, and drops a last line
		// without a newline, so the decoders are handed one whole line at a time.
		var line bytes.Buffer
		quoted := false
		decode := map[kind]vegeta.DecoderFactory{jsonKind: vegeta.NewJSONDecoder, csvKind: vegeta.NewCSVDecoder}[in.kind](&line)
		err = in.eachLine(func(text []byte) error {
			line.Write(text)
			if line.WriteByte('\n'); in.kind == csvKind && bytes.Count(text, []byte(`"`))%2 == 1 {
				quoted = !quoted
			}
			if quoted && line.Len() < mostRecord { // The text of an error goes on in the next line.
				return nil
			}
			return next(decode)
		})
		in.cut = in.cut || quoted
	}
	// An attack numbers its requests, so a gap shows, and so do two attacks in one file.
	im.file.gaps, im.file.mixed = count > 0 && count <= last-first, count > 0 && count-1 > last-first
	return err
}

// errEnded is errResult for one that the file ends in.
var errEnded = fmt.Errorf("it is cut off: %w", errResult)

func undecoded(err error) error {
	switch {
	case errors.Is(err, csv.ErrFieldCount):
		return errors.New("this line does not have vegeta's 12 columns; write the file again with vegeta encode --to csv, from version 12.8 on")
	case ended(err):
		return errEnded
	}
	return errResult
}

func eachGob(in *input, next func(vegeta.Decoder) error) error {
	decode := vegeta.NewDecoder(in.Reader)
	for number := 1; ; number++ {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		err := next(decode)
		if in.meter.spent = 0; errors.Is(err, errEnded) && number > 1 {
			in.cut = true
			return nil
		} else if err != nil {
			return fmt.Errorf("result %d: %w", number, err)
		}
	}
}

func (im *importer) addResult(r *vegeta.Result) error {
	if r.URL == "" && r.Code == 0 {
		return nil // Its targeter failed, and nothing was sent.
	}
	// -max-body cuts a body without a word, and -header Accept-Encoding leaves it packed.
	whole := r.Code >= 400 && r.Headers.Get("Content-Encoding") == ""
	if length := r.Headers["Content-Length"]; whole && length != nil {
		whole = len(length) == 1 && length[0] == strconv.Itoa(len(r.Body))
	} else if whole {
		whole = json.Valid(r.Body)
	}
	return im.add(&entry{
		sent: r.Timestamp, received: r.End(), method: r.Method, url: r.URL, bodyHidden: r.BytesOut > 0 || r.Code == 0,
		status: int(r.Code), response: r.Headers, text: r.Body, cut: !whole,
	})
}
