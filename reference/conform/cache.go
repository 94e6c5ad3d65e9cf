package conform

import (
	"encoding/binary"
	"maps"
	"reflect"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// compiled is a policy made ready, with what has lately been worked out from it.
// The passes under one policy share it.
type compiled struct {
	engine *reference.Engine
	format *wire.Format
	// limitHeader is the header that states the capacity of the reported rule, or -1.
	limitHeader int
	// matches has for each rule the first that matches the same requests.
	matches []int

	answers         answers
	parsed          []cache[*parsed] // by header
	compared, types cache[[]wire.Difference]
	key             []byte
}

func (j *judge) compile(p *policies.Policy) *compiled {
	if c := j.compiled[p]; c != nil {
		return c
	}
	c := &compiled{engine: reference.New(p)}
	c.format = wire.New(c.engine)
	c.limitHeader = slices.IndexFunc(c.format.Headers, func(h *wire.Header) bool { return h.Rule == "" && h.Value.Sole() == policies.QLimit })
	for _, r := range p.Rules {
		c.matches = append(c.matches, slices.IndexFunc(p.Rules, func(first *policies.Rule) bool { return reflect.DeepEqual(first.Match, r.Match) }))
	}
	c.parsed, j.compiled[p] = make([]cache[*parsed], len(c.format.Headers)), c
	return c
}

// appendTexts adds texts to a key, so that no others give the same.
func appendTexts(key []byte, texts ...string) []byte {
	for _, text := range texts {
		key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
	}
	return key
}

// A cache holds the values of recent keys. When full it starts again.
type cache[V any] struct {
	values  map[string]V
	bytes   int
	lastKey []byte
	last    V
}

func (c *cache[V]) get(key []byte, find func() V) V {
	const mostBytes, overhead = 1 << 19, 128
	if c.values != nil && string(key) == string(c.lastKey) {
		return c.last
	}
	value, known := c.values[string(key)]
	if !known {
		if c.bytes += len(key) + overhead; c.values == nil || c.bytes > mostBytes {
			c.values, c.bytes = map[string]V{}, 0
		}
		value = find()
		c.values[string(key)] = value
	}
	c.lastKey, c.last = append(c.lastKey[:0], key...), value
	return value
}

// A route is what a request meets, kept for those like it.
type route struct {
	routeKey
	attributes map[string]string
	caller     *evidence.Identity
	ticket     *reference.Ticket
	// counters has the one last used for each of the ticket's charges, or nil.
	counters []*counter
}

type routeKey struct{ identity, method, path string }

func (p *pass) route(x *evidence.Exchange, caller func(*evidence.Exchange) *evidence.Identity) *route {
	const most = 1 << 14
	key, r := routeKey{x.Identity, x.Method, x.Path}, p.lastRoute
	if r == nil || r.routeKey != key {
		r = p.routes[key]
	}
	if r == nil || !maps.Equal(r.attributes, x.Attributes) {
		if len(p.routes) >= most {
			clear(p.routes)
		}
		id := caller(x)
		r = &route{routeKey: key, attributes: x.Attributes, caller: id, ticket: p.engine.Match(Request(x, id, p.policy.Rule(p.Rule)))}
		r.counters, p.routes[key] = make([]*counter, len(r.ticket.Charges)), r
	}
	p.lastRoute = r
	return r
}
