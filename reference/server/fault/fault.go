// Package fault plants, in the reference server, the mistakes that real limiters
// make. The correct code knows nothing of them: each works through server.Hooks.
package fault

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/wire"
)

// A Fault is one mistake.
type Fault struct {
	Name, Kind, Summary string

	need  need
	plant func(*site)
}

// All lists the faults, kind by kind.
var All = slices.Concat(
	kind("count", countFaults), kind("retry-after", retryFaults), kind("reset-remaining", resetFaults),
	kind("presence", presenceFaults), kind("body", bodyFaults), kind("expiry", expiryFaults),
	kind("algorithm", algorithmFaults), kind("rejections", rejectionFaults), kind("races", raceFaults),
	kind("replicas", replicaFaults), kind("key", keyFaults), kind("quotas", quotaFaults), kind("store-down", outageFaults),
)

func kind(name string, faults []Fault) []Fault {
	for i := range faults {
		faults[i].Kind = name
	}
	return faults
}

// Plant changes a configuration so that it serves the named fault. It refuses a
// fault that the policy leaves no room for.
func Plant(name string, config *server.Config) error {
	i := slices.IndexFunc(All, func(f Fault) bool { return f.Name == name })
	if i < 0 {
		var names []string
		for _, f := range All {
			names = append(names, f.Name)
		}
		return fmt.Errorf("there is no fault %s; %s", yamlfile.Quote(name), yamlfile.Suggest(name, names))
	}
	s := All[i].siteIn(config)
	if len(s.limits) == 0 {
		return fmt.Errorf("%s would change nothing in %s, as it needs %s; choose another fault or policy", name, config.Policy.Name, All[i].need.what)
	}
	All[i].plant(s)
	return s.err
}

// Touches reports whether the fault changes anything about a rule.
func (f Fault) Touches(config server.Config, rule string) bool {
	return slices.ContainsFunc(f.siteIn(&config).limits, func(l *reference.Limit) bool { return l.Rule.Name == rule })
}

// A site is a deployment in which a fault is being planted.
type site struct {
	*server.Config
	// policy, format and limits are as published. limits are those that the fault touches.
	policy *policies.Policy
	format *wire.Format
	limits []*reference.Limit
	err    error
}

func (f Fault) siteIn(config *server.Config) *site {
	engine := reference.New(config.Policy)
	s := &site{Config: config, policy: config.Policy, format: wire.New(engine)}
	for _, name := range s.policy.RuleNames() {
		if l := engine.Base(name); l != nil && l.Capacity() > 0 && (f.need.holds == nil || f.need.holds(s, l)) {
			s.limits = append(s.limits, l)
		}
	}
	return s
}

// limit returns the published limit of a rule that the fault touches, or nil.
func (s *site) limit(rule string) *reference.Limit {
	if i := slices.IndexFunc(s.limits, func(l *reference.Limit) bool { return l.Rule.Name == rule }); i >= 0 {
		return s.limits[i]
	}
	return nil
}

func (s *site) touches(c *reference.Charge) bool {
	return c.Limit.Role == reference.Allowance && s.limit(c.Limit.Rule.Name) != nil
}

// set changes the policy that is served, as --set would.
func (s *site) set(arguments ...string) {
	settings := make([]policies.Setting, len(arguments))
	for i := 0; i < len(arguments) && s.err == nil; i++ {
		settings[i], s.err = policies.ParseSetting(arguments[i])
	}
	if s.err == nil {
		s.Policy, s.err = s.Policy.With(settings...)
	}
}

// alter enforces other rules than it publishes. change gives a rule's new
// values, each as FIELD=VALUE.
func alter(change func(l *reference.Limit) []string) func(*site) {
	return func(s *site) {
		var arguments []string
		for _, l := range s.limits {
			for _, field := range change(l) {
				arguments = append(arguments, l.Rule.Name+"."+field)
			}
		}
		s.set(arguments...)
		s.say(func(l *reference.Limit, f *wire.Facts) {
			f.Remaining = max(f.Remaining+l.Capacity()-f.Capacity, 0)
			f.Capacity, f.Rate, f.Period = l.Capacity(), int64(l.Limit), l.Period()
		})
	}
}

// say edits what responses state about the rules touched.
func (s *site) say(edit func(l *reference.Limit, f *wire.Facts)) {
	s.Hooks.Reply = func(_ *reference.Ticket, r *wire.Reply) {
		all := []*wire.Facts{r.Reported, r.Refused}
		for i := range r.All {
			all = append(all, &r.All[i])
		}
		for _, f := range all {
			if f != nil && s.limit(f.Rule) != nil {
				edit(s.limit(f.Rule), f)
			}
		}
	}
}

func says(edit func(l *reference.Limit, f *wire.Facts)) func(*site) {
	return func(s *site) { s.say(edit) }
}

// responds edits the responses of one kind, or all of them if on is empty.
func responds(on policies.Occasion, edit func(s *site, r *server.Response)) func(*site) {
	return func(s *site) {
		s.Hooks.Response = func(r *server.Response) {
			if on == "" || r.On == on {
				edit(s, r)
			}
		}
	}
}
