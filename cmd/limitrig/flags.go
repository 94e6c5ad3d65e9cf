package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/scenarios"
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

// load reads a policy and applies the settings.
func (s settings) load(ref string) (*policies.Policy, error) {
	parsed, err := policies.ParseSettings(s)
	if err != nil {
		return nil, err
	}
	p, err := policies.Load(ref, parsed...)
	if err != nil && slices.Contains(scenarios.Library.Names(), ref) {
		return nil, fmt.Errorf("%q is a scenario, and a policy is wanted here; limitrig list shows both kinds", ref)
	}
	return p, err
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

// A whole is a flag of the library's that takes a number as files write it: 1,000 is
// a thousand, and 010 is ten.
type whole struct{ pflag.Value }

func (w whole) Set(text string) error {
	n, err := strconv.ParseUint(yamlfile.Ungroup(strings.TrimSpace(text)), 10, 64)
	if err != nil || w.Value.Set(strconv.FormatUint(n, 10)) != nil {
		_, err = yamlfile.ParseWhole(text)
		return fmt.Errorf("it %w", err)
	}
	return nil
}

// readAsWritten has the flags of every command take numbers as files do, and answers
// a misspelt flag or topic with the right one.
func readAsWritten(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if kind := f.Value.Type(); kind == "int" || kind == "uint64" {
				f.Value = whole{f.Value}
			}
		})
		switch cmd.Name() {
		case "help":
			cmd.Args = subcommandOf(root)
		case "completion":
			cmd.Args = subcommandOf(cmd)
		}
	}
	root.SetFlagErrorFunc(explainFlag)
}

func subcommandOf(parent *cobra.Command) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		var names []string
		for _, cmd := range parent.Commands() {
			names = append(names, cmd.Name())
		}
		if len(args) == 0 || slices.Contains(names, args[0]) {
			return nil
		}
		return fmt.Errorf("%s has no command %s; %s", parent.CommandPath(), yamlfile.Quote(args[0]), yamlfile.Suggest(args[0], names))
	}
}

func explainFlag(cmd *cobra.Command, err error) error {
	var guess string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		guess = yamlfile.Guess(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names...)
	}
	return fmt.Errorf("%w; %s", err, cmp.Or(strings.Replace(guess, `"`, `"--`, 1), "see "+cmd.CommandPath()+" --help"))
}

// within returns an error unless the value of a flag is from 1 to most.
func within(flag string, value, most int) error {
	if value < 1 || value > most {
		return fmt.Errorf("--%s: %d is out of range; write a number from 1 to %d", flag, value, most)
	}
	return nil
}
