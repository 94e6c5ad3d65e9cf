// Package conformtest runs limitrig's conformance checks on an http.Handler from
// go test. Requests travel in memory and time is that of testing/synctest, so a
// window of a minute takes milliseconds.
//
// The handler must keep all that it waits on inside the process: virtual time
// stands still while any goroutine waits on a socket, a file or a mutex.
package conformtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/memnet"
)

// A Factory makes the handler, and a cleanup that ends any goroutine that it
// started. The cleanup may be nil. Both run on the virtual clock.
type Factory func() (handler http.Handler, cleanup func())

// Options say what to check. Only Policy is required.
type Options struct {
	// Policy is a built-in name or a path, and Set its changes, as RULE.FIELD=VALUE.
	Policy string
	Set    []string
	// Paths are requested, each with any query and after any method of its own, as in
	// "POST /login"; "/" if there are none.
	Paths  []string
	Method string
	Header http.Header
	Body   []byte
	// Identities is the path of an identities file.
	Identities string
	// MintKey says that the handler accepts any key, each its own organisation, and
	// MintIP that it believes the policy's forwarding header.
	MintKey, MintIP bool
	// Rule names the rule that the requests fall under, whatever their path.
	Rule string

	// Only lists the checks to make, and Skip those not to. Under Strict any other
	// that is skipped fails the test.
	Only, Skip []string
	Strict     bool
	// Allow lists the probes that attack sends only with consent. If it is nil, all
	// are sent but those with invalid keys, which a handler must know to refuse.
	Allow []attack.Permit
	// StartOutage and EndOutage take the handler's store down and bring it back.
	StartOutage, EndOutage func(context.Context) error

	// Budget bounds the requests, and MaxDuration the virtual time. They default to
	// 200,000 and a year. Timeout is the virtual time allowed for each response.
	Budget               int
	MaxDuration, Timeout time.Duration
	// Tolerance is how far behind the truth the handler's clock may read.
	Tolerance time.Duration
	// Patience is the real time for which the run may stand still; 30 s if zero.
	Patience time.Duration
}

// Run attacks the handler, and fails the test with the report unless the verdict
// is a pass. It must not be called inside a synctest bubble.
func Run(t *testing.T, options Options, factory Factory) {
	t.Helper()
	result, err := Judge(t, options, factory)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	_ = report.Terminal(&text, result) // A Builder does not fail.
	if result.Verdict != evidence.Pass {
		t.Fatal("\n" + text.String())
	}
	t.Log("\n" + text.String())
}

// Judge is Run for a test that wants the result, whatever its verdict. An error
// means bad options, or a handler that panicked or never returned.
func Judge(t *testing.T, options Options, factory Factory) (result *evidence.Result, err error) {
	t.Helper()
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	g := new(guard)
	defer g.watch(options.Patience)()
	defer func() {
		// synctest panics if goroutines are left blocked in the bubble.
		if cause := recover(); cause != nil && !strings.HasPrefix(fmt.Sprint(cause), "deadlock") {
			panic(cause)
		} else if cause != nil && err == nil {
			err = errors.New("a goroutine that the handler started is blocked, or outlives the test; end it in the cleanup\n\n" + stacks())
		}
	}()
	synctest.Test(t, func(*testing.T) { result, err = attackHandler(config, g, factory) })
	return result, err
}

func attackHandler(config attack.Config, g *guard, factory Factory) (*evidence.Result, error) {
	network := &memnet.Network{}
	config.Transport = network
	plan, err := attack.NewPlan(config)
	if err != nil {
		return nil, err
	}
	handler, cleanup := factory()
	if cleanup != nil {
		defer cleanup()
	}
	if handler == nil {
		return nil, errors.New("the factory returned no handler")
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	network.Hosts = map[string]http.Handler{host: g.wrap(handler, stop)}
	result, _ := plan.Run(ctx)
	for i, c := range result.Checks {
		if c.Name == conform.CheckRace && c.Outcome == evidence.Passed {
			result.Checks[i].Detail += "; on this clock a race shows only if the handler waits between its read and its write"
		}
	}
	return result, g.settle(plan.Timeout)
}

const host = "localhost"

func (o *Options) config() (config attack.Config, err error) {
	var settings []policies.Setting
	for _, text := range o.Set {
		setting, err := policies.ParseSetting(text)
		if err != nil {
			return config, err
		}
		settings = append(settings, setting)
	}
	config = o.plain()
	if config.Policy, err = policies.Load(o.Policy, settings...); err != nil {
		return config, err
	}
	for _, text := range o.Paths {
		method, path := attack.SplitMethod(text)
		if _, err := url.ParseRequestURI(path); err != nil || !strings.HasPrefix(path, "/") {
			return config, fmt.Errorf("in Paths, %q is not a path; write one such as /v1/things", path)
		}
		config.URLs = append(config.URLs, method+" http://"+host+path)
	}
	if config.URLs == nil {
		config.URLs = []string{"http://" + host + "/"}
	}
	if o.Identities != "" {
		config.Identities, err = policies.LoadIdentities(o.Identities, config.Policy)
	}
	return config, err
}

// plain holds the options that need no reading. Nobody else can reach the handler,
// and no probe can harm anything.
func (o *Options) plain() attack.Config {
	config := attack.Config{
		Method: o.Method, Header: http.Header{}, Body: o.Body, MintKey: o.MintKey, MintIP: o.MintIP,
		Allow: o.Allow, Only: slices.Clone(o.Only), StartOutage: o.StartOutage, EndOutage: o.EndOutage,
		Budget: cmp.Or(o.Budget, 200_000), MaxDuration: cmp.Or(o.MaxDuration, 366*24*time.Hour),
		Options: conform.Options{
			Tolerance: cmp.Or(o.Tolerance, conform.DefaultTolerance), Timeout: o.Timeout,
			Exclusive: true, Rule: o.Rule, Strict: o.Strict, Ignore: slices.Clone(o.Skip),
		},
	}
	for name, lines := range o.Header {
		config.Header[http.CanonicalHeaderKey(name)] = lines
	}
	if o.Allow == nil {
		config.Allow = []attack.Permit{attack.AllowGlobal, attack.AllowQuota, attack.AllowPaths}
	}
	return config
}
