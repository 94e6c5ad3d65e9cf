package evidence

// maxSteps bounds a timeline, and so the size of a result and of its page.
const maxSteps = 300

// MaxEdges is the most window edges of one limit that are worth drawing.
const MaxEdges = 30

// A Timeline counts requests in equal steps from the start of the run. The
// series have one length.
type Timeline struct {
	Step     Micros  `json:"step_us"`
	Admitted []int64 `json:"admitted"`
	Rejected []int64 `json:"rejected"`
	// Other counts unauthorized and unknown responses.
	Other []int64 `json:"other"`
	// Overloaded counts some of the admitted. It is nil without a backend.
	Overloaded []int64 `json:"overloaded,omitempty"`
	// Edges are the instants at which a calendar window begins, when few.
	Edges   []Micros `json:"edges_us,omitempty"`
	Outages []Span   `json:"outages,omitempty"`
	// Unjudged are when a live target was recovering from an outage, or going through
	// another event, and so was not held to its counters.
	Unjudged []Span `json:"unjudged,omitempty"`
}

// A Span includes From and excludes To.
type Span struct {
	From Micros `json:"from_us"`
	To   Micros `json:"to_us"`
}

// NewTimeline returns an empty timeline that holds every instant before
// duration, in steps of a round length.
func NewTimeline(duration Micros) Timeline {
	step := roundStep((duration + maxSteps - 1) / maxSteps)
	n := max(1, (duration+step-1)/step)
	return Timeline{Step: step, Admitted: make([]int64, n), Rejected: make([]int64, n), Other: make([]int64, n)}
}

func roundStep(least Micros) Micros {
	const milli, minute, hour, day = Second / 1000, 60 * Second, 3600 * Second, 86400 * Second
	for _, step := range []Micros{
		milli, 2 * milli, 5 * milli, 10 * milli, 20 * milli, 50 * milli, 100 * milli, 200 * milli, 500 * milli,
		Second, 2 * Second, 5 * Second, 10 * Second, 30 * Second,
		minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour,
	} {
		if step >= least {
			return step
		}
	}
	return (least + day - 1) / day * day
}
