package attack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/secret"
)

// A shape is one of the requests that the user gave.
type shape struct {
	method string
	// urls has one for each replica that serves it.
	urls   []*url.URL
	header http.Header
	body   []byte
	// template is set for a shape from the identities file.
	template *policies.RequestTemplate
	// caller is set for a listed one.
	caller *caller
}

func (s *shape) sized() bool { return s.template != nil && s.template.Sized() }

func (s *shape) refused() bool { return s.template != nil && s.template.Refused }

// A call is one request to make.
type call struct {
	caller *caller
	// crowd, if set, are callers who take turns in its place.
	crowd []*caller
	shape *shape
	// replica indexes the shape's URLs, round and round. With spread, each request
	// goes to the next.
	replica int
	spread  bool
	// cost sizes a template; it is 1 if zero.
	cost int64
	// operation is the idempotency key, if any.
	operation string
	twist     *twist
}

// A twist is a change to a request that must not give it another counter.
type twist struct {
	name  string
	apply func(r *http.Request, n int)
}

// readShapes groups the URLs by what they ask for, and adds the templates.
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
		u, err := p.readURL(text, hidden)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(p.shapes, func(s *shape) bool { return s.urls[0].RequestURI() == u.RequestURI() })
		if i < 0 {
			i, p.shapes = len(p.shapes), append(p.shapes, &shape{method: strings.ToUpper(cmp.Or(p.Method, http.MethodGet)), header: header, body: p.Body})
		}
		if !slices.ContainsFunc(p.shapes[i].urls, func(other *url.URL) bool { return other.Host == u.Host }) {
			p.shapes[i].urls = append(p.shapes[i].urls, u)
		}
	}
	if _, err := http.NewRequest(p.shapes[0].method, "/", http.NoBody); err != nil {
		return fmt.Errorf("--method: %q is not an HTTP method; write one such as POST", p.Method)
	}
	if p.Identities != nil {
		for i := range p.Identities.Requests {
			p.shapes = append(p.shapes, p.templateShape(&p.Identities.Requests[i], hidden))
		}
	}
	return nil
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

// build returns the request for a call, and the exchange that will record it.
func (p *Plan) build(ctx context.Context, c call, n int) (*http.Request, *evidence.Exchange) {
	s, cost := c.shape, max(c.cost, 1)
	u, body := *s.urls[c.replica%len(s.urls)], s.body
	r := (&http.Request{Method: s.method, URL: &u, Header: s.header.Clone(), Body: http.NoBody}).WithContext(ctx)
	if s.template != nil {
		body = []byte(policies.Size(string(body), cost))
		for name := range s.template.Headers {
			r.Header.Set(name, policies.Size(r.Header.Get(name), cost))
		}
	}
	if len(body) > 0 {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	if c.caller != nil {
		c.caller.sign(p.Policy, r)
	}
	if c.operation != "" {
		r.Header.Set(p.Policy.Idempotency.Header, c.operation)
	}
	x := &evidence.Exchange{
		Method: s.method, Path: u.Path, Replica: slices.Index(p.origins, u.Scheme+"://"+u.Host),
		Attributes: p.attributes(r, body, s.sized(), cost),
	}
	if c.caller != nil {
		x.Identity = c.caller.Label
	}
	if c.twist != nil {
		x.Twist = c.twist.name
		c.twist.apply(r, n)
	}
	return r, x
}

// attributes returns what the policy reads from a request, besides the caller.
// A value that the policy does not itself spell out may be a secret, and gives
// way to a label.
func (p *Plan) attributes(r *http.Request, body []byte, sized bool, cost int64) map[string]string {
	if len(p.Policy.Attributes) == 0 && p.Policy.Idempotency == nil || p.callers == nil {
		return nil
	}
	attributes := map[string]string{}
	for name, value := range wire.ReadRequest(p.Policy, r, body).Attributes {
		switch {
		case name == policies.AttrKey || name == policies.AttrIP || value == "":
		case p.Policy.Mentions(name, value) || strings.HasPrefix(value, conform.FreshOperation):
			attributes[name] = value
		default:
			attributes[name] = p.callers.label(name, value)
		}
	}
	for _, rule := range p.Policy.Rules {
		if name := rule.Cost.Attribute; sized && name != "" && attributes[name] == "" && p.Policy.Attributes[name].Placeless() {
			attributes[name] = fmt.Sprint(cost)
		}
	}
	return attributes
}

// ticket lists the rules that a call meets.
func (p *Plan) ticket(c call) *reference.Ticket {
	_, x := p.build(context.Background(), c, 0)
	return p.match(x, c.caller)
}

func (p *Plan) match(x *evidence.Exchange, c *caller) *reference.Ticket {
	return p.engine.Match(conform.Request(x, &c.Identity, p.Policy.Rule(p.Rule)))
}
