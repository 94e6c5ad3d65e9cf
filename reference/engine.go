// Package reference is what a correct deployment does: it matches a request to
// the rules of a policy, charges them in order, and refunds.
//
// Matching works on strings and gives a Ticket. Deciding works on the ticket's
// integers, so that the simulator matches once and decides millions of times.
package reference

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
)

// An Engine is a compiled policy. It holds no counters, and is safe for
// concurrent use unless one of its limits is amended.
type Engine struct {
	Policy *policies.Policy
	// Limits is indexed by Limit.ID.
	Limits []*Limit

	byAmount []map[policies.Amount]*Limit // for each rule
	claim    *Limit
	// overrides indexes the policy's overrides by one attribute that each needs.
	overrides map[string]map[string][]int
}

// A Role says what a Limit is for.
type Role int

// The roles. A lock-out and an idempotency key are both "one in a window from
// the first request", so stores need to know nothing of either.
const (
	// Allowance is a rule's own count.
	Allowance Role = iota
	// Lockout is spent by a breach of the rule, and gates it until it expires.
	Lockout
	// Claim is spent by the first request with an idempotency key.
	Claim
)

// A Limit is a rule at one amount: each plan or override that differs has its
// own, with its own counters.
type Limit struct {
	ID   int
	Role Role
	// Rule is at position RuleIndex in the policy. It is nil for a Claim.
	Rule      *policies.Rule
	RuleIndex int
	policies.Amount
	// Original is the amount before any Amend. It names the counters.
	Original policies.Amount

	// Exactly one of these is set.
	Bucket *limiter.Bucket
	Window *limiter.Window
	Log    *limiter.Log

	// CountRejections and Refund are the rule's, where they apply to this role.
	CountRejections, Refund bool
	// Concurrent marks a limit on requests in progress. It is a Log whose entries
	// Replica.Release takes out, so Per only frees a place that was never released.
	Concurrent bool
	// fallback is the limit as a replica's local store counts it, if that differs.
	lockout, fallback *Limit
}

// New compiles a policy.
func New(p *policies.Policy) *Engine {
	e := &Engine{Policy: p, overrides: map[string]map[string][]int{}}
	for i, amounts := range p.Amounts() {
		e.byAmount = append(e.byAmount, e.compileRule(i, amounts))
	}
	if p.Idempotency != nil {
		e.claim = e.addOnce(&Limit{Role: Claim, Refund: true}, p.Idempotency.For)
	}
	for i, o := range p.Overrides {
		var name string // Stays empty for an override that is for everyone.
		if len(o.For) > 0 {
			name = slices.Max(slices.Collect(maps.Keys(o.For)))
		}
		if e.overrides[name] == nil {
			e.overrides[name] = map[string][]int{}
		}
		e.overrides[name][o.For[name]] = append(e.overrides[name][o.For[name]], i)
	}
	return e
}

func (e *Engine) compileRule(index int, amounts []policies.Amount) map[policies.Amount]*Limit {
	r, limits := e.Policy.Rules[index], map[policies.Amount]*Limit{}
	var lockout *Limit
	if r.Lockout > 0 {
		lockout = e.addOnce(&Limit{Role: Lockout, Rule: r, RuleIndex: index}, r.Lockout)
	}
	for _, a := range amounts {
		if limits[a] == nil && a.Limit != policies.Unlimited {
			l := &Limit{ID: len(e.Limits), Rule: r, RuleIndex: index, Amount: a, CountRejections: r.CountRejections, Refund: r.Refund, lockout: lockout}
			l.Original, l.Concurrent = a, r.Algorithm == policies.Concurrency
			limits[a] = l.as(r.Algorithm)
			// No other algorithm can hold a burst of its own, queue, or count places.
			if other := e.Policy.Store.Fallback; other != "" && a.Burst == 0 && !r.Queue && !l.Concurrent {
				limits[a].fallback = l.as(other)
			}
			e.Limits = append(e.Limits, limits[a])
		}
	}
	return limits
}

