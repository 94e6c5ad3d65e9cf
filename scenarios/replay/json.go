package replay

import (
	"slices"
	"strconv"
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

func jsonFormat(lines []string) *format {
	const caddyAccess = `"logger":"http.log.access` // Caddy logs a failed request twice, and those to its own API.
	keys := &jsonKeys{cells: map[string]int{}}
	f := &format{name: "JSON", split: keys.split, keys: keys}
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, caddyAccess) }) {
		f.only = caddyAccess
	}
	return f
}

func (k *jsonKeys) split(cells []string, line string, _ int) []string {
	cells = append(cells, make([]string, k.count)...)
	if start := strings.Index(line, `{"`); start > 0 && !strings.Contains(line[:start], `":`) { // A collector's prefix.
		line = line[start:]
	} else if start < 0 {
		line = line[max(strings.IndexByte(line, '{'), 0):]
	}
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
	case value.Type == gjson.String && strings.Contains(value.Raw, `\x`): // nginx without escape=json
		if text, err := strconv.Unquote(value.Raw); err == nil {
			return text
		}
	}
	return value.String()
}
