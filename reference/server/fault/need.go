package fault

import (
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// A need is what a rule must have for a fault to touch it.
type need struct {
	what  string
	holds func(s *site, l *reference.Limit) bool
}

func (n need) and(other need) need {
	return need{n.what + " and " + other.what, func(s *site, l *reference.Limit) bool { return n.holds(s, l) && other.holds(s, l) }}
}

func rule(what string, holds func(l *reference.Limit) bool) need {
	return need{what, func(_ *site, l *reference.Limit) bool { return holds(l) }}
}

func algorithm(algorithms ...policies.Algorithm) need {
	var words []string
	for _, a := range algorithms {
		words = append(words, a.Words())
	}
	what := "a " + strings.Join(words, " or ")
	return rule(what, func(l *reference.Limit) bool { return !l.Per.Month && slices.Contains(algorithms, l.Rule.Algorithm) })
}

// header needs a header that states a quantity of the rule, in a notation that fits.
func header(what string, q policies.Quantity, fits func(wire.Notation) bool) need {
	return need{what, func(s *site, l *reference.Limit) bool {
		return slices.ContainsFunc(s.format.Headers, func(h *wire.Header) bool {
			shown := h.Waits() || l.Rule.Report != policies.ReportNever
			return shown && (h.Value.Has(q) || h.Each.Has(q)) && (fits == nil || fits(h.Notation))
		})
	}}
}

func wholeSeconds(n wire.Notation) bool {
	return n == wire.Notation{Unit: policies.AsSeconds, Round: policies.RoundUp}
}

var (
	anyRule   = need{what: "a rule with a limit"}
	bucket    = algorithm(policies.TokenBucket)
	fixed     = algorithm(policies.FixedWindow)
	sliding   = algorithm(policies.SlidingLog, policies.SlidingCounter)
	anyWindow = algorithm(policies.FixedWindow, policies.SlidingLog, policies.SlidingCounter)
	timed     = algorithm(policies.FixedWindow, policies.SlidingLog, policies.SlidingCounter, policies.TokenBucket)

	roomy     = rule("a limit above 1", func(l *reference.Limit) bool { return l.Capacity() > 1 })
	keyed     = rule("a rule that counts by something", func(l *reference.Limit) bool { return len(l.Rule.By) > 0 })
	longWaits = rule("waits of over a second", func(l *reference.Limit) bool {
		return l.Bucket == nil && l.Period() > limiter.Second || l.Period() > limiter.Second*limiter.Time(l.Limit)
	})
	refunds = rule("a rule that refunds", func(l *reference.Limit) bool { return l.Rule.Refund })

	statesLimit     = header("a header that states the limit", policies.QLimit, nil)
	statesRemaining = header("a header that states what remains", policies.QRemaining, nil)
	statesReset     = header("a header that states the reset", policies.QReset, nil)
	statesRetry     = header("a header that states when to retry", policies.QRetryAfter, nil)
	retryInSeconds  = header("a wait in whole seconds", policies.QRetryAfter, wholeSeconds)
)

func countsBy(attribute string) need {
	return rule("a rule that counts by "+attribute, func(l *reference.Limit) bool { return slices.Contains(l.Rule.By, attribute) })
}

func policy(what string, holds func(p *policies.Policy) bool) need {
	return need{what, func(s *site, _ *reference.Limit) bool { return holds(s.policy) }}
}
