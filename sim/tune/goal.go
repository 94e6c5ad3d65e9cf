package tune

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// A quantity is what a measure counts. Its text is the flag that bounds it.
type quantity string

const (
	rejected quantity = "max-rejected"
	hurt     quantity = "max-clients"
	admitted quantity = "cap"
)

// A measure is a quantity over some groups. It is a goal if it has a bound.
type measure struct {
	quantity
	name   string
	groups []int
	// bound is nil, or else a count or a share of the whole, which text says in words.
	bound *big.Rat
	share bool
	text  string
}

// parseGoals returns the goals, and after them the usual measures that they leave out.
// A goal that names no group is about those that have no cap.
func parseGoals(c *Config, s *scenarios.Scenario) (all []measure, _ error) {
	if len(c.MaxRejected)+len(c.MaxClients)+len(c.Caps) == 0 {
		return nil, errors.New("there is no goal; give one such as --max-rejected 1%, --max-clients 5% or --cap GROUP=1000")
	}
	var others []int
	for i, g := range s.Traffic {
		if !slices.ContainsFunc(c.Caps, func(argument string) bool { group, _ := splitGoal(argument); return group == g.Name }) {
			others = append(others, i)
		}
	}
	arguments := map[quantity][]string{rejected: c.MaxRejected, hurt: c.MaxClients, admitted: c.Caps}
	for _, q := range []quantity{rejected, hurt, admitted} {
		for _, argument := range arguments[q] {
			goal, err := parseGoal(q, argument, s, others)
			if err != nil {
				return nil, fmt.Errorf("--%s %s: %w", q, yamlfile.Quote(argument), err)
			}
			all = append(all, goal)
		}
	}
	for _, q := range []quantity{rejected, hurt} {
		if others != nil && !slices.ContainsFunc(all, func(m measure) bool { return m.quantity == q && slices.Equal(m.groups, others) }) {
			all = append(all, newMeasure(q, s, others))
		}
	}
	return all, nil
}

func splitGoal(argument string) (group, amount string) {
	i := strings.LastIndexByte(argument, '=')
	return strings.TrimSpace(argument[:max(i, 0)]), strings.TrimSpace(argument[i+1:])
}

func newMeasure(q quantity, s *scenarios.Scenario, groups []int) measure {
	m := measure{quantity: q, groups: groups, name: map[quantity]string{rejected: "requests rejected", hurt: "clients rejected", admitted: "requests admitted"}[q]}
	switch {
	case len(groups) == len(s.Traffic):
	case len(groups) == 1:
		m.name += " in " + s.Traffic[groups[0]].Name
	default:
		m.name += " in the groups without a cap"
	}
	return m
}

func parseGoal(q quantity, argument string, s *scenarios.Scenario, groups []int) (measure, error) {
	names := s.GroupNames()
	group, amount := splitGoal(argument)
	switch {
	case slices.Contains(names, group):
		groups = []int{slices.Index(names, group)}
	case group != "":
		return measure{}, fmt.Errorf("there is no traffic group %s; %s", yamlfile.Quote(group), yamlfile.Suggest(group, names))
	case q == admitted:
		return measure{}, fmt.Errorf("the group is missing; write GROUP=AMOUNT, such as %s=1000", names[len(names)-1])
	case groups == nil:
		return measure{}, fmt.Errorf("every group has a cap, so name the one that is meant, as in %s=%s", names[0], amount)
	}
	m := newMeasure(q, s, groups)
	return m, m.parseBound(amount, s.Traffic[groups[0]])
}

var boundPattern = regexp.MustCompile(`^(\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}) *(%?)(?:/(.+))?$`)

// parseBound reads a count, a percentage or, for a cap, a rate over the time that g sends.
func (m *measure) parseBound(text string, g *scenarios.Group) error {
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
		m.bound.Mul(m.bound, big.NewRat(int64(g.Until-g.From), int64(per.Length)))
		m.text += " on average"
	case !m.bound.IsInt():
		return fmt.Errorf("that is neither a count nor a percentage; write a whole number, or a share such as %s%%", text)
	}
	return nil
}

func (m *measure) count(r *evidence.Result) (f evidence.Fraction) {
	for _, i := range m.groups {
		switch g := r.Groups[i]; m.quantity {
		case rejected:
			f.Count, f.Of = f.Count+g.Rejected, f.Of+g.Requests
		case hurt:
			f.Count, f.Of = f.Count+int64(g.Hurt), f.Of+int64(g.Clients)
		case admitted:
			f.Count, f.Of = f.Count+g.Admitted, f.Of+g.Requests
		}
	}
	return f
}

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
