package conform

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// passive reports a history of traffic that was not planned to test anything. It
// begins with counters in any state, and may end before that stops mattering.
func (p *pass) passive() bool { return p.history.Probes == nil }

// Remaining returns what a response says is left of the reported rule.
func Remaining(f *wire.Format, x *evidence.Exchange) (h *wire.Header, left int64) {
	for _, h := range f.Headers {
		if lines := x.Header[h.Key]; lines != nil && h.Rule == "" && h.Value.Has(policies.QRemaining) {
			statements, _ := h.Parse(lines) // A wrong form is judged elsewhere.
			for _, statement := range statements {
				if i := slices.IndexFunc(statement.Claims, func(c wire.Claim) bool { return c.Quantity == policies.QRemaining }); i >= 0 && !statement.Listed {
					return h, statement.Claims[i].Value
				}
			}
		}
	}
	return nil, 0
}

// An offer is an admission's word on what is left. It holds whatever the counter
// held before, since time only adds to an allowance.
type offer struct {
	by *evidence.Exchange
	// spent is the most that had been charged, but for requests that overlap it.
	spent int64
}

// judgeOffer faults a refusal, or a count of what remains, that goes back on an
// earlier offer. Once the counter's whole state is known, the bounds do that.
func (p *pass) judgeOffer(v *visit) {
	if !p.passive() || len(v.stakes) != 1 {
		return
	}
	s := v.stakes[0]
	k, old := s.counter, s.counter.offer
	if k.foreign || k.Concurrent || k.copies > 1 || k.lockout > 0 || k.ceiling() > k.Capacity() || s.sent > k.used+k.recovery ||
		old.by != nil && s.sent <= micros(old.by.Received)+k.lag {
		return
	}
	if k.offer = (offer{}); s.passed {
		k.offer = offer{s.Exchange, s.before.answered.cost + s.opened}
	}
	if old.by == nil || old.by.Replica != s.Replica {
		return
	}
	h, offered := Remaining(p.format, old.by)
	least := offered - (k.sent.cost - old.spent)
	// A count that was rounded up may offer one request too many.
	if stated, left := Remaining(p.format, s.Exchange); h != nil && (s.refused && least > 0 || s.passed && stated == h && left < least) {
		p.report(s, flawKey{check: headerCheck(h), rule: k.Rule.Name, kind: wrongValue, detail: "offer"}, func(f *evidence.Finding) {
			f.Message = fmt.Sprintf("%s falls by more than the requests cost.", h.Name)
			f.Allowed, f.Seen = fmt.Sprintf("at least %d, after %d", least, offered), fmt.Sprint(left)
			if s.refused {
				f.Message, f.Seen = fmt.Sprintf("The target refuses a request while %s says that there is room.", h.Name), "a refusal"
			}
		}, old.by)
	}
}

// overrun renames a cause. Too many admissions in a row look like two windows to
// one who did not choose their times, and then the headers seem to misplace the
// boundary. If they are right under a higher limit, the limit is what is wrong.
func (j *judge) overrun(p *pass) flaws {
	timed := func(f *flaw) bool {
		return f.kind == wrongValue && slices.ContainsFunc(p.format.Headers, func(h *wire.Header) bool {
			return headerCheck(h) == f.check && (h.Waits() || h.Value.Has(policies.QReset))
		})
	}
	misplaced := p.flaws.where(timed)
	if !p.passive() || len(misplaced) == 0 || p.flaws.behaviour() != nil {
		return p.flaws
	}
	cause, higher := *misplaced[0], p.reading
	i := slices.Index(p.policy.RuleNames(), cause.rule)
	if i < 0 || p.rules[i].runs == nil || p.rules[i].limit.Window == nil || slices.Max(p.rules[i].runs) <= p.rules[i].limit.Capacity() {
		return p.flaws
	}
	run, capacity := slices.Max(p.rules[i].runs), p.rules[i].limit.Capacity()
	higher.policy = amended(p.policy, cause.rule, fmt.Sprint("limit=", run))
	if higher.policy == nil || slices.ContainsFunc(j.run(higher).flaws, func(f *flaw) bool { return timed(f) || f.behavioural() }) {
		return p.flaws
	}
	cause.check, cause.Check, cause.Count = CheckCount, CheckCount, int(run-capacity)
	cause.Message = fmt.Sprintf("The target admits %d in what its headers show to be one window, not %d.", run, capacity)
	cause.Clause = p.policy.Rules[i].Describe(p.rules[i].limit.Amount)
	cause.Allowed, cause.Seen = fmt.Sprint("at most ", capacity), fmt.Sprintf("%d in a row", run)
	return append(flaws{&cause}, p.flaws.where(func(f *flaw) bool { return !timed(f) })...)
}

// disguisedRefusal returns an error status that its responses show to be a
// rejection, where the right one never comes, or 0. They have a rejection's body,
// or there are several and each gives a wait and says that nothing remains.
func (p *pass) disguisedRefusal(exchanges []*evidence.Exchange) int {
	const several = 5
	status, count, telling := 0, 0, false
	bodied := func(x *evidence.Exchange) bool {
		return !x.BodyCut && x.Body != "" && slices.ContainsFunc(p.format.Rejections, func(r *wire.Refusal) bool {
			return len(r.CompareBody("{}", nil)) > 0 && len(r.CompareBody(x.Body, nil)) == 0
		})
	}
	spent := func(x *evidence.Exchange) bool {
		_, waits := Promised(p.format, x)
		h, left := Remaining(p.format, x)
		return waits && h != nil && left == 0
	}
	if slices.ContainsFunc(exchanges, func(x *evidence.Exchange) bool { return x.Status >= 400 && Classify(p.policy, x, false) == Rejected }) {
		return 0
	}
	if i := slices.IndexFunc(exchanges, func(x *evidence.Exchange) bool { return x.Status >= 400 && (spent(x) || bodied(x)) }); i >= 0 {
		status, telling = exchanges[i].Status, bodied(exchanges[i])
	}
	for _, x := range exchanges {
		if status != 0 && x.Status == status {
			if count++; !spent(x) && !bodied(x) {
				return 0
			}
		}
	}
	if int64(status) == p.policy.Unauthorized.Status || !telling && count < several {
		return 0
	}
	return status
}
