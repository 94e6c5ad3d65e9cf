package attack

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A Client sends the first request of a Config as an attack would, for probes
// that are planned elsewhere, and builds the requests of a load. To send, it uses
// of the policy only how callers are told apart.
// Its user keeps to the budget. It is safe for concurrent use once open.
type Client struct {
	plan   *Plan
	sender *sender
}

// A Caller is an identity that a Client can send as.
type Caller struct {
	*caller
	// Hops is how many other addresses follow its own in the forwarding header or,
	// if negative, come before it.
	Hops int
}

// NewClient checks the configuration. It sends nothing.
func NewClient(config Config) (*Client, error) {
	p, err := newEmptyPlan(config)
	if err != nil {
		return nil, err
	}
	p.Requests = p.Budget
	return &Client{plan: p}, nil
}

// Config returns the configuration, with its defaults and its Scrub.
func (c *Client) Config() Config { return c.plan.Config }

// Target is the request, without secrets.
func (c *Client) Target() string { return c.plan.Targets()[0] }

// Targets lists the requests, without secrets.
func (c *Client) Targets() []string { return c.plan.Targets() }

// Remote reports whether the target is a host other than loopback.
func (c *Client) Remote() bool { return c.plan.Remote() }

// Supplied lists the callers that the user gave; there is at least one.
func (c *Client) Supplied() (callers []Caller) {
	for _, supplied := range c.plan.callers.supplied {
		callers = append(callers, Caller{caller: supplied})
	}
	return callers
}

// Mint returns base with a new key, a new address or both, where the
// configuration allows them.
func (c *Client) Mint(base Caller, key, ip bool) Caller {
	r := c.plan.callers
	return Caller{caller: r.mint(base.caller, change{key: key && r.mintKey, ip: ip && r.mintIP})}
}

// MadeUp reports whether a text holds a key or an address that Mint may have made.
func (c *Client) MadeUp(text string) bool {
	return strings.Contains(text, c.plan.callers.nonce) || strings.Contains(text, "198.18.") || strings.Contains(text, "198.19.")
}

// Open returns the instant that exchanges count from, and a function to call
// once every Send has returned.
func (c *Client) Open() (start time.Time, finish func()) {
	c.sender = newSender(&c.plan.Config, nil)
	return c.sender.Start, c.sender.close
}

// Send makes one request. The exchange keeps every header, and is not scrubbed.
func (c *Client) Send(ctx context.Context, who Caller) *evidence.Exchange {
	r, x := c.plan.build(ctx, call{caller: who.caller, shape: c.plan.shapes[0]}, 0)
	if who.Hops != 0 {
		c.addHops(r, who)
	}
	c.sender.send(r, x, nil)
	return x
}

func (c *Client) addHops(r *http.Request, who Caller) {
	forwarded := *c.plan.Policy.Identify.IP
	if forwarded.Hop = 1; who.Hops < 0 {
		forwarded.Hop = -1
	}
	wire.SetAddress(&forwarded, r, who.ip, otherHop(0), max(who.Hops, -who.Hops))
}
