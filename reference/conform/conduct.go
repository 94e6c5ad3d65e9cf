package conform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// conduct is what a rule's counters were seen to do, whatever their algorithm.
// It tells apart theories that the bounds let by alike.
type conduct struct {
	// After a refusal, some caller got back in while it kept sending, or after a pause
	// long enough to earn a request; or was refused even after such a pause.
	backWhileSending, backAfterPause, refusedAfterPause bool
	// shutOut is the longest run of refusals, starved the longest without a pause,
	// and promised the longest wait that one gave.
	shutOut, starved, promised micros
	// flickers counts the times that a fixed window was full, had a little room, and was full again.
	flickers int
	// twins counts overlapping admissions with one Remaining, less those that a refill explains.
	twins float64
	// lowest is the least Remaining of an admission, or -1 if none stated it.
	lowest int64
	// counters holds the replies of each, in the order sent.
	counters [][]reply
}

// A reply is an exchange that a rule admitted or refused.
type reply struct {
	*evidence.Exchange
	refused bool
}

func (a reply) follows(earlier reply) bool { return a.Sent >= earlier.Received }

// earning is how long a spent counter may take to have room for a request again.
func earning(l *reference.Limit) micros {
	if l.Bucket != nil {
		return l.Bucket.Price(1).Whole
	}
	return l.Period()
}

func (d *diagnosis) observe() conduct {
	c := conduct{lowest: -1, counters: d.replies()}
	for _, replies := range c.counters {
		c.noteRecoveries(replies, earning(d.tally.limit))
		c.noteHeaders(replies, d.proof, d.tally.limit)
		if r := d.tally.limit.Rule; r.Algorithm == policies.FixedWindow && r.Cost.Attribute == "" {
			c.noteFlickers(replies, d.tally.limit)
		}
	}
	return c
}

// replies sorts by counter the exchanges that were aimed at the rule, or at none.
func (d *diagnosis) replies() [][]reply {
	p, byCounter := d.newPass(d.proof.reading), map[counterKey][]reply{}
	for _, x := range d.exchanges {
		ticket := p.route(x, d.caller).ticket
		kind := p.classify(x, ticket)
		for _, c := range ticket.Charges {
			key := counterKey{name: c.Name}
			if p.policy.Store.Scope == policies.PerReplica {
				key.replica = x.Replica
			}
			if c.Limit.ID == d.tally.limit.ID && kind != Unknown && cmp.Or(x.Rule, d.rule) == d.rule && x.Probe != CheckOutage {
				byCounter[key] = append(byCounter[key], reply{x, kind == Rejected})
			}
		}
	}
	return slices.Collect(maps.Values(byCounter))
}

func (c *conduct) noteRecoveries(replies []reply, earning micros) {
	var shut, polled evidence.Micros // when the refusals began, and when those without a pause did
	for i, a := range replies {
		if i == 0 || !replies[i-1].refused {
			shut, polled = a.Received, a.Received
			continue
		}
		last := replies[i-1]
		paused := micros(a.Received-last.Sent) > earning*9/10
		if !a.refused {
			c.backAfterPause, c.backWhileSending = c.backAfterPause || paused, c.backWhileSending || !paused && a.follows(last)
			continue
		}
		if paused {
			polled = a.Received
		}
		c.refusedAfterPause = c.refusedAfterPause || micros(a.Sent-last.Received) > earning*21/20
		c.shutOut, c.starved = max(c.shutOut, micros(a.Sent-shut)), max(c.starved, micros(a.Sent-polled))
	}
}

func (c *conduct) noteHeaders(replies []reply, p *pass, l *reference.Limit) {
	last, lastLeft := reply{}, int64(0)
	for _, a := range replies {
		if until, ok := Promised(p.format, a.Exchange); ok && a.refused {
			c.promised = max(c.promised, micros(until-a.Received))
		}
		h, left := Remaining(p.format, a.Exchange)
		if h == nil || a.refused {
			continue
		}
		if c.lowest < 0 || left < c.lowest {
			c.lowest = max(left, 0)
		}
		if left > 0 && lastLeft > 0 && !a.follows(last) {
			if left == lastLeft {
				c.twins++
			}
			if l.Rule.Algorithm != policies.FixedWindow { // Twice the chance that one came back in between.
				c.twins -= 2 * float64(max(a.Received, last.Received)-last.Sent) * float64(l.Limit) / float64(l.Period())
			}
		}
		last, lastLeft = a, left
	}
}

func (c *conduct) noteFlickers(replies []reply, l *reference.Limit) {
	for i := 0; i < len(replies); i++ {
		if replies[i].refused {
			n := flicker(replies, i, l)
			c.flickers, i = c.flickers+min(n, 1), i+n
		}
	}
}

// flicker returns how many replies it takes, after the refusal at i, to admit and then
// refuse again, with fewer admitted than a new window would give. It returns 0 if they do not.
func flicker(replies []reply, i int, l *reference.Limit) int {
	const near = 64 // requests in flight
	full, after := replies[i], replies[i+1:min(i+1+near+int(l.Capacity()), len(replies))]
	room := slices.IndexFunc(after[:min(near, len(after))], func(a reply) bool { return !a.refused && a.follows(full) })
	if room < 0 {
		return 0
	}
	n := slices.IndexFunc(after, func(a reply) bool { return a.refused && a.follows(after[room]) })
	if n < 0 || micros(after[n].Received-full.Sent) > l.Period()/2 {
		return 0
	}
	admitted := int64(0)
	for _, a := range replies[max(i-near, 0):min(i+n+near, len(replies))] {
		if !a.refused && !full.follows(a) && !a.follows(after[n]) {
			admitted++
		}
	}
	if admitted >= l.Capacity() {
		return 0
	}
	return n + 1
}

// withRacesMarked returns a judge that puts down to the race probe each admission
// whose increment can have been lost: all but a chain of which none overlap.
func (d *diagnosis) withRacesMarked() *judge {
	racing := map[*evidence.Exchange]bool{}
	for _, replies := range d.counters {
		var last reply
		for _, a := range slices.SortedStableFunc(slices.Values(replies), func(a, b reply) int { return cmp.Compare(a.Received, b.Received) }) {
			if racing[a.Exchange] = !a.refused && last.Exchange != nil && !a.follows(last); !a.refused && !racing[a.Exchange] {
				last = a
			}
		}
	}
	marked := *d.judge
	marked.exchanges = slices.Clone(d.exchanges)
	for i, x := range marked.exchanges {
		if racing[x] {
			raced := *x
			raced.Probe, marked.exchanges[i] = CheckRace, &raced
		}
	}
	return &marked
}
