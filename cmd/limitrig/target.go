package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/term"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/send"
)

// targetFlags say what to send, and how much. Every command that sends has them.
type targetFlags struct {
	attack.Config
	headers, mint, allow     []string
	body, identities         string
	ca, cert, certKey, proxy string
	yes, dryRun              bool
}

func (f *targetFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.URLs, "url", nil, "the `URL` to request; repeat it for each replica, or for other requests, as in 'POST /login'")
	flags.StringVarP(&f.Method, "method", "X", "", "the HTTP `METHOD` of each URL that names none (default GET)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "send a header, as `'Name: value'`; ${NAME} is read from the environment")
	flags.StringVar(&f.body, "body", "", "send this `FILE` as the body; ${NAME} is read from the environment")
	flags.StringVar(&f.identities, "identities", "", "take the callers, and further requests, from this `FILE`")
	flags.StringSliceVar(&f.mint, "mint", nil, "make up callers: a `LIST` of key, if the target accepts any, and ip, if it believes the forwarding header")
	flags.IntVar(&f.Budget, "budget", attack.DefaultBudget, "send at most this many requests")
	durationVar(cmd, &f.MaxDuration, "max-duration", attack.DefaultMaxDuration, "probe for at most this long")
	durationVar(cmd, &f.Timeout, "timeout", conform.DefaultTimeout, "wait this long for each response")
	flags.StringVar(&f.ca, "ca", "", "trust the authorities in this PEM `FILE`, in place of the system's")
	flags.StringVar(&f.cert, "cert", "", "present the client certificate in this PEM `FILE`")
	flags.StringVar(&f.certKey, "cert-key", "", "the PEM `FILE` with that certificate's key, if it is apart")
	flags.StringVar(&f.proxy, "proxy", "", "send through the proxy at this `URL` (default from HTTPS_PROXY and HTTP_PROXY)")
	flags.BoolVar(&f.HTTP2, "http2", false, "speak HTTP/2, and not HTTP/1.1")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan and send nothing")
	flags.BoolVarP(&f.yes, "yes", "y", false, "send to a host other than loopback without asking")
}

// files lists the paths that the flags name.
func (f *targetFlags) files() []string {
	return []string{f.body, f.identities, f.ca, f.cert, f.certKey}
}

// maxBody is the size in bytes of the largest --body.
const maxBody = 256 << 20

// complete fills in the configuration, for a policy.
func (f *targetFlags) complete(cmd *cobra.Command, p *policies.Policy) (err error) {
	f.Policy, f.Progress = p, func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), report.Plain(line)) }
	for _, permit := range f.allow {
		f.Allow = append(f.Allow, attack.Permit(permit))
	}
	if err := within("budget", f.Budget, 1<<40); err != nil {
		return err
	}
	if f.Timeout <= 0 || f.MaxDuration <= 0 {
		return errors.New("--timeout and --max-duration cannot be 0; write a time such as 5s")
	}
	for _, what := range f.mint {
		switch strings.ToLower(strings.TrimSpace(what)) {
		case policies.AttrKey:
			f.MintKey = true
		case policies.AttrIP:
			f.MintIP = true
		default:
			return fmt.Errorf("--mint: %s cannot be made up; %s", yamlfile.Quote(what), cmp.Or(yamlfile.Guess(what, policies.AttrKey, policies.AttrIP), "write key, ip or key,ip"))
		}
	}
	if f.Header, err = f.readHeaders(); err != nil {
		return err
	}
	if f.body != "" {
		if f.Body, err = yamlfile.ReadFile(f.body, maxBody); err != nil {
			return fmt.Errorf("--body: %w", err)
		}
	}
	if f.TLS, err = send.LoadTLS(f.ca, f.cert, f.certKey); err != nil {
		return err
	}
	if f.Proxy, err = send.ParseProxy(f.proxy); err != nil {
		return err
	}
	f.Identities, err = loadIdentities(f.identities, p)
	return err
}

func (f *targetFlags) readHeaders() (http.Header, error) {
	header := http.Header{}
	for i, line := range f.headers {
		if err := addHeader(header, line); err != nil {
			return nil, fmt.Errorf("-H number %d: %w", i+1, err)
		}
	}
	return header, nil
}

// addHeader quotes nothing in its errors, as the line may hold a secret.
func addHeader(header http.Header, line string) error {
	name, value, found := strings.Cut(line, ":")
	if name = strings.TrimSpace(name); !found || !httpguts.ValidHeaderFieldName(name) {
		return errors.New("this is not a header; write -H 'Name: value'")
	}
	value, err := policies.ExpandSecret(value)
	header.Add(name, value)
	return err
}

// A proposal is a run that is planned, and has sent nothing.
type proposal struct {
	describe func(w io.Writer, detail bool)
	requests int64
	duration time.Duration
	remote   bool
}

// approve shows a plan, and reports whether to carry it out.
func (f *targetFlags) approve(cmd *cobra.Command, p proposal, asJSON bool) (bool, error) {
	switch {
	case !f.dryRun:
		p.describe(cmd.ErrOrStderr(), false)
		err := f.confirm(cmd, p.remote)
		return err == nil, err
	case !asJSON:
		p.describe(cmd.OutOrStdout(), true)
		return false, nil
	}
	var text strings.Builder
	p.describe(&text, true)
	return false, report.DryRun(cmd.OutOrStdout(), report.Plan{
		Requests: p.requests, Duration: evidence.FromDuration(p.duration), Remote: p.remote, Lines: strings.Split(strings.TrimSpace(text.String()), "\n"),
	})
}

// confirm asks before anything is sent to a host other than loopback.
func (f *targetFlags) confirm(cmd *cobra.Command, remote bool) error {
	if !remote || f.yes {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("the target is not on loopback, so nothing was sent; if it is yours to test, pass --yes")
	}
	fmt.Fprint(cmd.ErrOrStderr(), "The target is not on loopback. Is it yours to test? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		if line == "y" || line == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was sent")
}
