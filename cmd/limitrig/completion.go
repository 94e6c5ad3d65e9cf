package main

import (
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/server/fault"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
)

// addCompletions completes the values of flags, which mean the same in every command.
func addCompletions(root *cobra.Command) {
	var faults, permits []string
	for _, f := range fault.All {
		faults = append(faults, cobra.CompletionWithDesc(f.Name, f.Summary))
	}
	for _, permit := range attack.Permits {
		permits = append(permits, string(permit))
	}
	checks := listOf(ofPolicy(func(p *policies.Policy) []string { return conform.Checks(wire.New(reference.New(p))) }))
	byFlag := map[string]cobra.CompletionFunc{
		"policy":   builtins(policies.Library),
		"scenario": builtins(scenarios.Library),
		"fault":    oneOf(faults...),
		"store":    oneOf("memory", "miniredis"),
		"redis":    oneOf("miniredis"),
		"method":   oneOf(http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete),
		"mint":     listOf(oneOf(policies.AttrKey, policies.AttrIP)),
		"allow":    listOf(oneOf(permits...)),
		"only":     checks,
		"skip":     checks,
		"dates":    oneOf(scenarios.Replay{}.Dates.Choices()...),
		"rule":     ofPolicy((*policies.Policy).RuleNames),
	}
	for _, cmd := range root.Commands() {
		for flag, complete := range byFlag {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, complete) // It fails if the command has its own, which then stands.
			}
		}
	}
}

// builtins completes the names in the libraries, and files.
func builtins(libraries ...yamlfile.Library) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, library := range libraries {
			names = append(names, library.Names()...)
		}
		// A shell offers files only when there is nothing else.
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
	}
}

// firstArgument leaves the later arguments to be completed as files.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return complete(cmd, args, typed)
	}
}

func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

// listOf completes the last item of a list with commas.
func listOf(item cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (lists []cobra.Completion, _ cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		values, directive := item(cmd, args, typed[len(before):])
		for _, value := range values {
			lists = append(lists, before+value)
		}
		return lists, directive
	}
}

// ofPolicy completes names from the policy that is the first argument.
func ofPolicy(names func(*policies.Policy) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) (values []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) > 0 {
			if p, err := policies.Load(args[0]); err == nil {
				values = names(p)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(values))), cobra.ShellCompDirectiveNoFileComp
	}
}
