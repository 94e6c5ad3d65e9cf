package scenarios

import (
	"cmp"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// An Event is one thing that happens to the deployment. It has exactly one of
// Redis, Restart, Add, Remove, Jump and Rule.
type Event struct {
	At  policies.Duration `yaml:"at" need:"80s" doc:"When it begins, from the start of the run."`
	For policies.Duration `yaml:"for" doc:"How long Redis is down or slow, to the end if left out; or how long a restart takes."`

	Redis    Fault             `yaml:"redis" doc:"What happens to the shared store."`
	Latency  policies.Duration `yaml:"latency" doc:"The time of one round trip while Redis is slow."`
	Replicas []int             `yaml:"replicas" doc:"The replicas that find Redis down or slow, or whose clocks jump; all if left out."`

	Restart []int  `yaml:"restart" doc:"Replicas that lose the counters in their memory. They count from 0."`
	Add     int    `yaml:"add" doc:"How many replicas join, under the next numbers."`
	Remove  []int  `yaml:"remove" doc:"Replicas that take no more requests."`
	Jump    Offset `yaml:"jump" doc:"How far clocks step forward, or back if negative."`

	Rule  string `yaml:"rule" doc:"A rule whose amount changes, on every plan."`
	Limit int64  `yaml:"limit" doc:"Its new limit."`
	Burst int64  `yaml:"burst" doc:"Its new burst."`

	node *yamlfile.Node
}

// A Fault is a way for the shared store to fail.
type Fault string

// The faults.
const (
	// Down fails every command at once. The counters are still there afterwards.
	Down Fault = "down"
	// Slow lengthens each round trip. One past the policy's timeout fails.
	Slow Fault = "slow"
	// Flushed loses every counter.
	Flushed Fault = "flushed"
)

// Choices implements yamlfile.Enum.
func (Fault) Choices() []string { return yamlfile.Choices(Down, Slow, Flushed) }

// Touches reports whether a fault or a jump reaches a replica.
func (e *Event) Touches(replica int) bool {
	return e.Replicas == nil || slices.Contains(e.Replicas, replica)
}

// Amended returns an amount as the event leaves it.
func (e *Event) Amended(a policies.Amount) policies.Amount {
	a.Limit, a.Burst = cmp.Or(policies.Limit(e.Limit), a.Limit), cmp.Or(e.Burst, a.Burst)
	return a
}

func (e *Event) movesReplicas() bool { return e.Add > 0 || e.Remove != nil || e.Restart != nil }

func (e *Event) lasts() bool { return e.Redis == Down || e.Redis == Slow }

// A Moment is the start or the end of an event.
type Moment struct {
	At    time.Duration
	Event *Event
	Ends  bool
}

// Moments lists the starts and ends in time order. Within one instant, ends come
// first, and then the order is that of the file.
func (s *Scenario) Moments() []Moment {
	var starts, ends []Moment
	for i := range s.Events {
		e := &s.Events[i]
		starts = append(starts, Moment{At: time.Duration(e.At), Event: e})
		if e.For > 0 {
			ends = append(ends, Moment{At: time.Duration(e.At + e.For), Event: e, Ends: true})
		}
	}
	all := slices.Concat(ends, starts)
	slices.SortStableFunc(all, func(a, b Moment) int { return cmp.Compare(a.At, b.At) })
	return all
}

// A Span includes From and excludes To.
type Span struct{ From, To time.Duration }

// Outages lists the spans of the run in which Redis is down or slow for some
// replica, in order. No two of them touch.
func (s *Scenario) Outages() []Span {
	var spans []Span
	for _, m := range s.Moments() {
		if m.Ends || !m.Event.lasts() {
			continue
		}
		span := Span{m.At, time.Duration(min(m.Event.At+m.Event.For, s.Duration))}
		if last := len(spans) - 1; last >= 0 && span.From <= spans[last].To {
			spans[last].To = max(spans[last].To, span.To)
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}
