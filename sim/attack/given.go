package attack

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim/secret"
)

// readShapes reads the requests that the user gave, and notes their secrets.
func (p *Plan) readShapes(hidden secret.Set) error {
	header := p.Header.Clone()
	if header == nil {
		header = http.Header{}
	}
	for name, values := range header {
		for _, value := range values {
			hidden.AddHeader(name, value)
		}
	}
	p.Body = []byte(p.readBody(string(p.Body), header, hidden))
	for i := range p.Listed {
		s, err := p.listedShape(&p.Listed[i], header, hidden)
		if p.shapes = append(p.shapes, s); err != nil {
			return err
		}
	}
	for _, text := range p.URLs {
		if err := p.readRequest(text, header, hidden); err != nil {
			return err
		}
	}
	if p.Identities != nil {
		for i := range p.Identities.Requests {
			p.shapes = append(p.shapes, p.templateShape(&p.Identities.Requests[i], hidden))
		}
	}
	return nil
}

// SplitMethod parts a URL or a path from the method before it, if there is one.
func SplitMethod(text string) (method, target string) {
	text = strings.TrimSpace(text)
	if method, target, found := strings.Cut(text, " "); found && httpguts.ValidHeaderFieldName(method) { // Both are tokens.
		return strings.ToUpper(method), strings.TrimSpace(target)
	}
	return "", text
}

// readRequest adds one of URLs to the shape that asks for the same.
func (p *Plan) readRequest(text string, header http.Header, hidden secret.Set) error {
	_, target := SplitMethod(text)
	s := &shape{method: p.methodOf(text), header: header, body: p.Body}
	if !httpguts.ValidHeaderFieldName(s.method) {
		return fmt.Errorf("--method: %q is not an HTTP method; write one such as POST", p.Method)
	}
	// A body that is given for some other request is not for one that only reads.
	if reads(s.method) && slices.ContainsFunc(p.URLs, func(other string) bool { return !reads(p.methodOf(other)) }) {
		s.body = nil
	}
	for _, text := range p.locate(target) {
		u, err := p.readURL(text, hidden)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(p.shapes, func(other *shape) bool {
			return other.method == s.method && other.urls[0].RequestURI() == u.RequestURI()
		})
		if i < 0 {
			i, p.shapes = len(p.shapes), append(p.shapes, s)
		}
		if !slices.ContainsFunc(p.shapes[i].urls, func(other *url.URL) bool { return other.Host == u.Host }) {
			p.shapes[i].urls = append(p.shapes[i].urls, u)
		}
	}
	return nil
}

func (p *Plan) methodOf(text string) string {
	own, _ := SplitMethod(text)
	return cmp.Or(own, strings.ToUpper(p.Method), http.MethodGet)
}

func reads(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// locate puts a bare path on each host of the first request.
func (p *Plan) locate(target string) (urls []string) {
	if !strings.HasPrefix(target, "/") || len(p.shapes) == 0 {
		return []string{target}
	}
	for _, u := range p.shapes[0].urls {
		urls = append(urls, (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}).String()+target)
	}
	return urls
}

// parseURL quotes nothing of a URL in its errors, as it may hold a secret.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.HasSuffix(u.Host, ":") {
		return nil, errors.New("--url: this is not an http or https URL; write one such as http://127.0.0.1:8080/v1/things")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	u.Fragment, u.Host = "", strings.ToLower(u.Host)
	return u, nil
}

// readURL notes the replica and the secrets of a URL.
func (p *Plan) readURL(text string, hidden secret.Set) (*url.URL, error) {
	u, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	hidden.AddURL(u)
	if origin := u.Scheme + "://" + u.Host; !slices.Contains(p.origins, origin) {
		p.origins = append(p.origins, origin)
	}
	return u, nil
}

func (p *Plan) templateShape(t *policies.RequestTemplate, hidden secret.Set) *shape {
	first := p.shapes[0]
	s := &shape{method: string(t.Method), header: first.header.Clone(), template: t}
	for name, value := range t.Headers {
		s.header.Set(name, value)
		hidden.AddHeader(name, value)
	}
	s.body = []byte(p.readBody(t.Body, s.header, hidden))
	for _, base := range first.urls {
		u := *base
		if t.Path != "" {
			u.Path, u.RawPath = t.Path, ""
		}
		s.urls = append(s.urls, &u)
	}
	return s
}
