package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim"
)

// aimAtPlans points a rule's field at one plan's own value, if it has one: that of the only
// plan in the traffic, or else of the default plan. Other plans keep theirs.
func (s *search) aimAtPlans(ctx context.Context) error {
	if len(s.Policy.Plans) == 0 {
		return nil
	}
	r, err := s.simulate(ctx, s.Policy, true)
	if err != nil {
		return err
	}
	for _, share := range r.Plans {
		s.plans = append(s.plans, share.Name)
	}
	plan := s.Policy.DefaultPlan
	if len(s.plans) == 1 {
		plan = s.plans[0]
	}
	for i := range s.fields {
		target := planPath(plan) + s.fields[i].path
		if s.fields[i].statedBy(s.Policy, plan) && !slices.ContainsFunc(s.fields, func(f field) bool { return f.path == target }) {
			s.fields[i].target = target
		}
	}
	return nil
}

// statedBy reports whether a plan has its own value of a rule's field.
func (f *field) statedBy(p *policies.Policy, plan string) bool {
	c := p.Plans[plan][f.owner]
	return f.name == "limit" && c.Limit != nil || f.name == "burst" && c.Burst != nil || f.name == "per" && c.Per != nil
}

// reaches reports whether varying the field changes anything on a plan.
func (f *field) reaches(p *policies.Policy, plan string) bool {
	switch named := f.plan(p); {
	case named != "":
		return plan == named
	case f.target != f.path:
		return f.target == planPath(plan)+f.path
	}
	return !f.statedBy(p, plan)
}

// unreached says which field no traffic is subject to, if any.
func (s *search) unreached() string {
	for _, f := range s.fields {
		if r := f.rule(s.Policy); r != nil && s.plans != nil && !slices.ContainsFunc(s.plans, func(plan string) bool { return f.reaches(s.Policy, plan) }) {
			return fmt.Sprintf("%s cannot be tuned on this traffic, which is on %s. Vary a field of that, such as %s%s.%s.", f.path, sim.List(s.plans), planPath(s.plans[0]), r.Name, f.name)
		}
	}
	return ""
}

// planNotes says which plans a rule's field left as they were.
func (s *search) planNotes() (notes []string) {
	for _, f := range s.fields {
		kept := slices.DeleteFunc(s.planNames(), func(plan string) bool { return f.reaches(s.Policy, plan) })
		if len(kept) > 0 && f.plan(s.Policy) == "" {
			notes = append(notes, fmt.Sprintf("%s is left as it was on the plan %s; to tune it there, vary %s%s.", f.path, sim.List(kept), planPath(kept[0]), f.path))
		}
	}
	return notes
}
