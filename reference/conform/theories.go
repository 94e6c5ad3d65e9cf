package conform

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
)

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
