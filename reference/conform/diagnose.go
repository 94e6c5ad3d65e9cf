package conform

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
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

// theories lists the usual mistakes, the simplest first.
func theories(tally *ruleTally, seen flaws) []theory {
	l := tally.limit
	all := []theory{{
		check: CheckSameKey, perConnection: true, message: "Each connection gets a counter of its own.", hint: "The key may include the client's port.",
	}, {
		check: CheckReplicas, perReplica: true, message: "Each replica keeps a count of its own, where the policy says that they share one.",
	}}
	capacities := capacityTheories(tally, seen.has(tooMany), seen.has(tooFew))
	var shared []theory
	if seen.behaviour().kind == tooFew && len(l.Rule.By) > 0 {
		shared = []theory{{
			check: CheckKey, settings: []string{"by=[]"},
			message: fmt.Sprintf("Callers share a counter: the target does not tell them apart by %s.", join(l.Rule.By)),
		}}
	}
	if l.Rule.Queue { // Any lower capacity fits a queue.
		capacities, shared = shared, capacities
	}
	all = slices.Concat(all, capacities, shared)
	for _, s := range symptoms {
		if s.local && s.check != CheckIdle && s.check != CheckAlgorithm {
			all = append(all, theory{check: s.check, without: s.check})
		}
	}
	var periods []theory
	if tally.recovered { // Or else any long period would fit.
		periods = periodTheories(l)
	}
	switch {
	case l.Rule.Queue: // No other algorithm has one.
		all = append(all, periods...)
	case l.Rule.Algorithm == policies.SlidingCounter: // With any alignment, it fits much.
		all = slices.Concat(all, periods, algorithmTheories(l))
	default:
		all = slices.Concat(all, algorithmTheories(l), periods)
	}
	// A sliding counter may round either way, so a small one fits almost anything.
	if l.Bucket == nil && l.Capacity() >= 8 && l.Rule.Algorithm != policies.SlidingCounter {
		all = append(all, behavesLike(l, policies.SlidingCounter))
	}
	for n := 2; n <= 4 && tally.disguised > 1 && !seen.crowded(); n++ {
		all = append(all, theory{
			check: CheckReplicas, copies: n, message: "Several counters answer for one caller, each on its own connections.",
			hint: "Each process may keep its own count; if that is meant, say how many with --replicas.",
		})
	}
	return append(all, theory{check: CheckIdle, without: CheckIdle})
}

// capacityTheories lists other capacities: higher ones, lower ones or both.
func capacityTheories(tally *ruleTally, higher, lower bool) (all []theory) {
	l, field := tally.limit, "limit"
	capacity := l.Capacity()
	if l.Bucket != nil {
		field = "burst"
	}
	tried := []int64{capacity, 0}
	for _, n := range slices.Concat([]int64{capacity + 1, capacity - 1}, tally.runs, []int64{int64(math.Ceil(tally.atLeast)), int64(math.Ceil(tally.below)) - 1}) {
		if slices.Contains(tried, n) || n < 0 || n > capacity && !higher || n < capacity && !lower {
			continue
		}
		tried = append(tried, n)
		t := theory{
			check: CheckCount, settings: []string{fmt.Sprint(field, "=", n)},
			message: fmt.Sprintf("The target admits %d where the policy allows %d.", n, capacity),
		}
		switch {
		case n == capacity+1 && l.Bucket != nil:
			t.hint = "In a policy, burst is the whole capacity; nginx and some libraries admit their burst setting plus one."
		case n == capacity/2:
			t.hint = "Each request may be charged twice."
		case capacity > 0 && n%capacity == 0 && !tally.misstated:
			t.hint = fmt.Sprintf("%d processes may each keep a counter; if that is meant, pass --replicas %[1]d.", n/capacity)
		}
		all = append(all, t)
	}
	if l.Bucket == nil {
		return all
	}
	if lower {
		all = append(all, theory{check: CheckCount, settings: []string{"cost=2"}, message: "Each request is charged twice."})
	}
	for n := int64(2); n <= 4 && higher; n++ {
		all = append(all, theory{
			check: CheckCount, settings: []string{fmt.Sprint("burst=", n*capacity), fmt.Sprint("limit=", n*int64(l.Limit))},
			message: fmt.Sprintf("The target admits %d times the burst and the rate.", n),
			hint:    fmt.Sprintf("%d processes may each keep a counter; if that is meant, pass --replicas %[1]d.", n),
		})
	}
	return all
}

func algorithmTheories(l *reference.Limit) (all []theory) {
	r := l.Rule
	if r.Algorithm.Windowed() && r.Align != policies.Unspecified {
		message := "Windows do not follow the calendar: each begins with a caller's request."
		if r.Align == policies.FirstRequest {
			message = "Windows do not begin with a caller's first request: they run on a grid."
		}
		all = append(all, theory{check: CheckAlgorithm, settings: []string{"align=unspecified"}, message: message})
	}
	if !r.CountRejections {
		all = append(all, theory{
			check: CheckRefill, settings: []string{"count-rejections=true"},
			message: "Rejections use up the allowance, so a client that keeps trying gets less than the limit.",
		})
	}
	for _, other := range []policies.Algorithm{policies.FixedWindow, policies.SlidingLog, policies.TokenBucket} {
		if other != r.Algorithm && l.Capacity() > 1 { // With room for one, they are much alike.
			all = append(all, behavesLike(l, other))
			if t := behavesLike(l, other); r.CountRejections {
				t.settings = append(t.settings, "count-rejections=false")
				all = append(all, t)
			}
		}
	}
	return all
}

func behavesLike(l *reference.Limit, other policies.Algorithm) theory {
	t := theory{
		check: CheckAlgorithm, settings: []string{"algorithm=" + string(other)}, hint: l.Rule.Hints[string(other)],
		message: fmt.Sprintf("The target behaves like a %s, not a %s.", other.Words(), l.Rule.Algorithm.Words()),
	}
	if l.Bucket != nil { // A window that admits the burst, at the same rate.
		t.settings = append(t.settings, fmt.Sprint("limit=", l.Capacity()), fmt.Sprint("per=", policies.Duration((l.Recovery()-1).Duration())))
	}
	return t
}

func periodTheories(l *reference.Limit) (all []theory) {
	for _, ratio := range []float64{2, 1.5, 1.25, 1.2, 1.1, 3, 4, 10} {
		for _, factor := range []float64{ratio, 1 / ratio} {
			per := policies.Duration(time.Duration(float64(l.Per.Length) * factor).Round(time.Millisecond))
			message := fmt.Sprintf("The window is about %s long, not %s.", per, l.Per)
			if l.Bucket != nil {
				message = fmt.Sprintf("The bucket gains about %s per %s, not %d.", figure(float64(l.Limit)/factor), l.Per, l.Limit)
			}
			all = append(all, theory{check: CheckRefill, settings: []string{fmt.Sprint("per=", per)}, message: message})
		}
	}
	return all
}
