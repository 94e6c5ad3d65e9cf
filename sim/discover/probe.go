package discover

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// nextScripts returns the probes for the next round, one for each caller, or nil
// if none that fits the time and the budget would tell anything.
func (r *run) nextScripts() []*script {
	st := r.setStage()
	if rest := r.restNeeded(); rest > 0 && st.begin+rest < st.end {
		return []*script{{steps: []step{{at: r.now() + rest, most: st.drain}}}}
	}
	if fam := r.field.alive()[0]; fam.bucket() && fam.hull.capacity.width() > 0 && r.stalled > 0 && r.stalled%3 != 0 {
		if looks := r.closeLooks(st, fam); looks != nil {
			return looks
		}
	}
	if groups := r.field.groups(); len(groups) == 1 && !groups[0].bucket() && groups[0].hull.capacity.width() > 0 && r.stalled%2 == 1 {
		if s := r.countOut(st, groups[0]); s.steps[len(s.steps)-1].at < st.end {
			return []*script{s}
		}
	}
	if r.stalled == 2 || r.stalled == 4 {
		if s := r.survey(st); s.steps[len(s.steps)-1].at < st.end {
			return []*script{s}
		}
	}
	const tries = 120
	var options []*script
	for range tries {
		options = append(options, st.improvise()...)
	}
	left := int64(r.Budget) - r.sent()
	options = slices.DeleteFunc(options, func(s *script) bool { return s.requests > left || st.worth(&s.separation) == 0 })
	if len(options) == 0 {
		return nil
	}
	// A request costs its share of the time left, and a round costs something too.
	// After a round without progress, what is cheap has been tried.
	overhead := float64(evidence.Second+min(st.typical().fill(), 15*evidence.Second)) * math.Pow(4, float64(r.stalled))
	best := bestOf(options, func(s *script) float64 {
		return st.worth(&s.separation) / (overhead + float64(s.lasts) + float64(s.requests)/float64(left)*float64(min(st.end-st.begin, evidence.Second*30+20*st.typical().fill())))
	})
	if !r.keying.minted {
		return []*script{best}
	}
	return st.accompany(best, options, left/4)
}

// restNeeded is how long a supplied caller must idle before a drain shows its whole
// capacity, under the one kind of rule that is left. It is 0 once one has. Until
// then a larger rule, part spent before the run, may be passing for this one.
func (r *run) restNeeded() micros {
	groups := r.field.groups()
	if r.keying.minted || len(groups) > 1 || groups[0].bucket() && groups[0].hull.period.width() > widest {
		return 0
	}
	g := groups[0]
	rest := g.with(g.hull.capacity.lo, min(g.hull.period.hi, g.hull.period.lo*5/4)).fill()
	switch {
	case g.bucket(): // One more token shows that there is no room for it.
		rest += 3 * g.hull.period.hi / 2
	case g.algorithm == policies.SlidingCounter:
		rest *= 2
	}
	if r.lanes[0].rested >= rest {
		return 0
	}
	return rest*21/20 + r.blur()
}

func bestOf(options []*script, score func(*script) float64) (best *script) {
	highest := math.Inf(-1)
	for _, s := range options {
		if value := score(s); value > highest {
			best, highest = s, value
		}
	}
	return best
}

func (r *run) setStage() *stage {
	st := &stage{twins: r.twins(), blur: r.blur(), drain: r.drainSize(), random: r.random}
	st.begin, st.end = r.now()+r.thought, evidence.FromDuration(r.MaxDuration)-2*st.blur
	type rival struct {
		shape
		capacity int64
	}
	var rivals []rival
	for i, t := range st.twins {
		own := rival{t.shape, t.amount.Capacity()}
		if own.round = ""; !slices.Contains(rivals, own) {
			rivals, st.rivals = append(rivals, own), append(st.rivals, 0)
		}
		st.rivals[slices.Index(rivals, own)] |= 1 << i
	}
	// A drain is sequential where that is quick enough, since order makes bounds sharp.
	const lead = 6 // times the rule's own rate
	typical := st.typical()
	width := min(1+int64(lead*r.trip()/typical.token()), typical.amount.Capacity()+1)
	r.setWidth(int(width))
	st.pace = r.trip() / micros(r.drainWidth())
	if typical.amount.Capacity() > maxWidth { // The drain has to wait for answers.
		st.pace = max(st.pace, r.timed().admissions.percentile(50)/maxWidth)
	}
	return st
}

// typical is the twin with the median rate.
func (st *stage) typical() *twin {
	return slices.SortedFunc(slices.Values(st.twins), func(a, b *twin) int { return cmp.Compare(a.token(), b.token()) })[len(st.twins)/2]
}

