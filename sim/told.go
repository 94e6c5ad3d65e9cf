package sim

import (
	"net/http"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/scenarios"
)

const statusDone = http.StatusOK

// A teller says what a client could read in the response to a decision: nothing
// that the policy's headers leave out, and times only as they are rounded.
type teller struct {
	policy *policies.Policy
	format *wire.Format
	// Either header may be nil.
	wait, remaining *wire.Header
	// step and bias round a wait, and absolute says that it is shown as an instant.
	step, bias limiter.Time
	absolute   bool
}

func newTeller(e *reference.Engine) *teller {
	t := &teller{policy: e.Policy, format: wire.New(e)}
	for _, h := range t.format.Headers {
		if h.Waits() && h.Due(policies.OnRejected) && (t.wait == nil || h.Key == "Retry-After") {
			t.wait, t.step, t.absolute = h, h.Notation.Step(), h.As.Absolute()
			t.bias = limiter.Time(h.Round.Bias(int64(t.step)))
		}
		if t.remaining == nil && (h.Value.Has(policies.QRemaining) || h.Each.Has(policies.QRemaining)) {
			t.remaining = h
		}
	}
	return t
}

// tell gives Remaining only if the client reads it. now is the client's clock.
func (t *teller) tell(ticket *reference.Ticket, d *reference.Decision, now limiter.Time, readsRemaining bool) scenarios.Told {
	told, on := scenarios.Told{Status: statusDone, RetryAfter: scenarios.Absent, Remaining: scenarios.Absent}, policies.OnAdmitted
	switch d.Outcome {
	case reference.Unavailable:
		told.Status = http.StatusServiceUnavailable
		return told
	case reference.Unauthorized:
		told.Status, on = int(t.policy.Unauthorized.Status), policies.OnUnauthorized
	case reference.Rejected:
		told.Status, on = int(t.format.Rejections[d.Refused.Limit.RuleIndex].Status), policies.OnRejected
		told.RetryAfter = t.retryAfter(ticket, d, now)
	case reference.Admitted:
	}
	if readsRemaining && t.remaining != nil && t.remaining.Due(on) {
		if c := described(t.remaining, ticket, ticket.Reported(*d)); c != nil {
			told.Remaining = c.Status.Remaining
		}
	}
	return told
}

func (t *teller) retryAfter(ticket *reference.Ticket, d *reference.Decision, now limiter.Time) time.Duration {
	if t.wait == nil {
		return scenarios.Absent
	}
	c := described(t.wait, ticket, d.Refused)
	if c == nil || c.Status.Retry == limiter.Never {
		return scenarios.Absent
	}
	retry := c.Status.Retry
	if t.wait.Accuracy == policies.WholeWindow {
		retry = d.At + c.Limit.Period()
	}
	if t.absolute {
		return max((retry+t.bias)/t.step*t.step-now, 0).Duration()
	}
	return ((max(retry-d.At, 0) + t.bias) / t.step * t.step).Duration()
}

// described returns the charge that a header is about, or nil: that of its own
// rule if it has one, and otherwise the usual.
func described(h *wire.Header, t *reference.Ticket, usual *reference.Charge) *reference.Charge {
	if h.Rule == "" {
		return usual
	}
	i := slices.IndexFunc(t.Charges, func(c reference.Charge) bool {
		return c.Reached && c.Limit.Role == reference.Allowance && c.Limit.Rule.Name == h.Rule
	})
	if i < 0 {
		return nil
	}
	return &t.Charges[i]
}
