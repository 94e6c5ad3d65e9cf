package discover

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A finding is the policy that a run arrived at.
type finding struct {
	rule candidate
	// group holds it, with the measured ranges.
	group *group
	// align is what the file says, and whyAlign the reason.
	align    policies.Align
	whyAlign string
	headers  []header
	body     rejectionBody
}

func (r *run) conclude() *Result {
	result := &Result{Version: evidence.Version, Mode: "discover", Target: r.client.Target(), Totals: r.totals, Duration: r.now(), Survivors: []Survivor{}}
	var found *finding
	if r.field != nil {
		found = r.choose()
		for _, g := range r.field.groups() {
			result.Survivors = append(result.Survivors, g.survivor())
		}
	}
	switch cause := context.Cause(r.ctx); {
	case cause == nil, errors.Is(cause, errDone):
	case r.parent.Err() != nil:
		r.doubts = slices.Insert(r.doubts, 0, "The run was interrupted.")
	case found != nil && r.doubts == nil && (r.now() >= evidence.FromDuration(r.MaxDuration) || r.sent() == int64(r.Budget)):
		r.note("%s", cause) // It had its answer by then.
	default:
		r.doubts = slices.Insert(r.doubts, 0, r.Scrub(cause.Error()))
	}
	result.Doubts, result.Notes = append([]string{}, r.doubts...), append([]string{}, r.notes...)
	result.Verdict, result.Summary = evidence.Inconclusive, "No policy was found."
	if found != nil {
		rule := found.rule.policy().Rules[0]
		rule.By = r.keying.by
		if result.Summary = "Best guess, not confirmed: " + rule.Describe(found.rule.amount) + "."; r.doubts == nil {
			result.Verdict, result.Summary = evidence.Pass, "Found: "+rule.Describe(found.rule.amount)+"."
		}
	}
	result.File = r.write(result, found)
	return result
}

// choose picks the rule to write down, or nil, and records what stays in doubt.
func (r *run) choose() *finding {
	full, stalled := r.history(r.lanes, true), r.stalled > 0
	if !r.field.settled(stalled) {
		r.sharpen(stalled)
	}
	groups := r.field.groups()
	switch {
	case len(groups) > 1:
		r.doubt("More than one kind of rule explains what was seen.%s", r.remedy())
	case !r.field.settled(stalled):
		r.doubt("The numbers could not be pinned down.%s", r.remedy())
	case r.restNeeded() > 0:
		r.doubt("The counter was never seen full, so its capacity may be larger.%s", r.remedy())
	}
	samples := r.sampleHeaders(full)
	found := &finding{group: groups[0], rule: r.field.roundest(groups[0], statedNumbers(samples)), body: r.readBody(full)}
	refuted := r.field.refutesRule(found.rule) || r.assumed > 0 && !r.contradicted && r.refutesStrictly(found.rule)
	if r.doubts == nil && refuted {
		r.doubt("No round value in the measured range fits all that was seen.")
	}
	if r.doubts != nil {
		r.noteHoldUps(full)
	}
	if r.field.assumed > 0 {
		r.note("Admitted requests took about %s and refused ones %s, so the ranges assume that the limiter decided each within %s of its sending, and before the backend's work.",
			rough(r.timed().admissions.percentile(50)), rough(r.timed().refusals.percentile(50)), rough(r.field.assumed))
	}
	// What was left when the evidence broke down may have been left only by chance.
	chance := r.contradicted && (found.group.hull.period.width() > widest || r.assumed > 0 && !r.field.settled(true))
	if refuted || chance || found.group.vague() {
		r.doubt("%s", r.counts())
		return nil
	}
	found.align, found.whyAlign = r.alignment(found, full)
	if r.contradicted { // No rule fits the responses, so no header can be held to one.
		return found
	}
	found.headers = r.readHeaders(found, full, samples)
	l := r.busiest()
	r.note("One caller was admitted %d requests in %s; a further limit above that would not have shown.",
		l.admitted(math.MaxInt64), l.lasted().Duration().Round(time.Second))
	return found
}

// refutesStrictly assumes nothing of when admissions were decided.
func (r *run) refutesStrictly(c candidate) bool {
	return conform.Broken(c.policy(), r.history(r.lanes, false), r.field.optionsFor(c.shape))
}

