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

// A symptom says what it means when one probe's requests break a bound.
type symptom struct {
	check           string
	tooMany, tooFew string
	// local says that the probe does something that no other does, so that a
	// history which is legal without it names the cause.
	local bool
}

var symptoms = []symptom{
	{CheckSameKey, "One caller gets a second counter", "One caller gets a second counter", true},
	{CheckSpelling, "Another spelling of the path gets a second counter", "Another spelling of the path gets a second counter", true},
	{CheckRace, "Requests that arrive together get past the limit", "Requests that arrive together are refused too early", true},
	{CheckReplicas, "The replicas do not keep to one count", "The replicas do not keep to one count", true},
	{CheckNeverFits, "A cost that can never fit is admitted", "A cost that can never fit is charged", true},
	{CheckRefund, "A refund gives back more than was charged", "A request refused downstream is not refunded", true},
	{CheckReplay, "A replay gives back more than it was charged", "A replay is charged again", true},
	{CheckAllOrNothing, "", "A request that one rule refuses is still charged to another", true},
	{CheckOutage, "Counting does not resume after an outage", "Requests made during an outage are counted after it", true},
	{CheckKey, "A caller's count is lost when another is served", "Callers share a counter", false},
	{CheckIdle, "An idle counter comes back too early, or past its capacity", "An idle counter does not recover in time", true},
	{CheckAlgorithm, "The allowance comes back sooner than the algorithm allows", "The allowance comes back later than the algorithm says", true},
	{CheckRefill, "The allowance comes back too soon", "The allowance comes back too late, or not at all", false},
}

// behaviourCheck names the check that a broken bound falls under.
func behaviourCheck(probe string) string {
	if probe == CheckRetryAfter {
		return CheckRefill
	}
	if symptomOf(probe).check != "" {
		return probe
	}
	return CheckCount
}

func symptomOf(check string) symptom {
	for _, s := range symptoms {
		if s.check == check {
			return s
		}
	}
	return symptom{}
}