// accompany adds scripts for other callers, which end no later than the first.
func (st *stage) accompany(first *script, options []*script, requests int64) []*script {
	const mostCallers = 6
	end := func(s *script) micros { return s.steps[len(s.steps)-1].at - st.begin }
	options = slices.DeleteFunc(options, func(s *script) bool { return s.lasts > first.lasts*5/4 || end(s) > end(first)*5/4 })
	chosen, joint := []*script{first}, &first.separation
	for requests -= first.requests; len(chosen) < mostCallers; {
		options = slices.DeleteFunc(options, func(s *script) bool { return s.requests > requests || slices.Contains(chosen, s) })
		next := bestOf(options, func(s *script) float64 { return st.worth(joint.with(&s.separation)) })
		if next == nil || st.worth(joint.with(&next.separation)) < st.worth(joint)+0.05 {
			break
		}
		chosen, joint, requests = append(chosen, next), joint.with(&next.separation), requests-next.requests
	}
	return chosen
}

// closeLooks drains a full bucket and then polls through its next tokens. A fast
// one refills while it is drained, so only a refusal just before a token, and an
// admission just after, pin its capacity.
func (r *run) closeLooks(st *stage, fam *family) (looks []*script) {
	const polls, tokens, mostLooks = 40, 3, 3
	slowest := fam.with(fam.hull.capacity.hi, fam.hull.period.hi)
	cost := 2*slowest.amount.Burst + polls
	at := st.begin
	for range min(mostLooks, (int64(r.Budget)-r.sent())/(2*cost)) {
		if !r.keying.minted {
			at += slowest.fill() * 21 / 20
		}
		look := &script{steps: []step{{at: at, most: st.drain}}}
		at += micros(slowest.amount.Burst) * st.pace * 6 / 5
		for range polls {
			at += slowest.token() * tokens / polls
			look.steps = append(look.steps, step{at: at, most: 1})
		}
		if at += st.blur; at > st.end {
			break
		}
		looks = append(looks, look)
	}
	r.looks += len(looks)
	return looks
}

// countOut spends the least that a rested window can hold, and then goes on one at
// a time, so that nothing overlaps the first refusal.
func (r *run) countOut(st *stage, g *group) *script {
	const mostSingles = 8
	at, capacity := st.begin, g.hull.capacity
	if !r.keying.minted {
		if at += g.hull.period.hi + st.blur; g.algorithm == policies.SlidingCounter {
			at += g.hull.period.hi
		}
	}
	s := &script{steps: []step{{at: at, most: capacity.lo}}}
	at += micros(capacity.lo)*st.pace + 4*r.trip()
	for range min(capacity.hi-capacity.lo+1, mostSingles) {
		at += 2 * r.trip()
		s.steps = append(s.steps, step{at: at, most: 1})
	}
	return s
}

// survey is a probe that trusts no twin, for when theirs have not helped: a full
// rest, one request, and then drains from part way through a window to its second end.
func (r *run) survey(st *stage) *script {
	var fills []micros
	for _, fam := range r.field.alive() {
		fills = append(fills, fam.with(fam.hull.capacity.lo, fam.hull.period.lo).fill())
	}
	slices.Sort(fills)
	fill := fills[len(fills)/2] * 11 / 10
	after := func(fills float64) micros { return micros(fills * float64(fill)) }
	at := st.begin
	if !r.keying.minted {
		at += after(2 + r.random.Float64()/2)
	}
	s, gap := &script{steps: []step{{at: at, most: 1}}}, pick(r.random, 0.07, 0.13, 0.29)
	if !r.keying.minted && r.lanes[0].rested < 2*fill { // Its capacity is the first thing to learn.
		s.steps[0].most = st.drain
		return s
	}
	for share := 0.2 + r.random.Float64()/2; share < 2.3; share += gap {
		s.steps = append(s.steps, step{at: at + after(share), most: st.drain})
	}
	return s
}

// perform plays scripts: side by side on new callers, or else in turn.
func (r *run) perform(scripts []*script) {
	var side sync.WaitGroup
	for _, s := range scripts {
		if !r.keying.minted {
			r.playScript(r.lanes[0], s)
			continue
		}
		l := r.mint()
		r.lanes = append(r.lanes, l)
		side.Go(func() { r.playScript(l, s) })
	}
	side.Wait()
}

func (r *run) playScript(l *lane, s *script) {
	defer r.land(l)
	for _, next := range s.steps {
		if r.sleepUntil(next.at); r.spend(l, next.most, next.onward) > 0 && next.final {
			return
		}
	}
}
