package reference

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/limitrig/limitrig/policies"
)

// A Request is what a policy can see of a request.
type Request struct {
	Method, Path string
	// Attributes holds the key, the address and whatever else is known. One that
	// is empty is absent.
	Attributes map[string]string
	// InvalidKey says that the key was sent and is not a good one.
	InvalidKey bool
	// Rule, if set, is a rule that the request is known to fall under, whatever
	// its path. A request that gets 401 must still be one that the rule matches.
	Rule *policies.Rule
}

// anonymous stands for the key of requests that share a counter for want of one.
const anonymous = "\x00"

// Match returns the charges that a request faces. Their Key is not set.
func (e *Engine) Match(request Request) *Ticket {
	m := matcher{Request: request, policy: e.Policy, key: policies.KeyValid}
	m.Path = policies.CleanPath(m.Path)
	if m.Rule != nil {
		m.Rule = e.Policy.Rule(m.Rule.Name) // It may come from another reading of the policy.
	}
	m.authenticate()
	t := &Ticket{Unauthorized: m.key == policies.KeyInvalid}
	if m.Rule == nil && m.any(e.Policy.Exempt, true) {
		return t
	}
	// Both begin on the stack, and the ticket gets a copy of just the right size.
	charges, taken := make([]Charge, 0, 8), make([]string, 0, 4) // taken holds one-of labels.
	if m.Rule != nil {
		taken = append(taken, m.Rule.OneOf)
	}
	overrides := e.overridesFor(&m)
	for i, r := range e.Policy.Rules {
		if r != m.Rule && r.OneOf != "" && slices.Contains(taken, r.OneOf) || !m.selects(r) {
			continue
		}
		name, counted := m.counterName(r.By)
		if !counted {
			continue
		}
		if r.OneOf != "" {
			taken = append(taken, r.OneOf)
		}
		if limit := e.limitFor(&m, i, overrides); limit != nil {
			charges = e.addCharge(charges, &m, Charge{Limit: limit, Name: name, Cost: m.cost(r.Cost), Describe: true})
		}
	}
	t.Charges = append(t.Charges, charges...)
	return t
}

func (e *Engine) addCharge(charges []Charge, m *matcher, c Charge) []Charge {
	r := c.Limit.Rule
	if c.Gate = r.ChargedBy != nil && !m.any(r.ChargedBy, true); c.Gate {
		c.Cost = 1
	}
	if n := len(charges); n > 0 && r.Together != "" && charges[n-1].Limit.Rule.Together == r.Together {
		charges[n-1].Joined = true
	}
	// The claim joins the first rule that a replay is spared, so that claiming
	// and charging are one step.
	if operation := m.Attributes[policies.AttrIdempotencyKey]; operation != "" && e.claim != nil && r.Refund &&
		!slices.ContainsFunc(charges, func(c Charge) bool { return c.Limit.Role == Claim }) {
		owner := cmp.Or(m.value(policies.AttrOrganisation), m.value(policies.AttrIP))
		charges = append(charges, Charge{Limit: e.claim, Name: join(owner, operation), Cost: 1, Joined: true})
	}
	c.Joined = c.Limit.lockout != nil
	charges = append(charges, c)
	if c.Joined {
		charges = append(charges, Charge{Limit: c.Limit.lockout, Name: c.Name, Cost: 1, Gate: true, Describe: true})
	}
	return charges
}

// overridesFor lists the overrides that apply, the last in the file first.
func (e *Engine) overridesFor(m *matcher) []int {
	var found []int
	for name, byValue := range e.overrides {
		for _, i := range byValue[m.value(name)] {
			applies := true
			for name, want := range e.Policy.Overrides[i].For {
				applies = applies && m.value(name) == want
			}
			if applies {
				found = append(found, i)
			}
		}
	}
	slices.SortFunc(found, func(a, b int) int { return b - a })
	return found
}

func (e *Engine) limitFor(m *matcher, rule int, overrides []int) *Limit {
	r := e.Policy.Rules[rule]
	amount := r.Amount().With(e.Policy.Plans[m.value(policies.AttrPlan)][r.Name])
	for _, i := range overrides {
		if change, ok := e.Policy.Overrides[i].Rules[r.Name]; ok {
			return e.byAmount[rule][amount.With(change)]
		}
	}
	return e.byAmount[rule][amount]
}

