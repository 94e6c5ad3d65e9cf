package conform

import (
	"fmt"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A slow backend leaves so much doubt of when each admission was decided that the
// bounds fit almost any limit. So unplanned traffic with slow admissions is also read
// as if each was decided as promptly as the refusals were. That proves nothing, but
// a run that such a reading breaks must not pass.

// promptly returns that pass, given the opening of the run, or nil if there is no call for one.
func (j *judge) promptly(r reading) *pass {
	if j.history.Probes != nil || slices.ContainsFunc(j.policy.Rules, func(r *policies.Rule) bool { return r.Queue }) {
		return nil
	}
	var trips [Unauthorized + 1][]micros
	for _, x := range j.exchanges[:min(len(j.exchanges), mostKept)] {
		kind := Classify(j.policy, x, false)
		trips[kind] = append(trips[kind], micros(x.Received-x.Sent))
	}
	percentile := func(kind Kind, percent int) micros {
		if slices.Sort(trips[kind]); trips[kind] == nil {
			return 0
		}
		return trips[kind][len(trips[kind])*percent/100]
	}
	r.brief, r.decidedWithin = true, percentile(Rejected, 90)+max(r.tolerance, limiter.Length(DefaultTolerance))
	if percentile(Admitted, 50) <= 2*r.decidedWithin {
		return nil
	}
	return j.newPass(r)
}

// unresolved says why a prompt pass, which may be nil, keeps a rule from passing, or returns "". The odd
// flaw is put down to a request that was held up before the limiter.
func (p *pass) unresolved(rule int) string {
	if p == nil {
		return ""
	}
	count := func(kind flawKind) (n int64) {
		for _, f := range p.flaws {
			if f.kind == kind && f.rule == p.policy.Rules[rule].Name {
				n += int64(f.Count)
			}
		}
		return n
	}
	var would string
	t, oneIn := &p.rules[rule], int64(10)
	if t.rejected == 0 {
		oneIn = 50
	}
	switch {
	case oneIn*count(tooMany) > t.admitted:
		would = "admits more than the rule allows"
	case oneIn*count(tooFew) > t.rejected:
		would = "refuses requests that the rule allows"
	default:
		return ""
	}
	return fmt.Sprintf("admitted requests take too long to prove anything, but if the target decides each within %s, it %s; use a URL that answers sooner, or run for longer",
		evidence.Micros(p.decidedWithin), would)
}
