package conform

import (
	"fmt"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/wire"
)

// A symptom says what it means when one probe's requests break a bound.
type symptom struct {
	check           string
	tooMany, tooFew string
	// local says that the probe does something that no other does, so that a
	// history which is legal without it names the cause.
	local bool
}

var symptoms = []symptom{
	{CheckSameKey, "One caller gets a second counter", "One caller gets a second counter", true},
	{CheckSpelling, "Another spelling of the path gets a second counter", "Another spelling of the path gets a second counter", true},
	{CheckRace, "Requests that arrive together get past the limit", "Requests that arrive together are refused too early", true},
	{CheckReplicas, "The replicas do not keep to one count", "The replicas do not keep to one count", true},
	{CheckNeverFits, "A cost that can never fit is admitted", "A cost that can never fit is charged", true},
	{CheckRefund, "A refund gives back more than was charged", "A request refused downstream is not refunded", true},
	{CheckReplay, "A replay gives back more than it was charged", "A replay is charged again", true},
	{CheckAllOrNothing, "", "A request that one rule refuses is still charged to another", true},
	{CheckOutage, "Counting does not resume after an outage", "Requests made during an outage are counted after it", true},
	{CheckKey, "A caller's count is lost when another is served", "Callers share a counter", false},
	{CheckIdle, "After a pause, a caller gets more than the rule gives back", "After a pause, a caller gets less than the rule gives back", false},
	{CheckAlgorithm, "The allowance comes back sooner than the algorithm allows", "The allowance comes back later than the algorithm says", false},
	{CheckRefill, "The allowance comes back too soon", "The allowance comes back too late", false},
}

// behaviourCheck names the check that a broken bound falls under.
func behaviourCheck(probe string) string {
	if probe == CheckRetryAfter {
		return CheckRefill
	}
	if symptomOf(probe).check != "" {
		return probe
	}
	return CheckCount
}

func symptomOf(check string) symptom {
	for _, s := range symptoms {
		if s.check == check {
			return s
		}
	}
	return symptom{}
}

// plainest picks the flaw to show, and its check, for when no theory holds. Then
// no other capacity explains it, and its circumstances say more than its probe.
func plainest(seen flaws) (flaw, string) {
	first := seen[0]
	under := func(check string) *flaw {
		return seen.where(func(f *flaw) bool { return f.check == check }).behaviour()
	}
	switch refill, race := under(CheckRefill), under(CheckRace); {
	case race != nil && seen.crowded() && !seen.has(tooFew):
		return *race, CheckRace
	case first.kind == tooMany && first.idle && (refill == nil || refill.idle):
		return *first, CheckIdle
	case refill != nil:
		return *refill, CheckRefill
	case first.kind == tooFew && first.late:
		return *first, CheckRefill
	}
	return *first, first.check
}

// symptom says what was seen, for when no theory holds.
func (d *diagnosis) symptom(check string, f *flaw) theory {
	switch {
	case d.tally.overruns > 2 && check != CheckRace:
		return theory{
			check: CheckCount, message: "The target often admits more than the limit, by no fixed amount.",
			hint: "Requests that arrive together may lose increments, or several processes may each keep a count.",
		}
	case (check == CheckRefill || check == CheckIdle) && f.kind == tooFew && !d.tally.recovered && d.shutOut > earning(d.tally.limit):
		t := theory{
			check: CheckRefill, message: fmt.Sprintf("The allowance does not come back: a caller was still refused after %s.", d.shutOut.Duration().Round(100*time.Millisecond)),
			hint: fmt.Sprintf("The count may never expire, or its period may be far longer than %s.", d.tally.limit.Per),
		}
		if !d.refusedAfterPause {
			t.hint += " No caller paused, so each request may also be putting the reset off."
		}
		return t
	}
	return d.symptomUnder(check, f.kind)
}

// symptomUnder words a flaw by its check. It also names the twist that was admitted most.
func (d *diagnosis) symptomUnder(check string, kind flawKind) theory {
	t := theory{check: check, message: symptomOf(check).tooMany}
	if kind == tooFew {
		t.message = symptomOf(check).tooFew
	} else if check == CheckRace {
		t.hint = "The count may be read and written in two steps, so that increments are lost."
	}
	if twists := d.tally.twists; twists != nil && (check == CheckSameKey || check == CheckSpelling) {
		times := map[string]int{}
		for _, twist := range twists {
			times[twist]++
		}
		twist := slices.MaxFunc(twists, func(a, b string) int { return times[a] - times[b] })
		t.message, t.hint = t.message+" ("+twist+")", twistHint(twist, d.policy.Identify.IP)
	}
	if t.message != "" {
		t.message += "."
	}
	return t
}

// Twists, as an exchange names them, whose cause is usually the same.
const (
	TwistConnection = "on a new connection"
	TwistProxy      = "behind another proxy"
	TwistURL        = "at another URL"
)

func twistHint(twist string, forwarded *policies.Forwarded) string {
	switch {
	case twist == TwistConnection:
		return "The key may include the client's port, or each process may keep its own count."
	case twist == TwistURL:
		return "The key may include the path."
	case twist == TwistProxy && forwarded != nil:
		return fmt.Sprintf("Only the other addresses in %s changed, so the target does not key on just the hop that identify.ip names. "+
			"If a caller can write those, it can escape the limit.", forwarded.Header)
	}
	return ""
}

// unlimited describes a target that never refuses. Its headers say how far it counts.
func (d *diagnosis) unlimited() theory {
	t := theory{check: CheckCount, message: fmt.Sprintf("The target admits all %d requests, and never refuses one.", d.tally.admitted)}
	separate := fit{pass: d.try(theory{perConnection: true})}
	perConnection, due := !separate.pass.broken(), slices.ContainsFunc(d.proof.format.Headers, varies)
	switch {
	case perConnection && d.lowest >= 0 && d.truthful(separate, func(h *wire.Header) bool { return states(h, policies.QRemaining) }):
		t.hint = "Its headers count each connection apart, so the key may include the client's port."
	case d.lowest == 0:
		t.hint = "Its headers count down to 0, so it may be counting without enforcing, or refusing with a status of success."
	case d.lowest > 0:
		t.hint = fmt.Sprintf("Its headers never count below %d, so the count may expire too soon, or the key may differ from one request to the next.", d.lowest)
	case perConnection && !due:
		t.hint = "Check that this URL and this identity are limited at all. No one connection went over the limit, so the key may include the client's port."
	default:
		t.hint = "Check that this URL and this identity are limited at all."
	}
	return t
}
