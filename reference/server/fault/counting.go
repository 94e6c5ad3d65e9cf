package fault

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

var countFaults = []Fault{
	{Name: "one-too-few", Summary: "admits one less than the limit", need: roomy, plant: capacityOffBy(-1)},
	{Name: "one-too-many", Summary: "admits one more than the limit", need: anyRule, plant: capacityOffBy(1)},
	{Name: "charges-twice", Summary: "charges each request twice", need: roomy, plant: charges(func(_ *http.Request, c *reference.Charge) {
		if c.Limit.Role == reference.Allowance && !c.Gate {
			c.Cost *= 2
		}
	})},
	{Name: "never-accumulates", Summary: "forgets each charge at once", need: anyRule, plant: takes(func(next take) take {
		return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
			return peek(ctx, next, now, group)
		}
	})},
	{Name: "not-enforced", Summary: "counts, and never refuses", need: anyRule, plant: takes(func(next take) take {
		return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
			_, err := next(ctx, now, group)
			return admitAll(group), err
		}
	})},
	{Name: "remaining-before", Summary: "Remaining leaves out the current request", need: statesRemaining, plant: says(func(_ *reference.Limit, f *wire.Facts) {
		f.Remaining = min(f.Remaining+1, f.Capacity)
	})},
	{Name: "limit-header-wrong", Summary: "states twice the limit", need: statesLimit, plant: says(func(_ *reference.Limit, f *wire.Facts) { f.Capacity *= 2 })},
}

// admitAll overrules each refusal by an allowance, and reports whether the group now fits.
func admitAll(group []reference.Charge) bool {
	for i := range group {
		group[i].Fits = group[i].Fits || group[i].Limit.Role == reference.Allowance
	}
	return !slices.ContainsFunc(group, func(c reference.Charge) bool { return !c.Fits })
}

func capacityOffBy(n int64) func(*site) {
	return alter(func(l *reference.Limit) []string {
		if l.Bucket != nil {
			return []string{fmt.Sprint("burst=", l.Capacity()+n)}
		}
		return []string{fmt.Sprint("limit=", l.Capacity()+n)}
	})
}

var algorithmFaults = []Fault{
	{Name: "sliding-is-fixed", Summary: "a sliding window is really a fixed one", need: sliding, plant: becomes("algorithm=fixed-window")},
	{Name: "fixed-is-sliding", Summary: "a fixed window is really a sliding log", need: fixed, plant: becomes("algorithm=sliding-log")},
	{Name: "window-is-bucket", Summary: "a window is really a token bucket", need: anyWindow, plant: becomes("algorithm=token-bucket")},
	{
		Name: "wrong-anchor", Summary: "windows begin with the first request, not the calendar, or the other way about",
		need: fixed.and(rule("a stated alignment", func(l *reference.Limit) bool { return l.Rule.Align != policies.Unspecified })),
		plant: alter(func(l *reference.Limit) []string {
			if l.Calendar() {
				return []string{"align=first-request"}
			}
			return []string{"align=calendar"}
		}),
	},
	{Name: "window-too-long", Summary: "the window is a quarter longer", need: anyWindow, plant: stretched(1.25)},
	{Name: "window-too-short", Summary: "the window is a fifth shorter", need: anyWindow, plant: stretched(0.8)},
	{Name: "refill-too-fast", Summary: "the bucket refills a quarter faster", need: bucket, plant: stretched(0.8)},
	{Name: "refill-too-slow", Summary: "the bucket refills a fifth slower", need: bucket, plant: stretched(1.25)},
	{Name: "refill-a-little-slow", Summary: "the bucket refills a tenth slower", need: bucket, plant: stretched(1 / 0.9)},
	{Name: "refill-drops-fractions", Summary: "each request drops the part of a token that was due", need: bucket, plant: warps(func(l *reference.Limit, c *clock, now limiter.Time) limiter.Time {
		return c.shown + (now-c.last)/(l.Bucket.Price(1).Whole+1)*(l.Bucket.Price(1).Whole+1)
	})},
	{Name: "refill-in-steps", Summary: "the bucket refills a third at a time", need: bucket, plant: warps(func(l *reference.Limit, _ *clock, now limiter.Time) limiter.Time {
		return now - now%max(l.Recovery()/3, 1)
	})},
}

