package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/sim/discover"
)

type discoverFlags struct {
	target              targetFlags
	keyHeader, ipHeader string
	output              string
	login               int64
	json                bool
}

func newDiscover() *cobra.Command {
	var f discoverFlags
	cmd := &cobra.Command{
		Use:   "discover --url URL",
		Short: "Write the policy of an endpoint from its behaviour",
		Long: `Probe an endpoint, and print a policy file with the measured ranges in its comments.
The exit status is 3 if anything stays in doubt; the file then says what.`,
		Example: `  limitrig discover --url http://127.0.0.1:8080/v1/things --key-header X-API-Key --mint key > policy.yaml
  limitrig discover --url http://127.0.0.1:8080/v1/things -H 'Authorization: Bearer ${API_KEY}' -o policy.yaml`,
		Args: arguments(0, 0), RunE: f.run,
	}
	f.target.addFlags(cmd)
	flags := cmd.Flags()
	flags.Lookup("url").Usage = "the `URL` to request"
	flags.Lookup("identities").Usage = "take the callers from this `FILE`"
	flags.StringVar(&f.keyHeader, "key-header", "", "the `NAME` of the header that carries the key (default: the one given with -H, or X-API-Key)")
	flags.StringVar(&f.ipHeader, "ip-header", "X-Forwarded-For", "the `NAME` of the forwarding header")
	flags.Int64Var(&f.login, "login", 0, "the URL is a login, and answers the wrong password that it is sent with this `STATUS`")
	flags.StringSliceVar(&f.target.allow, "allow", nil, "`global`: go on, off loopback, when different callers share the counter")
	flags.StringVarP(&f.output, "output", "o", "", "write the policy to this `FILE` instead")
	flags.BoolVar(&f.json, "json", false, "print JSON instead of the policy")
	durationVar(cmd, &f.target.Tolerance, "tolerance", conform.DefaultTolerance, "how far behind the truth the server's clock may read")
	return cmd
}

func (f *discoverFlags) run(cmd *cobra.Command, _ []string) error {
	plan, err := f.plan(cmd)
	if err != nil {
		return err
	}
	describe := func(w io.Writer, _ bool) { plan.Describe(w) }
	if approved, err := f.target.approve(cmd, proposal{describe, int64(plan.Budget), plan.MaxDuration, plan.Remote()}, f.json); !approved {
		return err
	}
	result := plan.Run(cmd.Context())
	for _, line := range result.Lines() {
		plan.Progress(line)
	}
	if err := f.deliver(cmd.OutOrStdout(), result); err != nil || result.Verdict == evidence.Pass {
		return err
	}
	return exitInconclusive
}

func (f *discoverFlags) plan(cmd *cobra.Command) (*discover.Plan, error) {
	t := &f.target
	header, err := t.readHeaders()
	if err != nil {
		return nil, err
	}
	blank, err := discover.Blank(f.keyHeader, f.ipHeader, header)
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("login") {
		blank.Identify.Login = &policies.Login{Paths: []policies.Pattern{"/**"}, Status: f.login}
		if err := blank.Identify.Login.Check(blank); err != nil {
			return nil, fmt.Errorf("--login: %w", err)
		}
	}
	if err := t.complete(cmd, blank); err != nil {
		return nil, err
	}
	if err := checkWritable("output", f.output, t.files()); err != nil {
		return nil, err
	}
	return discover.NewPlan(t.Config)
}

// deliver prints the policy if no file has taken it.
func (f *discoverFlags) deliver(out io.Writer, result *discover.Result) (err error) {
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, string(result.File))
		return err
	}
	if f.output != "" {
		err = writeWhole(f.output, write)
	}
	switch {
	case f.json:
		return errors.Join(err, report.Discovery(out, result))
	case f.output == "" || err != nil:
		return errors.Join(err, write(out))
	}
	return nil
}
