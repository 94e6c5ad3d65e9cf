package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim"
)

type simFlags struct {
	outputs
	settings
	policy, store string
	seed          uint64
}

func newSim() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim SCENARIO",
		Short: "Run a scenario on a virtual clock",
		Example: `  limitrig sim boundary-burst --report report.html
  limitrig sim boundary-burst --set organisation.algorithm=sliding-log`,
		Args: arguments(1, 1), ValidArgsFunction: builtins(scenarios.Library), RunE: f.run,
	}
	f.addFlags(cmd)
	f.addFlag(cmd)
	cmd.Flags().StringVar(&f.policy, "policy", "", "run under this `POLICY` instead of the scenario's own")
	cmd.Flags().StringVar(&f.store, "store", "memory", "keep the counters in memory, miniredis or redis://...")
	cmd.Flags().Uint64Var(&f.seed, "seed", 0, "replace the scenario's seed")
	return cmd
}

func (f *simFlags) run(cmd *cobra.Command, args []string) error {
	settings, err := f.parse()
	if err != nil {
		return err
	}
	s, err := scenarios.Load(args[0])
	if err != nil {
		return err
	}
	p, err := s.LoadPolicy(f.policy, settings...)
	if err != nil {
		return err
	}
	if err := f.check(args[0], f.policy); err != nil {
		return err
	}
	options := sim.Options{SkipExpect: s.Builtin && (f.policy != "" || settings != nil)}
	if cmd.Flags().Changed("seed") {
		options.Seed = &f.seed
	}
	if f.store != "memory" {
		if options.Redis, err = redisstore.Open(f.store, 5*time.Second); err != nil {
			return fmt.Errorf("--store: %w", err)
		}
		defer options.Redis.Close()
	}
	result, err := sim.Run(cmd.Context(), s, p, options)
	if err != nil {
		return err
	}
	return f.deliver(cmd, result)
}
