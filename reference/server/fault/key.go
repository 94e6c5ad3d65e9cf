package fault

import (
	"net/http"
	"path"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
)

var keyFaults = []Fault{
	{Name: "shared-counter", Summary: "all callers share one counter", need: keyed, plant: charges(func(_ *http.Request, c *reference.Charge) { c.Name = "" })},
	{Name: "key-includes-port", Summary: "each connection gets its own counter", need: anyRule, plant: charges(func(r *http.Request, c *reference.Charge) {
		c.Name += " " + r.RemoteAddr
	})},
	{
		Name: "wrong-hop", Summary: "takes the address from the other end of the forwarding header",
		need: countsBy(policies.AttrIP).and(policy("a forwarding header", func(p *policies.Policy) bool { return p.Identify.IP != nil })),
		plant: sees(func(s *site, r *http.Request, attributes map[string]string) {
			hops, i := strings.Split(r.Header.Get(s.policy.Identify.IP.Header), ","), 0
			if s.policy.Identify.IP.Hop > 0 {
				i = len(hops) - 1
			}
			if hop := strings.TrimSpace(hops[i]); hop != "" {
				attributes[policies.AttrIP] = hop
			}
		}),
	},
	{Name: "path-spelling", Summary: "another spelling of the path gets its own counter", need: anyRule, plant: charges(func(r *http.Request, c *reference.Charge) {
		if r.URL.Path != strings.ToLower(path.Clean(r.URL.Path)) {
			c.Name += " " + r.URL.Path
		}
	})},
	{Name: "counter-per-url", Summary: "each path gets its own counter", need: anyRule, plant: charges(func(r *http.Request, c *reference.Charge) {
		c.Name += " " + strings.ToLower(path.Clean(r.URL.Path))
	})},
	{
		Name: "per-key-not-organisation", Summary: "the keys of one organisation each get a counter",
		need: countsBy(policies.AttrOrganisation).and(need{"--identities", func(s *site, _ *reference.Limit) bool { return s.Identities.Listed() != nil }}),
		plant: sees(func(_ *site, _ *http.Request, attributes map[string]string) {
			delete(attributes, policies.AttrOrganisation)
		}),
	},
}

// charges edits each charge to a rule that the fault touches.
func charges(edit func(r *http.Request, c *reference.Charge)) func(*site) {
	return func(s *site) {
		s.Hooks.Ticket = func(r *http.Request, t *reference.Ticket) {
			for i := range t.Charges {
				if rule := t.Charges[i].Limit.Rule; rule != nil && s.limit(rule.Name) != nil {
					edit(r, &t.Charges[i])
				}
			}
		}
	}
}

// sees edits what the policy sees of a request.
func sees(edit func(s *site, r *http.Request, attributes map[string]string)) func(*site) {
	return func(s *site) {
		s.Hooks.Request = func(r *http.Request, seen *reference.Request) { edit(s, r, seen.Attributes) }
	}
}
