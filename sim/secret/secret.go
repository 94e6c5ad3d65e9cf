// Package secret keeps keys, tokens, cookies, URL passwords and query values out
// of every output.
package secret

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

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Redacted stands where a secret stood.
const Redacted = "[redacted]"

// plainHeaders say nothing of who is calling. Any other that the user gives may.
var plainHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Type", "Host", "User-Agent"}

// A Set collects what must reach no output, in each form that a target might
// echo it.
type Set map[string]bool

// Add adds one secret.
func (s Set) Add(secret string) {
	const shortest = 4 // Shorter values are everywhere: page=1.
	if len(secret) < shortest {
		return
	}
	quoted, _ := json.Marshal(secret) // A string always encodes.
	inJSON := string(quoted[1 : len(quoted)-1])
	for _, form := range []string{
		secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret), strings.ToUpper(secret), strings.ToLower(secret),
	} {
		s[form] = true
	}
}

// AddHeader adds what a request header may hold.
func (s Set) AddHeader(name, value string) {
	if slices.Contains(plainHeaders, http.CanonicalHeaderKey(name)) {
		return
	}
	s.Add(value)
	if http.CanonicalHeaderKey(name) == "Cookie" {
		for cookie := range strings.SplitSeq(value, ";") {
			_, value, _ := strings.Cut(cookie, "=")
			s.Add(strings.Trim(value, `" `))
		}
	} else if _, token, hasScheme := strings.Cut(value, " "); hasScheme {
		s.Add(strings.TrimSpace(token))
	}
}

// AddURL adds the password and the query values.
func (s Set) AddURL(u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		s.Add(cmp.Or(password, u.User.Username())) // A user without a password is a token.
		s.Add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		plain, _ := url.QueryUnescape(value) // Empty if it is malformed, and then sent as written.
		s.Add(value)
		s.Add(plain)
	}
}

// Scrubber returns a function that replaces every secret in a text. A word that
// the policy puts in its rejections is no secret, though a query may hold it too.
func (s Set) Scrubber(p *policies.Policy) func(string) string {
	public := Wording(p)
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, secret := range slices.SortedFunc(maps.Keys(s), longestFirst) {
		if !strings.Contains(public, secret) {
			pairs = append(pairs, secret, Redacted)
		}
	}
	return strings.NewReplacer(pairs...).Replace
}

// Wording returns all the text of a policy's rejections.
func Wording(p *policies.Policy) string {
	texts := words([]string{p.Rejection.ContentType}, p.Rejection.Body)
	for _, r := range p.Rules {
		texts = words(append(texts, r.Rejection.ContentType), r.Rejection.Body)
	}
	return strings.Join(texts, "\n")
}

func words(texts []string, n *yamlfile.Node) []string {
	if n == nil {
		return texts
	}
	for _, child := range n.Children {
		texts = words(texts, child)
	}
	return append(texts, n.Key, n.Text)
}

// Display writes a URL without its user and its query values.
func Display(u *url.URL) string {
	text := u.Scheme + "://" + u.Host + u.EscapedPath()
	separator := "?"
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, _, hasValue := strings.Cut(pair, "="); hasValue {
			text, separator = text+separator+name+"="+Redacted, "&"
		} else if pair != "" {
			text, separator = text+separator+Redacted, "&"
		}
	}
	return text
}
