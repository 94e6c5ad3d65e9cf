package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/recording"
)

type attackFlags struct {
	outputs
	settings
	load                   loadFlags
	target                 targetFlags
	outageStart, outageEnd string
	record                 string
}

func newAttack() *cobra.Command {
	var f attackFlags
	cmd := &cobra.Command{
		Use:   "attack POLICY --url URL",
		Short: "Judge a live deployment against a policy",
		Long: `Send probes planned from the policy, or with --rate or --scenario send load, and
judge every response against the policy.
A violation is reported only when no timing of the requests can explain it.`,
		Example: `  limitrig attack cos --mint key --url http://127.0.0.1:8080/v1/things
  limitrig attack cos -H 'Authorization: Bearer ${API_KEY}' --exclusive --url http://127.0.0.1:8080/v1/things
  limitrig attack cos --mint key --url http://127.0.0.1:8080/v1/things --rate 500/s --duration 30s --threshold 'p99<50ms'`,
		Args: arguments(1, 1), ValidArgsFunction: builtins(policies.Library), RunE: f.run,
	}
	f.addFlags(cmd)
	f.addFlag(cmd)
	f.target.addFlags(cmd)
	f.load.addFlags(cmd)
	addJudgeFlags(cmd, &f.target.Options)
	flags := cmd.Flags()
	flags.Lookup("budget").Usage = "send at most this many requests; the default is for probes alone"
	flags.StringSliceVar(&f.target.Only, "only", nil, "make only these `CHECKS`, and count")
	flags.BoolVar(&f.target.Quick, "quick", false, "leave out the probes that have to wait")
	flags.StringSliceVar(&f.target.allow, "allow", nil, "also send probes that need consent: a `LIST` of global, quota, invalid-keys, paths")
	flags.StringVar(&f.record, "record", "", "write every exchange to this `FILE`, for limitrig check")
	flags.StringVar(&f.outageStart, "outage-start", "", "a shell `COMMAND` that takes the target's store down")
	flags.StringVar(&f.outageEnd, "outage-end", "", "a shell `COMMAND` that brings the store back")
	return cmd
}

// addJudgeFlags adds what the judge may be told of a target.
func addJudgeFlags(cmd *cobra.Command, o *conform.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.Rule, "rule", "", "the `NAME` of the rule that the requests fall under, whatever their path")
	flags.IntVar(&o.Replicas, "replicas", 1, "how many separate counters may stand behind one URL")
	flags.BoolVar(&o.Exclusive, "exclusive", false, "nobody else uses the identities given")
	flags.BoolVar(&o.Strict, "strict", false, "fail if a check is skipped")
	flags.StringSliceVar(&o.Ignore, "skip", nil, "leave out these `CHECKS`, or a rule as rule:NAME")
	durationVar(cmd, &o.Tolerance, "tolerance", conform.DefaultTolerance, "how far behind the truth the server's clock may read")
}

// A campaign is probes or load, planned.
type campaign struct {
	proposal
	run func(*recording.Writer) (*evidence.Result, error)
}

func (f *attackFlags) run(cmd *cobra.Command, args []string) error {
	c, err := f.plan(cmd, args[0])
	if err != nil {
		return err
	}
	if approved, err := f.target.approve(cmd, c.proposal, f.json); !approved {
		return err
	}
	record, err := recording.Create(f.record)
	if err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	result, err := c.run(record)
	unwritten := record.Close()
	if err != nil {
		return err
	}
	status := f.deliver(cmd, result)
	if unwritten != nil {
		return fmt.Errorf("--record: %w; the recording is incomplete", unwritten)
	}
	return status
}

func (f *attackFlags) plan(cmd *cobra.Command, ref string) (*campaign, error) {
	isLoad, err := f.load.asked(cmd)
	if err == nil {
		err = f.configure(cmd, ref)
	}
	if err != nil {
		return nil, err
	}
	if isLoad {
		return f.planLoad(cmd)
	}
	plan, err := attack.NewPlan(f.target.Config)
	if err != nil {
		return nil, err
	}
	return &campaign{proposal{plan.Describe, int64(plan.Requests), plan.Duration, plan.Remote()}, func(record *recording.Writer) (*evidence.Result, error) {
		plan.Record = record
		result, _ := plan.Run(cmd.Context())
		return result, nil
	}}, nil
}

func (f *attackFlags) planLoad(cmd *cobra.Command) (*campaign, error) {
	plan, err := f.load.plan(cmd, f.target.Config)
	if err != nil {
		return nil, err
	}
	return &campaign{proposal{plan.Describe, plan.Requests, plan.Duration, plan.Remote()}, func(record *recording.Writer) (*evidence.Result, error) {
		plan.Record = record
		return f.load.run(cmd, plan)
	}}, nil
}

// loadPolicy loads any scenario too, since each is checked against the other.
func (f *attackFlags) loadPolicy(cmd *cobra.Command, ref string) (*policies.Policy, error) {
	if !cmd.Flags().Changed("scenario") {
		return f.settings.load(ref)
	}
	parsed, err := policies.ParseSettings(f.settings)
	if err == nil {
		f.load.config.Scenario, err = scenarios.Load(f.load.scenario)
	}
	if err != nil {
		return nil, err
	}
	s := f.load.config.Scenario
	p, err := s.LoadPolicy(ref, parsed...)
	if err == nil {
		f.load.config.Scenario, err = readLogs(cmd, s, uint64(s.Seed), p)
	}
	return p, err
}

func (f *attackFlags) configure(cmd *cobra.Command, ref string) error {
	p, err := f.loadPolicy(cmd, ref)
	if err != nil {
		return err
	}
	t := &f.target
	if err := within("replicas", t.Replicas, mostReplicas); err != nil {
		return err
	}
	if err := t.complete(cmd, p); err != nil {
		return err
	}
	inputs := slices.Concat(inputsOf(f.load.config.Scenario, p), t.files(), []string{f.load.targets})
	if err := cmp.Or(checkWritable("record", f.record, inputs), f.check(append(inputs, f.record)...)); err != nil {
		return err
	}
	t.StartOutage, t.EndOutage = shell(cmd, f.outageStart), shell(cmd, f.outageEnd)
	return nil
}
