package scenarios

import (
	"cmp"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// LoadPolicy loads the policy to run under, applies the settings, and checks the
// scenario against it.
//
// An empty ref is the scenario's own policy, with the scenario's set applied
// before the settings. Any other is a built-in or a path, taken as it stands;
// plans and attributes of the traffic that it does not know are then no error,
// nor are the rules that a built-in scenario expects.
func (s *Scenario) LoadPolicy(ref string, settings ...policies.Setting) (p *policies.Policy, err error) {
	own := ref == ""
	if p, err = s.loadUnchecked(ref, settings); err != nil {
		return nil, err
	}
	var faults yamlfile.Faults
	for _, g := range s.Traffic {
		for _, k := range g.Mix {
			faults.Add(g.checkUnder(p, k, own))
		}
	}
	if own || !s.Builtin {
		faults.Add(s.checkSubjects("rules", "rule", p.RuleNames()))
	}
	if err = cmp.Or(faults.Err(), s.checkPlans(p), s.checkAmendments(p, own), s.checkSize(p)); err != nil {
		return nil, err
	}
	return p, nil
}

func (s *Scenario) loadUnchecked(ref string, settings []policies.Setting) (*policies.Policy, error) {
	if ref != "" {
		return policies.Load(ref, settings...)
	}
	if s.Policy == "" {
		return nil, s.tree.Errorf("the scenario names no policy; add a line such as policy: cos, or pass --policy")
	}
	source, err := policies.Library.Open(s.Policy, s.dir)
	if err != nil {
		return nil, s.tree.At("policy").Errorf("%w", err)
	}
	var first []policies.Setting
	for _, n := range s.tree.Get("set").Members() {
		first = append(first, policies.Setting{Path: n.Key, Value: n})
	}
	return policies.Parse(source, append(first, settings...)...)
}

func (g *Group) checkUnder(p *policies.Policy, k *Kind, own bool) error {
	caller := g.CallerOf(k)
	switch {
	case !own:
		caller = g.Under(p, k)
	case k.IdempotencyKey != "" && p.Idempotency == nil:
		return cmp.Or(k.node.Get("idempotency-key"), g.node.Get("idempotency-key")).
			Invalid("means nothing to %s; add an idempotency section to the policy, or remove this line", p.Name)
	}
	return cmp.Or(p.CheckCaller(g.node, caller, own), p.CheckCaller(k.node, caller, own))
}

// checkPlans keeps each organisation on one plan. Every amount has its own
// counters, so groups on two plans would silently share nothing.
func (s *Scenario) checkPlans(p *policies.Policy) error {
	plan := func(g *Group) string { return cmp.Or(g.Under(p, g.Mix[0]).Plan, p.DefaultPlan) }
	first := map[string]*Group{}
	for _, g := range s.Traffic {
		owner := cmp.Or(g.Organisation, g.Key)
		if first[owner] = cmp.Or(first[owner], g); owner != "" && plan(g) != plan(first[owner]) {
			return g.node.At("plan").Errorf("the organisation is on the plan %q here, and on %q in group %s; give both groups the same plan",
				plan(g), plan(first[owner]), yamlfile.Quote(first[owner].Name))
		}
	}
	return nil
}
