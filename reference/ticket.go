package reference

import (
	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A Key is the handle of one counter of a Limit. Handles count up from 0.
type Key int32

// A Ticket lists the charges that one request faces, in order. Deciding writes
// the outcome of each into it, so it serves one decision at a time.
type Ticket struct {
	Charges []Charge
	// Unauthorized says that the request gets 401 if no rule refuses it.
	Unauthorized bool
}

// A Charge is one request's cost on one counter.
type Charge struct {
	Limit *Limit
	// Name identifies the counter, and Key is its handle in a store that uses
	// them.
	Name string
	Key  Key
	Cost int64
	// Gate says that the cost must fit but is not spent.
	Gate bool
	// Joined says that this charge and the next are all or nothing.
	Joined bool
	// Force spends the cost even if it does not fit: it was admitted elsewhere.
	Force bool
	// Describe asks for Status, which takes longer than the decision. Explain asks
	// for it only if the cost does not fit.
	Describe, Explain bool

	// Reached says that the last decision came as far as this charge. Fits and
	// Status, which describes the counter afterwards, are set only then.
	Reached, Fits bool
	Status        limiter.Status
	// Charged says that the cost was spent and has not been given back, and
	// Refunded that a store took it back.
	Charged, Refunded bool
	local             bool
}

// Spends reports whether a store charges c, given whether its whole group fits.
func (c *Charge) Spends(groupFits bool) bool {
	return !c.Gate && (groupFits || c.Force || c.Limit.CountRejections)
}

// Described reports whether a store sets Status, once it has set Fits.
func (c *Charge) Described() bool { return c.Describe || c.Explain && !c.Fits }

// GroupEnd returns the end of the all-or-nothing group that holds charge i.
func (t *Ticket) GroupEnd(i int) int {
	for t.Charges[i].Joined {
		i++
	}
	return i + 1
}

// Reported returns the charge that the headers of a decision describe, or nil:
// the one that refused, or else the one with the least remaining.
func (t *Ticket) Reported(d Decision) *Charge {
	if d.Refused != nil && d.Refused.Limit.Rule.Report != policies.ReportNever {
		return d.Refused
	}
	var tightest *Charge
	for i := range t.Charges {
		if c := &t.Charges[i]; c.Reached && c.Reportable() && (tightest == nil || c.Status.Remaining < tightest.Status.Remaining) {
			tightest = c
		}
	}
	return tightest
}

// Reportable says whether headers may describe c although it did not refuse.
func (c *Charge) Reportable() bool {
	return c.Limit.Role == Allowance && !c.Gate && c.Limit.Rule.Report == policies.ReportAlways
}
