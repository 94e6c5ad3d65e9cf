package discover

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A Result is what a discovery found. Its text may come from the target.
type Result struct {
	Version int    `json:"version"`
	Mode    string `json:"mode"`
	// Verdict is Pass if there are no doubts, and otherwise Inconclusive.
	Verdict  evidence.Verdict `json:"verdict"`
	Summary  string           `json:"summary"`
	Target   string           `json:"target"`
	Duration evidence.Micros  `json:"duration_us"`
	Totals   evidence.Totals  `json:"totals"`
	// File is the policy, with all the rest in its comments.
	File File `json:"policy"`
	// Survivors hold every rule that the evidence leaves. The policy is of the first.
	Survivors []Survivor `json:"survivors"`
	Doubts    []string   `json:"doubts"`
	Notes     []string   `json:"notes"`
}

// A File is the text of a policy. It holds only comments if none was found.
type File string

// MarshalJSON writes the policy's keys and values, or null.
func (f File) MarshalJSON() ([]byte, error) {
	var values map[string]any
	if err := yaml.Unmarshal([]byte(f), &values); err != nil {
		return nil, fmt.Errorf("reading the policy back: %w", err)
	}
	var document bytes.Buffer
	encoder := json.NewEncoder(&document)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(values)
	return document.Bytes(), err
}

// A Survivor is a kind of rule, with the ranges that its numbers are in.
type Survivor struct {
	Description     string             `json:"description"`
	Algorithm       policies.Algorithm `json:"algorithm"`
	CountRejections bool               `json:"count_rejections"`
	Capacity        [2]int64           `json:"capacity"`
	// Rate is in requests a second. Window is left out for a bucket.
	Rate   [2]float64         `json:"rate"`
	Window [2]evidence.Micros `json:"window_us,omitzero"`
}

func (g *group) survivor() Survivor {
	capacity, period := g.hull.capacity, g.hull.period
	s := Survivor{
		Description: g.String(), Algorithm: g.algorithm, CountRejections: g.counts,
		Capacity: [2]int64{capacity.lo, capacity.hi}, Rate: [2]float64{1 / period.hi.Seconds(), 1 / period.lo.Seconds()},
	}
	if !g.bucket() {
		s.Window, s.Rate = [2]micros{period.lo, period.hi}, [2]float64{s.Rate[0] * float64(capacity.lo), s.Rate[1] * float64(capacity.hi)}
	}
	return s
}

// Lines returns the result in sentences.
func (r *Result) Lines() []string {
	lines := append([]string{r.Summary}, r.Doubts...)
	for i := 0; r.Verdict != evidence.Pass && i < len(r.Survivors); i++ {
		lines = append(lines, "Not ruled out: "+r.Survivors[i].Description+".")
	}
	return append(lines, r.Notes...)
}
