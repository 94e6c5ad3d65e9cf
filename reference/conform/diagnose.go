package conform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A theory is a way in which the target might differ from the policy. It is held
// if it makes the whole history legal. Theories only name the cause of a
// violation that is already proven.
type theory struct {
	check, message, hint string
	// settings change the rule, as FIELD=VALUE; without excuses one probe.
	settings []string
	without  string
	// perConnection gives each connection a counter, and copies spreads them over so many.
	perConnection bool
	copies        int
	// perReplica gives each replica its own counters.
	perReplica bool
}

// diagnose returns the first flaw of behaviour on a rule, under the check and in
// the words of its cause.
func (j *judge) diagnose(p *pass, rule string) *flaw {
	first := func(p *pass, check string) *flaw {
		return p.flaws.where(func(f *flaw) bool { return f.rule == rule && (check == "" || f.check == check) }).behaviour()
	}
	var found flaw
	tally := &p.rules[slices.Index(p.policy.RuleNames(), rule)]
	cause := theory{}
	found, cause.check = plainest(p.flaws.where(func(f *flaw) bool { return f.rule == rule && f.behavioural() }))
	candidates := theories(tally, p.flaws.where(func(f *flaw) bool { return f.rule == rule }))
	if j.Load && tally.limit.Bucket != nil && found.late && !found.idle { // Kept empty, a bucket shows only its rate.
		if cause.check, candidates = CheckRefill, nil; !j.excerpt { // An opening is too short to tell rates apart.
			candidates = periodTheories(tally.limit)
		}
	}
	if j.excerpt && first(j.run(p.reading), "") == nil { // Any theory would fit what is kept.
		candidates = nil
	}
	for _, t := range candidates {
		fitting := j.try(p.reading, rule, t)
		if fitting == nil {
			continue
		}
		// Where windows really begin is known now, so the first flaw is the real one.
		informed := p.reading
		informed.phases, informed.brief, informed.focus, found = fitting.grids, true, rule, *first(p, "")
		if fitting.rules[tally.limit.RuleIndex].limit.Per == tally.limit.Per {
			found = *cmp.Or(first(j.run(informed), t.without), first(p, t.without), &found)
		}
		cause = t
		break
	}
	if cause.settings == nil && cause.without == "" && cause.message == "" && tally.overruns > 2 && cause.check != CheckRace {
		cause = theory{check: CheckCount, message: "The target often admits more than the limit, by no fixed amount.", hint: "Some increments may be lost."}
	}
	if cause.message == "" {
		cause.message = describeSymptom(cause.check, &found, tally.twists)
	}
	if cause.check == CheckCount && tally.limit.Bucket != nil && !tally.followed {
		cause.hint = strings.TrimSpace(cause.hint + " The refill was not probed, and a wrong rate can look the same.")
	}
	if tally.rejected == 0 {
		hint := "Check that this URL and this identity are limited at all."
		if cause.perConnection {
			hint += " No one connection went over the limit, so the key may include the client's port."
		}
		cause = theory{check: CheckCount, message: fmt.Sprintf("The target admits all %d requests, and never refuses one.", tally.admitted), hint: hint}
	}
	found.check, found.Check, found.Message, found.Hint, found.Count = cause.check, cause.check, cmp.Or(cause.message, found.Message), cause.hint, 0
	for _, f := range p.flaws {
		if f.rule == rule && f.behavioural() {
			found.Count += f.Count
		}
	}
	return &found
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

// describeSymptom also names the twist that was admitted most.
func describeSymptom(check string, f *flaw, twists []string) string {
	message := symptomOf(check).tooMany
	if f.kind == tooFew {
		message = symptomOf(check).tooFew
	}
	if twists != nil && (check == CheckSameKey || check == CheckSpelling) {
		times := map[string]int{}
		for _, twist := range twists {
			times[twist]++
		}
		message += " (" + slices.MaxFunc(twists, func(a, b string) int { return times[a] - times[b] }) + ")"
	}
	if message != "" {
		message += "."
	}
	return message
}

// try returns a pass that the theory leaves without a flaw of behaviour, or nil.
func (j *judge) try(r reading, rule string, t theory) *pass {
	if t.without != "" && !slices.ContainsFunc(j.exchanges, func(x *evidence.Exchange) bool { return x.Probe == t.without }) {
		return nil
	}
	var settings []policies.Setting
	var arguments []string
	if t.perReplica {
		arguments = append(arguments, perReplica)
	}
	for _, text := range t.settings {
		arguments = append(arguments, rule+"."+text)
	}
	for _, argument := range arguments {
		setting, err := policies.ParseSetting(argument)
		if err != nil {
			return nil
		}
		settings = append(settings, setting)
	}
	policy, err := r.policy.With(settings...)
	if err != nil { // The theory makes no sense for this rule.
		return nil
	}
	r.policy, r.without, r.brief, r.focus, r.foreign, r.perConnection = policy, t.without, true, rule, false, t.perConnection
	if t.copies > 0 { // So loose a bound fits much; no one connection may break the tight one.
		single := r
		if single.perConnection, single.lenient, r.copies = true, true, t.copies; j.run(single).broken() {
			return nil
		}
	}
	variants := []reading{r}
	if policy.Rule(rule).Algorithm != j.policy.Rule(rule).Algorithm || policy.Rule(rule).Align == policies.Unspecified {
		variants = r.variants()
	}
	for _, variant := range variants {
		if p := j.run(variant); !p.broken() {
			return p
		}
	}
	return nil
}
