package reference

import (
	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// Peak returns a peak of nothing yet, against what an amount allows one of the
// limit's counters in one window.
func (l *Limit) Peak(a policies.Amount) evidence.Peak {
	p := evidence.Peak{Limit: int64(a.Limit), Unit: l.Rule.Cost.Attribute, Monthly: l.Per.Month}
	if !l.Concurrent {
		p.Window = evidence.FromDuration(l.Per.Length)
	}
	if l.Bucket != nil {
		p.Burst = a.Capacity()
		p.Limit += p.Burst
	}
	return p
}