func becomes(field string) func(*site) {
	return alter(func(*reference.Limit) []string { return []string{field} })
}

func stretched(factor float64) func(*site) {
	return alter(func(l *reference.Limit) []string {
		return []string{fmt.Sprint("per=", policies.Duration(time.Duration(float64(l.Per.Length)*factor).Round(time.Millisecond)))}
	})
}

var rejectionFaults = []Fault{
	{
		Name: "rejections-count", Summary: "a rejection uses up the allowance, so a fast client gets nothing",
		need: rule("a bucket or sliding window that does not count rejections", func(l *reference.Limit) bool {
			return !l.CountRejections && !l.Refund && l.Rule.Algorithm != policies.FixedWindow
		}),
		plant: becomes("count-rejections=true"),
	},
	{
		Name: "rejections-drain-shared", Summary: "a rejection is still charged to the rules after it",
		need: need{"a rule with another stacked after it", func(s *site, l *reference.Limit) bool {
			return slices.ContainsFunc(s.policy.Rules[l.RuleIndex+1:], func(r *policies.Rule) bool { return r.OneOf == "" || r.OneOf != l.Rule.OneOf })
		}},
		plant: func(s *site) {
			s.Hooks.Ticket = func(_ *http.Request, t *reference.Ticket) {
				plain := !slices.ContainsFunc(t.Charges, func(c reference.Charge) bool { return c.Limit.Role != reference.Allowance })
				for i := 0; plain && i < len(t.Charges)-1; i++ {
					t.Charges[i].Joined = true
				}
			}
			takes(chargeWhatFits)(s)
		},
	},
}

// chargeWhatFits spends each charge of a group that is refused as a whole.
func chargeWhatFits(next take) take {
	return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
		fits, err := next(ctx, now, group)
		replay := group[0].Limit.Role == reference.Claim && !group[0].Fits
		for i := 0; i < len(group) && !fits && !replay && err == nil; i++ {
			if c := group[i]; c.Fits && c.Limit.Role == reference.Allowance && !c.Limit.CountRejections {
				_, err = next(ctx, now, []reference.Charge{c})
			}
		}
		return fits, err
	}
}

var raceFaults = []Fault{{
	Name: "read-then-write", Summary: "reads the count, and writes it 2 ms later", need: anyRule,
	plant: func(s *site) {
		s.Hooks.Unlocked = true
		takes(func(next take) take {
			return func(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
				if fits, err := peek(ctx, next, now, group); !fits || err != nil {
					return next(ctx, now, group) // A rejection may count.
				}
				time.Sleep(2 * time.Millisecond)
				_, err := next(ctx, now, group)
				return admitAll(group), err
			}
		})(s)
	},
}}

var quotaFaults = []Fault{
	{Name: "no-refund", Summary: "keeps the charge of a request refused downstream", need: refunds, plant: refundsTimes(0)},
	{Name: "double-refund", Summary: "refunds twice", need: refunds, plant: refundsTimes(2)},
	{
		Name: "replay-charged", Summary: "charges a replay again",
		need: refunds.and(policy("an idempotency key", func(p *policies.Policy) bool { return p.Idempotency != nil })),
		plant: sees(func(_ *site, _ *http.Request, attributes map[string]string) {
			delete(attributes, policies.AttrIdempotencyKey)
		}),
	},
	{
		Name: "partial-charge", Summary: "charges some rules of a group that refused",
		need: rule("rules that are charged together", func(l *reference.Limit) bool { return l.Rule.Together != "" }), plant: takes(chargeWhatFits),
	},
	{
		Name: "retry-on-never-fits", Summary: "promises a wait for a cost that can never fit",
		need: statesRetry.and(rule("a cost from the request", func(l *reference.Limit) bool { return l.Rule.Cost.Attribute != "" })),
		plant: says(func(_ *reference.Limit, f *wire.Facts) {
			if f.Retry == limiter.Never {
				f.Retry = f.Now + f.Period
			}
		}),
	},
}
