package replay

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

// plainClient drops a port, and gives an IPv6 address its one standard spelling.
// With ported, the text ends in a port even if it is IPv6 without brackets.
func plainClient(text string, ported bool) string {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		return text
	}
	host := text
	if _, rest := digits(text[colon+1:]); rest == "" && !isAddress(text, ported) {
		host = text[:colon]
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		if address.Is4() {
			return host
		}
		return address.Unmap().String()
	}
	if strings.Contains(host, ".") || host == "localhost" {
		return host
	}
	return text // A name such as user:17.
}

func isAddress(text string, ported bool) bool {
	if ported || strings.Count(text, ":") == 1 {
		return false
	}
	_, err := netip.ParseAddr(text)
	return err == nil
}

// special marks what ends a path, or calls for decoding it.
var special = [256]bool{'?': true, '#': true, '%': true, ';': true}

// splitTarget takes a path, a URL or a whole request line, and returns the method
// if it has one and the path as a server would match it.
func splitTarget(text string) (method, path string) {
	if i := strings.IndexByte(text, ' '); i > 0 && isMethod(text[:i]) {
		method, text = text[:i], text[i+1:]
		if end := strings.LastIndexByte(text, ' '); end >= 0 && strings.HasPrefix(text[end:], " HTTP") {
			text = text[:end]
		}
	}
	plain := true
	for i := range len(text) {
		if c := text[i]; !special[c] {
			continue
		} else if c == '?' || c == '#' {
			text = text[:i]
			break
		}
		plain = false
	}
	if text != "" && text[0] != '/' {
		text = rootPath(text)
	}
	if !plain {
		text = decodePath(text)
	}
	return method, text
}

func isMethod(word string) bool {
	for i := range len(word) {
		if !isLetter(word[i]) && word[i] != '-' {
			return false
		}
	}
	return len(word) <= len("BASELINE-CONTROL")
}

// rootPath drops the scheme, password and host of a URL. It gives nothing for the
// noise that servers log in place of a request.
func rootPath(text string) string {
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		_, path, _ := strings.Cut(rest, "/")
		return "/" + path
	}
	if !isLetter(text[0]) || strings.ContainsAny(text, ` \:@=`) {
		return ""
	}
	return "/" + text
}

// decodePath also drops a servlet's session, and a query that was escaped whole.
func decodePath(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	for _, start := range []string{"?", "%3F", "%3f", ";jsessionid=", ";JSESSIONID="} {
		path, _, _ = strings.Cut(path, start)
	}
	return path
}

// bareKey drops the word before a key, such as Bearer.
func bareKey(value string, source *policies.KeySource) string {
	scheme, key, found := strings.Cut(value, " ")
	if found && (strings.EqualFold(scheme, "Bearer") || source != nil && strings.EqualFold(scheme, source.Scheme)) {
		return strings.TrimSpace(key)
	}
	return value
}
