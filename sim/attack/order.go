package attack

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// An Order describes a request of a load, as changes to one that the user gave.
type Order struct {
	// Given indexes the requests given, and Replica the URLs of that one, round and round.
	Given, Replica int
	// Method and Target, if set, replace its method and its path. A query comes before its own.
	Method string
	Target *url.URL
	// Header is added, and Attributes are put where the policy reads them.
	Header     http.Header
	Attributes map[string]string
	// Operation is the idempotency key, if any.
	Operation string

	// Identity indexes the callers supplied. Key and Address number made-up ones
	// from 1, which take the place of its own where the configuration allows them.
	Identity, Key, Address int
	InvalidKey, NoKey      bool
}

// A Request is an order, filled. Nothing in it may be changed.
type Request struct {
	HTTP *http.Request
	Body []byte
	// Exchange has all that is known before sending.
	Exchange *evidence.Exchange
	Identity *evidence.Identity
	Ticket   *reference.Ticket
}

// Given returns, for each request that the user gave, how many URLs serve it.
func (c *Client) Given() (replicas []int) {
	for _, s := range c.plan.shapes {
		if s.template == nil {
			replicas = append(replicas, len(s.urls))
		}
	}
	return replicas
}

// Fill builds the request of an order.
func (c *Client) Fill(o Order) Request {
	p := c.plan
	s, who := p.shapes[o.Given].changed(p.Policy, &o), p.callers.supplied[o.Identity]
	if s.caller != nil {
		who = s.caller
	}
	who = p.callers.cast(who, &o)
	if o.Operation != "" && p.Policy.Idempotency != nil {
		o.Operation = fmt.Sprint(p.callers.fresh(), "-", o.Operation)
	} else {
		o.Operation = ""
	}
	r, x := p.build(context.Background(), call{caller: who, shape: s, operation: o.Operation}, 0)
	body, _ := io.ReadAll(r.Body) // It is in memory.
	return Request{r, body, x, &who.Identity, p.match(x, who)}
}

// changed returns a copy of s as the order has it, with the one URL that it goes to.
func (s shape) changed(p *policies.Policy, o *Order) *shape {
	u := *s.urls[o.Replica%len(s.urls)]
	if o.Target != nil {
		s.method, u.Path, u.RawPath = o.Method, o.Target.Path, o.Target.RawPath
		u.RawQuery = strings.Trim(o.Target.RawQuery+"&"+u.RawQuery, "&")
		if reads(s.method) {
			s.body = nil
		}
	}
	r := &http.Request{URL: &u, Header: s.header.Clone()}
	maps.Copy(r.Header, o.Header)
	for name, value := range o.Attributes {
		wire.SetCarried(p.Attributes[name].Carrier, r, value)
	}
	if source := p.Identify.Key; o.NoKey && source != nil {
		wire.SetCarried(source.Carrier, r, "")
		r.Header.Del(source.Header)
	}
	if r.Host != "" {
		r.Header.Set("Host", r.Host)
	}
	s.urls, s.header = []*url.URL{&u}, r.Header
	return &s
}

// cast returns base with the key and the address that an order asks for.
func (r *registry) cast(base *caller, o *Order) *caller {
	keyed := r.policy.Identify.Key != nil
	change := change{key: keyed && !o.NoKey && (r.mintKey && o.Key > 0 || o.InvalidKey), ip: r.mintIP && o.Address > 0, invalid: o.InvalidKey}
	if !change.key && !change.ip && (!keyed || !o.NoKey) {
		return base
	}
	c := r.numbered(base, change, uint32(o.Key), uint32(o.Address))
	if c.Label = base.Label; change.key {
		c.Label = fmt.Sprint(map[bool]string{false: "minted-", true: "invalid-"}[o.InvalidKey], o.Key)
	}
	if keyed && o.NoKey {
		c.Label, c.key, c.Attributes = c.Label+" without a key", "", map[string]string{policies.AttrIP: c.Attributes[policies.AttrIP]}
		c.headers = maps.Clone(c.headers)
		maps.DeleteFunc(c.headers, func(name, _ string) bool {
			return http.CanonicalHeaderKey(name) == http.CanonicalHeaderKey(r.policy.Identify.Key.Header)
		})
	}
	if change.ip {
		c.Label += " at " + c.ip
	}
	// A load takes so many of the reserved addresses that the last one may have used some.
	c.Minted = slices.DeleteFunc(c.Minted, func(name string) bool { return name == policies.AttrIP })
	return c
}
