package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/wire"
)

// The names of the checks, which docs/checks.md describes. Each header has one
// too, "header:" and its name. An exchange's Probe is one of them, or Preflight.
const (
	Preflight = "preflight"

	CheckCount        = "count"
	CheckKey          = "key"
	CheckSameKey      = "same-key"
	CheckSpelling     = "spelling"
	CheckRace         = "race"
	CheckReplicas     = "replicas"
	CheckRetryAfter   = "retry-after"
	CheckRefill       = "refill"
	CheckAlgorithm    = "algorithm"
	CheckIdle         = "idle"
	CheckNeverFits    = "never-fits"
	CheckRefund       = "refund"
	CheckReplay       = "replay"
	CheckAllOrNothing = "all-or-nothing"
	CheckUnknownPath  = "unknown-path"
	CheckInvalidKey   = "invalid-key"
	CheckOutage       = "outage"
	CheckStatus       = "status"
	CheckBody         = "body"
)

// Checks lists the names of the checks of a policy.
func Checks(f *wire.Format) []string {
	names := []string{CheckCount, CheckRetryAfter, CheckUnknownPath, CheckInvalidKey, CheckStatus, CheckBody}
	for _, s := range symptoms {
		names = append(names, s.check)
	}
	for _, h := range f.Headers {
		names = append(names, headerCheck(h))
	}
	return names
}

// Respell gives names of checks their own letter case, in place, or says which
// the policy lacks.
func Respell(p *policies.Policy, names []string) error {
	known := Checks(wire.New(reference.New(p)))
	for _, rule := range p.Rules {
		known = append(known, RuleCheck(rule.Name))
	}
	for i, name := range names {
		at := slices.IndexFunc(known, func(check string) bool { return strings.EqualFold(check, name) })
		if at < 0 {
			return fmt.Errorf("%s has no check %s; %s", p.Name, yamlfile.Quote(name), yamlfile.Suggest(name, known))
		}
		names[i] = known[at]
	}
	return nil
}

// HeadersRead lists the response headers that the judge reads, by canonical name.
func HeadersRead(f *wire.Format) []string {
	names := append([]string{"Date", "Content-Type"}, CacheHeaders...)
	for _, h := range f.Headers {
		names = append(names, h.Key)
	}
	return names
}

func headerCheck(h *wire.Header) string { return "header:" + h.Name }
