package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	harStart   = regexp.MustCompile(`^\s*\{\s*"log"\s*:\s*\{\s*"(version|creator|browser|pages|entries|comment|_\w+)"`)
	arrayStart = regexp.MustCompile(`^\s*\[\s*\{`)
	// Objects that each take several lines, as jq prints them.
	indentedStart = regexp.MustCompile(`^\s*\{\r?\n`)
)

// entries presents a HAR file, a JSON array or indented objects as JSON lines.
type entries struct {
	decoder     *json.Decoder
	input       io.LimitedReader
	har, opened bool
	// bare says that no array encloses the entries.
	bare  bool
	count int
	line  bytes.Buffer
}

// maxEntry bounds one entry, which in HAR may hold a whole download.
const maxEntry = 256 << 20

func newEntries(input io.Reader, har, bare bool) *entries {
	e := &entries{input: io.LimitedReader{R: input}, har: har, bare: bare}
	e.decoder = json.NewDecoder(&e.input)
	return e
}

func (e *entries) Read(p []byte) (int, error) {
	if e.line.Len() == 0 {
		e.input.N = maxEntry
		more, err := e.next()
		if e.input.N == 0 {
			return 0, fmt.Errorf("entry %d is larger than the limit of %d MiB; export it without the content of responses", e.count+1, maxEntry>>20)
		}
		if err != nil { // A syntax error quotes one character at most.
			return 0, fmt.Errorf("the JSON is damaged or cut off after %d entries (%s); export it again", e.count, err.Error())
		}
		if !more {
			return 0, io.EOF
		}
		e.count++
		e.line.WriteByte('\n')
	}
	return e.line.Read(p)
}

func (e *entries) next() (more bool, err error) {
	if !e.opened && !e.bare {
		if err := e.open(); err != nil {
			return false, err
		}
		e.opened = true
	}
	if !e.decoder.More() {
		if _, err := e.decoder.Token(); err != nil && (!e.bare || !errors.Is(err, io.EOF)) {
			return false, err
		}
		if !e.har && e.decoder.More() {
			return false, errors.New("more follows the array")
		}
		return false, nil
	}
	var entry json.RawMessage
	if err := e.decoder.Decode(&entry); err != nil {
		return false, err
	}
	if e.har {
		return true, e.writeHAR(gjson.ParseBytes(entry))
	}
	return true, json.Compact(&e.line, entry)
}

// open reads up to the first entry.
func (e *entries) open() error {
	for e.har {
		key, err := e.decoder.Token()
		if err != nil {
			return err
		}
		if key == "entries" {
			break
		}
		if key != json.Delim('{') && key != "log" {
			if err := e.decoder.Decode(new(json.RawMessage)); err != nil {
				return err
			}
		}
	}
	_, err := e.decoder.Token()
	return err
}

// writeHAR writes an entry in Caddy's layout. HAR names no client: it has but one.
func (e *entries) writeHAR(entry gjson.Result) error {
	request := entry.Get("request")
	target := request.Get("url").Str
	if scheme, _, _ := strings.Cut(target, ":"); scheme == "data" || scheme == "blob" || strings.HasSuffix(scheme, "-extension") {
		return e.line.WriteByte('#') // It reached no server.
	}
	line := map[string]string{"startedDateTime": entry.Get("startedDateTime").Str, "client": "browser", "request.method": request.Get("method").Str, "request.url": target}
	for _, header := range request.Get("headers").Array() {
		line["request.headers."+header.Get("name").Str] = header.Get("value").Str
	}
	text, err := json.Marshal(line)
	e.line.Write(text)
	return err
}
