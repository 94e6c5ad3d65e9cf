package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/scenarios"
)

func newList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the built-in policies and scenarios", Example: "  limitrig list", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "Policies:")
			for _, name := range policies.Library.Names() {
				p, err := policies.Load(name)
				if err != nil {
					return err
				}
				fmt.Fprintf(table, "  %s\t%s\n", name, p.Description)
			}
			fmt.Fprintln(table, "\nScenarios:")
			for _, name := range scenarios.Library.Names() {
				s, err := scenarios.Load(name)
				if err != nil {
					return err
				}
				fmt.Fprintf(table, "  %s\t%s\n", name, strings.TrimSpace(s.Description))
			}
			return table.Flush()
		},
	}
}

func newShow() *cobra.Command {
	var set settings
	var merged bool
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Print a built-in policy or scenario, to read or to start from",
		Example: `  limitrig show cos
  limitrig show cos-per-ip --set public-ip.limit=10`,
		Args: arguments(1, 1), ValidArgsFunction: builtins(policies.Library, scenarios.Library),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := show(args[0], set, merged)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	set.addFlag(cmd)
	cmd.Flags().BoolVar(&merged, "merged", false, "merge in the policy that this one extends")
	return cmd
}

func show(name string, set settings, merged bool) ([]byte, error) {
	library := policies.Library
	if slices.Contains(scenarios.Library.Names(), name) {
		library = scenarios.Library
	}
	source, err := library.Open(name, "")
	switch {
	case err != nil && !strings.ContainsAny(name, `./\`):
		return nil, fmt.Errorf("%s is neither a built-in nor a file; %s", yamlfile.Quote(name),
			yamlfile.Suggest(name, append(policies.Library.Names(), scenarios.Library.Names()...)))
	case source.Builtin && set == nil && !merged:
		return source.Data, nil
	case library.Kind != policies.Library.Kind:
		return nil, fmt.Errorf("%s is a scenario, and --set and --merged are for policies; leave them out", name)
	}
	p, err := set.load(name)
	if err != nil {
		return nil, err
	}
	return p.YAML()
}
