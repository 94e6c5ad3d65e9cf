package attack

import (
	"bytes"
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
