package load

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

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
}

func (n *numberer) take(value string, clients, each int) numbering {
	if value == "" {
		n.last += clients * each
		return numbering{n.last - clients*each + 1, each}
	}
	if n.fixed[value] == 0 {
		n.last++
		n.fixed[value] = n.last
	}
	return numbering{first: n.fixed[value]}
}

func (p *Plan) planScenario() error {
	given := p.client.Given()
	p.cast = &cast{given: len(given), replicas: slices.Max(given)}
	if err := p.adapt(); err != nil {
		return err
	}
	keys, addresses := numberer{fixed: map[string]int{}}, numberer{fixed: map[string]int{}}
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

// adapt replaces the scenario with a copy that holds what will really happen, so
// that its simulation can be set beside the run.
func (p *Plan) adapt() error {
	s, urls := *p.Scenario, p.cast.replicas
	p.Duration = cmp.Or(p.Duration, time.Duration(s.Duration))
	if !reflect.ValueOf(s.Expect).IsZero() && !s.Builtin {
		p.note("The scenario's expect holds for its simulation, and is not checked under load; state bounds with --threshold.")
	}
	s.Duration, s.Expect = policies.Duration(p.Duration), scenarios.Expect{}
	switch d := &s.Deployment; {
	case urls == 1 || urls == s.AllReplicas():
	case s.AllReplicas() > 1:
		return fmt.Errorf("the scenario has %d replicas, and %d URLs are given; pass one --url for each, or only that of their balancer", s.AllReplicas(), urls)
	default:
		d.Replicas, d.Weights, d.Skew, d.Drift = urls, slices.Repeat(d.Weights, urls), slices.Repeat(d.Skew, urls), slices.Repeat(d.Drift, urls)
	}
	s.Events = slices.DeleteFunc(slices.Clone(s.Events), func(e scenarios.Event) bool { return e.At >= s.Duration })
	events := len(s.Events)
	if s.Events = slices.DeleteFunc(s.Events, func(e scenarios.Event) bool { return !p.plays(&e) }); len(s.Events) < events {
		p.note("The scenario's events are left out where no command brings them about; see --outage-start and --on-event.")
	}
	if urls == 1 && !s.Deployment.Shared(p.Policy) && s.AllReplicas() > p.Replicas {
		p.note(fmt.Sprintf("The scenario has %d separate counters, and the target is judged as having %d; see --replicas.", s.AllReplicas(), p.Replicas))
	}
	p.Scenario = &s
	return nil
}

// pathPrefix returns the path of the URL given, if it ends in a slash. Any other is a
// request of its own, and the plan warns if the scenario has no use for it.
func (p *Plan) pathPrefix() string {
	path := p.client.Fill(attack.Order{}).HTTP.URL.Path
	if path == "" || strings.HasSuffix(path, "/") {
		return path
	}
	for _, g := range p.Scenario.Traffic {
		if slices.ContainsFunc(g.Mix, func(k *scenarios.Kind) bool {
			return g.Log == nil && !namesRequest(k) || strings.HasPrefix(k.Request.URL.Path, path)
		}) {
			return ""
		}
	}
	p.note(p.Scrub(fmt.Sprintf("The scenario's paths take the place of %s; to put that before them, end the URL in a slash.", path)))
	return ""
}

// namesRequest is false for a kind that sends what the user gave.
func namesRequest(k *scenarios.Kind) bool {
	return k.Request.Method != http.MethodGet || k.Request.URL.RequestURI() != "/"
}

func (p *Plan) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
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
	}
	if o.Target != nil && !strings.HasPrefix(o.Target.Path, r.prefix) {
		before := &url.URL{Path: strings.TrimSuffix(r.prefix, "/")}
		o.Target = &url.URL{Path: before.Path + o.Target.Path, RawPath: before.EscapedPath() + o.Target.EscapedPath(), RawQuery: o.Target.RawQuery}
	}
	o.Identity = r.identities[(o.Key-1)%len(r.identities)]
	return o
}

// noteSharing warns if clients who have counters of their own must share them.
func (p *Plan) noteSharing(keys, addresses int) {
	supplied := len(p.client.Supplied())
	for _, rule := range p.Policy.Rules {
		if _, met := p.met[rule]; !met || p.Listed != nil {
			continue
		}
		if !p.MintKey && keys > supplied && (slices.Contains(rule.By, policies.AttrKey) || slices.Contains(rule.By, policies.AttrOrganisation)) {
			p.note(fmt.Sprintf("The scenario's %d keys are sent as %d, so the prediction will differ; pass --mint key, or more --identities.", keys, supplied))
		}
		if !p.MintIP && addresses > supplied && slices.Contains(rule.By, policies.AttrIP) {
			p.note(fmt.Sprintf("The scenario's %d addresses are sent as %d, so the prediction may differ; see --mint ip.", addresses, supplied))
		}
	}
}
