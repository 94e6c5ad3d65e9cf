package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim"
)

const maxRuns = 1000

type simFlags struct {
	outputs
	settings
	trafficFlags
	policies     []string
	store, trace string
	runs         int
}

func newSim() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim (SCENARIO | --policy POLICY --replay LOG...)",
		Short: "Run a scenario or an access log on a virtual clock",
		Example: `  limitrig sim boundary-burst --report report.html
  limitrig sim boundary-burst --set organisation.algorithm=sliding-log
  limitrig sim replica-multiplier --set deployment.replicas=3,4,5
  limitrig sim sliding-edge --policy causeloop --policy causeloop-redis
  limitrig sim retry-storm --runs 20
  limitrig sim --policy policy.yaml --replay access.log*`,
		Args: f.checkArguments, ValidArgsFunction: builtins(scenarios.Library), RunE: f.run,
	}
	f.addFlags(cmd)
	f.addFlag(cmd)
	cmd.Flags().Lookup("set").Usage = "override a value of the policy or the scenario, as `RULE.FIELD=VALUE`, GROUP.FIELD=VALUE or deployment.FIELD=VALUE; list values to compare them; may be repeated"
	cmd.Flags().StringArrayVar(&f.policies, "policy", nil, "run under this `POLICY` instead of the scenario's own; repeat it to compare")
	cmd.Flags().StringVar(&f.store, "store", "memory", "keep the counters in memory, miniredis or redis://...")
	f.addTraffic(cmd)
	cmd.Flags().IntVar(&f.runs, "runs", 1, "run `N` consecutive seeds, and give means with intervals")
	cmd.Flags().StringVar(&f.trace, "trace", "", "write each decision and its reason to this `FILE`, as lines of JSON")
	return cmd
}

func (f *simFlags) checkArguments(cmd *cobra.Command, args []string) error {
	switch {
	case f.replay.Logs == nil:
		return arguments(1, 1)(cmd, args)
	case f.policies == nil:
		return errors.New("--replay needs a policy to try; write limitrig sim --policy POLICY --replay LOG")
	}
	return nil
}

func (f *simFlags) run(cmd *cobra.Command, args []string) error {
	s, all, err := f.loadScenario(cmd, args)
	if err != nil {
		return err
	}
	if err := f.checkSim(inputsOf(s, all...)); err != nil {
		return err
	}
	options := sim.Options{Seed: new(f.seedOf(cmd, s)), Runs: f.runs, SkipExpect: s.Builtin && (f.policies != nil || len(f.settings) > 0)}
	if f.store != "memory" {
		if options.Redis, err = redisstore.Open(f.store, 5*time.Second); err != nil {
			return fmt.Errorf("--store: %w", err)
		}
		defer options.Redis.Close()
	}
	if s, err = readLogs(cmd, s, *options.Seed, all...); err != nil {
		return err
	}
	result, err := f.simulate(cmd, s, all, options)
	if err != nil {
		return err
	}
	for _, argument := range f.settings {
		if warning := scenarios.MayBeList(argument); warning != "" {
			result.Notes = append(result.Notes, warning)
		}
	}
	return f.deliver(cmd, result)
}

// loadScenario also returns the policies to run it under.
func (f *simFlags) loadScenario(cmd *cobra.Command, args []string) (s *scenarios.Scenario, all []*policies.Policy, err error) {
	if len(f.policies) > scenarios.MaxCompared {
		return nil, nil, fmt.Errorf("--policy is given %d times; compare at most %d", len(f.policies), scenarios.MaxCompared)
	}
	if s, err = f.loadTraffic(cmd, args); err != nil {
		return nil, nil, err
	}
	return s.Prepare(f.policies, f.settings)
}

func (f *simFlags) checkSim(inputs []string) error {
	if guess := yamlfile.Guess(f.store, "memory", "miniredis"); guess != "" && f.store != "memory" && f.store != "miniredis" {
		return fmt.Errorf("--store: %q is not a store; %s", f.store, guess)
	}
	return cmp.Or(within("runs", f.runs, maxRuns), checkWritable("trace", f.trace, inputs), f.check(append(inputs, f.trace)...))
}

func (f *simFlags) simulate(cmd *cobra.Command, s *scenarios.Scenario, all []*policies.Policy, options sim.Options) (result *evidence.Result, err error) {
	progress := report.NewProgress(cmd.ErrOrStderr())
	defer progress.Close()
	if options.Progress = progress.Show; f.trace == "" {
		return sim.Compare(cmd.Context(), s, all, options)
	}
	err = streamWhole(f.trace, func(w io.Writer) (err error) {
		options.Trace = w
		result, err = sim.Compare(cmd.Context(), s, all, options)
		return err
	})
	return result, err
}
