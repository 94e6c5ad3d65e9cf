package conform

import (
	"fmt"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// patience is how much longer than the policy's timeout, and than the slowest
// answer before, an answer may take while the store is down.
const patience = time.Second

// outageAt reports whether the store may have been down for an exchange, and
// whether it was.
func (p *pass) outageAt(x *evidence.Exchange) (possible, certain bool) {
	for _, o := range p.history.Outages {
		possible = possible || x.Received >= o.Possible.From && x.Sent < o.Possible.To
		certain = certain || x.Sent >= o.Certain.From && x.Received < o.Certain.To
	}
	return possible, certain
}

// judgeOutage checks a response given while the store was down.
func (p *pass) judgeOutage(v *visit) {
	store := p.policy.Store
	limit := time.Duration(store.Timeout) + patience
	took := (v.Received - v.Sent).Duration()
	var message, allowed, seen string
	switch seen = fmt.Sprint("status ", v.Status); {
	case v.Status == 0:
		p.silent = append(p.silent, v.Exchange)
		return
	case took > limit+p.slowest.Duration():
		message, allowed, seen = "The target stalls while its store is down.", fmt.Sprint("an answer within ", limit), fmt.Sprint("one after ", v.Received-v.Sent)
	case store.OnFailure == policies.FailClosed && v.kind == Admitted:
		message, allowed = "The target admits requests while its store is down.", "a refusal"
	case store.OnFailure != policies.FailClosed && v.Status >= 500 && v.kind != Rejected:
		message, allowed = "The target fails while its store is down.", "an answer as usual"
	case store.OnFailure == policies.FailOpen && v.kind == Rejected:
		message, allowed = "The target refuses requests while its store is down.", "every request admitted"
	}
	if p.duringOutage++; message == "" {
		return
	}
	p.outageFlaw(message, allowed, seen, v.Exchange)
}

// judgeSilence faults a target that answered nothing during an outage. One or two
// answers may only have been lost.
func (p *pass) judgeSilence() {
	const several = 4
	if p.duringOutage == 0 && len(p.silent) >= several && p.Timeout > time.Duration(p.policy.Store.Timeout)+patience {
		p.outageFlaw("The target stalls while its store is down.", "an answer", fmt.Sprintf("none to %d requests", len(p.silent)), p.silent[:several]...)
	}
}

func (p *pass) outageFlaw(message, allowed, seen string, proof ...*evidence.Exchange) {
	if f := p.note(flawKey{check: CheckOutage, kind: wrongForm, detail: message}, proof...); f != nil {
		f.Message, f.Allowed, f.Seen, f.Clause = message, allowed, seen, fmt.Sprint("store.on-failure: ", p.policy.Store.OnFailure)
		f.assumption = p.policy.Assumes("store.on-failure")
		if proof[0].Status/100 != 5 && proof[0].Status != 0 {
			f.Hint = "A store that --outage-start did not take down would look the same."
		}
	}
}
