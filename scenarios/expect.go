package scenarios

import (
	"cmp"
	"fmt"

	"github.com/limitrig/limitrig/policies"
)

// Expect says what the result must be. Any bound in it may be nil.
type Expect struct {
	Outcomes
	MostAffected *Count `yaml:"most-affected" doc:"The most rejections of any one client."`
	BackendPeak  *Count `yaml:"backend-peak" doc:"The most requests at the backend at once, served or waiting."`

	Rules    map[string]RuleCounts `yaml:"rules" doc:"Expectations by rule."`
	Groups   map[string]Outcomes   `yaml:"groups" doc:"Expectations by traffic group."`
	Replicas map[string]Counts     `yaml:"replicas" doc:"Expectations by the number of a replica."`
	During   []SpanCounts          `yaml:"during" doc:"Expectations on spans of the run."`
}

// Counts are expectations on a set of requests.
type Counts struct {
	Requests     *Count `yaml:"requests" doc:"Requests sent, retries included."`
	Admitted     *Count `yaml:"admitted" doc:"Requests that the limiter let through."`
	Rejected     *Count `yaml:"rejected" doc:"Requests refused by a rule, or by a policy that fails closed."`
	Unauthorized *Count `yaml:"unauthorized" doc:"Requests refused for want of a valid key."`
	Unenforced   *Count `yaml:"unenforced" doc:"Requests admitted unchecked while the store was down."`
	Refused      *Count `yaml:"refused-downstream" doc:"Admitted requests that the backend refused."`
	Replayed     *Count `yaml:"replayed" doc:"Admitted requests that repeated an idempotency key."`
	Delayed      *Count `yaml:"delayed" doc:"Admitted requests that waited in a bucket that queues."`
	Overloaded   *Count `yaml:"overloaded" doc:"Admitted requests that the backend had no room for."`
}

// Outcomes are expectations on a set of clients.
type Outcomes struct {
	Counts
	Messages      *Count                    `yaml:"messages" doc:"WebSocket messages, which are not requests."`
	Retries       *Count                    `yaml:"retries" doc:"Requests that repeated a call."`
	Succeeded     *Count                    `yaml:"succeeded" doc:"Calls that were served in the end."`
	Abandoned     *Count                    `yaml:"abandoned" doc:"Calls given up after a rejection or an overload."`
	Unfinished    *Count                    `yaml:"unfinished" doc:"Calls still waiting when the run ended."`
	Amplification *Bound[Number]            `yaml:"amplification" doc:"Requests for each call, to three decimals."`
	P50           *Bound[policies.Duration] `yaml:"p50" doc:"The median time from a call's first attempt to its success."`
	P99           *Bound[policies.Duration] `yaml:"p99" doc:"The 99th percentile of that time."`
}

// RuleCounts are expectations on one rule.
type RuleCounts struct {
	Admitted *Count `yaml:"admitted" doc:"Admitted requests that the rule counted."`
	Rejected *Count `yaml:"rejected" doc:"Requests that the rule refused."`
	Charged  *Count `yaml:"charged" doc:"The cost that stayed charged."`
	Refunded *Count `yaml:"refunded" doc:"The cost that was given back."`
	Peak     *Count `yaml:"peak" doc:"The most that one counter admitted in any span of one window."`
}

// SpanCounts are expectations on the requests sent in a span of the run.
type SpanCounts struct {
	From     policies.Duration `yaml:"from" doc:"When the span begins; time 0 if left out."`
	Until    policies.Duration `yaml:"until" need:"1m" doc:"When it ends."`
	Admitted *Count            `yaml:"admitted" doc:"Requests that the limiter let through."`
	Rejected *Count            `yaml:"rejected" doc:"Requests that it refused."`
}

// A Figure is a count, a time or a ratio.
type Figure interface{ ~int64 | ~float64 }

// A Count is a bound on a whole number.
type Count = Bound[int64]

// A Bound is one value, or a range that includes its ends. In a loaded scenario
// it has Exactly alone, or one or both of Min and Max.
type Bound[T Figure] struct {
	Exactly *T `yaml:"exactly" doc:"The value; the same as a number alone."`
	Min     *T `yaml:"min" doc:"The least that passes."`
	Max     *T `yaml:"max" doc:"The most that passes."`
}

// ShortField implements yamlfile.Shorthand.
func (Bound[T]) ShortField() string { return "exactly" }

// TooLow reports whether n is below the range.
func (b Bound[T]) TooLow(n T) bool {
	least := cmp.Or(b.Exactly, b.Min)
	return least != nil && n < *least
}

// TooHigh reports whether n is above the range.
func (b Bound[T]) TooHigh(n T) bool {
	most := cmp.Or(b.Exactly, b.Max)
	return most != nil && n > *most
}

// String gives the range as it stands in a sentence: "120", "at most 5".
func (b Bound[T]) String() string {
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
