package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/scenarios"
)

// maxCharged keeps the sum of a rule's costs within 63 bits.
const maxCharged = 1e18

// A group is a traffic group, matched to the policy. Its clients differ only in
// which counters they use, so they take turns with one ticket.
type group struct {
	ticket *reference.Ticket
	// counters has an item for each of the ticket's charges.
	counters []*counters
	refuse   bool
}

// counters are consecutive handles of one Limit: one for each client of a group,
// or a single one that clients and groups share by name.
type counters struct {
	limit *reference.Limit
	first reference.Key
	count int
	// trails follow the first few, for the peak.
	trails []trail
}

// of returns the position of a client's counter.
func (c *counters) of(client int) int { return min(client, c.count-1) }

func (g *group) ticketFor(client int) *reference.Ticket {
	for i, c := range g.counters {
		g.ticket.Charges[i].Key = c.first + reference.Key(c.of(client))
	}
	return g.ticket
}

func matchGroups(s *scenarios.Scenario, e *reference.Engine) ([]*group, error) {
	book := handles{next: make([]reference.Key, len(e.Limits)), named: map[counterName]*counters{}}
	charged := make([]float64, len(e.Policy.Rules))
	var groups []*group
	for i, traffic := range s.Traffic {
		// No real value holds control characters, so no override or match names this.
		own := fmt.Sprint("\x01", i, "\x02")
		g := &group{ticket: e.Match(request(traffic, e.Policy, own)), refuse: traffic.Downstream == scenarios.Refuse}
		describeRivals(g.ticket)
		for _, c := range g.ticket.Charges {
			count := 1
			if strings.Contains(c.Name, own) {
				count = traffic.Clients
			}
			g.counters = append(g.counters, book.find(c, count))
			if charged[c.Limit.RuleIndex] += float64(c.Cost) * traffic.Requests(); charged[c.Limit.RuleIndex] > maxCharged {
				return nil, traffic.Place().Errorf("group %s brings one rule's costs to over %g; count in a larger unit, or send less",
					yamlfile.Quote(traffic.Name), maxCharged)
			}
		}
		groups = append(groups, g)
	}
	return groups, nil
}

// request returns what p sees of a group's requests. own stands for every value
// that each client has to itself.
func request(g *scenarios.Group, p *policies.Policy, own string) reference.Request {
	caller := g.Under(p, g.Mix[0])
	caller.IP = cmp.Or(caller.IP, own)
	if g.Credentials != scenarios.Missing {
		caller.Key = cmp.Or(caller.Key, own)
	}
	if g.Credentials == scenarios.Valid {
		caller.Organisation = cmp.Or(caller.Organisation, caller.Key)
	}
	r := wire.ReadRequest(p, &http.Request{Method: string(g.Request.Method), URL: &g.Request.URL}, nil)
	maps.Copy(r.Attributes, caller.All())
	r.Attributes[policies.AttrIdempotencyKey], r.InvalidKey = g.IdempotencyKey, g.Credentials == scenarios.Invalid
	return r
}

// describeRivals asks for a status, which is slow, only where the engine needs
// it to blame one of several rules that refuse together.
func describeRivals(t *reference.Ticket) {
	for i := range t.Charges {
		t.Charges[i].Describe = t.Charges[i].Joined || i > 0 && t.Charges[i-1].Joined
	}
}

// handles gives each counter name its keys.
type handles struct {
	next  []reference.Key // by Limit.ID
	named map[counterName]*counters
}

type counterName struct {
	limit int
	name  string
}

// find returns the counters of a charge, and makes count of them if it is the
// first with its name.
func (h handles) find(c reference.Charge, count int) *counters {
	name := counterName{c.Limit.ID, c.Name}
	if h.named[name] == nil {
		h.named[name] = &counters{limit: c.Limit, first: h.next[c.Limit.ID], count: count}
		h.next[c.Limit.ID] += reference.Key(count)
	}
	return h.named[name]
}
