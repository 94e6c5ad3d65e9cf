package policies

import (
	"maps"
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Amounts lists, for each rule in order, every amount that a caller can have: the
// rule's own first, then those of plans and overrides. Some may repeat.
func (p *Policy) Amounts() [][]Amount {
	index, planned := p.planAmounts()
	all := make([][]Amount, len(planned))
	for i := range all {
		all[i] = slices.Clone(planned[i])
	}
	for _, o := range p.Overrides {
		for name, change := range o.Rules {
			i := index[name]
			for _, base := range planned[i] {
				all[i] = append(all[i], base.With(change))
			}
		}
	}
	return all
}

// planAmounts returns the position of each rule, and by position its distinct
// amounts before overrides.
func (p *Policy) planAmounts() (index map[string]int, amounts [][]Amount) {
	index, amounts = map[string]int{}, make([][]Amount, len(p.Rules))
	plans := slices.Sorted(maps.Keys(p.Plans))
	for i, r := range p.Rules {
		index[r.Name], amounts[i] = i, []Amount{r.Amount()}
		for _, plan := range plans {
			if a := r.Amount().With(p.Plans[plan][r.Name]); !slices.Contains(amounts[i], a) {
				amounts[i] = append(amounts[i], a)
			}
		}
	}
	return index, amounts
}

func (p *Policy) checkPlans() error {
	if len(p.Plans) > maxPlans {
		return p.tree.At("plans").Errorf("there are %d; write at most %d", len(p.Plans), maxPlans)
	}
	if _, listed := p.Plans[p.DefaultPlan]; p.DefaultPlan != "" && !listed {
		return errNoPlan(p.tree.At("default-plan"), p)
	}
	c := changeCheck{Policy: p}
	c.index, c.planned = p.planAmounts()
	for _, plan := range p.tree.Get("plans").Members() {
		if err := c.check(plan, p.Plans[plan.Key], false); err != nil {
			return err
		}
	}
	for i, o := range p.Overrides {
		n := p.tree.At("overrides").Item(i)
		if err := p.checkValues(n.Get("for")); err != nil {
			return err
		}
		if err := c.check(n.At("rules"), o.Rules, true); err != nil {
			return err
		}
	}
	return nil
}

func errNoPlan(n *yamlfile.Node, p *Policy) error {
	return n.Invalid("is not listed under plans; %s", yamlfile.Suggest(n.Text, slices.Sorted(maps.Keys(p.Plans))))
}

type changeCheck struct {
	*Policy
	index   map[string]int
	planned [][]Amount
	amounts int // checked so far
}

// check checks the changes written at n, as they come out on top of each rule's
// own amount and, for an override, of each plan's.
func (c *changeCheck) check(n *yamlfile.Node, changes map[string]Change, override bool) error {
	for _, change := range n.Children {
		i, known := c.index[change.Key]
		if !known {
			return change.KeyPlace.Errorf("there is no rule %s; %s", yamlfile.Quote(change.Key), yamlfile.Suggest(change.Key, c.RuleNames()))
		}
		r, bases := c.Rules[i], c.planned[i]
		if r.Locked {
			return change.KeyPlace.Errorf("the rule %s is locked, so it cannot be raised or lowered for some callers; remove this entry", yamlfile.Quote(r.Name))
		}
		if !override {
			bases = bases[:1]
		}
		if c.amounts += len(bases); c.amounts > maxAmounts {
			return change.KeyPlace.Errorf("plans and overrides up to here combine in more than %d amounts; write fewer", maxAmounts)
		}
		for _, base := range bases {
			if err := checkAmount(change, r, base.With(changes[r.Name])); err != nil {
				return err
			}
		}
	}
	return nil
}
