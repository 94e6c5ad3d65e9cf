package recording

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim/secret"
)

// A veil keeps the secrets of imported files out of the result. They are only
// noted while reading, since most results quote nothing.
type veil struct {
	urls    map[url.URL]bool
	headers map[[2]string]bool
	// drawn says that requests held something that the files do not show, such as
	// a key. Any word of a response may then be its echo.
	drawn bool
}

// browserHeaders are those that a browser adds by itself, and that hold no secret.
var browserHeaders = regexp.MustCompile(`^(:.*|Sec-.*|Access-Control-.*|Connection|Content-Length|Origin|Pragma|Priority|Te)$`)

func (v *veil) addRequest(u *url.URL, e *entry) {
	if v.urls == nil {
		v.urls = map[url.URL]bool{}
	}
	v.urls[url.URL{User: u.User, Host: u.Host, Path: u.Path, RawQuery: u.RawQuery}] = true
	v.addHeaders(e.header)
	v.drawn = v.drawn || e.bodyHidden || e.body != nil || !showsCredentials(e.header)
}

func showsCredentials(header http.Header) bool {
	return header["Authorization"] != nil || header["Cookie"] != nil
}

func (v *veil) addHeaders(header http.Header) {
	if v.headers == nil {
		v.headers = map[[2]string]bool{}
	}
	for name, lines := range header {
		for _, line := range lines {
			v.headers[[2]string{name, line}] = true
		}
	}
}

func (v *veil) addCookies(lines []string) {
	for _, line := range lines {
		cookie, _, _ := strings.Cut(line, ";")
		v.addHeaders(http.Header{"Cookie": {strings.Clone(cookie)}})
	}
}

var (
	word = regexp.MustCompile(`[\pL\pN_~+%-]+(?:[.=][\pL\pN_~+%-]+)*`)
	// A plainWord is too short for a secret, or is a count, a time or part of a media type.
	plainWord = regexp.MustCompile(`^(.{1,3}|(\pL=)?-?\d{1,13}(\.\d{1,6})?\pL{0,2}|redacted|https?|application|text|plain|html|(problem\+)?json|(?i:charset=utf-8)|` +
		`HEAD|POST|PATCH|DELETE|OPTIONS|response|judged)$`)
)

func (v *veil) scrubber(p *policies.Policy) func(string) string {
	known := sync.OnceValue(func() func(string) string {
		hidden := secret.Set{}
		for u := range v.urls {
			hidden.AddURL(&u)
		}
		for h := range v.headers {
			if page, err := url.Parse(h[1]); h[0] == "Referer" && err == nil {
				hidden.AddURL(page)
			} else if !browserHeaders.MatchString(h[0]) {
				hidden.AddHeader(h[0], h[1])
			}
		}
		return hidden.Scrubber(p)
	})
	public := sync.OnceValue(func() map[string]bool {
		texts, words := append(p.RuleNames(), secret.Wording(p)), map[string]bool{}
		for u := range v.urls {
			texts = append(texts, u.Host, u.Path)
		}
		for _, w := range word.FindAllString(strings.Join(slices.Compact(texts), " "), -1) {
			words[w] = true
		}
		return words
	})
	return func(text string) string {
		if text = known()(text); !v.drawn {
			return text
		}
		return word.ReplaceAllStringFunc(text, func(w string) string {
			if plainWord.MatchString(w) || public()[w] {
				return w
			}
			return secret.Redacted
		})
	}
}
