package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/recording"
)

type checkFlags struct {
	outputs
	settings
	config              recording.Config
	options             conform.Options
	headers, thresholds []string
	identities          string
}

func newCheck() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check POLICY RECORDING...",
		Short: "Judge recorded traffic against a policy",
		Long: `Judge files from attack --record, HAR files and vegeta's results (gob, JSON or
CSV). They may be gzipped, and - is standard input. Nothing is sent.

Only what the files prove is reported. vegeta does not record who was calling:
if it was one caller, give its headers with -H, or pass --exclusive if nobody
else was using it either.`,
		Example: `  limitrig check cos run.jsonl
  limitrig check cos results.bin --exclusive
  limitrig check cos session.har --url https://api.example.com/v1/`,
		Args: arguments(2, math.MaxInt), ValidArgsFunction: firstArgument(builtins(policies.Library)), RunE: f.run,
	}
	f.addFlags(cmd)
	f.addFlag(cmd)
	addJudgeFlags(cmd, &f.options)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "every request had this header, as `'Name: value'`, and no other that the file leaves out")
	flags.StringArrayVar(&f.thresholds, "threshold", nil, "hold a recording of load to this `BOUND`, in place of its run's; may be repeated")
	flags.StringVar(&f.identities, "identities", "", "take the organisation and plan of each key from this `FILE`")
	flags.StringArrayVar(&f.config.URLs, "url", nil, "judge only requests that begin with this `URL`; repeat it for each replica")
	durationVar(cmd, &f.config.Uncertainty, "clock-uncertainty", recording.DefaultUncertainty, "how wrong the clock of each HAR or vegeta file may be, if there are several")
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd, args); err != nil {
		return err
	}
	checker, err := recording.NewChecker(f.config)
	if err != nil {
		return err
	}
	for _, path := range args[1:] {
		if err := readRecording(cmd, checker, path); err != nil {
			return err
		}
	}
	result, err := checker.Judge()
	if err != nil {
		return err
	}
	return f.deliver(cmd, result)
}

func (f *checkFlags) complete(cmd *cobra.Command, args []string) (err error) {
	c := &f.config
	if c.Policy, err = f.load(args[0]); err != nil {
		return err
	}
	if c.Identities, err = loadIdentities(f.identities, c.Policy); err != nil {
		return err
	}
	if c.Thresholds, err = gauge.ParseThresholds(f.thresholds); err != nil {
		return err
	}
	c.Header = http.Header{}
	for i, line := range f.headers {
		if err := addHeader(c.Header, line); err != nil {
			return fmt.Errorf("-H number %d: %w", i+1, err)
		}
	}
	// A flag that is given takes the place of what a recording holds.
	c.Adjust = func(o *conform.Options) {
		given := cmd.Flags().Changed
		replace(&o.Rule, f.options.Rule, given("rule"))
		replace(&o.Replicas, f.options.Replicas, given("replicas"))
		replace(&o.Exclusive, f.options.Exclusive, given("exclusive"))
		replace(&o.Strict, f.options.Strict, given("strict"))
		replace(&o.Tolerance, f.options.Tolerance, given("tolerance"))
		o.Ignore = slices.Concat(o.Ignore, f.options.Ignore)
	}
	return cmp.Or(within("replicas", f.options.Replicas, mostReplicas), f.check(slices.Concat(c.Policy.Files, []string{f.identities}, args[1:])...))
}

func replace[T any](value *T, with T, given bool) {
	if given {
		*value = with
	}
}

func readRecording(cmd *cobra.Command, checker *recording.Checker, path string) error {
	if path == "-" {
		return checker.Read(cmd.Context(), recording.File{Name: "standard input", Reader: cmd.InOrStdin()})
	}
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w; give the path of a recording, a HAR file or vegeta's results", path, failure.Err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name the files in it", path)
	}
	return checker.Read(cmd.Context(), recording.File{Name: path, Reader: file})
}
