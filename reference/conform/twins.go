package conform

import (
	"fmt"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A showing is the Remaining that an admission stated.
type showing struct {
	header    int
	remaining int64
	sent      micros
	x         *evidence.Exchange
}

// judgeTwins holds a fixed window to what bounds cannot: admissions that overlap
// must each state another Remaining.
func (p *pass) judgeTwins(s *stake, header int, c wire.Claim) {
	const remembered = 32
	k := s.counter
	if c.Quantity != policies.QRemaining || !s.passed || s.gate || s.alone() || k.window == nil || k.Window.Sliding ||
		k.Refund || k.foreign || k.copies > 1 || k.ceiling() > k.Capacity() || p.history.Outages != nil {
		return
	}
	for _, twin := range k.showings {
		if twin.header != header || twin.remaining != c.Value || twin.x == s.Exchange {
			continue
		}
		// In a window that began after the earlier of the two, more would remain.
		if c.Value < k.Capacity()-s.Cost-k.window.possible(s, min(s.sent, twin.sent)-k.lag) {
			h := p.format.Headers[header]
			p.report(s, flawKey{check: headerCheck(h), rule: k.Rule.Name, kind: wrongValue}, func(f *evidence.Finding) {
				f.Message, f.Hint = fmt.Sprintf("Two admissions in one window have the same %s.", h.Name), "It may be read apart from the increment."
				f.Allowed, f.Seen = "another value for each admission", fmt.Sprint(c.Value, " twice")
			}, twin.x)
		}
	}
	k.showings = append(k.showings[max(len(k.showings)+1-remembered, 0):], showing{header, c.Value, s.sent, s.Exchange})
}
