package conform

import "github.com/limitrig/limitrig/reference"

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

// A meter bounds one counter from the requests that touch it. It is told of each
// when it is sent and when it is answered, in the order of those events, and is
// asked about a request just before it is told of the answer.
type meter interface {
	open(s *stake)
	close(s *stake)
	// bound fills in v. Only a window has use for start, within which it began.
	bound(s *stake, start span, v *view)
}

// scratch is working room that the counters of a pass share.
type scratch struct {
	starts, pieces []span
	hull           view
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
	// effort is nil where it is not rationed.
	effort *effort
	// lockout is the length of the rule's, or 0.
	lockout micros
	// period and recovery are the limit's, worked out once.
	period, recovery micros
	// lag is the tolerance, plus the drift over the time that a charge matters.
	lag micros
}

func (s *setting) capacity() float64 { return float64(s.most) }

// ceiling is the most that one counter may hold, with the policy's slack.
func (s *setting) ceiling() int64 { return s.most + s.overshoot }
