// Package secret keeps keys, tokens, cookies, passwords and query values out of
// every output. docs/checks.md says just what it covers.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Redacted stands where a secret stood.
const Redacted = "[redacted]"

// plainHeaders say nothing of who is calling. Any other that the user gives may.
var plainHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Type", "Host", "User-Agent"}

// A Set collects what must reach no output.
type Set map[string]bool

// Add adds one secret.
func (s Set) Add(secret string) {
	const shortest = 4       // Shorter values are everywhere: page=1.
	const longest = 16 << 10 // A longer one is a file.
	if len(secret) >= shortest {
		s[secret[:min(len(secret), longest)]] = true
	}
}

// spellings lists the ways in which a target may escape a secret.
func spellings(secret string) []string {
	quoted, _ := json.Marshal(secret) // A string always encodes.
	inJSON, inASCII := string(quoted[1:len(quoted)-1]), strconv.QuoteToASCII(secret)
	return slices.Compact([]string{
		secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), inASCII[1 : len(inASCII)-1],
		url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
	})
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
		if _, password, isBasic := (&http.Request{Header: http.Header{"Authorization": {value}}}).BasicAuth(); isBasic {
			s.Add(password)
		}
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
		s.Add(value)
		s.Add(queryUnescape(value))
	}
}

// commonplace is a URL or a date, whose parts ordinary text has too.
var commonplace = regexp.MustCompile(`^(https?(://|%3[Aa])|\d{4}-\d\d-\d\d(T|$))`)

// Scrubber returns a function that replaces every secret in a text, and every long
// fragment of one. A word that the policy puts in its rejections is no secret,
// though a query may hold it too.
func (s Set) Scrubber(p *policies.Policy) func(string) string {
	public, fragments := Wording(p)+"\n"+Redacted, &index{encoded: map[gram]bool{}}
	var whole []string // that fragments do not cover
	for secret := range s {
		if strings.Contains(public, secret) {
			continue
		}
		forms, common := spellings(secret), commonplace.MatchString(secret)
		if !common {
			fragments.addSecret(secret, forms)
		}
		if common || len(secret) < longFragment {
			whole = append(append(whole, forms...), strings.ToUpper(secret), strings.ToLower(secret),
				base64.RawStdEncoding.EncodeToString([]byte(secret)), hex.EncodeToString([]byte(secret)))
		}
	}
	fragments.seal(public)
	slices.SortFunc(whole, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(whole) {
		if !strings.Contains(public, form) {
			pairs = append(pairs, form, Redacted)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return func(text string) string { return replacer.Replace(fragments.hide(text)) }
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
