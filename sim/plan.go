package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/scenarios"
)

const (
	// maxCharged keeps the sum of a rule's costs within 63 bits.
	maxCharged = 1e18
	// worthSplitting is the number of requests from which a run is partitioned.
	worthSplitting = 200_000
)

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

// counters are those of one Limit with one name: one for each client of a group
// or each address that they forge, or a single one that clients share.
type counters struct {
	limit *reference.Limit
	name  string
	grid
	// group is the first that uses them, and shared says that two clients use one.
	group  *scenarios.Group
	shared bool
	// spent says that some request spends them. The peak follows the first few.
	spent    bool
	followed int
	// demand is the most that logs ask of each in a window, if that was measured.
	// Of buckets, so many are drained by that.
	demand  []int64
	drained int
	// dipsticks is by position, while the demand on a bucket is measured.
	dipsticks []dipstick
}

// A grid numbers counters by client and alias, or holds so many that logs name.
type grid struct{ perClient, perAlias, pooled int }

func (g grid) position(client, alias int) int { return client*g.perClient + alias*g.perAlias }

// size is how many counters so many clients have.
func (g grid) size(clients int) int { return max(clients*g.perClient, g.pooled, 1) }

func (c *counters) count() int { return c.size(c.group.Clients) }

// No real value holds control characters, so no override or match names these.
const forgedMark = "\x03"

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
	maps.Copy(r.Attributes, caller.All())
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

type counterName struct {
	limit int
	name  string
}

// find returns the counters of a charge, and makes them if it is the first with
// its name.
func (p *plan) find(c *reference.Charge, group int) *counters {
	g, name := p.scenario.Traffic[group], counterName{c.Limit.ID, c.Name}
	found := p.named[name]
	if found == nil {
		found = &counters{limit: c.Limit, name: c.Name, group: g}
		if strings.Contains(c.Name, forgedMark) {
			found.grid = grid{perClient: g.Spoof, perAlias: 1}
		} else if strings.Contains(c.Name, ownMark(group)) {
			found.perClient = 1
		}
		p.named[name], p.counters[c.Limit.ID] = found, append(p.counters[c.Limit.ID], found)
	}
	found.shared = found.shared || found.group != g || found.perClient == 0 && g.Clients > 1
	found.spent = found.spent || spendsAllowance(c)
	return found
}

func spendsAllowance(c *reference.Charge) bool { return c.Limit.Role == reference.Allowance && !c.Gate }

// splits reports whether the partitions may run apart: the run is long, and what
// one client gets never depends on another.
func (p *plan) splits() bool {
	s, requests := p.scenario, 0.0
	for _, g := range s.Traffic {
		requests += g.Requests()
	}
	shares := slices.ContainsFunc(slices.Concat(p.counters...), func(c *counters) bool { return c.shared })
	amends := slices.ContainsFunc(s.Events, func(e scenarios.Event) bool { return e.Rule != "" })
	return requests >= worthSplitting && p.logs == nil && !shares && !amends && s.Deployment.Backend == nil && (!s.Deployment.Balance.InTurn() || p.replicasAlike())
}

// replicasAlike reports whether a request gets the same answer from any replica.
func (p *plan) replicasAlike() bool {
	s, policy := p.scenario, p.engine.Policy
	partial := slices.ContainsFunc(s.Events, func(e scenarios.Event) bool { return e.Replicas != nil })
	return s.AllReplicas() == 1 || s.Deployment.Shared(policy) && s.ClocksTrue() && !partial && !mayFailLocal(s, policy)
}

// mayFailLocal reports whether the replicas may come to use their own counters.
func mayFailLocal(s *scenarios.Scenario, p *policies.Policy) bool {
	return p.Store.OnFailure == policies.FailLocal && s.Deployment.Shared(p) && (s.Outages() != nil || s.Deployment.Store.Latency > 0)
}
