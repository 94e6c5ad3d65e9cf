// Package attack probes a live deployment, through vegeta, with requests planned
// from its policy, and has package conform judge what comes back.
//
// It reads time only from package time and sends only through Config.Transport,
// so the same code runs on the wall clock and under testing/synctest.
package attack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/sim/recording"
	"github.com/limitrig/limitrig/sim/send"
)

// The default bounds on a run.
const (
	DefaultBudget      = 20_000
	DefaultMaxDuration = 10 * time.Minute
)

// A Permit allows probes that are skipped unless asked for.
type Permit string

// The permits.
const (
	AllowGlobal      Permit = "global"       // drain a counter that all callers share
	AllowQuota       Permit = "quota"        // spend a daily or monthly quota
	AllowInvalidKeys Permit = "invalid-keys" // send keys that are not valid
	AllowPaths       Permit = "paths"        // send other spellings of the path, and one that does not exist
)

// Permits lists them all.
var Permits = []Permit{AllowGlobal, AllowQuota, AllowInvalidKeys, AllowPaths}

// Config describes a run. Policy and URLs are required.
type Config struct {
	Policy *policies.Policy
	// Each of URLs may follow a method of its own, and after the first a path will do.
	// Those that differ only in their host are replicas. No other is ever requested,
	// but for AllowPaths and the request templates of Identities.
	URLs   []string
	Method string
	Header http.Header
	Body   []byte
	// Listed takes the place of URLs, for a load. Each may have a caller of its own.
	Listed []vegeta.Target

	// Identities take the place of the one that Header gives.
	Identities *policies.Identities
	// MintKey says that the target accepts any key, each its own organisation, and
	// MintIP that it believes the policy's forwarding header.
	MintKey, MintIP bool
	// Salt, if set, decides the made-up callers, so that several machines make the same.
	Salt string

	Allow []Permit
	// Only, if set, lists the checks to make. Options.Ignore lists those not to.
	Only []string
	// Quick leaves out the probes that have to wait.
	Quick bool
	// Budget and MaxDuration bound the run; they have defaults.
	Budget      int
	MaxDuration time.Duration

	// StartOutage and EndOutage take the target's store down and bring it back.
	// EndOutage is called whenever StartOutage was, even after an interrupt.
	StartOutage, EndOutage func(context.Context) error

	conform.Options
	send.Route
	// Transport, if set, takes the place of the route. It must not retry a request.
	Transport http.RoundTripper
	// Record, if set, is given the run as it goes. The caller closes it.
	Record *recording.Writer
	// Progress, if set, is told of doubtful settings, and of each probe as it begins.
	Progress func(line string)
}

func (c *Config) allows(p Permit) bool { return slices.Contains(c.Allow, p) }

func (c *Config) tell(format string, args ...any) {
	if c.Progress != nil {
		c.Progress(fmt.Sprintf(format, args...))
	}
}

func (c *Config) check() error {
	p := c.Policy
	switch {
	case c.Listed != nil && (c.URLs != nil || len(c.Identities.Listed()) > 0):
		return errors.New("--targets gives the URLs and the callers; leave out --url and --identities")
	case len(c.URLs) == 0 && c.Listed == nil:
		return errors.New("no target is given; pass --url, such as --url http://127.0.0.1:8080/v1/things")
	case c.MintKey && p.Identify.Key == nil && (!c.MintIP || p.Identify.IP == nil):
		return fmt.Errorf("--mint key: %s does not say where a key is sent; add identify.key to it, or leave this out", p.Name)
	case c.MintIP && p.Identify.IP == nil && !c.MintKey:
		return fmt.Errorf("--mint ip: %s takes the address from the peer; add identify.ip with a forwarding header, or leave this out", p.Name)
	case (c.StartOutage == nil) != (c.EndOutage == nil):
		return errors.New("an outage needs a start and an end; pass both --outage-start and --outage-end")
	}
	for _, permit := range c.Allow {
		if !slices.Contains(Permits, permit) {
			return fmt.Errorf("--allow: %s is not known; %s", yamlfile.Quote(string(permit)),
				yamlfile.Suggest(string(permit), strings.Fields(strings.Trim(fmt.Sprint(Permits), "[]"))))
		}
	}
	return nil
}
