package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/recording"
)

type attackFlags struct {
	outputs
	settings
	target                 targetFlags
	allow                  []string
	outageStart, outageEnd string
	record                 string
}

func newAttack() *cobra.Command {
	var f attackFlags
	cmd := &cobra.Command{
		Use:   "attack POLICY --url URL",
		Short: "Judge a live deployment against a policy",
		Long: `Send probes planned from the policy, and judge every response against it.
A violation is reported only when no timing of the requests can explain it.`,
		Example: `  limitrig attack cos --mint key --url http://127.0.0.1:8080/v1/things
  limitrig attack cos -H 'Authorization: Bearer ${API_KEY}' --exclusive --url http://127.0.0.1:8080/v1/things`,
		Args: arguments(1, 1), ValidArgsFunction: builtins(policies.Library), RunE: f.run,
	}
	f.addFlags(cmd)
	f.addFlag(cmd)
	f.target.addFlags(cmd)
	addJudgeFlags(cmd, &f.target.Options)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.target.Only, "only", nil, "make only these `CHECKS`, and count")
	flags.BoolVar(&f.target.Quick, "quick", false, "leave out the probes that have to wait")
	flags.StringSliceVar(&f.allow, "allow", nil, "also send probes that need consent: a `LIST` of global, quota, invalid-keys, paths")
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
	flags.StringSliceVar(&o.Ignore, "skip", nil, "leave out these `CHECKS`")
	durationVar(cmd, &o.Tolerance, "tolerance", conform.DefaultTolerance, "how far behind the truth the server's clock may read")
}

func (f *attackFlags) run(cmd *cobra.Command, args []string) error {
	plan, err := f.plan(cmd, args[0])
	if err != nil {
		return err
	}
	if f.target.dryRun {
		plan.Describe(cmd.OutOrStdout(), true)
		return nil
	}
	plan.Describe(cmd.ErrOrStderr(), false)
	if err := f.target.confirm(cmd, plan.Remote()); err != nil {
		return err
	}
	if plan.Record, err = recording.Create(f.record); err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	result, _ := plan.Run(cmd.Context())
	unwritten, status := plan.Record.Close(), f.deliver(cmd, result)
	if unwritten != nil {
		return fmt.Errorf("--record: %w; the recording is incomplete", unwritten)
	}
	return status
}

func (f *attackFlags) plan(cmd *cobra.Command, ref string) (*attack.Plan, error) {
	p, err := f.load(ref)
	if err != nil {
		return nil, err
	}
	t, log := &f.target, cmd.ErrOrStderr()
	if err := within("replicas", t.Replicas, mostReplicas); err != nil {
		return nil, err
	}
	if err := t.complete(p); err != nil {
		return nil, err
	}
	if err := f.check(ref, t.body, t.identities, f.record); err != nil {
		return nil, err
	}
	if f.record != "" {
		if err := checkWritable(f.record, []string{ref, t.body, t.identities}); err != nil {
			return nil, fmt.Errorf("--record: %s %w", f.record, err)
		}
	}
	for _, permit := range f.allow {
		t.Allow = append(t.Allow, attack.Permit(permit))
	}
	t.StartOutage, t.EndOutage = shell(f.outageStart, log), shell(f.outageEnd, log)
	t.Progress = func(line string) { fmt.Fprintln(log, report.Plain(line)) }
	return attack.NewPlan(t.Config)
}

// shell returns a function that runs the user's command, or nil if there is none.
func shell(command string, log io.Writer) func(context.Context) error {
	if command == "" {
		return nil
	}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		process := exec.CommandContext(ctx, "sh", "-c", command)
		if runtime.GOOS == "windows" {
			process = exec.CommandContext(ctx, "cmd", "/C", command)
		}
		process.Stdout, process.Stderr = log, log
		return process.Run()
	}
}
