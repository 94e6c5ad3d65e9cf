package load

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/secret"
)

// A cast says how the clients of a scenario are sent as callers of the target.
type cast struct {
	roles []role // by group
	// given is how many requests the user gave, and replicas the most URLs of any.
	given, replicas int
	// bursts says that some group has them, and reacts that some has a client.
	bursts, reacts bool
}

// A role numbers the keys and the addresses of a group.
type role struct {
	*scenarios.Group
	key, address numbering
	// aliases is how many addresses the target takes each client to have.
	aliases int
	// identities are those supplied that may play it.
	identities []int
	// kinds has, for each of the mix, all of an order that does not rest on the client.
	kinds  []attack.Order
	policy *policies.Policy
	// prefix goes before each path that the scenario names. It is empty or ends in a slash.
	prefix string
}

// A numbering gives client n the number first + n*step.
type numbering struct{ first, step int }

// A numberer hands out numbers from 1, and the same again for a fixed value.
type numberer struct {
	last  int
	fixed map[string]int
	// most is, for a value that differs by client, the most clients of any group that has it.
	most map[string]int
}

func (n *numberer) take(value string, clients, each int) numbering {
	if value == "" {
		n.last += clients * each
		return numbering{n.last - clients*each + 1, each}
	}
	if n.fixed[value] == 0 {
		n.fixed[value] = n.last + 1
		n.last += max(n.most[value], 1)
	}
	return numbering{n.fixed[value], min(n.most[value], 1)}
}

// numberedOwners is numberer.most for keys.
func numberedOwners(groups []*scenarios.Group) map[string]int {
	most := map[string]int{}
	for _, g := range groups {
		if owner := cmp.Or(g.Organisation, g.Key); strings.Contains(owner, scenarios.ClientNumber) {
			most[owner] = max(most[owner], g.Clients)
		}
	}
	return most
}

func (p *Plan) planScenario() error {
	given := p.client.Given()
	p.cast = &cast{given: len(given), replicas: slices.Max(given)}
	if err := p.adapt(); err != nil {
		return err
	}
	keys, addresses := numberer{fixed: map[string]int{}, most: numberedOwners(p.Scenario.Traffic)}, numberer{fixed: map[string]int{}}
	var requests float64
	p.targets = nil
	prefix := p.pathPrefix()
	for _, g := range p.Scenario.Traffic {
		r, ip := role{Group: g, policy: p.Policy, prefix: prefix, aliases: 1, identities: p.identitiesFor(g)}, g.IP
		if forwarded := p.Policy.Identify.IP; g.Spoof > 0 && forwarded != nil && forwarded.Hop == 1 {
			r.aliases, ip = g.Spoof, ""
		}
		// A made-up key is its own organisation, so those who share one share the key.
		callers := g.Clients
		if g.Log != nil {
			if err := checkMethods(g); err != nil {
				return err
			}
			callers = len(g.Log.Table.Clients) + len(g.Log.Table.Keys)
		}
		r.key, r.address = keys.take(cmp.Or(g.Organisation, g.Key), callers, 1), addresses.take(ip, callers, r.aliases)
		for _, k := range g.Mix {
			if k.Credentials == scenarios.Invalid && p.Remote() && !slices.Contains(p.Allow, attack.AllowInvalidKeys) {
				return g.Place().Errorf("group %s sends invalid keys, for which a target may ban this machine; pass --allow invalid-keys", g.Name)
			}
			r.kinds = append(r.kinds, p.orderOf(g, k))
		}
		p.cast.roles, p.cast.bursts, p.cast.reacts = append(p.cast.roles, r), p.cast.bursts || g.Bursts != nil, p.cast.reacts || g.Client != nil
		requests += p.surveyRole(&r)
	}
	if addresses.last > attack.Addresses && p.MintIP {
		return fmt.Errorf("--mint ip: the scenario needs %d addresses, and %d are reserved for tests; use fewer clients", addresses.last, attack.Addresses)
	}
	p.Requests = int64(min(math.Ceil(requests), 1e18))
	p.noteSharing(keys.last, addresses.last)
	return nil
}

