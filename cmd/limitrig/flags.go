package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
)

// arguments checks how many there are. Its errors quote none, as a stray one is
// often half of a header that lacks its quotes.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; write limitrig %s, as in: %s", cmd.Use, example)
		case len(args) > most:
			return fmt.Errorf("there are too many arguments; write limitrig %s, and put quotes around values with spaces", cmd.Use)
		}
		return nil
	}
}

// settings are the values of --set.
type settings []string

func (s *settings) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(s), "set", nil, "override a value of the policy, as `RULE.FIELD=VALUE`; may be repeated")
}

func (s settings) parse() (parsed []policies.Setting, _ error) {
	for _, argument := range s {
		setting, err := policies.ParseSetting(argument)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, setting)
	}
	return parsed, nil
}

// load reads a policy and applies the settings.
func (s settings) load(ref string) (*policies.Policy, error) {
	parsed, err := s.parse()
	if err != nil {
		return nil, err
	}
	return policies.Load(ref, parsed...)
}

// loadIdentities returns nil for an empty path.
func loadIdentities(path string, p *policies.Policy) (*policies.Identities, error) {
	if path == "" {
		return nil, nil
	}
	return policies.LoadIdentities(path, p)
}

// A duration is a flag that takes a length of time as files write it.
type duration time.Duration

func durationVar(cmd *cobra.Command, value *time.Duration, name string, initial time.Duration, usage string) {
	*value = initial
	cmd.Flags().Var((*duration)(value), name, usage)
}

func (d *duration) Set(text string) error {
	if err := (*policies.Duration)(d).UnmarshalText([]byte(text)); err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

func (d *duration) String() string { return policies.Duration(*d).String() }

func (*duration) Type() string { return "duration" }

// within returns an error unless the value of a flag is from 1 to most.
func within(flag string, value, most int) error {
	if value < 1 || value > most {
		return fmt.Errorf("--%s: %d is out of range; write a number from 1 to %d", flag, value, most)
	}
	return nil
}
