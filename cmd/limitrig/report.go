package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/report"
)

func newReport() *cobra.Command {
	var o outputs
	cmd := &cobra.Command{
		Use:   "report RESULT.json",
		Short: "Show a saved result again, or write it in other forms",
		Long:  "Show a result that --json saved; - reads standard input. The exit status does not depend on its verdict.",
		Example: `  limitrig report result.json --report report.html
  limitrig report result.json --markdown summary.md --png plots.png --csv data.csv`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(args[0]); err != nil {
				return err
			}
			in := cmd.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("%w; give a file that --json wrote", err)
				}
				defer file.Close()
				in = file
			}
			result, err := report.Read(in)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if err := o.deliver(cmd, result); !errors.As(err, new(exit)) {
				return err
			}
			return nil
		},
	}
	o.addFlags(cmd)
	return cmd
}
