// Package tune searches for the tightest values of a policy that meet some goals.
// Each trial is a simulation, so the answer is what sim gives for the tuned policy.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim"
)

// A Config is a search. Its texts are the arguments of the flags that docs/tune.md describes.
type Config struct {
	Policy   *policies.Policy
	Scenario *scenarios.Scenario
	Seed     uint64

	Vary                          []string
	MaxRejected, MaxClients, Caps []string
	// Trials bounds those spent on ruling out better values. If it is 0, it follows from
	// the amount of traffic.
	Trials int
	// Progress is told about what share of the work is done, if it is not nil.
	Progress func(done float64)
}

// Check finds the faults of a search that show before any log is read.
func (c *Config) Check() error {
	_, err := c.newSearch()
	return err
}

// Run returns the result and, if some values meet the goals, the policy with the best.
// If ctx ends first, the result is marked Partial and there is no policy.
func Run(ctx context.Context, c *Config) (*evidence.Result, *policies.Policy, error) {
	s, err := c.newSearch()
	if err != nil {
		return nil, nil, err
	}
	complete := s.run(ctx)
	if s.lead == nil && ctx.Err() == nil {
		return nil, nil, cmp.Or(s.failure, s.invalid()[0].invalid)
	}
	if s.lead == nil {
		result, err := sim.Run(ctx, c.Scenario, c.Policy, sim.Options{SkipExpect: true, Brief: true})
		return result, nil, err
	}
	s.survey(ctx)
	tuned, err := s.fields.apply(c.Policy, s.lead.at)
	if err = cmp.Or(s.failure, err); err != nil {
		return nil, nil, err
	}
	result, err := sim.Run(ctx, c.Scenario, tuned, sim.Options{Seed: &c.Seed, SkipExpect: true})
	if err != nil {
		return nil, nil, err
	}
	if result.Partial {
		result, complete = s.leadResult, false
		result.Partial = true
	}
	if s.conclude(result, complete); result.Verdict != evidence.Pass {
		tuned = nil
	}
	return result, tuned, nil
}

func (c *Config) newSearch() (_ *search, err error) {
	s := &search{
		Config: c, loosest: len(c.MaxRejected)+len(c.MaxClients) == 0,
		cores: make(chan struct{}, runtime.GOMAXPROCS(0)), trials: map[point]*trial{}, tried: map[string]bool{},
	}
	if len(c.Vary) == 0 {
		return nil, fmt.Errorf("there is nothing to vary; give a field such as --vary %s.limit", c.Policy.Rules[0].Name)
	}
	for _, argument := range c.Vary {
		if err := s.addField(argument); err != nil {
			return nil, err
		}
	}
	s.measures, err = parseGoals(c, c.Scenario)
	return s, err
}

func (s *search) addField(argument string) error {
	const mostListed = 10_000 // combinations, all of which are tried
	f, err := parseField(argument, s.Policy)
	combinations := max(len(f.listed), 1)
	for _, other := range s.fields {
		combinations *= max(len(other.listed), 1)
	}
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(s.fields, func(other field) bool { return other.path == f.path }):
		return fmt.Errorf("--vary: %s is given twice; give all its values at once", f.path)
	case len(s.fields) == maxFields:
		return fmt.Errorf("--vary is given %d times; vary at most %d fields, and fix the others with --set", len(s.Vary), maxFields)
	case combinations > mostListed:
		return errors.New("--vary: the lists make over 10,000 combinations; list fewer values, or give ranges")
	}
	if s.fields = append(s.fields, f); cmp.Or(cmp.Compare(f.breadth(), s.fields[s.inner].breadth()), cmp.Compare(f.last, s.fields[s.inner].last)) > 0 {
		s.inner = len(s.fields) - 1
	}
	if r := f.rule(s.Policy); r != nil {
		s.varied = append(s.varied, r.Name)
	}
	return nil
}

// breadth ranks fields by how much there is to gain from not trying all their values.
func (f *field) breadth() int {
	switch {
	case f.open:
		return 2
	case f.isAmount():
		return 1
	}
	return 0
}

// invalid lists the trials whose values made no policy, from the tightest.
func (s *search) invalid() []*trial {
	all := slices.DeleteFunc(slices.Collect(maps.Values(s.trials)), func(t *trial) bool { return t.invalid == nil })
	slices.SortFunc(all, func(a, b *trial) int { return s.fields.compare(a.at, b.at) })
	return all
}

// survey tries values on both sides of the lead, for the curves.
func (s *search) survey(ctx context.Context) {
	for lead := (*trial)(nil); lead != s.lead; {
		lead = s.lead
		var points []point
		for i, f := range s.fields {
			at, last := lead.at[i], f.last
			if s.loosest {
				last = s.tops[i]
			}
			positions := slices.Concat(between(at/2-1, at, 5), between(at, min(2*at+2, last+1), 5), []int64{max(at-1, 0), min(at+1, last), at / 4, min(3*at+2, last)})
			if f.listed != nil {
				positions = s.ladder(i, 2)
			}
			slices.Sort(positions)
			for _, position := range slices.Compact(positions) {
				points = append(points, lead.at.with(i, position))
			}
		}
		s.try(ctx, points...)
	}
}
