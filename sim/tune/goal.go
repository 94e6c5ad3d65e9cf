package tune

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A quantity is what a measure counts. Its text is the flag that bounds it.
type quantity string

const (
	rejected quantity = "max-rejected"
	hurt     quantity = "max-clients"
	admitted quantity = "cap"
)

// A measure is a quantity over some traffic. It is a goal if it has a bound.
type measure struct {
	quantity
	scope
	// bound is nil, or else a count or a share of the whole, which text says in words.
	bound *big.Rat
	share bool
	text  string
	// per is the unit of a bound that was given as a rate, and periods how many the traffic lasts.
	per     string
	periods float64
}

// A scope is only one group or plan, or else all but some.
type scope struct {
	byPlan bool
	only   string
	except []string
}

func (s scope) shares(r *evidence.Result) []evidence.Share {
	all := r.Groups
	if s.byPlan {
		all = r.Plans
	}
	return slices.DeleteFunc(slices.Clone(all), func(share evidence.Share) bool {
		return s.only != "" && share.Name != s.only || slices.Contains(s.except, share.Name)
	})
}

// name is such as "requests rejected in users".
func (m *measure) name() string {
	name := map[quantity]string{rejected: "requests rejected", hurt: "clients rejected", admitted: "requests admitted"}[m.quantity]
	switch {
	case m.only != "" && m.byPlan:
		return name + " on " + m.only
	case m.only != "":
		return name + " in " + m.only
	case len(m.except) == 1:
		return name + " outside " + m.except[0]
	case m.except != nil:
		return name + " outside the caps"
	}
	return name
}

// parseGoals returns the goals, and after them, if they are few, the usual measures that
// they leave out.
func parseGoals(c *Config) (all []measure, _ error) {
	const few = 3
	if len(c.MaxRejected)+len(c.MaxClients)+len(c.Caps) == 0 {
		return nil, errors.New("there is no goal; give one such as --max-rejected 1%, --max-clients 5% or --cap GROUP=1000")
	}
	arguments := map[quantity][]string{rejected: c.MaxRejected, hurt: c.MaxClients, admitted: c.Caps}
	for _, q := range []quantity{rejected, hurt, admitted} {
		for _, argument := range arguments[q] {
			goal, err := c.parseGoal(q, argument)
			if err != nil {
				return nil, fmt.Errorf("--%s %s: %w", q, yamlfile.Quote(argument), err)
			}
			all = append(all, goal)
		}
	}
	rest, found := c.uncapped()
	for _, q := range []quantity{rejected, hurt} {
		if usual := (measure{quantity: q, scope: rest}); found && len(all) < few && !slices.ContainsFunc(all, func(m measure) bool { return m.name() == usual.name() }) {
			all = append(all, usual)
		}
	}
	return all, nil
}

func (c *Config) planNames() []string { return slices.Sorted(maps.Keys(c.Policy.Plans)) }

// scopeOf takes the name of a group, or else of a plan.
func (c *Config) scopeOf(name string) (_ scope, found bool) {
	switch groups := c.Scenario.GroupNames(); {
	case len(groups) == 1 && groups[0] == name:
		return scope{}, true
	case slices.Contains(groups, name):
		return scope{only: name}, true
	}
	return scope{byPlan: true, only: name}, slices.Contains(c.planNames(), name)
}

// uncapped is the scope of a goal that names none. There is none if the caps take in
// everything, or are on both groups and plans.
func (c *Config) uncapped() (rest scope, found bool) {
	for i, argument := range c.Caps {
		name, _ := splitGoal(argument)
		capped, _ := c.scopeOf(name)
		if i > 0 && capped.byPlan != rest.byPlan {
			return rest, false
		}
		if rest.byPlan = capped.byPlan; !slices.Contains(rest.except, name) {
			rest.except = append(rest.except, name)
		}
	}
	names := c.Scenario.GroupNames()
	if rest.byPlan {
		names = c.planNames()
	}
	left := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(rest.except, name) })
	if len(left) == 1 && rest.except != nil && !rest.byPlan {
		rest = scope{only: left[0]}
	}
	return rest, len(left) > 0
}

