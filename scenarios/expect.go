package scenarios

import (
	"cmp"
	"fmt"
)

// Expect says what the result must be.
type Expect struct {
	Counts
	Rules  map[string]RuleCounts `yaml:"rules" doc:"Expectations by rule."`
	Groups map[string]Counts     `yaml:"groups" doc:"Expectations by traffic group."`
}

// Counts are expectations on a set of requests. Any may be nil.
type Counts struct {
	Requests     *Bound `yaml:"requests" doc:"Requests sent."`
	Admitted     *Bound `yaml:"admitted" doc:"Requests that the limiter let through."`
	Rejected     *Bound `yaml:"rejected" doc:"Requests refused by a rule, or by a policy that fails closed."`
	Unauthorized *Bound `yaml:"unauthorized" doc:"Requests refused for want of a valid key."`
	Unenforced   *Bound `yaml:"unenforced" doc:"Requests admitted unchecked while the store was down."`
	Refused      *Bound `yaml:"refused-downstream" doc:"Admitted requests that the backend refused."`
	Replayed     *Bound `yaml:"replayed" doc:"Admitted requests that repeated an idempotency key."`
}

// RuleCounts are expectations on one rule. Any may be nil.
type RuleCounts struct {
	Admitted *Bound `yaml:"admitted" doc:"Admitted requests that the rule counted."`
	Rejected *Bound `yaml:"rejected" doc:"Requests that the rule refused."`
	Charged  *Bound `yaml:"charged" doc:"The cost that stayed charged."`
	Refunded *Bound `yaml:"refunded" doc:"The cost that was given back."`
	Peak     *Bound `yaml:"peak" doc:"The most that one counter admitted in any span of one window."`
}

// A Bound is one count, or a range that includes its ends. In a loaded scenario
// it has Exactly alone, or one or both of Min and Max.
type Bound struct {
	Exactly *int64 `yaml:"exactly" doc:"The value; the same as a number alone."`
	Min     *int64 `yaml:"min" doc:"The least that passes."`
	Max     *int64 `yaml:"max" doc:"The most that passes."`
}

// ShortField implements yamlfile.Shorthand.
func (Bound) ShortField() string { return "exactly" }

// TooLow reports whether n is below the range.
func (b Bound) TooLow(n int64) bool {
	least := cmp.Or(b.Exactly, b.Min)
	return least != nil && n < *least
}

// TooHigh reports whether n is above the range.
func (b Bound) TooHigh(n int64) bool {
	most := cmp.Or(b.Exactly, b.Max)
	return most != nil && n > *most
}

// String gives the range as it stands in a sentence: "120", "at most 5".
func (b Bound) String() string {
	switch {
	case b.Exactly != nil:
		return fmt.Sprint(*b.Exactly)
	case b.Max == nil:
		return fmt.Sprint("at least ", *b.Min)
	case b.Min == nil:
		return fmt.Sprint("at most ", *b.Max)
	default:
		return fmt.Sprint(*b.Min, " to ", *b.Max)
	}
}
