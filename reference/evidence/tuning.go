package evidence

import (
	"encoding/json"
	"strconv"
	"strings"
)

// A Value is that of a field of a policy. In JSON a whole number is a number.
type Value string

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return json.Marshal(n)
	}
	return json.Marshal(string(v))
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `"`) {
		return json.Unmarshal(data, (*string)(v))
	}
	*v = Value(data)
	return nil
}

// A Tuning describes a search. The rest of its result is the simulation of the best
// values, or of the nearest if none meets the goals.
type Tuning struct {
	// Tried counts the combinations of values that were simulated.
	Tried int `json:"tried"`
	// Complete says that no better values in range can meet the goals.
	Complete bool      `json:"complete"`
	Measures []Measure `json:"measures"`
	// Curves has one for each field, with the others at their best.
	Curves []Curve `json:"curves"`
}

// A Measure is something that each trial counts, such as "requests rejected".
type Measure struct {
	Name string `json:"name"`
	// Goal is the bound in words, if there is one. Share is the bound as a part of the
	// whole, at the chosen values.
	Goal  string  `json:"goal,omitempty"`
	Share float64 `json:"goal_share,omitempty"`
}

// A Curve is the trade-off along one field.
type Curve struct {
	Field string `json:"field"`
	// Trials go from the tightest value, and Chosen is a position among them.
	Trials []Trial `json:"trials"`
	Chosen int     `json:"chosen"`
}

// A Trial is one simulation of a search.
type Trial struct {
	Value Value `json:"value"`
	Meets bool  `json:"meets"`
	// Counts has an item for each of the measures.
	Counts []Fraction `json:"counts"`
}

// A Fraction is Count of Of.
type Fraction struct {
	Count int64 `json:"count"`
	Of    int64 `json:"of"`
}
