package lint

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// each gives a finding to each rule that is at fault on some plan.
func (l *linter) each(faulty func(on plan, rule int) bool, describe func(limit) (message, hint string)) (found []evidence.Finding) {
	for i := range l.Rules {
		if on := l.where(func(on plan) bool { return faulty(on, i) }); on != nil {
			message, hint := describe(on[0].limits[i])
			found = append(found, l.warn(i, on, message, hint))
		}
	}
	return found
}

func (l *linter) neverMatches() (found []evidence.Finding) {
	for i, r := range l.Rules {
		switch {
		case l.where(func(on plan) bool { return on.charged[i] }) != nil:
		case l.where(func(on plan) bool { return on.applies[i] }) != nil:
			found = append(found, l.warn(i, l.plans, r.Name+" is never charged: its charged-by matches none of the requests that it applies to.",
				"Widen match to take them in. Requests that get 401 need key: any or key: invalid there."))
		default:
			cause, hint := l.whyIdle(i)
			found = append(found, l.warn(i, l.plans, r.Name+" never matches: "+cause+".", hint))
		}
	}
	return found
}

// whyIdle finds what keeps every request from a rule, by putting back its
// conditions one at a time.
func (l *linter) whyIdle(rule int) (cause, hint string) {
	whole := l.Rules[rule]
	p, r := *l.Policy, *whole
	p.Rules, p.Overrides, p.Exempt, r.Except = []*policies.Rule{&r}, nil, nil, nil
	idle := func() bool {
		alone := newLinter(&p)
		return alone.complete && alone.where(func(on plan) bool { return on.applies[0] }) == nil
	}
	if idle() {
		return "no request meets its match and has what it counts by", "Check key under match against identify.missing-key, and the attributes under where and by."
	}
	if r.Except = whole.Except; idle() {
		return "its except takes out every request", "Narrow except, or remove the rule."
	}
	if p.Exempt = l.Exempt; idle() {
		return "all its requests are exempt", "Narrow exempt, or remove the rule."
	}
	return fmt.Sprintf("earlier rules with one-of: %s take all its requests", r.OneOf), "Move it above the broader rules, as only the first that matches applies."
}

func (l *linter) neverFits() []evidence.Finding {
	return l.each(func(on plan, i int) bool {
		return on.limits[i].counts() && l.Rules[i].Cost.Fixed > on.limits[i].Capacity()
	}, func(r limit) (string, string) {
		return fmt.Sprintf("%s refuses every request: each costs %d, and it holds %d.", r.rule.Name, r.rule.Cost.Fixed, r.Capacity()),
			"Lower cost, or raise the capacity. To refuse everything, write limit: 0."
	})
}

func (l *linter) drainable() []evidence.Finding {
	return l.each(func(on plan, i int) bool {
		return shared(l.Rules[i]) && on.limits[i].counts() && slices.ContainsFunc(on.kinds, func(k kind) bool {
			return !k.partial && holds(k.charged, i) && !slices.ContainsFunc(k.charged, func(j int) bool { return l.shields(on, j, i) })
		})
	}, func(r limit) (string, string) {
		return fmt.Sprintf("one caller can drain %s for everyone.", r.rule.Name),
			"Put a lower limit for each address or key before it, on the same requests."
	})
}

// shields reports whether one caller's own rule keeps it from spending all of a
// shared one. Where their amounts cannot be compared, it is trusted to.
func (l *linter) shields(on plan, own, common int) bool {
	guard, r := on.limits[own], on.limits[common]
	joined := r.rule.Together != "" && r.rule.Together == guard.rule.Together
	// What the caller's rule refuses must not stay charged to the shared one.
	spares := r.rule.Refund || joined && !r.rule.CountRejections || !joined && own < common
	if shared(guard.rule) || !spares || guard.Limit == policies.Unlimited {
		return false
	}
	return !guard.counts() || guard.rule.Cost != r.rule.Cost || guard.paces() != r.paces() || guard.tighter(r)
}

// boundary passes over windows of a day or more, which are quotas and do not
// claim to smooth traffic, and over windows that a shorter rule paces.
func (l *linter) boundary() []evidence.Finding {
	return l.each(func(on plan, i int) bool {
		r := on.limits[i]
		paces := func(j int) bool {
			guard := on.limits[j]
			smooths := guard.Per.Length < r.Per.Length || guard.rule.Algorithm != policies.FixedWindow
			return guard.paces() && smooths && guard.Capacity() < 2*r.Capacity() && l.encloses(guard.rule, r.rule)
		}
		return r.rule.Algorithm == policies.FixedWindow && r.counts() && r.Per.Length < day && on.charged[i] &&
			acrossBoundary(r) > r.Capacity() && !slices.ContainsFunc(on.guards[i], paces)
	}, func(r limit) (string, string) {
		return fmt.Sprintf("%s is a fixed window, so it admits twice its limit: %s.", r.rule.Name, worstCase(r)),
			"Use a sliding log or a token bucket, or add a limit with a shorter period."
	})
}

func (l *linter) keyOptional() []evidence.Finding {
	if l.Identify.MissingKey != policies.MissingSkip {
		return nil // A rule that asks for key: valid means to leave the others alone.
	}
	on := l.where(func(on plan) bool { return on.dodged != nil })
	if on == nil {
		return nil
	}
	rule := on[0].dodged[0]
	return []evidence.Finding{l.warn(rule, l.plans, fmt.Sprintf("a caller escapes %s, and meets no other rule, by leaving out the key.", l.Rules[rule].Name),
		"Add a rule by ip, or set identify.missing-key to unauthorized or shared.")}
}
