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
// as if each was decided as promptly as the refusals were. So is any traffic under a
// concurrency rule, as if each request held its place until its answer ended. That
// proves nothing, but a run that such a reading breaks must not pass.

// promptly returns that pass, given the opening of the run, or nil if there is no call for one.
func (j *judge) promptly(r reading) *pass {
	concurrent := limitsPlaces(j.policy)
	if !concurrent && j.history.Probes != nil {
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
	if !concurrent && percentile(Admitted, 50) <= 2*r.decidedWithin {
		return nil
	}
	return j.newPass(r)
}

func limitsPlaces(p *policies.Policy) bool {
	return slices.ContainsFunc(p.Rules, func(r *policies.Rule) bool { return r.Algorithm == policies.Concurrency })
}

// unresolved says why a prompt pass, which may be nil, keeps a rule from passing, or
// returns "". The odd flaw is put down to a request that was held up on the way, and
// so is the burst of a probe.
func (p *pass) unresolved(rule int) string {
	if p == nil {
		return ""
	}
	var over, early int64
	for _, f := range p.flaws.where(func(f *flaw) bool { return f.rule == p.policy.Rules[rule].Name }) {
		if f.kind == tooFew {
			early += int64(f.Count)
		} else if f.kind == tooMany && p.passive() {
			over += int64(f.Count)
		}
	}
	t, oneIn := &p.rules[rule], int64(10)
	if t.rejected == 0 {
		oneIn = 50
	}
	const unproven = "; that is no proof, as no response shows how long the backend held its request"
	slow := func(would string) string {
		return fmt.Sprintf("admitted requests take too long to prove anything, but if the target decides each within %s, it %s; use a URL that answers sooner, or run for longer",
			evidence.Micros(p.decidedWithin), would)
	}
	switch {
	case oneIn*over > t.admitted && t.limit.Concurrent:
		return fmt.Sprintf("as many as %.0f admitted requests were in flight at once, over the limit of %d%s", t.atLeast, t.limit.Capacity(), unproven)
	case oneIn*over > t.admitted:
		return slow("admits more than the rule allows")
	case oneIn*early > t.rejected && limitsPlaces(p.policy):
		return fmt.Sprintf("%d refusals came with too few requests in flight to fill a concurrency rule, and with room in every other, so some limit may be lower than the policy's%s", early, unproven)
	case oneIn*early > t.rejected:
		return slow("refuses requests that the rule allows")
	}
	return ""
}
