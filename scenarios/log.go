package scenarios

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios/replay"
)

// A Log is the requests that a group replays. It never changes.
type Log struct {
	Table *replay.Table
	// Clients names each Arrival.Client, without secrets. ByKey says that callers
	// with a key are told apart by it, and not by their addresses.
	Clients []string
	ByKey   bool
	// Shapes is indexed by Arrival.Shape.
	Shapes []Shape
	// Requests counts those that are sent, of all in the table.
	Requests int64

	// The rows from first up to end are sent, with the time origin at from.
	first, end   int
	origin, from int64
	speed        float64
	// classes is by route, and is skipped for one that is not sent.
	classes []int32
	// usual has each caller's first shape. shapes has any other, by row from first, or
	// else 0, which is always a usual one. It is nil if there are none.
	usual  []callerShape
	shapes []int32
}

// A Shape is the requests of one caller that the policy cannot tell apart.
type Shape struct {
	// Caller and Route index the table. The route is that of the first request.
	Caller, Route int32
	Requests      int32
}

type callerShape struct{ client, class, shape int32 }

const skipped = -1

// newLog selects the rows of a group from the time origin on, and sorts them as p does.
func newLog(g *Group, table *replay.Table, origin int64, p *policies.Policy) *Log {
	l := &Log{
		Table: table, origin: origin, from: micros(g.From), speed: float64(g.Replay.Speed),
		classes: table.Classes(p), usual: slices.Repeat([]callerShape{{class: skipped}}, len(table.Callers)),
		ByKey: slices.ContainsFunc(p.Rules, func(r *policies.Rule) bool {
			return slices.Contains(r.By, policies.AttrKey) || slices.Contains(r.By, policies.AttrOrganisation)
		}),
	}
	for i, route := range table.Routes {
		if methods := g.Replay.Methods; methods != nil && !slices.Contains(methods, policies.Method(route.Method)) {
			l.classes[i] = skipped
		}
	}
	l.first = sort.Search(table.Len(), func(i int) bool { return table.Row(i).Time >= origin })
	l.end = sort.Search(table.Len(), func(i int) bool { return l.at(table.Row(i)) >= micros(g.Until) })
	l.countShapes(l.survey())
	return l
}

// at is when a row is sent, in microseconds of the run.
func (l *Log) at(row replay.Row) int64 {
	if l.speed == 1 {
		return l.from + row.Time - l.origin
	}
	return l.from + int64(min(float64(row.Time-l.origin)/l.speed, never/2))
}

// survey finds the clients, numbers the shapes, and returns how many those are.
func (l *Log) survey() (count int32) {
	byClient, byKey := make([]int32, len(l.Table.Clients)), make([]int32, len(l.Table.Keys)) // counting from 1
	others := map[[2]int32]int32{}
	for i := l.first; i < l.end; i++ {
		row := l.Table.Row(i)
		switch class, usual := l.classes[row.Route], &l.usual[row.Caller]; {
		case class == skipped || class == usual.class:
		case usual.class == skipped:
			*usual = callerShape{l.enrol(l.Table.Callers[row.Caller], byClient, byKey), class, count}
			count++
		default:
			if l.shapes == nil {
				l.shapes = make([]int32, l.end-l.first)
			}
			pair := [2]int32{row.Caller, class}
			shape := others[pair]
			if shape == 0 {
				shape, others[pair] = count, count
				count++
			}
			l.shapes[i-l.first] = shape
		}
	}
	return count
}

func (l *Log) countShapes(count int32) {
	l.Shapes = make([]Shape, count)
	for i := l.first; i < l.end; i++ {
		if row := l.Table.Row(i); l.classes[row.Route] != skipped {
			shape := &l.Shapes[l.shapeOf(i, row)]
			if shape.Requests++; shape.Requests == 1 {
				shape.Caller, shape.Route = row.Caller, row.Route
			}
			l.Requests++
		}
	}
}

// enrol returns the number of a caller's client, and names it if it is new.
func (l *Log) enrol(c replay.Caller, byClient, byKey []int32) int32 {
	var number *int32
	var name string
	if c.Client != replay.None {
		number, name = &byClient[c.Client], l.Table.Clients[c.Client]
	}
	if c.Key != replay.None && (l.ByKey || number == nil) {
		if name != "" {
			name = " from " + name
		}
		number, name = &byKey[c.Key], l.Table.Keys[c.Key]+name
	}
	if *number == 0 {
		l.Clients = append(l.Clients, name)
		*number = int32(len(l.Clients))
	}
	return *number - 1
}

func (l *Log) shapeOf(i int, row replay.Row) int32 {
	if l.shapes != nil && l.shapes[i-l.first] != 0 {
		return l.shapes[i-l.first]
	}
	return l.usual[row.Caller].shape
}

// Sends reports whether the group's methods include that of a route.
func (l *Log) Sends(route int) bool { return l.classes[route] != skipped }

// describe completes an arrival whose Client is still the number of its row.
func (l *Log) describe(a *Arrival) {
	row := l.Table.Row(a.Client)
	a.Shape, a.Client, a.Route = l.shapeOf(a.Client, row), int(l.usual[row.Caller].client), row.Route
}

// rows is the source of a log. It gives the number of a row in place of a client.
type rows struct {
	*Log
	row int
}

func (r *rows) next() (at int64, row int, ok bool) {
	for ; r.row < r.end; r.row++ {
		if next := r.Table.Row(r.row); r.classes[next.Route] != skipped {
			r.row++
			return r.at(next), r.row - 1, true
		}
	}
	return 0, 0, false
}

// Logged returns those of the Arrivals that come from logs.
func (s *Scenario) Logged() *Arrivals {
	return s.arrivals(0, func(group int) stride {
		if g := s.Traffic[group]; g.Log == nil {
			return stride{g.Clients, 1}
		}
		return stride{0, 1}
	})
}

// Replays reports whether some group sends a log.
func (s *Scenario) Replays() bool {
	return slices.ContainsFunc(s.Traffic, func(g *Group) bool { return g.Replay != nil })
}

// Logged returns what p may know of a caller in the group's log: what the log
// says, over what the group does. It may hold secrets.
func (g *Group) Logged(p *policies.Policy, caller int32) map[string]string {
	all := g.Log.Table.Attributes(caller)
	if g.Plan == "" && g.Environment == "" && g.SubAccount == "" && g.Attributes == nil {
		return all
	}
	given := g.Under(p, g.Mix[0]).All()
	maps.Copy(given, all)
	return given
}

// Lacks lists what a rule of p depends on, and neither the log nor the group gives.
func (g *Group) Lacks(p *policies.Policy, r *policies.Rule) []string {
	given := g.Under(p, g.Mix[0]).All()
	return slices.DeleteFunc(g.Log.Table.Lacks(p, r), func(name string) bool { return given[name] != "" })
}

// Doubts lists the other ways in which p may misread the group's log.
func (g *Group) Doubts(p *policies.Policy) []replay.Doubt {
	return g.Log.Table.Doubts(p, g.Under(p, g.Mix[0]).All())
}

// ends is the first whole second of the run after the last row.
func (g *Group) ends(table *replay.Table, origin int64) time.Duration {
	l := Log{origin: origin, from: micros(g.From), speed: float64(g.Replay.Speed)}
	last := min(l.at(table.Row(table.Len()-1)), longestReplay.Microseconds())
	return (time.Duration(last) * time.Microsecond).Truncate(time.Second) + time.Second
}
