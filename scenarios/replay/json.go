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

// jsonKeys gives a cell to each member of a JSON line that some field may want.
type jsonKeys struct {
	// cells is indexed by folded path. It also holds every prefix, as onTheWay.
	cells map[string]int
	count int
}

const onTheWay = -1

func (k *jsonKeys) want(name string) int {
	if cell, found := k.cells[name]; found && cell != onTheWay {
		return cell
	}
	for i := 1; i < len(name); i++ {
		if _, found := k.cells[name[:i]]; !found {
			k.cells[name[:i]] = onTheWay
		}
	}
	k.cells[name] = k.count
	k.count++
	return k.count - 1
}

func (k *jsonKeys) split(cells []string, line string, _ int) []string {
	cells = append(cells, make([]string, k.count)...)
	if object := gjson.Parse(line); object.IsObject() {
		k.walk(cells, object, make([]byte, 0, 64))
	}
	return cells
}

func (k *jsonKeys) walk(cells []string, object gjson.Result, parent []byte) {
	object.ForEach(func(key, value gjson.Result) bool {
		path := appendFolded(parent, key.Str)
		cell, wanted := k.cells[string(path)]
		switch {
		case !wanted || len(path) == len(parent):
		case value.IsObject():
			k.walk(cells, value, path)
		case cell != onTheWay && (!strings.HasSuffix(object.Raw, value.Raw) || isWholeString(value)): // What ends the line may be cut off.
			cells[cell] = strings.TrimSpace(jsonText(value))
		}
		return true
	})
}

func isWholeString(value gjson.Result) bool {
	return value.Type == gjson.String && gjson.Valid(value.Raw)
}

// jsonText joins a list, as the values of a repeated header are joined.
func jsonText(value gjson.Result) string {
	switch {
	case value.IsArray():
		var items []string
		for _, item := range value.Array() {
			items = append(items, item.String())
		}
		return strings.Join(items, ", ")
	case value.Type == gjson.Number:
		return value.Raw
	}
	return value.String()
}

var (
	harStart   = regexp.MustCompile(`^\s*\{\s*"log"\s*:\s*\{\s*"(version|creator|browser|pages|entries|comment|_\w+)"`)
	arrayStart = regexp.MustCompile(`^\s*\[\s*\{`)
	// Objects that each take several lines, as jq prints them.
	indentedStart = regexp.MustCompile(`^\s*\{\r?\n`)
)

// entries presents a HAR file, a JSON array or indented objects as JSON lines.
type entries struct {
	decoder     *json.Decoder
	har, opened bool
	// bare says that no array encloses the entries.
	bare  bool
	count int
	line  bytes.Buffer
}

func (e *entries) Read(p []byte) (int, error) {
	if e.line.Len() == 0 {
		more, err := e.next()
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
