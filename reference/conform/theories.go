package conform

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
)

// A theory is a way in which the target might differ from the policy. It fits if it
// makes the whole history legal.
type theory struct {
	// Without a message, the symptom under its check is given.
	check, message, hint string
	// family, if set, is shared by the theories that are one cause.
	family string
	// further, if set, goes one step further. If it fits too, its message is the true one.
	further *theory
	// settings change the rule, as FIELD=VALUE, and period is the one that they give it.
	settings []string
	period   time.Duration
	// without excuses one probe. With racing, that takes in the admissions that overlap others.
	without string
	racing  bool
	// perConnection gives each connection a counter, and copies spreads them over so many.
	perConnection bool
	copies        int
	// perReplica gives each replica its own counters.
	perReplica bool
	// observed says that conduct shows it, where no policy could describe it.
	observed bool
	// rivalOnly says that it fits too easily to be named, unless it casts doubt on another.
	rivalOnly bool
}

// covers reports that a theory which fits leaves nothing for a later one to add.
func (t theory) covers(later theory) bool {
	return t.family != "" && t.family == later.family || later.without == t.check
}

// A tier holds theories that are rivals. Those of a later tier fit more easily, and
// count only if no earlier one does. With periods, a wrong period is among them.
type tier struct {
	theories []theory
	periods  bool
}

// theories lists the usual mistakes, the simplest first.
func (d *diagnosis) theories() []tier {
	l := d.tally.limit
	capacities, algorithms := capacityTheories(d.tally, d.seen.has(tooMany), d.seen.has(tooFew)), d.algorithmTheories()
	var lenient []theory
	switch {
	case l.Rule.Queue: // Any lower capacity fits a queue, and no other algorithm has one.
		lenient, capacities, algorithms = capacities, nil, nil
	case l.Rule.Algorithm == policies.SlidingCounter: // With any alignment, it fits much.
		lenient, algorithms = algorithms, nil
	}
	loose := d.crowdTheories()
	if l.Bucket == nil && l.Capacity() >= 8 && l.Rule.Algorithm != policies.SlidingCounter { // It may round either way, so a small one fits almost anything.
		loose = append(loose, behavesLike(l, policies.SlidingCounter))
	}
	race := d.race()
	race.rivalOnly = true
	return []tier{
		{theories: slices.Concat(d.keyTheories(), capacities, probeTheories(), algorithms, d.starvation()), periods: true},
		{theories: lenient}, {theories: loose}, {theories: []theory{{check: CheckIdle, without: CheckIdle}, race}},
	}
}

func (d *diagnosis) keyTheories() []theory {
	all := []theory{{
		check: CheckSameKey, perConnection: true, message: "Each connection gets a counter of its own.", hint: "The key may include the client's port.",
	}, {
		check: CheckReplicas, perReplica: true, message: "Each replica keeps a count of its own, where the policy says that they share one.",
	}}
	if by := d.tally.limit.Rule.By; d.seen[0].kind == tooFew && len(by) > 0 {
		shared := theory{check: CheckKey, settings: []string{"by=[]"}, message: fmt.Sprintf("Callers share a counter: the target does not tell them apart by %s.", join(by))}
		if forwarded := d.policy.Identify.IP; forwarded != nil && slices.Contains(by, policies.AttrIP) {
			shared.hint = fmt.Sprintf("It may ignore %s, and so count the address of the proxy.", forwarded.Header)
		}
		all = append(all, shared)
	}
	return all
}

// probeTheories blame what only one probe does.
func probeTheories() (all []theory) {
	for _, s := range symptoms {
		if s.local {
			all = append(all, theory{check: s.check, without: s.check})
		}
	}
	return all
}

// starving is the family of causes that shut out a caller who keeps sending.
const starving = "starving"

const droppedFractions = "Each request may restart the refill and lose the part of a token that was due, as when it is counted in whole tokens or seconds."

