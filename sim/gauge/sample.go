// Package gauge measures a load, and lets its errors, its rate and its thresholds
// bear on the verdict. It serves a run as it goes and a recording of it alike, so
// the two give one result.
//
// The JSON form of Terms and Ending is part of a recording. Add fields; change none.
package gauge

import (
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// Terms are what a load was asked to do.
type Terms struct {
	Workers    int         `json:"workers"`
	Thresholds []Threshold `json:"thresholds,omitempty"`
	// These describe a scenario.
	Scenario string   `json:"scenario,omitempty"`
	Question string   `json:"question,omitempty"`
	Seed     uint64   `json:"seed,omitempty"`
	Groups   []string `json:"groups,omitempty"`
}

// An Ending is what one generator knows of its load that the exchanges do not show.
type Ending struct {
	// Span is the time over which it was sending, or meant to be.
	Span evidence.Micros `json:"span_us"`
	// Asked is requests a second, or 0 for as many as possible.
	Asked float64 `json:"asked_per_s"`
	// Unsent fell due and never left, and Starved found every worker busy.
	Unsent  int64 `json:"unsent,omitempty"`
	Starved int64 `json:"starved,omitempty"`
	// Early says that it was stopped before its time.
	Early     bool                 `json:"early,omitempty"`
	Notes     []string             `json:"notes,omitempty"`
	Predicted *evidence.Prediction `json:"predicted,omitempty"`
}

// A Sample is an exchange of a load, with what the judge has no use for.
type Sample struct {
	Exchange *evidence.Exchange
	Caller   *evidence.Identity
	// Ticket may be nil in a run where no response is Unknown or Ambiguous.
	Ticket *reference.Ticket
	Kind   conform.Kind
	// Failure says why no response came, or why the body of a success did not end.
	Failure send.Failure
	Group   int
	// Late and Took run from when it was due: until a worker took it up, and until the
	// headers came.
	Late, Took evidence.Micros
	// InEvent says that an event of the scenario may explain an error.
	InEvent bool

	// A Sifter sets the rest. room says that no rule was about to refuse it.
	room, starving bool
	look           *look
	// unexplained marks a refusal that is taken for an error on circumstances alone.
	unexplained bool
}

// Ambiguous reports a refusal that a backend's failure could pass for.
func Ambiguous(status int, kind conform.Kind) bool { return status >= 500 && kind == conform.Rejected }

// During reports whether an exchange may have met one of the outages.
func During(outages []evidence.Outage, x *evidence.Exchange) bool {
	for _, o := range outages {
		if x.Received >= o.Possible.From && x.Sent < o.Possible.To {
			return true
		}
	}
	return false
}

// Excused reports a request without an answer that the limiter was likely to refuse,
// and so says nothing of the backend.
func (s *Sample) Excused() bool { return s.class().excused() }
