package conform

import (
	"math"

	"github.com/limitrig/limitrig/reference"
)

// drift is how much faster or slower than ours a server's clock may run.
const drift = 200e-6

// drifted is how far two clocks may move apart between two instants. Short steps
// add up to exactly one long one.
func drifted(from, to micros) micros { return driftedBy(drift, from, to) }

func driftedBy(share float64, from, to micros) micros {
	return max(micros(share*float64(to))-micros(share*float64(from)), 0)
}

// epsilon absorbs the rounding of floats, in requests.
const epsilon = 1e-6

// A view bounds what a counter can have been when it decided one request.
type view struct {
	// least and most bound what stood against the capacity before the request.
	least, most float64
	// crowd is the least that stood against it at some moment, if the request
	// passed: its own cost and overlapping admissions included.
	crowd float64
	// These are waits from the decision, with the request's own charge made.
	reset, next, retry span
}

func (v view) hull(other view) view {
	return view{
		min(v.least, other.least), max(v.most, other.most), min(v.crowd, other.crowd),
		v.reset.hull(other.reset), v.next.hull(other.next), v.retry.hull(other.retry),
	}
}

// A lens is one line of reasoning about where windows begin. The first follows
// behaviour alone. Each header has another, which also believes that header, so
// that one that lies misleads nothing else.
type lens int

const behaviour lens = 0

// A meter bounds one counter from the requests that touch it. It is told of each
// when it is sent and when it is answered, in the order of those events, and is
// asked about a request just before it is told of the answer.
type meter interface {
	open(s *stake)
	close(s *stake)
	// view bounds the counter under every hypothesis that the lens still holds.
	view(s *stake, l lens) view
}

// A memo holds the views that a meter has given of the stake being judged, which
// is asked about many times.
type memo struct {
	of    inquiry
	views []remembered
}

// An inquiry is all that can change while one stake is judged.
type inquiry struct {
	stake       *stake
	least, most int64
}

type remembered struct {
	start span
	view
}

// recall returns the view of s given a start, and whether it is yet to be filled in.
func (m *memo) recall(s *stake, start span) (v *view, blank bool) {
	const most = 8
	if now := (inquiry{s, s.shown.least, s.shown.most}); m.of != now {
		m.of, m.views = now, m.views[:0]
	}
	for i := range m.views {
		if m.views[i].start == start {
			return &m.views[i].view, false
		}
	}
	m.views = append(m.views[:min(len(m.views), most-1)], remembered{start: start})
	return &m.views[len(m.views)-1].view, true
}

// certain completes a meter that has no hypotheses to keep.
type certain struct{ bounds func(s *stake) view }

func (c certain) view(s *stake, _ lens) view {
	v, blank := s.counter.scratch.recall(s, span{})
	if blank {
		*v = c.bounds(s)
	}
	return *v
}

// scratch is working room that the counters of a pass share.
type scratch struct {
	memo
	starts, pieces []span
}

// A setting is what a meter knows of its counter beforehand.
type setting struct {
	*reference.Limit
	// most is its capacity, and overshoot the slack that the policy adds to that.
	most, overshoot int64
	// tolerance is how far behind the truth the server's clock may read.
	tolerance micros
	// skew is the part of that which is between one replica's clock and another's.
	skew micros
	// horizon is the length of the run.
	horizon micros
	// copies is how many separate counters may be answering as this one.
	copies int64
	// used is when the counter was last in unknown hands, or -far if never.
	used micros
	// foreign says that others may be spending from it all the time.
	foreign bool
	// drift includes that of the options, and exact is their ExactRounding.
	drift float64
	exact bool
	// brief says that only behaviour is judged.
	brief   bool
	scratch *scratch
	// lagged is lag(), once known.
	lagged micros
}

func (s *setting) capacity() float64 { return float64(s.most) }

// ceiling is the most that one counter may hold, with the policy's slack.
func (s *setting) ceiling() int64 { return s.most + s.overshoot }

// lag is the tolerance, plus the drift over the time that a charge matters.
func (s *setting) lag() micros {
	if s.lagged == 0 {
		s.lagged = s.tolerance + micros(math.Ceil(s.drift*float64(min(s.Recovery(), s.horizon))))
	}
	return s.lagged
}