// starvation is the theory that each request puts the recovery off, if conduct shows it.
func (d *diagnosis) starvation() []theory {
	l := d.tally.limit
	t := theory{
		check: CheckRefill, family: starving, observed: true, message: "A caller that keeps sending is never let back in, though one that pauses is.",
		hint: "Each request may renew the counter's expiry; set that only when the counter is made.",
	}
	shown := d.starved > l.Period()*5/4 && !d.refusedAfterPause
	if l.Bucket != nil {
		shown, t.hint = d.starved > 3*earning(l), droppedFractions
	}
	if !shown || !d.backAfterPause || d.backWhileSending || l.CountRejections && l.Rule.Algorithm != policies.FixedWindow || l.Rule.Lockout > 0 {
		return nil
	}
	return []theory{t}
}

// crowdTheories are a race, and counters kept apart. Either fits most histories that
// admit too much, so each needs a sign of its own.
func (d *diagnosis) crowdTheories() (all []theory) {
	const chance = 2
	flickers := d.flickers >= chance
	if d.twins > chance && !flickers {
		all = append(all, d.race())
	}
	disguised, unsure := d.tally.disguised > 1 && !d.seen.crowded(), all != nil && d.tally.limit.Rule.Algorithm != policies.FixedWindow
	for n := 2; n <= 4 && (flickers || disguised || unsure); n++ {
		all = append(all, theory{
			check: CheckReplicas, family: "copies", copies: n, message: "Several counters answer for one caller.",
			hint: "Each process may keep its own count; if that is meant, say how many with --replicas.",
		})
	}
	return all
}

func (d *diagnosis) race() theory {
	t := d.symptomUnder(CheckRace, tooMany)
	t.without, t.racing = CheckRace, true
	return t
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
			check: CheckCount, family: "capacity", settings: []string{fmt.Sprint(field, "=", n)},
			message: fmt.Sprintf("The target admits %d where the policy allows %d.", n, capacity),
		}
		step, bound := int64(1), "at least"
		if n < capacity {
			step, bound = -1, "at most"
		}
		t.further = &theory{settings: []string{fmt.Sprint(field, "=", n+step)}, message: fmt.Sprintf("The target admits %s %d where the policy allows %d.", bound, n, capacity)}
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
			check: CheckCount, family: "multiple", settings: []string{fmt.Sprint("burst=", n*capacity), fmt.Sprint("limit=", n*int64(l.Limit))},
			message: fmt.Sprintf("The target admits %d times the burst and the rate.", n),
			hint:    fmt.Sprintf("%d processes may each keep a counter; if that is meant, pass --replicas %[1]d.", n),
		})
	}
	return all
}

func (d *diagnosis) algorithmTheories() (all []theory) {
	l, r := d.tally.limit, d.tally.limit.Rule
	if r.Algorithm.Windowed() && r.Align != policies.Unspecified {
		message := "Windows do not follow the calendar: each begins with a caller's request."
		if r.Align == policies.FirstRequest {
			message = "Windows do not begin with a caller's first request: they run on a grid."
		}
		all = append(all, theory{check: CheckAlgorithm, settings: []string{"align=unspecified"}, message: message})
	}
	counted := theory{
		check: CheckRefill, family: starving, settings: []string{"count-rejections=true"},
		message: "Rejections use up the allowance, so a client that keeps trying gets less than the limit.",
	}
	if l.Bucket != nil { // A rejection finds less than a token, so charging it and dropping that look alike.
		counted.message = "Rejections put the refill off, so a client that keeps trying gets less than the limit."
		counted.hint = droppedFractions + " Or rejections may be charged."
	}
	// A fixed window is full by the time it refuses, unless costs differ. Such a bucket gives nothing
	// to a caller that keeps sending. If no caller ever got back in, the count may just never expire.
	matters := r.Algorithm != policies.FixedWindow || r.Cost.Attribute != ""
	if !r.CountRejections && matters && d.tally.recovered && (l.Bucket == nil || !d.backWhileSending) {
		all = append(all, counted)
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
		check: CheckAlgorithm, family: string(other), settings: []string{"algorithm=" + string(other)}, hint: l.Rule.Hints[string(other)],
		message: fmt.Sprintf("The target behaves like a %s, not a %s.", other.Words(), l.Rule.Algorithm.Words()),
	}
	if l.Bucket != nil { // A window that admits the burst, at the same rate.
		t.settings = append(t.settings, fmt.Sprint("limit=", l.Capacity()), fmt.Sprint("per=", policies.Duration((l.Recovery()-1).Duration())))
	}
	return t
}