// identitiesFor lists the supplied callers that are on the group's plan, or else all.
func (p *Plan) identitiesFor(g *scenarios.Group) (fitting []int) {
	var all []int
	plan := cmp.Or(g.Under(p.Policy, g.Mix[0]).Plan, p.Policy.DefaultPlan)
	for i, c := range p.client.Supplied() {
		if all = append(all, i); cmp.Or(c.Attributes[policies.AttrPlan], p.Policy.DefaultPlan) == plan {
			fitting = append(fitting, i)
		}
	}
	if fitting == nil || p.MintKey && plan != p.Policy.DefaultPlan {
		p.note(fmt.Sprintf("No caller is on the plan %s, so the prediction will differ; list some with --identities, without --mint key.", plan))
		return all
	}
	return fitting
}

func (p *Plan) orderOf(g *scenarios.Group, k *scenarios.Kind) attack.Order {
	o := attack.Order{
		Attributes: g.Under(p.Policy, k).Attributes, Operation: k.IdempotencyKey,
		InvalidKey: k.Credentials == scenarios.Invalid, NoKey: k.Credentials == scenarios.Missing,
	}
	if namesRequest(k) {
		o.Method, o.Target = string(k.Request.Method), &k.Request.URL
	}
	if k.Downstream == scenarios.Refuse {
		o.Header = http.Header{server.DownstreamHeader: {string(scenarios.Refuse)}}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Attributes)) {
		if p.Policy.Attributes[name].Carrier == (policies.Carrier{}) {
			p.note(fmt.Sprintf("The scenario's values of %s are not sent, as no header, query or cookie carries it, so the prediction may differ.", name))
		}
	}
	return o
}

// surveyRole notes the targets and the rules of a group, and returns about the
// most requests that it sends.
func (p *Plan) surveyRole(r *role) float64 {
	sent := *r.Group
	sent.Until = max(min(sent.Until, p.Scenario.Duration), sent.From)
	requests := sent.Requests() / float64(p.Shard.Count)
	if r.Client != nil {
		requests *= float64(1 + r.Client.Retries)
	}
	if r.Log != nil {
		p.surveyLog(r, requests)
		return requests
	}
	clients, seen := min(r.Clients, len(r.identities)), map[string]bool{}
	for _, target := range p.targets {
		seen[target] = true
	}
	for kind, k := range r.Mix {
		given := p.cast.givenFor(r, kind)
		for i := 0; i < clients*given*p.cast.replicas && !k.WebSocket; i++ {
			filled := p.client.Fill(r.order(part{kind: kind, client: i % clients, given: i / clients % given, replica: i / clients / given}))
			p.survey(filled, requests/float64(clients*given*p.cast.replicas))
			if target := p.Scrub(filled.HTTP.Method + " " + secret.Display(filled.HTTP.URL)); !seen[target] {
				p.targets, seen[target] = append(p.targets, target), true
			}
		}
	}
	return requests
}

// givenFor is how many of the user's requests a kind takes turns with.
func (c *cast) givenFor(r *role, kind int) int {
	if r.kinds[kind].Target != nil {
		return 1
	}
	return c.given
}

// A part is all that tells one request of a scenario from another.
type part struct {
	group, kind, client, alias, given, replica int
	shape, route                               int32
}

func (r *role) order(of part) attack.Order {
	o := r.kinds[of.kind]
	o.Given, o.Replica = of.given, of.replica
	o.Key, o.Address = r.key.first+of.client*r.key.step, r.address.first+of.client*r.address.step+of.alias
	if r.Log != nil {
		r.fromLog(&o, of)
	} else {
		o.Attributes = numbered(o.Attributes, of.client)
	}
	if o.Target != nil && !strings.HasPrefix(o.Target.Path, r.prefix) {
		before := &url.URL{Path: strings.TrimSuffix(r.prefix, "/")}
		o.Target = &url.URL{Path: before.Path + o.Target.Path, RawPath: before.EscapedPath() + o.Target.EscapedPath(), RawQuery: o.Target.RawQuery}
	}
	o.Identity = r.identities[(o.Key-1)%len(r.identities)]
	return o
}

// numbered returns the attributes of one client, and copies them only if some are its own.
func numbered(attributes map[string]string, client int) map[string]string {
	own := attributes
	for name, value := range attributes {
		if strings.Contains(value, scenarios.ClientNumber) {
			own = maps.Clone(own)
			own[name] = strings.ReplaceAll(value, scenarios.ClientNumber, strconv.Itoa(client+1))
		}
	}
	return own
}
