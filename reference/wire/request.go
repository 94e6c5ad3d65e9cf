package wire

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
)

// ReadRequest returns what p can see of r. body is needed only if NeedsBody.
func ReadRequest(p *policies.Policy, r *http.Request, body []byte) reference.Request {
	attributes := map[string]string{policies.AttrIP: address(p.Identify.IP, r)}
	if source := p.Identify.Key; source != nil {
		attributes[policies.AttrKey] = key(source, r)
	}
	for name, source := range p.Attributes {
		if value := attribute(source, r, body); value != "" {
			attributes[name] = value
		}
	}
	if p.Idempotency != nil {
		attributes[policies.AttrIdempotencyKey] = r.Header.Get(p.Idempotency.Header)
	}
	return reference.Request{Method: r.Method, Path: r.URL.Path, Attributes: attributes}
}

// NeedsBody reports whether p reads anything from request bodies.
func NeedsBody(p *policies.Policy) bool {
	for _, source := range p.Attributes {
		if source.Body != "" || source.Count != nil {
			return true
		}
	}
	return false
}

func carried(c policies.Carrier, r *http.Request) string {
	switch {
	case strings.EqualFold(c.Header, "Host"): // net/http keeps it apart.
		return r.Host
	case c.Header != "":
		return r.Header.Get(c.Header)
	case c.Query != "":
		return r.URL.Query().Get(c.Query)
	case c.Cookie != "":
		if cookie, err := r.Cookie(c.Cookie); err == nil {
			return cookie.Value
		}
	}
	return ""
}

func key(source *policies.KeySource, r *http.Request) string {
	value := carried(source.Carrier, r)
	if source.Scheme == "" {
		return value
	}
	if scheme, key, _ := strings.Cut(value, " "); strings.EqualFold(scheme, source.Scheme) {
		return strings.TrimSpace(key)
	}
	return ""
}

func attribute(source policies.Source, r *http.Request, body []byte) string {
	if source.Body != "" {
		return gjson.GetBytes(body, source.Body).String()
	}
	count := 0
	for _, path := range source.Count {
		count += countValues(gjson.GetBytes(body, path), strings.Count(path, "#")+1)
	}
	if count > 0 {
		return strconv.Itoa(count)
	}
	return carried(source.Carrier, r)
}

// countValues counts the items of lists nested up to depth.
func countValues(value gjson.Result, depth int) (count int) {
	switch {
	case value.IsArray() && depth > 0:
		value.ForEach(func(_, item gjson.Result) bool {
			count += countValues(item, depth-1)
			return true
		})
	case value.Type != gjson.Null:
		count = 1
	}
	return count
}

func address(forwarded *policies.Forwarded, r *http.Request) string {
	text := r.RemoteAddr
	if forwarded != nil {
		text = cmp.Or(forwarded.Hop.In(strings.Join(r.Header.Values(forwarded.Header), ",")), text)
	}
	if host, _, err := net.SplitHostPort(text); err == nil {
		text = host
	}
	if strings.Contains(text, ":") { // IPv6 has many spellings of one address.
		if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
			return addr.Unmap().String()
		}
	}
	return text
}

// SetKey makes r carry key where source says, in place of any other.
func SetKey(source *policies.KeySource, r *http.Request, key string) {
	if source.Scheme != "" {
		key = source.Scheme + " " + key
	}
	SetCarried(source.Carrier, r, key)
}

// SetCarried makes r carry value in one place, and leaves the rest as written.
func SetCarried(c policies.Carrier, r *http.Request, value string) {
	replace := func(list, separator, name, value string) string {
		pairs := slices.DeleteFunc(strings.Split(list, separator), func(pair string) bool {
			other, _, _ := strings.Cut(strings.TrimSpace(pair), "=")
			return other == name || pair == ""
		})
		return strings.Join(append(pairs, name+"="+value), separator)
	}
	switch {
	case strings.EqualFold(c.Header, "Host"):
		r.Host = value
	case c.Header != "":
		r.Header.Set(c.Header, value)
	case c.Query != "":
		r.URL.RawQuery = replace(r.URL.RawQuery, "&", url.QueryEscape(c.Query), url.QueryEscape(value))
	case c.Cookie != "":
		r.Header.Set("Cookie", replace(strings.Join(r.Header.Values("Cookie"), "; "), "; ", c.Cookie, value))
	}
}

// SetAddress makes r carry ip at the hop that forwarded names. Hops that must
// come first are filled with other, and extra more of it go on the far side.
func SetAddress(forwarded *policies.Forwarded, r *http.Request, ip, other string, extra int) {
	position := max(int(forwarded.Hop), -int(forwarded.Hop))
	hops := slices.Repeat([]string{other}, position+extra)
	hops[position-1] = ip
	if forwarded.Hop < 0 {
		slices.Reverse(hops)
	}
	r.Header.Set(forwarded.Header, strings.Join(hops, ", "))
}