func (r *run) busiest() *lane {
	return slices.MaxFunc(r.lanes, func(a, b *lane) int { return int(a.admitted(math.MaxInt64) - b.admitted(math.MaxInt64)) })
}

func (l *lane) lasted() micros { return l.waves[len(l.waves)-1].at() - l.waves[0].at() }

// counts says what was seen, in place of a guess.
func (r *run) counts() string {
	l, refused := r.busiest(), int64(0)
	for _, w := range l.waves {
		refused += w.refused
	}
	return fmt.Sprintf("The evidence is too loose for a guess. One caller was admitted %d requests in %s, at most %d in a row, and refused %d with status %d. "+
		"Write the policy by hand from the limiter's settings, and try it with attack.",
		l.admitted(math.MaxInt64), rough(l.lasted()), slices.Max(append([]int64{1}, l.drains...)), refused, r.refusal)
}

func (r *run) remedy() string {
	switch {
	case r.contradicted:
		return ""
	case r.stalled < longPatience:
		return " More time or requests may settle it: raise --max-duration or --budget, or use --mint."
	}
	return fmt.Sprintf(" Further probes did not help; a request places an instant only to within %s here. Try from nearer the target, or on a URL that answers sooner.", rough(r.blur()))
}

// noteHoldUps explains a doubt by the answers that came late, if there were several.
func (r *run) noteHoldUps(h *evidence.History) {
	const several = 5
	late, longest := 0, micros(0)
	for _, x := range h.Exchanges {
		if r.assumed > 0 && x.Status == http.StatusOK { // The backend held it.
			continue
		}
		if trip := x.Received - x.Sent; answered(&x) && trip > 4*r.blur() {
			late, longest = late+1, max(longest, trip)
		}
	}
	if late >= several {
		r.doubt("%d answers were held up, by as much as %s, which blurs when they were decided. Try again when this machine and the target are less busy.",
			late, longest.Duration().Round(time.Millisecond))
	}
}

// admitted counts the lane's admissions that were sent before an instant.
func (l *lane) admitted(before micros) (n int64) {
	for _, w := range l.waves {
		if w.exchanges[0].Sent < before {
			n += w.admitted
		}
	}
	return n
}

// sharpen settles a fast bucket by trusting the target's clock further. A coarse
// clock moves the tokens about from one close look to the next, and so leaves no
// rule at a finer tolerance.
func (r *run) sharpen(stalled bool) {
	const enoughLooks = 6
	finer := r.field.clone()
	for r.looks >= enoughLooks && !r.contradicted && finer.options.Tolerance >= time.Millisecond {
		finer.options.Tolerance /= 2
		if finer.narrow(finer.history, reach{}); finer.empty() {
			return
		}
		if finer.settled(stalled) && finer.groups()[0].bucket() {
			r.field = finer
			r.note("The ranges take the target's clock to be good to %s, as %d close looks bore out.", finer.options.Tolerance, r.looks)
			return
		}
	}
}

// contradiction says how a history breaks every rule that had survived before it.
func (r *run) contradiction(history *evidence.History) string {
	const none = "No single rule explains what was seen: there may be a second limit, a lock-out, several replicas, or other traffic on the counter."
	if r.contradicted = true; r.field == nil {
		return fmt.Sprintf("%s The most admitted in a row was %d.", none, r.largestDrain())
	}
	trial := r.field.clone()
	i := sort.Search(len(history.Exchanges), func(i int) bool {
		part := *history
		part.Exchanges, trial.history = history.Exchanges[:i+1], &part
		return !slices.ContainsFunc(trial.alive(), func(fam *family) bool {
			return slices.ContainsFunc(fam.cells, func(c cell) bool { return c.period.width() > widest || !trial.refutes(fam.shape, c.box) })
		})
	})
	if i == len(history.Exchanges) || history.Exchanges[i].Status != http.StatusTooManyRequests {
		return none + " One rule held until the last probes."
	}
	x := history.Exchanges[i]
	l := r.lanes[slices.IndexFunc(history.Identities, func(id evidence.Identity) bool { return id.Label == x.Identity })]
	return fmt.Sprintf("A second limit was glimpsed: a caller was refused, though the rule that had held till then had room, after %d requests were admitted in %s. "+
		"A lock-out, or other traffic on the counter, would look the same.", l.admitted(x.Sent), x.Sent-l.waves[0].exchanges[0].Sent)
}
