package policies

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Rule is one limit.
type Rule struct {
	Name   string `yaml:"name" need:"per-key" doc:"Names the rule in reports and in --set; it may hold dots."`
	Before string `yaml:"before" doc:"In a file that extends another: the inherited rule that this new one goes before."`

	Match     []Match  `yaml:"match" doc:"The requests that the rule applies to; all if left out."`
	Except    []Match  `yaml:"except" doc:"Requests that it does not apply to."`
	ChargedBy []Match  `yaml:"charged-by" doc:"The requests that spend the allowance. The others are only refused while it is empty."`
	OneOf     string   `yaml:"one-of" doc:"Of the rules with this label, only the first that matches applies."`
	By        []string `yaml:"by" need:"[key], or [] for one counter for everyone" doc:"The attributes that each have a counter; [] is one for everyone."`

	Algorithm Algorithm `yaml:"algorithm" need:"fixed-window" doc:"How requests are counted."`
	Limit     Limit     `yaml:"limit" need:"60" doc:"How much is allowed each period, or unlimited."`
	Per       Period    `yaml:"per" doc:"The period: 1s, 1m, 1h, 1d or month. Under concurrency, the longest that a request holds its place; 1m if left out."`
	Burst     int64     `yaml:"burst" doc:"The whole capacity of a bucket; the limit if left out."`
	Align     Align     `yaml:"align" doc:"Where windows begin; unspecified if left out."`
	Round     Rounding  `yaml:"round" doc:"How a sliding counter rounds its weighted count; up if left out."`
	Queue     bool      `yaml:"queue" doc:"A bucket delays what it admits until its turn, instead of serving a burst at once."`
	Overshoot Slack     `yaml:"overshoot" doc:"How much more an approximate limiter may admit: 3, or 5%."`

	Cost            Cost     `yaml:"cost" doc:"What a request spends: a number or an attribute. 1 if left out."`
	Together        string   `yaml:"together" doc:"Adjacent rules with this label are all charged, or none is."`
	CountRejections bool     `yaml:"count-rejections" doc:"A request that this rule refuses is charged all the same."`
	Refund          bool     `yaml:"refund" doc:"The charge is given back if the request is later refused, and a replay is free."`
	Lockout         Duration `yaml:"lockout" doc:"After a refusal, everything is refused for this long."`
	Locked          bool     `yaml:"locked" doc:"No plan or override may change the rule."`

	Report    Reporting         `yaml:"report" doc:"When the headers may describe this rule; always if left out."`
	Rejection Response          `yaml:"rejection" doc:"What differs from the policy's rejection."`
	Hints     map[string]string `yaml:"hints" doc:"Advice for a target that behaves like another algorithm, by algorithm."`
}

// An Amount is the size of a rule for some caller.
type Amount struct {
	Limit Limit
	Per   Period
	// Burst is 0 where the capacity is the limit.
	Burst int64
}

// Amount is the rule's own amount, before plans and overrides.
func (r *Rule) Amount() Amount { return Amount{r.Limit, r.Per, r.Burst} }

// Capacity is the most that can be admitted at one instant.
func (a Amount) Capacity() int64 {
	if a.Limit == 0 {
		return 0
	}
	return cmp.Or(a.Burst, int64(a.Limit))
}

// FillsTooSlowly reports whether a bucket of this size would take over MaxDuration to fill.
func (a Amount) FillsTooSlowly() bool {
	return a.Limit > 0 && float64(a.Burst)/float64(a.Limit)*float64(a.Per.Length) > float64(MaxDuration)
}

// A Change is the part of an Amount that a plan or an override replaces.
type Change struct {
	Limit *Limit  `yaml:"limit" doc:"How much is allowed each period, or unlimited."`
	Per   *Period `yaml:"per" doc:"The period."`
	Burst *int64  `yaml:"burst" doc:"The whole capacity of a bucket."`
}

// ShortField implements yamlfile.Shorthand.
func (Change) ShortField() string { return "limit" }

// With returns a with the change made.
func (a Amount) With(c Change) Amount {
	if c.Limit != nil {
		a.Limit = *c.Limit
	}
	if c.Per != nil {
		a.Per = *c.Per
	}
	if c.Burst != nil {
		a.Burst = *c.Burst
	}
	return a
}

// Describe says the rule in words, at the given amount: "60 per 1m, fixed
// window, by organisation".
func (r *Rule) Describe(a Amount) string {
	if a.Limit == Unlimited {
		return "unlimited"
	}
	words := fmt.Sprintf("%d per %s", a.Limit, a.Per)
	if r.Cost.Attribute != "" {
		words = fmt.Sprintf("%d %s per %s", a.Limit, r.Cost.Attribute, a.Per)
	}
	if r.Algorithm == Concurrency {
		words = fmt.Sprintf("%d at once", a.Limit)
	}
	if r.Algorithm == TokenBucket {
		words += fmt.Sprintf(", burst %d", a.Capacity())
	}
	who := "for everyone together"
	if len(r.By) > 0 {
		who = "by " + strings.Join(r.By, " and ")
	}
	return words + ", " + r.Algorithm.Words() + ", " + who
}

// An Algorithm is a way of counting.
type Algorithm string

// The algorithms.
const (
	FixedWindow    Algorithm = "fixed-window"
	SlidingLog     Algorithm = "sliding-log"
	SlidingCounter Algorithm = "sliding-counter"
	TokenBucket    Algorithm = "token-bucket"
	// Concurrency limits the requests in progress, not those in a span of time.
	Concurrency Algorithm = "concurrency"
)

// Choices implements yamlfile.Enum.
func (Algorithm) Choices() []string {
	return yamlfile.Choices(FixedWindow, SlidingLog, SlidingCounter, TokenBucket, Concurrency)
}

// Words is the name as it stands in a sentence.
func (a Algorithm) Words() string { return strings.ReplaceAll(string(a), "-", " ") }

// Windowed reports whether a counts in windows with a start and an end.
func (a Algorithm) Windowed() bool { return a == FixedWindow || a == SlidingCounter }

// algorithmFields lists the fields that only some algorithms take.
var algorithmFields = []struct {
	key   string
	takes []Algorithm
}{
	{"burst", []Algorithm{TokenBucket}},
	{"queue", []Algorithm{TokenBucket}},
	{"align", []Algorithm{FixedWindow, SlidingCounter}},
	{"round", []Algorithm{SlidingCounter}},
	{"count-rejections", []Algorithm{FixedWindow, SlidingLog, SlidingCounter, TokenBucket}},
}

// Align says where windows begin.
type Align string

// The alignments. Unspecified is served as Calendar; live, any is legal.
const (
	Calendar     Align = "calendar"
	FirstRequest Align = "first-request"
	Unspecified  Align = "unspecified"
)

// Choices implements yamlfile.Enum.
func (Align) Choices() []string { return yamlfile.Choices(Calendar, FirstRequest, Unspecified) }

// Reporting says when the headers may describe a rule. Of several that may, they
// describe the one that refused, or else the one with the least remaining.
type Reporting string

// The kinds of reporting.
const (
	ReportAlways    Reporting = "always"
	ReportOnRefusal Reporting = "on-refusal"
	ReportNever     Reporting = "never"
)

// Choices implements yamlfile.Enum.
func (Reporting) Choices() []string {
	return yamlfile.Choices(ReportAlways, ReportOnRefusal, ReportNever)
}
