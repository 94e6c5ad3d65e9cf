package lint

import (
	"math"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
)

const day = 24 * time.Hour

// A limit is a rule at one amount.
type limit struct {
	rule *policies.Rule
	policies.Amount
}

func (l limit) String() string { return l.rule.Describe(l.Amount) }

// counts reports whether l is neither switched off nor a ban.
func (l limit) counts() bool { return l.Limit > 0 }

// paces reports whether l bounds a rate.
func (l limit) paces() bool { return l.counts() && l.rule.Algorithm != policies.Concurrency }

func (l limit) calendar() bool {
	return l.rule.Algorithm.Windowed() && l.rule.Align != policies.FirstRequest
}

// stretched is the capacity with its overshoot.
func (l limit) stretched() int64 { return l.Capacity() + l.rule.Overshoot.Of(l.Capacity()) }

// atOnce is the most that l admits in an instant. In any span it admits at most
// this and the span's share of its limit.
func (l limit) atOnce() float64 {
	most := float64(l.stretched())
	if l.rule.Algorithm.Windowed() {
		return 2 * most
	}
	return most
}

// mostIn bounds what l admits in one window of another limit.
func (l limit) mostIn(window limit) float64 {
	span, per := window.Per.Length, l.Per.Length
	each := float64(l.stretched())
	periods := math.Ceil(float64(span) / float64(per))
	switch {
	case l.rule.Algorithm == policies.TokenBucket:
		return each + float64(l.Limit)*float64(span)/float64(per)
	case l.rule.Algorithm == policies.SlidingLog || l.calendar() && window.calendar() && nested(l.Per, window.Per):
		return each * periods
	}
	return each * (periods + 1)
}

// nested reports whether the calendar windows of one period divide the other's.
func nested(a, b policies.Period) bool {
	if a.Month || b.Month {
		return a == b || day%min(a.Length, b.Length) == 0
	}
	return max(a.Length, b.Length)%min(a.Length, b.Length) == 0
}

// tighter reports whether what l admits always falls short of what loose allows.
func (l limit) tighter(loose limit) bool {
	switch {
	case !l.counts() || !loose.counts() || l.paces() != loose.paces():
		return false
	case !l.paces():
		return l.atOnce() < float64(loose.Capacity())
	case loose.rule.Algorithm != policies.TokenBucket:
		return l.mostIn(loose) < float64(loose.Limit)
	}
	rate, looseRate := float64(l.Limit)*float64(loose.Per.Length), float64(loose.Limit)*float64(l.Per.Length)
	burst, looseBurst := l.atOnce(), float64(loose.Capacity())
	return rate <= looseRate && burst <= looseBurst && (rate < looseRate || burst < looseBurst)
}

// outspends reports whether every request spends at least as much of guard as of r.
func outspends(guard, r *policies.Rule) bool {
	if r.Cost.Attribute != "" {
		return guard.Cost == r.Cost
	}
	return max(guard.Cost.Fixed, 1) >= r.Cost.Fixed
}

// encloses reports whether requests on one counter of r are all on one of guard.
func (l *linter) encloses(guard, r *policies.Rule) bool {
	ofKey := []string{policies.AttrOrganisation, policies.AttrPlan, policies.AttrEnvironment, policies.AttrSubAccount}
	return !slices.ContainsFunc(guard.By, func(name string) bool {
		follows := slices.Contains(r.By, policies.AttrKey) && slices.Contains(ofKey, name) ||
			slices.Contains(r.By, policies.AttrOrganisation) && name == policies.AttrPlan
		return !slices.Contains(r.By, name) && (!follows || !l.Attributes[name].Placeless())
	})
}

// shared reports whether a rule's counters are not those of single callers.
func shared(r *policies.Rule) bool {
	anyone := func(m policies.Match) bool {
		return !slices.ContainsFunc([]string{policies.AttrKey, policies.AttrIP, policies.AttrOrganisation, policies.AttrSubAccount},
			func(name string) bool { return m.Where[name] != nil })
	}
	return (r.Match == nil || slices.ContainsFunc(r.Match, anyone)) && !slices.ContainsFunc(r.By, func(name string) bool {
		return name != policies.AttrMethod && name != policies.AttrPath && name != policies.AttrPlan
	})
}
