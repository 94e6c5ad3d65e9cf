package attack

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

func (c *Config) warn(format string, args ...any) { c.tell("Warning: "+format+".", args...) }

// unexpanded is a word that is all a variable, as a shell would have it.
var unexpanded = regexp.MustCompile(`(?:^|[\s=])\$[A-Z][A-Z_]*[A-Z\d](?:$|[\s;])`)

// warnOfSlips tells of settings that are legal, and seldom meant. It quotes no
// value, as any may be a secret.
func (p *Plan) warnOfSlips() {
	for name, values := range p.Header {
		if slices.ContainsFunc(values, unexpanded.MatchString) {
			p.warn("the header %s is sent with its $ as it stands; to read the environment, write ${NAME}", name)
		}
	}
	if len(p.Body) > 0 && p.Method == "" && p.Listed == nil && p.shapes[0].body != nil && reads(p.shapes[0].method) {
		p.warn("the body is sent with GET; pass -X POST for another method, or -X GET if this is meant")
	}
	if advice := p.schemeAdvice(); advice != "" {
		p.warn("%s", advice)
	}
}

// schemeAdvice is empty unless keys are put into Authorization with no word before them.
func (p *Plan) schemeAdvice() string {
	key := p.Policy.Identify.Key
	bare := p.callers.mintKey || slices.ContainsFunc(p.Identities.Listed(), func(id policies.Identity) bool { return id.Key != "" && !strings.Contains(id.Key, " ") })
	if !bare || key.Scheme != "" || http.CanonicalHeaderKey(key.Header) != "Authorization" {
		return ""
	}
	return "keys are sent in Authorization with no word before them; if the target expects Bearer, add scheme: Bearer to identify.key"
}

// WarnIfKeyless tells if the policy counts by key, and the run has none to send.
func (c *Client) WarnIfKeyless() { c.plan.warnIfKeyless() }

func (p *Plan) warnIfKeyless() {
	hasKey := func(c *caller) bool { return c != nil && c.Attributes[policies.AttrKey] != "" }
	public := func(s *shape) bool {
		return slices.ContainsFunc(p.Policy.Identify.Public, func(path policies.Pattern) bool { return path.Matches(policies.CleanPath(s.urls[0].Path)) })
	}
	if p.Policy.Identify.Key != nil && !p.callers.mintKey && !slices.ContainsFunc(p.callers.supplied, hasKey) &&
		slices.ContainsFunc(p.shapes, func(s *shape) bool { return !hasKey(s.caller) && !public(s) }) {
		p.warn("the policy tells callers apart by a key, and none is given. %s", p.keyAdvice())
	}
}

// keyAdvice says how to give a key.
func (p *Plan) keyAdvice() string {
	key := p.Policy.Identify.Key
	place := strings.TrimSpace("-H '"+key.Header+": "+key.Scheme) + " KEY'"
	if key.Header == "" {
		place = "the query parameter or cookie " + key.Query + key.Cookie
	}
	return "Pass a key with " + place + " or --identities, or use --mint key"
}
