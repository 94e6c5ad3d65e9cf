package scenarios

import (
	"cmp"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// An Event is something that goes wrong for a time.
type Event struct {
	At    policies.Duration `yaml:"at" need:"80s" doc:"When it begins, from the start of the run."`
	For   policies.Duration `yaml:"for" doc:"How long it lasts; to the end of the run if left out."`
	Redis Fault             `yaml:"redis" need:"down" doc:"What happens to the shared store."`
}

// A Fault is a way for the shared store to fail.
type Fault string

// Down fails every command at once. The counters are still there afterwards.
const Down Fault = "down"

// Choices implements yamlfile.Enum.
func (Fault) Choices() []string { return []string{string(Down)} }

// A Span includes From and excludes To.
type Span struct{ From, To time.Duration }

// Outages lists the spans of the run in which Redis is down, in order. No two
// of them touch.
func (s *Scenario) Outages() []Span {
	var spans []Span
	for _, e := range slices.SortedFunc(slices.Values(s.Events), func(a, b Event) int { return cmp.Compare(a.At, b.At) }) {
		span := Span{time.Duration(e.At), time.Duration(min(e.At+e.For, s.Duration))}
		if last := len(spans) - 1; last >= 0 && span.From <= spans[last].To {
			spans[last].To = max(spans[last].To, span.To)
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}
