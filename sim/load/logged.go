package load

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/scenarios/replay"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/secret"
)

// checkMethods refuses a log that would change things at the target, unless the
// scenario names the methods to send.
func checkMethods(g *scenarios.Group) error {
	var unsafe []string
	for _, route := range g.Log.Table.Routes {
		if !slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions}, route.Method) && !slices.Contains(unsafe, route.Method) {
			unsafe = append(unsafe, route.Method)
		}
	}
	if unsafe == nil || g.Replay.Methods != nil {
		return nil
	}
	return g.Place().Errorf("the log of group %s has %s requests, which may change things at the target; under replay, write methods: [GET], or list all that may be sent",
		g.Name, strings.Join(unsafe[:min(len(unsafe), 5)], ", "))
}

// fromLog completes an order for a logged request. The log's keys and addresses are
// never sent: each stands for a made-up or a supplied one.
func (r *role) fromLog(o *attack.Order, of part) {
	table, caller := r.Log.Table, r.Log.Shapes[of.shape].Caller
	if route := table.Routes[of.route]; route.Path != "" {
		o.Method, o.Target = cmp.Or(route.Method, http.MethodGet), &url.URL{Path: route.Path}
	}
	c := table.Callers[caller]
	if o.Address = r.address.first + int(c.Client); c.Client == replay.None {
		o.Address = r.address.first + len(table.Clients) + int(c.Key)
	}
	if len(table.Keys) > 0 {
		o.Key, o.NoKey = r.key.first+max(int(c.Key), 0), c.Key == replay.None
	}
	o.Attributes = r.Logged(r.policy, caller)
	maps.DeleteFunc(o.Attributes, func(name, _ string) bool { return r.policy.Attributes[name].Carrier == policies.Carrier{} })
}

// surveyLog notes the rules that a log meets, and for each method and URL one target
// that stands for all paths.
func (p *Plan) surveyLog(r *role, requests float64) {
	for i, shape := range r.Log.Shapes {
		filled := p.client.Fill(r.order(part{shape: int32(i), route: shape.Route}))
		p.survey(filled, requests*float64(shape.Requests)/float64(r.Log.Requests))
	}
	seen := map[string]bool{}
	for i, route := range r.Log.Table.Routes {
		if seen[route.Method] || !r.Log.Sends(i) {
			continue
		}
		seen[route.Method] = true
		for replica := range p.cast.replicas {
			sent := p.client.Fill(r.order(part{route: int32(i), replica: replica})).HTTP
			u, more := *sent.URL, ""
			if route.Path != "" {
				u.Path, u.RawPath, more = cmp.Or(r.prefix, "/"), "", " (the log's paths)"
			}
			p.targets = append(p.targets, p.Scrub(sent.Method+" "+secret.Display(&u))+more)
		}
	}
	for _, f := range r.Log.Table.Files {
		if f.Unreadable > 0 {
			p.note(fmt.Sprintf("%d lines of %s cannot be read, and are not sent; limitrig sim shows the first few.", f.Unreadable, f.Name))
		}
	}
	for _, rule := range p.Policy.Rules {
		for _, name := range r.Lacks(p.Policy, rule) {
			p.note(fmt.Sprintf("The log of group %s has no %s, so the prediction may differ.", r.Name, name))
		}
	}
}
