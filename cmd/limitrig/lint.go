package main

import (
	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/lint"
)

func newLint() *cobra.Command {
	var set settings
	var o outputs
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint POLICY",
		Short: "Explain a policy, and warn of faults in its design",
		Long: `Say each rule in words, with its worst case, and warn of faults in the design, such
as a rule that never matches or can never be reached. Warnings exit 0, or 1 with --strict.`,
		Example: `  limitrig lint cos
  limitrig lint policy.yaml --strict --junit lint.xml`,
		Args: arguments(1, 1), ValidArgsFunction: builtins(policies.Library),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := set.load(args[0])
			if err != nil {
				return err
			}
			if err := o.check(p.Files...); err != nil {
				return err
			}
			return o.deliver(cmd, lint.Run(p, strict))
		},
	}
	set.addFlag(cmd)
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 on a warning")
	return cmd
}
