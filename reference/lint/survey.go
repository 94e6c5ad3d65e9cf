package lint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
)

// maxSteps bounds a survey to a few seconds. A step is about one rule or pattern
// tried on one request.
const maxSteps = 100_000_000

// other stands for any value that the policy does not name.
const other = "\x01"

// A kind is a set of requests that meet the same rules.
type kind struct {
	charged      []int // positions of rules, in order
	unauthorized bool
	// partial says that an attribute which some rule counts by is absent. Real
	// callers may always have it.
	partial bool
}

// traffic is what the rules do with every kind of request on one plan.
type traffic struct {
	kinds []kind
	// By rule: whether it applies to any request, whether any spends it, and how
	// many kinds with a good key or none spend it.
	applies, charged []bool
	breadth          []int
	// guards lists, by rule, the others that every request which spends it spends.
	guards [][]int
	// dodged lists the rules that a request escapes by leaving out its key, so that
	// it meets none.
	dodged []int
}

// A survey puts one request of each kind to the engine.
type survey struct {
	*policies.Policy
	// engine has every rule switched on, whatever its amounts.
	engine *reference.Engine
	// named gives, for each attribute and value, the matches that name it.
	named  map[string]map[string][]int
	paths  []string
	weight int // of one request, in steps
	steps  int
	byPlan map[string]*traffic // by the matches that name the plan
}

func newSurvey(p *policies.Policy) *survey {
	bare := *p
	bare.Plans, bare.Overrides, bare.Rules = nil, nil, nil
	for _, r := range p.Rules {
		on := *r
		on.Limit, on.Burst, on.Lockout = 1, 0, 0
		bare.Rules = append(bare.Rules, &on)
	}
	const overhead = 100
	s := &survey{Policy: p, engine: reference.New(&bare), named: map[string]map[string][]int{}, weight: overhead + len(p.Rules), byPlan: map[string]*traffic{}}
	patterns := slices.Clone(p.Identify.Public)
	for i, m := range p.Matches() {
		patterns = append(patterns, m.Paths...)
		for _, method := range m.Methods {
			s.name(policies.AttrMethod, string(method), -1-i) // Apart from the match's where.
		}
		for attribute, values := range m.Where {
			for _, value := range values {
				s.name(attribute, value, i)
			}
		}
	}
	for value := range s.named[policies.AttrPath] {
		patterns = append(patterns, policies.Pattern(value))
	}
	s.weight += len(patterns)
	s.paths = s.samplePaths(patterns)
	return s
}

func (s *survey) name(attribute, value string, match int) {
	if s.named[attribute] == nil {
		s.named[attribute] = map[string][]int{}
	}
	s.named[attribute][value] = append(s.named[attribute][value], match)
	s.weight++
}

// values returns one value of an attribute for each way that the policy can treat it.
func (s *survey) values(attribute string) []string {
	values, seen := []string{other}, map[string]bool{}
	for _, value := range slices.Sorted(maps.Keys(s.named[attribute])) {
		if matches := fmt.Sprint(s.named[attribute][value]); !seen[matches] {
			values, seen[matches] = append(values, value), true
		}
	}
	counts := func(r *policies.Rule) bool { return slices.Contains(r.By, attribute) }
	switch {
	case attribute == policies.AttrOrganisation && s.Attributes[attribute].Placeless():
		values[0] = "" // The key stands for it.
	case attribute == policies.AttrIP || attribute == policies.AttrMethod:
	case attribute == policies.AttrKey || s.Attributes[attribute].Default == "" && slices.ContainsFunc(s.Rules, counts):
		values = append(values, "")
	}
	return values
}

// onPlan returns the traffic of a plan, or nil if there is too much.
func (s *survey) onPlan(plan string) *traffic {
	signature := fmt.Sprint(plan == "", s.named[policies.AttrPlan][plan])
	if t, done := s.byPlan[signature]; done {
		return t
	}
	names, choices, count := s.AttributeNames(), map[string][]string{}, 1
	for _, name := range names {
		switch {
		case name == policies.AttrPath:
			choices[name] = s.paths
		case name == policies.AttrPlan && len(s.Plans) > 0:
			choices[name] = []string{plan}
		default:
			choices[name] = s.values(name)
		}
		count = min(count*len(choices[name]), maxSteps)
	}
	if s.steps += 2 * count * s.weight; s.steps > maxSteps {
		return nil
	}
	n := len(s.Rules)
	t := &traffic{applies: make([]bool, n), charged: make([]bool, n), breadth: make([]int, n), guards: make([][]int, n)}
	attributes, seen := map[string]string{}, map[string]bool{}
	for i := range count {
		partial := false
		for _, name := range names {
			values := choices[name]
			attributes[name], i = values[i%len(values)], i/len(values)
			partial = partial || attributes[name] == "" && name != policies.AttrKey && values[0] != ""
		}
		s.try(t, attributes, partial, seen)
	}
	s.byPlan[signature] = t
	return t
}

// try adds a request to t: as it is, and with its key made bad or given one.
func (s *survey) try(t *traffic, attributes map[string]string, partial bool, seen map[string]bool) {
	request := reference.Request{Method: attributes[policies.AttrMethod], Path: attributes[policies.AttrPath], Attributes: attributes}
	ticket := s.engine.Match(request)
	t.add(ticket, partial, seen)
	switch {
	case s.Identify.Key == nil:
	case attributes[policies.AttrKey] != "":
		request.InvalidKey = true
		t.add(s.engine.Match(request), partial, seen)
	case len(ticket.Charges) == 0 && !ticket.Unauthorized && !partial && t.dodged == nil && !s.public(request.Path):
		attributes[policies.AttrKey] = other
		for _, c := range s.engine.Match(request).Charges {
			t.dodged = append(t.dodged, c.Limit.RuleIndex)
		}
	}
}

func (s *survey) public(path string) bool {
	return slices.ContainsFunc(s.Identify.Public, func(p policies.Pattern) bool { return p.Matches(path) })
}

func (t *traffic) add(ticket *reference.Ticket, partial bool, seen map[string]bool) {
	k := kind{unauthorized: ticket.Unauthorized, partial: partial}
	for _, c := range ticket.Charges {
		t.applies[c.Limit.RuleIndex] = true
		if !c.Gate {
			k.charged = append(k.charged, c.Limit.RuleIndex)
		}
	}
	signature := fmt.Sprint(k)
	if seen[signature] {
		return
	}
	t.kinds, seen[signature] = append(t.kinds, k), true
	for _, i := range k.charged {
		if !t.charged[i] {
			t.charged[i], t.guards[i] = true, slices.Clone(k.charged)
		}
		t.guards[i] = slices.DeleteFunc(t.guards[i], func(j int) bool { return j == i || !holds(k.charged, j) })
		if !k.unauthorized {
			t.breadth[i]++
		}
	}
}

// holds reports whether a list of positions, in order, has one.
func holds(rules []int, rule int) bool {
	_, found := slices.BinarySearch(rules, rule)
	return found
}