func splitGoal(argument string) (group, amount string) {
	i := strings.LastIndexByte(argument, '=')
	return strings.TrimSpace(argument[:max(i, 0)]), strings.TrimSpace(argument[i+1:])
}

func (c *Config) parseGoal(q quantity, argument string) (measure, error) {
	m, groups := measure{quantity: q}, c.Scenario.GroupNames()
	name, amount := splitGoal(argument)
	var found bool
	switch {
	case name != "":
		if m.scope, found = c.scopeOf(name); !found {
			return m, fmt.Errorf("there is no traffic group or plan %s; %s", yamlfile.Quote(name), yamlfile.Suggest(name, slices.Concat(groups, c.planNames())))
		}
	case q == admitted:
		return m, fmt.Errorf("the group is missing; write GROUP=AMOUNT, such as %s=1000", groups[len(groups)-1])
	default:
		if m.scope, found = c.uncapped(); !found {
			return m, fmt.Errorf("the caps are on every group, or on both groups and plans, so name what is meant, as in %s=%s", groups[0], amount)
		}
	}
	lasts := c.Scenario.Duration
	if i := slices.Index(groups, name); i >= 0 {
		lasts = c.Scenario.Traffic[i].Until - c.Scenario.Traffic[i].From
	}
	return m, m.parseBound(amount, lasts)
}

var boundPattern = regexp.MustCompile(`^(\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}) *(%?)(?:/(.+))?$`)

// parseBound reads a count, a percentage or, for a cap, a rate over the time that its traffic lasts.
func (m *measure) parseBound(text string, lasts policies.Duration) error {
	parts := boundPattern.FindStringSubmatch(yamlfile.Ungroup(text))
	if parts == nil || parts[3] != "" && (parts[2] != "" || m.quantity != admitted) {
		return errors.New("that is not a bound; write a share such as 1%, or a count such as 250")
	}
	m.bound, _ = new(big.Rat).SetString(parts[1])
	switch m.text = "at most " + text; {
	case parts[2] != "":
		if m.share = true; m.bound.Quo(m.bound, big.NewRat(100, 1)).Cmp(big.NewRat(1, 1)) > 0 {
			return errors.New("that is more than all; write a share up to 100%")
		}
	case parts[3] != "":
		var per policies.Period
		if err := per.UnmarshalText([]byte(parts[3])); err != nil {
			return fmt.Errorf("%s %w", yamlfile.Quote(parts[3]), err)
		}
		m.bound.Mul(m.bound, big.NewRat(int64(lasts), int64(per.Length)))
		m.text, m.per, m.periods = m.text+" on average", parts[3], float64(lasts)/float64(per.Length)
	case !m.bound.IsInt():
		return fmt.Errorf("that is neither a count nor a percentage; write a whole number, or a share such as %s%%", text)
	}
	return nil
}

func (m *measure) count(r *evidence.Result) (f evidence.Fraction) {
	for _, s := range m.shares(r) {
		switch m.quantity {
		case rejected:
			f.Count, f.Of = f.Count+s.Rejected, f.Of+s.Requests
		case hurt:
			f.Count, f.Of = f.Count+int64(s.Hurt), f.Of+int64(s.Clients)
		case admitted:
			f.Count, f.Of = f.Count+s.Admitted, f.Of+s.Requests
		}
	}
	return f
}

func (m *measure) metBy(f evidence.Fraction) bool { return f.Count <= m.most(f.Of) }

// most is the highest count that meets the goal, of so many in all.
func (m *measure) most(of int64) int64 {
	if m.bound == nil {
		return math.MaxInt64
	}
	most := new(big.Rat).Set(m.bound)
	if m.share {
		most.Mul(most, big.NewRat(of, 1))
	}
	if whole := new(big.Int).Quo(most.Num(), most.Denom()); whole.IsInt64() {
		return whole.Int64()
	}
	return math.MaxInt64
}
