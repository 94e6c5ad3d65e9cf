// Package policies defines the policy file, loads it, and embeds the built-in
// policies. docs/policy.md is the reference for the format.
package policies

import (
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Version is the newest format of policy, scenario and identity files.
const Version = 1

// A Policy is a set of rules, and how they show on the wire. One that Load
// returns is valid, has its defaults filled in, and must not be changed.
type Policy struct {
	Version     int64  `yaml:"version" doc:"The format version; 1 if left out."`
	Name        string `yaml:"name" doc:"Shown in reports; the file's name if left out."`
	Description string `yaml:"description" doc:"One line on what the policy is."`
	Extends     string `yaml:"extends" doc:"A built-in policy or a path that this file changes."`

	Identify   Identify          `yaml:"identify" doc:"How callers are told apart."`
	Attributes map[string]Source `yaml:"attributes" doc:"Further values that rules can match, count by or charge."`
	Exempt     []Match           `yaml:"exempt" doc:"Requests that no rule applies to."`
	Rules      []*Rule           `yaml:"rules" need:"[{name: all, by: [ip], algorithm: fixed-window, limit: 60, per: 1m}]" doc:"The limits, in the order in which they are applied."`

	DefaultPlan string                       `yaml:"default-plan" doc:"The plan of an identity that names none."`
	Plans       map[string]map[string]Change `yaml:"plans" doc:"For each plan, the rules whose amounts differ."`
	Overrides   []Override                   `yaml:"overrides" doc:"Amounts for single organisations or other callers; they beat plans."`
	Idempotency *Idempotency                 `yaml:"idempotency" doc:"How a replayed request is recognised."`
	Store       Store                        `yaml:"store" doc:"Where counters are kept."`

	Headers      map[string]*Header `yaml:"headers" doc:"The rate-limit headers, by name."`
	Rejection    Response           `yaml:"rejection" doc:"The response to a request over a limit."`
	Unauthorized Unauthorized       `yaml:"unauthorized" doc:"The response to a request without a valid key."`

	Assumed map[string]*Assumption `yaml:"assumed" doc:"Values of this file that the specification does not give, by dotted path."`

	// Settings are those that it was loaded with.
	Settings []Setting
	// Reading lists the alternatives in force, in a policy from Readings.
	Reading []string
	// Files lists the paths that Load read: the policy's own, and those that it extends.
	Files []string
	// Flattened lists the values of plans that settings replaced: "plans.paid.rpm.limit (500)".
	Flattened []string
	tree      *yamlfile.Node
	// written is the policy that a reading comes from, or nil.
	written *Policy
}

// Rule returns the rule with this name, or nil.
func (p *Policy) Rule(name string) *Rule {
	if i := slices.IndexFunc(p.Rules, func(r *Rule) bool { return r.Name == name }); i >= 0 {
		return p.Rules[i]
	}
	return nil
}

// RuleNames lists the rules in order.
func (p *Policy) RuleNames() []string {
	names := make([]string, len(p.Rules))
	for i, r := range p.Rules {
		names[i] = r.Name
	}
	return names
}

// YAML returns the policy as one file, with what it extends and any settings
// merged in.
func (p *Policy) YAML() ([]byte, error) { return p.tree.Marshal() }

// An Override changes amounts for the callers that it names.
type Override struct {
	For   map[string]string `yaml:"for" need:"{organisation: acme}" doc:"The attributes that a caller must have."`
	Rules map[string]Change `yaml:"rules" need:"{RULE: {limit: 100}}" doc:"The new amounts, by rule."`
}

// Idempotency says how replays are recognised. A replay is not charged to rules
// that refund.
type Idempotency struct {
	Header string   `yaml:"header" need:"Idempotency-Key" doc:"The request header that names an operation."`
	For    Duration `yaml:"for" doc:"How long a name is remembered; 24h if left out."`
}

// Store says where counters are kept.
type Store struct {
	Scope     Scope     `yaml:"scope" doc:"Whether replicas share counters; shared if left out."`
	OnFailure OnFailure `yaml:"on-failure" doc:"While the store is down: admit, refuse with 503, or count on each replica. open if left out."`
	Fallback  Algorithm `yaml:"fallback-algorithm" doc:"The algorithm of the local counters; each rule's own if left out."`
	Clock     Clock     `yaml:"clock" doc:"Whose clock counts; replica if left out."`
	Timeout   Duration  `yaml:"timeout" doc:"How long a request waits for the store; 250ms if left out."`
}

// A Scope says which replicas share counters.
type Scope string

// The scopes.
const (
	Shared     Scope = "shared"
	PerReplica Scope = "per-replica"
)

// Choices implements yamlfile.Enum.
func (Scope) Choices() []string { return yamlfile.Choices(Shared, PerReplica) }

// OnFailure says what happens while the store is down.
type OnFailure string

// The ways to fail.
const (
	FailOpen   OnFailure = "open"
	FailClosed OnFailure = "closed"
	FailLocal  OnFailure = "local"
)

// Choices implements yamlfile.Enum.
func (OnFailure) Choices() []string { return yamlfile.Choices(FailOpen, FailClosed, FailLocal) }

// A Clock says whose time a decision uses.
type Clock string

// The clocks.
const (
	ReplicaClock Clock = "replica"
	StoreClock   Clock = "store"
)

// Choices implements yamlfile.Enum.
func (Clock) Choices() []string { return yamlfile.Choices(ReplicaClock, StoreClock) }