type matcher struct {
	Request
	policy *policies.Policy
	// key is KeyInvalid for a request that gets 401, and KeyMissing for one that
	// is served without a good key.
	key policies.KeyMatch
}

func (m *matcher) authenticate() {
	identify := &m.policy.Identify
	switch {
	case identify.Key == nil || m.Attributes[policies.AttrKey] != "" && !m.InvalidKey:
	case m.pathIn(identify.Public), !m.InvalidKey && identify.MissingKey != policies.MissingUnauthorized:
		m.key = policies.KeyMissing
	default:
		m.key = policies.KeyInvalid
	}
}

// value returns an attribute, or "" if the request has none.
func (m *matcher) value(name string) string {
	switch name {
	case policies.AttrMethod:
		return m.Method
	case policies.AttrPath:
		return m.Path
	case policies.AttrKey:
		if m.key != policies.KeyMissing {
			return m.Attributes[name]
		}
		if m.policy.Identify.MissingKey == policies.MissingShared {
			return anonymous
		}
		return ""
	}
	given := cmp.Or(m.Attributes[name], m.policy.Attributes[name].Default)
	switch {
	case name == policies.AttrPlan:
		return cmp.Or(given, m.policy.DefaultPlan)
	case name == policies.AttrOrganisation && m.key != policies.KeyInvalid:
		return cmp.Or(given, m.value(policies.AttrKey))
	}
	return given
}

// counterName names the request's counter. A request that lacks one of the
// attributes has none, and the rule does not apply to it.
func (m *matcher) counterName(by []string) (name string, counted bool) {
	for i, attribute := range by {
		value := m.value(attribute)
		if value == "" {
			return "", false
		}
		if i > 0 {
			value = join(name, value)
		}
		name = value
	}
	return name, true
}

// join puts two names together so that no other pair gives the same.
func join(a, b string) string { return strconv.Itoa(len(a)) + ":" + a + b }

// cost is at least 1, whatever a request claims.
func (m *matcher) cost(c policies.Cost) int64 {
	if c.Attribute == "" {
		return c.Fixed
	}
	for _, text := range []string{m.value(c.Attribute), m.policy.Attributes[c.Attribute].Default} {
		if cost, ok := policies.ParseCost(text); ok {
			return int64(min(math.Ceil(cost), policies.MaxCount+1))
		}
	}
	return 1
}

func (m *matcher) selects(r *policies.Rule) bool {
	if r == m.Rule && m.key != policies.KeyInvalid {
		return true
	}
	if r.Match == nil {
		return m.key != policies.KeyInvalid && !m.any(r.Except, true)
	}
	return m.any(r.Match, false) && !m.any(r.Except, true)
}

// any reports whether one of the matches selects the request. unauthorized says
// whether one that is silent about the key selects a request that gets 401.
func (m *matcher) any(matches []policies.Match, unauthorized bool) bool {
	for i := range matches {
		match := &matches[i]
		keyFits := match.Key == m.key || match.Key == policies.KeyAny || match.Key == "" && (unauthorized || m.key != policies.KeyInvalid)
		if keyFits && (match.Methods == nil || slices.Contains(match.Methods, policies.Method(m.Method))) &&
			(match.Paths == nil || m.pathIn(match.Paths)) && m.has(match.Where) {
			return true
		}
	}
	return false
}

// pathIn also holds for patterns that include the paths of the rule that the
// request is known to fall under: its real path stands for one of those.
func (m *matcher) pathIn(patterns []policies.Pattern) bool {
	for _, pattern := range patterns {
		if pattern.Matches(m.Path) {
			return true
		}
	}
	unlisted := func(own policies.Pattern) bool { return !slices.Contains(patterns, own) }
	return m.Rule != nil && slices.ContainsFunc(m.Rule.Match, func(own policies.Match) bool {
		return own.Paths != nil && !slices.ContainsFunc(own.Paths, unlisted)
	})
}

func (m *matcher) has(where map[string][]string) bool {
	for name, values := range where {
		if !slices.Contains(values, m.value(name)) {
			return false
		}
	}
	return true
}
