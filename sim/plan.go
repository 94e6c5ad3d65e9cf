package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/scenarios"
)

// maxCharged keeps the sum of a rule's costs within 63 bits.
const maxCharged = 1e18

// A plan is a scenario's traffic, matched to a policy. The clients of a group
// differ only in which counters they use, so each kind of request is matched once.
type plan struct {
	scenario *scenarios.Scenario
	engine   *reference.Engine
	teller   *teller
	// kinds is by group, and then by position in its mix.
	kinds [][]matched
	// counters is by Limit.ID.
	counters [][]*counters
	named    map[counterName]*counters
	// gaps is by group.
	gaps [][]evidence.Gap
	// logs is nil if no group replays.
	logs          *logged
	traced, brief bool
}

type matched struct {
	ticket *reference.Ticket
	// counters has an item for each of the ticket's charges.
	counters []*counters
	// planName is the plan that its callers are on.
	planName string
}

// match leaves the counters to be found.
func (p *plan) match(r reference.Request) matched {
	policy := p.engine.Policy
	m := matched{ticket: p.engine.Match(r), planName: cmp.Or(r.Attributes[policies.AttrPlan], policy.DefaultPlan)}
	if _, known := policy.Plans[m.planName]; !known {
		m.planName = noPlan
	}
	return m
}

// No real value holds control characters, so no override or match names these.
const forgedMark, numberMark = "\x03", "\x05"

func ownMark(group int) string { return fmt.Sprint("\x01", group, "\x02") }

func newPlan(ctx context.Context, s *scenarios.Scenario, policy *policies.Policy, options Options) (*plan, error) {
	p := &plan{scenario: s, engine: reference.New(policy), kinds: make([][]matched, len(s.Traffic)), traced: options.Trace != nil, brief: options.Brief}
	p.teller, p.counters, p.named = newTeller(p.engine), make([][]*counters, len(p.engine.Limits)), map[counterName]*counters{}
	charged := make([]float64, len(policy.Rules))
	for i := range s.Traffic {
		if err := p.matchGroup(i, charged); err != nil {
			return nil, err
		}
	}
	if !s.Replays() {
		p.gaps = p.findGaps()
	} else if err := p.bindLogs(charged, options.Memo); err != nil {
		return nil, err
	}
	if p.brief {
		return p, nil
	}
	if p.logs != nil {
		p.measureDemand(ctx)
	}
	for _, all := range p.counters {
		chooseSample(all)
	}
	return p, nil
}

// matchGroup adds the costs of a group to charged, which is by rule. It leaves out logs.
func (p *plan) matchGroup(group int, charged []float64) error {
	g := p.scenario.Traffic[group]
	if g.Replay != nil {
		return nil
	}
	for _, k := range g.Mix {
		m := p.match(request(g, k, p.engine.Policy, ownMark(group)))
		if k.WebSocket {
			m.ticket = &reference.Ticket{}
		}
		p.askForStatus(m.ticket, g.Client)
		for _, c := range m.ticket.Charges {
			m.counters = append(m.counters, p.find(&c, group))
			if charged[c.Limit.RuleIndex] += float64(c.Cost) * g.Requests() * g.Attempts(); charged[c.Limit.RuleIndex] > maxCharged {
				return g.Place().Errorf("group %s brings one rule's costs to over %g; count in a larger unit, or send less", yamlfile.Quote(g.Name), maxCharged)
			}
		}
		p.kinds[group] = append(p.kinds[group], m)
	}
	return nil
}

// request returns what p sees of one kind of request. own stands for every value
// that each client has to itself.
func request(g *scenarios.Group, k *scenarios.Kind, p *policies.Policy, own string) reference.Request {
	caller := g.Under(p, k)
	if caller.IP = cmp.Or(caller.IP, own); g.Spoof > 0 && believesForgery(p) {
		caller.IP = own + forgedMark
	}
	switch k.Credentials {
	case scenarios.Missing:
		caller.Key = ""
	case scenarios.Valid:
		caller.Key = cmp.Or(caller.Key, own)
		caller.Organisation = cmp.Or(caller.Organisation, caller.Key)
	default:
		if caller.Key = cmp.Or(caller.Key, own); g.Credentials != scenarios.Invalid { // Not the group's good key.
			caller.Key = own + caller.Key
		}
	}
	r := wire.ReadRequest(p, &http.Request{Method: string(k.Request.Method), URL: &k.Request.URL}, nil)
	for name, value := range caller.All() {
		r.Attributes[name] = strings.ReplaceAll(value, scenarios.ClientNumber, numberMark)
	}
	r.Attributes[policies.AttrIdempotencyKey], r.InvalidKey = k.IdempotencyKey, k.Credentials == scenarios.Invalid
	return r
}

// believesForgery reports whether p reads the first hop, where a client writes
// what it likes. A policy that counts hops from the right is taken to know its proxies.
func believesForgery(p *policies.Policy) bool { return p.Identify.IP != nil && p.Identify.IP.Hop == 1 }

// askForStatus asks for statuses, which are slow, only where something reads them.
func (p *plan) askForStatus(t *reference.Ticket, client *scenarios.Client) {
	for i := range t.Charges {
		c := &t.Charges[i]
		rival := c.Joined || i > 0 && t.Charges[i-1].Joined // The engine blames the one that waits longest.
		c.Explain = rival || p.traced || client != nil
		c.Describe = c.Limit.Rule != nil && (c.Limit.Rule.Queue || c.Limit.Rule.Lockout > 0) ||
			client != nil && (client.SlowBelow > 0 || p.teller.format.DescribesAll)
	}
}
