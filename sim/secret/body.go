package secret

import (
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	credential = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|auth(?:[^o]|ori|$)|credential|session|cookie|signature|assertion|jwt|otp|card|cvv|cvc|iban|(?:^|[^a-z])(?:pw|pin|code|ssn)(?:$|[^a-z])`)
	// oddWord is long enough for a secret. It is one unless it is also a plainWord.
	oddWord   = regexp.MustCompile(`[^\s"]{8,}`)
	plainWord = regexp.MustCompile(`^\pP*\pL[\pL_'-]*\pP*$`)

	// Each of these finds a name and its value.
	formField    = regexp.MustCompile(`(?:([^&=\s]*)=)?([^&\r\n]+)`)
	xmlField     = regexp.MustCompile(`<([\w:.-]+)[^<>]*>([^<]+)`)
	xmlAttribute = regexp.MustCompile(`([\w:.-]+)=["']([^"']+)`)
	looseField   = regexp.MustCompile(`([\w-]+)["']?[ \t]*:[ \t]*["']?([^"'{}\r\n]+)`)
	partField    = regexp.MustCompile(`; name="([^"]*)".*\n(?:.*\S.*\n)*\r?\n([^\r\n]+)`)
)

// AddBody adds what a request body may hold: each value that is named like a
// credential, and of the others each word that ordinary text would not have.
func (s Set) AddBody(body string) {
	room := 64 << 10 // for the others. What goes beyond is a document.
	fields(strings.TrimSpace(strings.TrimPrefix(body, "\uFEFF")), func(name, value string) {
		if credential.MatchString(name) {
			s.Add(value)
		}
		value = value[:min(len(value), room)]
		room -= len(value)
		for _, word := range oddWord.FindAllString(value, -1) {
			if !plainWord.MatchString(word) {
				s.Add(word)
			}
		}
	})
}

// fields visits the values of JSON, XML, a form of either encoding, or else of
// anything written as name: value.
func fields(body string, visit func(name, value string)) {
	each := func(field *regexp.Regexp, unescape func(string) string) {
		for _, match := range field.FindAllStringSubmatch(body, -1) {
			value := strings.TrimSpace(match[2])
			visit(match[1], value)
			visit(match[1], unescape(value))
		}
	}
	switch {
	case gjson.Valid(body) && strings.ContainsAny(body, "{["):
		members("", gjson.Parse(body), 0, visit)
	case strings.HasPrefix(body, "<"):
		each(xmlField, html.UnescapeString)
		each(xmlAttribute, html.UnescapeString)
	case strings.HasPrefix(body, "--"):
		each(partField, queryUnescape)
	default:
		each(formField, queryUnescape)
		each(looseField, queryUnescape)
	}
}

// members names the items of a list as the list is named.
func members(name string, value gjson.Result, depth int, visit func(name, value string)) {
	const deepest = 32
	switch {
	case value.Type == gjson.String, value.Type == gjson.Number:
		visit(name, value.String())
	case value.Type == gjson.JSON && depth < deepest:
		for key, member := range value.ForEach {
			if value.IsObject() {
				name = key.Str
			}
			members(name, member, depth+1, visit)
		}
	}
}

// queryUnescape returns "" for a malformed value, which is then read as written.
func queryUnescape(value string) string {
	plain, _ := url.QueryUnescape(value)
	return plain
}