// addOnce completes l as "one in each period, from the first request".
func (e *Engine) addOnce(l *Limit, period policies.Duration) *Limit {
	l.ID, l.Amount = len(e.Limits), policies.Amount{Limit: 1, Per: policies.Period{Length: time.Duration(period)}}
	l.Original, l.Window = l.Amount, &limiter.Window{Limit: 1, Per: l.Period(), Anchor: limiter.FirstRequest}
	e.Limits = append(e.Limits, l)
	return l
}

// as returns a copy of an allowance that counts by the given algorithm.
func (l Limit) as(algorithm policies.Algorithm) *Limit {
	l.Bucket, l.Window, l.Log = nil, nil, nil
	limit, per := int64(l.Limit), l.Period()
	switch {
	case l.Per.Month:
		l.Window = &limiter.Window{Limit: limit, Per: per, Anchor: limiter.Month}
	case algorithm == policies.TokenBucket && limit > 0:
		l.Bucket = limiter.NewBucket(limit, per, l.Capacity())
	case (algorithm == policies.SlidingLog || l.Concurrent) && limit > 0:
		l.Log = &limiter.Log{Limit: limit, Per: per}
	default: // A limit of 0 admits nothing, whatever the algorithm.
		l.Window = &limiter.Window{
			Limit: limit, Per: per,
			Sliding: algorithm == policies.SlidingCounter,
			Bias:    limiter.Time(l.Rule.Round.Bias(int64(per))),
		}
		if l.Rule.Align == policies.FirstRequest {
			l.Window.Anchor = limiter.FirstRequest
		}
	}
	return &l
}

// Amend changes the limit and the burst in place, from one positive limit to
// another. Windows and logs keep their counts. A bucket's level is kept as a time,
// so the caller must carry it over.
func (l *Limit) Amend(limit policies.Limit, burst int64) {
	l.Limit, l.Burst = limit, burst
	switch {
	case l.Bucket != nil:
		*l.Bucket = *limiter.NewBucket(int64(limit), l.Period(), l.Capacity())
	case l.Log != nil:
		l.Log.Limit = int64(limit)
	default:
		l.Window.Limit = int64(limit)
	}
	if l.fallback != nil {
		l.fallback.Amend(limit, burst)
	}
}

// Local is the limit as a replica counts it while the store is down.
func (l *Limit) Local() *Limit { return cmp.Or(l.fallback, l) }

// Period is the rule's per.
func (l *Limit) Period() limiter.Time { return limiter.Length(l.Per.Length) }

// Calendar reports whether l counts in windows that all keys share.
func (l *Limit) Calendar() bool { return l.Window != nil && l.Window.Anchor != limiter.FirstRequest }

// Recovery is the longest that an idle counter takes to be as new.
func (l *Limit) Recovery() limiter.Time {
	switch {
	case l.Bucket != nil:
		return l.Bucket.Price(l.Capacity()).Whole + 1
	case l.Window != nil && l.Window.Sliding:
		return 2 * l.Period()
	default:
		return l.Period()
	}
}

// Unused is the status of a counter that nothing has been charged to.
func (l *Limit) Unused(now limiter.Time) limiter.Status {
	if l.Window != nil {
		return l.Window.Status(limiter.Counts{}, now, 0)
	}
	return limiter.Status{Remaining: l.Capacity(), Reset: now, Next: now, Retry: now}
}

// Base returns the limit of the named rule on the default plan. It is nil if
// there is no such rule, or it is unlimited.
func (e *Engine) Base(rule string) *Limit {
	i := slices.Index(e.Policy.RuleNames(), rule)
	if i < 0 {
		return nil
	}
	return e.byAmount[i][e.Policy.Rules[i].Amount().With(e.Policy.Plans[e.Policy.DefaultPlan][rule])]
}
