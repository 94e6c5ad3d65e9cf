package evidence

// Load is what a load run measured, besides its verdict.
type Load struct {
	// Asked and Reached are requests a second. Asked is 0 for "as many as possible".
	Asked   float64 `json:"asked_per_s"`
	Reached float64 `json:"reached_per_s"`
	// Passed is the admitted requests a second.
	Passed float64 `json:"admitted_per_s,omitempty"`
	// Unsent fell due, and the run ended before they could be sent. Abandoned were
	// waiting for their answers when it was stopped.
	Unsent    int64 `json:"unsent"`
	Abandoned int64 `json:"abandoned,omitempty"`
	// Behind says that the generator did not keep to its schedule.
	Behind bool `json:"generator_behind"`
	// Admitted and Rejected run from when a request was due to the headers of its
	// response, and Lateness from then until the generator took it up.
	Admitted Latency `json:"admitted"`
	Rejected Latency `json:"rejected"`
	Lateness Latency `json:"lateness"`
	// Completed is Admitted up to the last byte. Parts divides it by group and by
	// replica, and Course by when the request was sent, in steps of Step.
	Completed Latency        `json:"completed,omitzero"`
	Parts     []NamedLatency `json:"completed_by,omitempty"`
	Course    []Latency      `json:"completed_over_time,omitempty"`
	Step      Micros         `json:"step_us,omitempty"`
	// Errors counts by kind the responses that showed no decision, or did not end.
	Errors map[string]int64 `json:"errors"`
	// Statuses counts all responses.
	Statuses map[int]int64 `json:"statuses,omitempty"`
	// Predicted is the simulation of the same scenario from the same instant.
	Predicted *Prediction `json:"predicted,omitempty"`
}

// A Latency describes Count times, to three figures.
type Latency struct {
	Count int64  `json:"count"`
	P50   Micros `json:"p50_us"`
	P90   Micros `json:"p90_us"`
	P99   Micros `json:"p99_us"`
	P999  Micros `json:"p999_us"`
	Max   Micros `json:"max_us"`
}

// A NamedLatency is that of one group or replica.
type NamedLatency struct {
	Name string `json:"name"`
	Latency
}

// A Prediction is the counts of a simulation.
type Prediction struct {
	Totals   Totals   `json:"totals"`
	Timeline Timeline `json:"timeline"`
}
