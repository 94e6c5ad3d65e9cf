package discover

import (
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/secret"
)

// A rejectionBody is what all rejections had in common, as YAML. Either part may
// be empty.
type rejectionBody struct{ contentType, body string }

// A bodyReader compares the bodies of rejections.
type bodyReader struct {
	// waits holds the Retry-After of each.
	waits []string
	// private reports text that belongs to this run or its callers.
	private func(string) bool
	path    string
	// room is how many more values fit in a policy.
	room int
}

func (r *run) readBody(full *evidence.History) (found rejectionBody) {
	const longest = 2000
	reader := bodyReader{path: r.lanes[0].waves[0].exchanges[0].Path, room: 100, private: func(text string) bool {
		return r.Scrub(text) != text || strings.Contains(text, secret.Redacted) || r.client.MadeUp(text) || personal.MatchString(text)
	}}
	var types, texts []string
	var documents []gjson.Result
	whole := true
	for _, x := range full.Exchanges {
		if x.Status == http.StatusTooManyRequests {
			mediaType, _, _ := mime.ParseMediaType(http.Header(x.Header).Get("Content-Type"))
			types, texts, documents = append(types, mediaType), append(texts, strings.TrimSpace(x.Body)), append(documents, gjson.Parse(x.Body))
			reader.waits, whole = append(reader.waits, http.Header(x.Header).Get("Retry-After")), whole && !x.BodyCut && len(x.Body) <= longest
		}
	}
	if alike(types) && strings.Contains(types[0], "/") && !reader.private(types[0]) {
		found.contentType = scalar(types[0])
	}
	switch {
	case !whole || len(texts) == 0 || texts[0] == "":
	case !slices.ContainsFunc(texts, func(text string) bool { return !gjson.Valid(text) || text[0] != '{' }):
		found.body = reader.value(documents, 0)
	default:
		found.body = reader.text(texts)
	}
	return found
}

// personal finds addresses, dates and times, which another run would not see again.
var personal = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|::|\d{4}-\d\d-\d\d|\d\d:\d\d|\d{9}`)

func alike(values []string) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return value != values[0] })
}

// value returns what JSON values have in common, or "".
func (b *bodyReader) value(values []gjson.Result, depth int) string {
	const deepest = 8
	first := values[0]
	var raw, texts []string
	for _, v := range values {
		if raw, texts = append(raw, v.Raw), append(texts, v.Str); v.Type != first.Type || !v.Exists() {
			return ""
		}
	}
	switch b.room--; {
	case b.room < 0 || depth > deepest:
		return ""
	case first.IsObject():
		return b.members(values, depth)
	case first.IsArray():
		if item := b.value(children(values, "0"), depth+1); item != "" {
			return "[" + item + "]"
		}
	case first.Type == gjson.String:
		return b.text(texts)
	case slices.Equal(raw, b.waits):
		return `"{retry-after}"`
	case alike(raw) && !b.private(raw[0]):
		return raw[0]
	}
	return ""
}

func children(values []gjson.Result, key string) (found []gjson.Result) {
	for _, v := range values {
		found = append(found, v.Get(gjson.Escape(key)))
	}
	return found
}

func (b *bodyReader) members(objects []gjson.Result, depth int) string {
	var keys, members []string
	for key := range objects[0].ForEach {
		if slices.Contains(keys, key.Str) || b.private(key.Str) || key.Str == "" {
			continue
		}
		keys = append(keys, key.Str)
		if value := b.value(children(objects, key.Str), depth+1); value != "" {
			members = append(members, scalar(key.Str)+": "+value)
		}
	}
	if members == nil {
		return ""
	}
	return "{" + strings.Join(members, ", ") + "}"
}

var word = regexp.MustCompile(`\s+|\d+|[^\s\d]+`)

// text returns a template that fits all the texts, or "".
func (b *bodyReader) text(texts []string) string {
	if t, err := policies.ParseTemplate(texts[0]); err != nil || len(t.Parts) != 1 || t.Parts[0].Text != texts[0] ||
		slices.ContainsFunc(slices.Compact(slices.Clone(texts)), b.private) {
		return "" // A template cannot quote a word in braces.
	}
	if alike(texts) && texts[0] == b.path {
		return `"{path}"`
	}
	if alike(texts) {
		return quote(texts[0])
	}
	var columns [][]string
	for i, text := range texts {
		words := word.FindAllString(text, -1)
		if i == 0 {
			columns = make([][]string, len(words))
		}
		if len(words) != len(columns) {
			return ""
		}
		for j := range words {
			columns[j] = append(columns[j], words[j])
		}
	}
	var template strings.Builder
	for _, column := range columns {
		switch {
		case alike(column):
			template.WriteString(column[0])
		case slices.Equal(column, b.waits):
			template.WriteString("{retry-after}")
		case !strings.HasSuffix(template.String(), "{any}"):
			template.WriteString("{any}")
		}
	}
	if !strings.Contains(template.String(), " ") { // One word that varies is an identifier.
		return ""
	}
	return quote(template.String())
}
