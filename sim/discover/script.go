package discover

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A step is some requests at a planned instant.
type step struct {
	at   micros
	most int64
	// onward sends them all, refused or not; final ends the script at an admission.
	onward, final bool
}

// A twinSet has a bit for each twin.
type twinSet uint64

// A separation holds, for each twin, those that a probe tells from it: surely,
// and if no lag gets in the way.
type separation struct{ sure, likely [mostTwins]twinSet }

func (s separation) with(other *separation) *separation {
	for i := range s.sure {
		s.sure[i] |= other.sure[i]
		s.likely[i] |= other.likely[i]
	}
	return &s
}

// A script is a probe for one caller, with what the twins predict of it.
type script struct {
	steps []step
	separation
	// lasts and requests are its mean cost over the twins.
	lasts    micros
	requests int64
}

// A stage is what scripts are made for.
type stage struct {
	twins []*twin
	// rivals are the twins of each shape and capacity.
	rivals []twinSet
	// begin and end bound every step. pace is the time that a drain takes for each request.
	begin, end, blur, pace micros
	drain                  int64
	random                 *rand.Rand
}

// worth is about the bits that a separation gains, with those on the shape and
// the capacity counted again.
func (st *stage) worth(s *separation) (sum float64) {
	n := len(st.twins)
	gain := func(apart twinSet) float64 {
		left := 0
		for _, rival := range st.rivals {
			if rival&^apart != 0 {
				left++
			}
		}
		return math.Log2(float64(n)/float64(n-bits.OnesCount64(uint64(apart)))) + 1.5*math.Log2(float64(len(st.rivals))/float64(left))
	}
	for i := range n {
		sum += gain(s.sure[i]) + 0.1*gain(s.likely[i])
	}
	return sum / float64(n)
}

// A rehearsal plays a script on the twins while it is being made up.
type rehearsal struct {
	*stage
	script
	// guide is the twin whose numbers set the scale.
	guide    *twin
	counters []counter
	// ended is when each twin left the script, or 0.
	ended  []micros
	cursor micros
	sent   int64
}

// improvise makes up a script, and returns it as it stands after each move.
func (st *stage) improvise() (scripts []*script) {
	h := &rehearsal{stage: st, guide: st.twins[st.random.IntN(len(st.twins))], cursor: st.begin, ended: make([]micros, len(st.twins))}
	for _, t := range st.twins {
		h.counters = append(h.counters, t.now.clone())
	}
	const moves = 5
	for move := 0; move < moves && h.cursor < st.begin+3*h.guide.fill(); move++ {
		final := false
		if st.random.IntN(5) < 3 && h.waits() != nil {
			final = st.random.IntN(2) == 0
			h.sweep(final)
		} else {
			h.burst(move == 0)
		}
		if h.cursor > st.end || len(h.steps) == 0 {
			break
		}
		if scripts = append(scripts, h.snapshot()); final {
			break
		}
	}
	return scripts
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// burst pauses, and then spends a little, a part, all, or all and more.
func (h *rehearsal) burst(first bool) {
	fill, capacity := float64(h.guide.fill()), h.guide.amount.Capacity()
	pause := pick(h.random, 0, fill/2, fill, fill, 2.4*fill, 4*float64(h.guide.token())) * h.random.Float64()
	if rest := pick(h.random, 0, 0, 0, 0, 1.0, 2.0); rest > 0 {
		pause = fill * (rest + 0.3*h.random.Float64())
	}
	if first && h.random.IntN(2) == 0 {
		pause = 0
	}
	at := h.cursor + micros(pause)
	switch h.random.IntN(6) {
	case 0:
		h.play(step{at: at, most: 1})
	case 1:
		h.play(step{at: at, most: 1 + h.random.Int64N(capacity)})
	case 2:
		h.play(step{at: at, most: h.drain})
		h.play(step{at: h.cursor, most: pick(h.random, 2, 2+capacity/8, capacity), onward: true})
	default:
		h.play(step{at: at, most: h.drain})
	}
}

// waits lists, in order, when the twins that now refuse will admit again.
func (h *rehearsal) waits() (instants []micros) {
	for _, c := range h.counters {
		if remaining, retry := c.status(h.cursor); remaining == 0 && retry < h.end {
			instants = append(instants, retry)
		}
	}
	slices.Sort(instants)
	return instants
}

// sweep polls between the instants at which the twins will admit again.
func (h *rehearsal) sweep(final bool) {
	waits := h.waits()
	polls, most := min(pick(h.random, 1, 2, 4, 8, 16, 32), len(waits)), pick(h.random, 1, h.drain)
	shift := h.random.Float64()
	for i := range polls {
		j := int((float64(i) + shift) / float64(polls) * float64(len(waits)))
		at := waits[j] + h.blur
		if j+1 < len(waits) {
			at = min((waits[j]+waits[j+1])/2, waits[j]+h.guide.fill()/16)
		}
		if at >= h.cursor {
			h.play(step{at: at, most: most, final: final && at > h.begin+h.guide.fill()/8})
			h.cursor = max(h.cursor, at+h.blur/4)
		}
	}
}

// play adds a step, and notes which twins it tells apart.
func (h *rehearsal) play(s step) {
	type outcome struct{ least, likely, most int64 }
	var seen [mostTwins]outcome
	var playing []int
	h.steps, h.cursor = append(h.steps, s), s.at
	for i, c := range h.counters {
		if h.ended[i] != 0 {
			continue
		}
		early, _ := c.status(s.at - h.blur*2/3)
		late, _ := c.status(s.at + h.blur*2/3)
		exact, _ := c.status(s.at)
		seen[i], playing = outcome{min(early, late, s.most), min(exact, s.most), min(max(early, late), s.most)}, append(playing, i)
		sent := h.spend(h.twins[i], c, s)
		if h.sent += sent; s.final && exact > 0 {
			h.ended[i] = s.at + 1
		}
		h.cursor = max(h.cursor, s.at+micros(sent)*h.pace)
	}
	for _, i := range playing {
		for _, j := range playing {
			if seen[i].likely != seen[j].likely {
				h.likely[i] |= 1 << j
			}
			if seen[i].most < seen[j].least || seen[j].most < seen[i].least {
				h.sure[i] |= 1 << j
			}
		}
	}
}

// spend plays a step on one counter, and returns how many requests it takes.
func (h *rehearsal) spend(t *twin, c counter, s step) (sent int64) {
	const parts = 4 // The counter refills while it is drained.
	for range parts {
		at := s.at + micros(sent)*h.pace
		remaining, _ := c.status(at)
		n := min(remaining, s.most-sent)
		c.charge(at, n)
		sent += n
	}
	refused := s.most - sent
	if !s.onward {
		refused = min(refused, 1)
	}
	if t.counts {
		c.charge(s.at+micros(sent)*h.pace, refused)
	}
	return sent + refused
}

func (h *rehearsal) snapshot() *script {
	s, n := h.script, len(h.twins)
	s.steps, s.requests = slices.Clone(s.steps), h.sent/int64(n)+1
	for _, end := range h.ended {
		if end == 0 {
			end = h.cursor
		}
		s.lasts += (end - h.begin) / micros(n)
	}
	return &s
}
