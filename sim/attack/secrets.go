package attack

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const redacted = "[redacted]"

// plainHeaders say nothing of who is calling. Any other that the user gives may.
var plainHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Type", "Host", "User-Agent"}

// secrets collects what must reach no output, in each form that a target might
// echo it.
type secrets map[string]bool

func (s secrets) add(secret string) {
	const shortest = 4 // Shorter values are everywhere: page=1.
	if len(secret) < shortest {
		return
	}
	quoted, _ := json.Marshal(secret) // A string always encodes.
	inJSON := string(quoted[1 : len(quoted)-1])
	for _, form := range []string{
		secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
	} {
		s[form] = true
	}
}

func (s secrets) addHeader(name, value string) {
	if slices.Contains(plainHeaders, http.CanonicalHeaderKey(name)) {
		return
	}
	s.add(value)
	if http.CanonicalHeaderKey(name) == "Cookie" {
		for cookie := range strings.SplitSeq(value, ";") {
			_, value, _ := strings.Cut(cookie, "=")
			s.add(strings.Trim(value, `" `))
		}
	} else if _, token, hasScheme := strings.Cut(value, " "); hasScheme {
		s.add(strings.TrimSpace(token))
	}
}

func (s secrets) addURL(u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		s.add(cmp.Or(password, u.User.Username())) // A user without a password is a token.
		s.add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		plain, _ := url.QueryUnescape(value) // Empty if it is malformed, and then sent as written.
		s.add(value)
		s.add(plain)
	}
}

// scrubber returns a function that replaces every secret in a text.
func (s secrets) scrubber() func(string) string {
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, secret := range slices.SortedFunc(maps.Keys(s), longestFirst) {
		pairs = append(pairs, secret, redacted)
	}
	return strings.NewReplacer(pairs...).Replace
}
