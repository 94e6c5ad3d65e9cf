package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/sim/tune"
)

const maxTrials = 200_000

type tuneFlags struct {
	outputs
	settings
	trafficFlags
	config          tune.Config
	scenario, write string
}

func newTune() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune POLICY (--replay LOG... | --scenario S) --vary RULE.FIELD --max-rejected 1%",
		Short: "Find the tightest limits that meet some goals",
		Long: `Simulate a log or a scenario under many values of some fields, and find the tightest
that meet every goal. A goal is a share or a count, and GROUP= before it narrows it to
one traffic group or plan. The exit status is 1 if no values meet the goals.`,
		Example: `  limitrig tune policy.yaml --replay access.log --vary per-ip.limit --max-rejected 1%
  limitrig tune policy.yaml --replay access.log --vary per-ip.limit --vary per-ip.burst --max-clients 2% --write tuned.yaml
  limitrig tune policy.yaml --scenario scraper.yaml --vary per-ip.limit=10..500:10 --cap scraper=100/min --max-rejected 0.5%`,
		Args: f.checkArguments, ValidArgsFunction: builtins(policies.Library), RunE: f.run,
	}
	f.addFlags(cmd)
	f.addFlag(cmd)
	f.addTraffic(cmd)
	flags, c := cmd.Flags(), &f.config
	flags.StringVar(&f.scenario, "scenario", "", "take the traffic, deployment and events of this `SCENARIO`")
	flags.StringArrayVar(&c.Vary, "vary", nil, "vary this `RULE.FIELD`, which =LOW..HIGH, =LOW..HIGH:STEP or =A,B,C may follow; may be repeated")
	flags.StringArrayVar(&c.MaxRejected, "max-rejected", nil, "the most requests to reject, as `[GROUP=]AMOUNT`: 1% or 250")
	flags.StringArrayVar(&c.MaxClients, "max-clients", nil, "the most clients to have a rejection, as `[GROUP=]AMOUNT`")
	flags.StringArrayVar(&c.Caps, "cap", nil, "the most requests of a group to admit, as `GROUP=AMOUNT`: 10%, 5000 or 100/min")
	flags.IntVar(&c.Trials, "trials", 0, "try up to `N` more values to rule out a better one (default: what takes a few seconds)")
	flags.StringVar(&f.write, "write", "", "write the tuned policy to this `FILE`")
	return cmd
}

func (f *tuneFlags) checkArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 0 && (f.replay.Logs == nil) == (f.scenario == ""):
		return errors.New("give the traffic in one way: either --replay LOG or --scenario SCENARIO")
	case f.replay.Logs != nil:
		return arguments(1, len(args))(cmd, args)
	}
	return arguments(1, 1)(cmd, args)
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) (err error) {
	c := &f.config
	if err := f.configure(cmd, args); err != nil {
		return err
	}
	if c.Scenario, err = readLogs(cmd, c.Scenario, c.Seed, c.Policy); err != nil {
		return err
	}
	progress := report.NewProgress(cmd.ErrOrStderr())
	c.Progress = progress.Show
	result, tuned, err := tune.Run(cmd.Context(), c)
	if progress.Close(); err != nil {
		return err
	}
	verdict := f.deliver(cmd, result)
	if f.write != "" && tuned == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "limitrig: there is no tuned policy, so %s is not written\n", report.Plain(f.write))
	} else if f.write != "" {
		err = writePolicy(f.write, tuned)
	}
	return cmp.Or(err, verdict)
}

func (f *tuneFlags) configure(cmd *cobra.Command, args []string) error {
	c, names := &f.config, args[1:]
	if f.scenario != "" {
		names = []string{f.scenario}
	}
	var all []*policies.Policy
	s, err := f.loadTraffic(cmd, names)
	if err == nil {
		c.Scenario, all, err = s.Prepare(args[:1], f.settings)
	}
	if err == nil && len(all) > 1 {
		err = errors.New("--set lists several values, and tune takes one; to search among a policy's values, list them with --vary")
	}
	if err == nil && cmd.Flags().Changed("trials") {
		err = within("trials", c.Trials, maxTrials)
	}
	if err != nil {
		return err
	}
	c.Policy, c.Seed = all[0], f.seedOf(cmd, c.Scenario)
	inputs := inputsOf(c.Scenario, c.Policy)
	return cmp.Or(c.Check(), checkWritable("write", f.write, inputs), f.check(append(inputs, f.write)...))
}

func writePolicy(path string, p *policies.Policy) error {
	return writeWhole(path, func(w io.Writer) error {
		text, err := p.YAML()
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	})
}
