// Package tune searches for the tightest values of a policy that meet some goals.
// Each trial is a simulation, so the answer is what sim gives for the tuned policy.
package tune

import (
	"context"
	"errors"
	"fmt"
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
	// Trials bounds those spent on ruling out better values. If it is 0, it is what takes
	// a few seconds on this traffic.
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
// If ctx ends first, the result is marked Partial, and they are the best so far.
func Run(ctx context.Context, c *Config) (*evidence.Result, *policies.Policy, error) {
	s, err := c.newSearch()
	if err == nil {
		err = s.aimAtPlans(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	s.run(ctx)
	switch {
	case s.failure != nil:
		return nil, nil, s.failure
	case s.lead == nil && ctx.Err() == nil:
		return nil, nil, s.invalid()[0].invalid
	case s.lead == nil:
		result, err := s.simulate(ctx, c.Policy, true)
		return result, nil, err
	}
	return s.finish(ctx)
}

// finish simulates the lead in full.
func (s *search) finish(ctx context.Context) (*evidence.Result, *policies.Policy, error) {
	tuned, err := s.fields.apply(s.Policy, s.lead.at)
	if err != nil {
		return nil, nil, err
	}
	result, err := s.simulate(ctx, tuned, false)
	if err != nil {
		return nil, nil, err
	}
	if result.Partial {
		result, s.complete = s.leadResult, false
		result.Partial = true
	}
	if s.conclude(result); len(result.Best) == 0 {
		tuned = nil
	}
	return result, tuned, nil
}

func (c *Config) newSearch() (_ *search, err error) {
	s := &search{
		Config: c, loosest: len(c.MaxRejected)+len(c.MaxClients) == 0, memo: &sim.Memo{},
		trials: map[point]*trial{}, tried: map[string]bool{},
	}
	if len(c.Vary) == 0 {
		return nil, fmt.Errorf("there is nothing to vary; give a field such as --vary %s.limit", c.Policy.Rules[0].Name)
	}
	for _, argument := range c.Vary {
		if err := s.addField(argument); err != nil {
			return nil, err
		}
	}
	s.measures, err = parseGoals(c)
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
	r := f.rule(s.Policy)
	if s.fields = append(s.fields, f); r != nil {
		s.varied = append(s.varied, r.Name)
	}
	if r == nil || !f.isAmount() && f.name != "per" && f.name != "algorithm" {
		s.memo = nil // It may change which counters a request meets.
	}
	return nil
}
