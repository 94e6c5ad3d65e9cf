package discover

import (
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A strain is the answers to a caller who kept the counter drained, in the order sent.
type strain struct{ admissions, refusals []*evidence.Exchange }

func (r *run) strainOf(waves []wave) (s strain) {
	for _, w := range waves {
		for _, x := range w.exchanges {
			switch r.classify(x) {
			case conform.Admitted:
				s.admissions = append(s.admissions, x)
			case conform.Rejected:
				s.refusals = append(s.refusals, x)
			default:
			}
		}
	}
	return s
}

// open counts the admissions that were sent by one instant, and unanswered until another.
func (s strain) open(sent, answered micros) (n int) {
	for _, x := range s.admissions {
		if x.Sent <= sent && x.Received >= answered {
			n++
		}
	}
	return n
}

// crowded returns the trips of the admissions that came after a refusal, and the span of their answers.
func (s strain) crowded() (times trips, span interval[micros]) {
	for _, x := range s.admissions {
		if len(s.refusals) > 0 && x.Sent > s.refusals[0].Sent {
			if span.hi = x.Received; times == nil {
				span.lo = x.Received
			}
			times = append(times, x.Received-x.Sent)
		}
	}
	return times, span
}

// widest is the most that the lane was admitted at once.
func (l *lane) widest() int64 {
	return slices.MaxFunc(l.waves, func(a, b wave) int { return int(a.admitted - b.admitted) }).admitted
}

// holds reports, as a doubt, that admissions are slow because they are queued, or
// that what is limited is how many are open. Either refuses only while some are.
func (r *run) holds(l *lane) bool {
	for i := range l.waves {
		l.waves[i].within = r.prompt()
	}
	s, held := r.lean(l)
	return held && r.live() && (r.queues(l, s) || r.limitsOpen(l, s))
}

// lean keeps the counter drained for the time of several answers. It gives up, and
// returns false, once it is refused with nothing in flight.
func (r *run) lean(l *lane) (strain, bool) {
	const polls, shortest, longest, enough, proof = 40, 4, 16, 12, 2
	slowest, from, began := slices.Max(r.timed().admissions), len(l.waves), r.now()
	alone, after, refused := 0, int64(0), false
	for r.live() && alone < proof && r.now() < began+longest*slowest && (r.now() < began+shortest*slowest || after < enough) {
		open, sent := l.open(), l.sent
		admitted := r.spend(l, 2*maxWidth, false)
		if refused {
			after += admitted
		}
		if refused = refused || l.sent-sent > admitted; open == 0 && admitted == 0 {
			alone++
		}
		r.sleepUntil(r.now() + slowest/polls)
	}
	r.land(l)
	s := r.strainOf(l.waves[from:])
	return s, alone < proof && len(s.refusals) > 0
}

// queues tells a queue from a slow backend: every request that finds the counter
// drained takes longer than any that finds it rested.
func (r *run) queues(l *lane, s strain) bool {
	const fewest, rests = 6, 4
	crowded, span := s.crowded()
	if len(crowded) < fewest {
		return false
	}
	gap := (span.hi - span.lo) / micros(len(crowded)-1)
	delayed := func(rested *evidence.Exchange) bool { // Any backend may slow a little under load.
		trip := rested.Received - rested.Sent
		return crowded.percentile(10) > trip+min(trip/4, gap*micros(l.widest())/4)+r.timed().slack
	}
	for i, rested := 0, l.waves[0].exchanges[0]; delayed(rested); i++ {
		if i == rests {
			r.doubt("The target queues requests, as nginx does without nodelay: it takes at least %d sent at once, and answers about one every %s. "+
				"A queue hides when each was decided, so write this policy by hand, from: limitrig show nginx-queue",
				l.widest(), rough(gap))
			return true
		}
		r.sleepUntil(r.now() + crowded.percentile(50))
		w := r.wave(l, 1)
		if w.admitted == 0 {
			break
		}
		rested = w.exchanges[0]
	}
	return false
}

// limitsOpen reports that refusals came only while as many admissions were open as ever were.
func (r *run) limitsOpen(l *lane, s strain) bool {
	var met []int // the admissions surely open beside each
	within, fewest := r.prompt(), len(s.admissions)
	margin := within + r.timed().admissions.percentile(10)/8
	for _, x := range s.admissions {
		met = append(met, s.open(x.Sent, x.Sent+margin))
	}
	for _, x := range s.refusals {
		fewest = min(fewest, s.open(x.Received, x.Sent-within))
	}
	// Answers that were held up on their way back may account for the highest counts.
	if slices.Sort(met); fewest == 0 || fewest < met[len(met)*9/10] {
		return false
	}
	if fewest = r.places(l, fewest); fewest == 0 {
		return false
	}
	r.doubt("The target seems to limit requests in flight, as nginx does with limit_conn, and not their rate: it refused with status %d only while %d were open, "+
		"and admitted again as soon as one was answered. Write a concurrency rule by hand; to find a rate behind it, use a URL that answers sooner.", r.refusal, fewest)
	return true
}

// places returns how many a rested caller is admitted at once, if that is no more
// than most and none follows while they are open; or else 0. A bucket that is kept
// drained has a steady number open too, but it saves up, and it refills meanwhile.
func (r *run) places(l *lane, most int) int {
	const tries = 3
	admissions := r.timed().admissions
	for range tries {
		r.sleepUntil(r.now() + 4*slices.Max(admissions))
		first, began := len(l.waves), r.now()
		r.fly(l, most+2)
		r.sleepUntil(began + slices.Min(admissions)*3/4)
		r.fly(l, 1)
		if r.land(l); !r.live() {
			break
		}
		if n := int(l.waves[first].admitted); n <= most && l.waves[first+1].refused > 0 {
			return n
		}
	}
	return 0
}

// rough rounds a time for a sentence.
func rough(t micros) time.Duration {
	if t < 10*millisecond {
		return t.Duration().Round(time.Millisecond / 10)
	}
	return t.Duration().Round(time.Millisecond)
}
