package scenarios

import (
	"math"
	"sort"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// A RateChange is a ramp, or a step.
type RateChange struct {
	At   policies.Duration `yaml:"at" need:"1m" doc:"When it begins, from the start of the run."`
	Over policies.Duration `yaml:"over" doc:"How long the ramp takes; a step if left out."`
	Rate Rate              `yaml:"rate" need:"20/s" doc:"The rate from then on, for each client; it may be 0/s."`
}

// A Daily cycle takes the rate down and up again each day, as a cosine.
type Daily struct {
	Peak policies.Duration `yaml:"peak" need:"14h" doc:"The time of day, in UTC, at which the rate is whole."`
	Low  Number            `yaml:"low" need:"20%" doc:"The share of the rate that is left twelve hours later."`
}

const (
	dayMicros = int64(24 * time.Hour / time.Microsecond)
	// dailyPiece is how long a straight line stands for the cosine.
	dailyPiece = dayMicros / 288
)

func (g *Group) shaped() bool { return g.Changes != nil || g.On > 0 || g.Daily != nil }

// A curve follows a group's rate through time, as pieces that are straight.
type curve struct {
	group *Group
	// midnight is the time of day at the start of the run.
	midnight int64
	// The present piece, with its rates in requests for each microsecond.
	from, to    int64
	first, last float64
	// used is how many requests of the piece are past.
	used float64
}

func newCurve(g *Group, start time.Time) *curve {
	return &curve{group: g, midnight: start.UnixMicro() % dayMicros, from: micros(g.From), to: micros(g.From)}
}

// advance moves on until the rate has added up to so many more requests, and
// returns the time then, or never.
func (c *curve) advance(requests float64) int64 {
	for c.used += requests; ; c.nextPiece() {
		length := float64(c.to - c.from)
		area := (c.first + c.last) / 2 * length
		if c.used < area {
			var offset float64
			if c.used > 0 { // The root of first*x + slope*x*x/2 = used, in a form that is stable for any slope.
				offset = 2 * c.used / (c.first + math.Sqrt(max(float64(c.first*c.first)+2*(c.last-c.first)/length*c.used, 0)))
			}
			// Rounding must not leave the next piece's first request in this one.
			if at := c.from + int64(offset+0.5); at < c.to {
				return at
			}
		}
		if c.used = max(c.used-area, 0); c.to >= micros(c.group.Until) {
			return never
		}
	}
}

func (c *curve) nextPiece() {
	g := c.group
	c.from = c.to
	rate, end := g.line(c.from)
	c.to = min(end, micros(g.Until))
	if g.On > 0 {
		on, cycle := micros(g.On), micros(g.On+g.Off)
		began := c.from - (c.from-micros(g.From))%cycle
		if c.from >= began+on {
			c.to, c.first, c.last = min(began+cycle, micros(g.Until)), 0, 0
			return
		}
		c.to = min(c.to, began+on)
	}
	if g.Daily != nil {
		c.to = min(c.to, c.from+dailyPiece)
	}
	c.first, c.last = rate.at(c.from)*c.daylight(c.from), rate.at(c.to)*c.daylight(c.to)
}

func (c *curve) daylight(at int64) float64 {
	d := c.group.Daily
	if d == nil {
		return 1
	}
	phase := 2 * math.Pi * float64((c.midnight+at-micros(d.Peak))%dayMicros) / float64(dayMicros)
	return float64(d.Low) + (1-float64(d.Low))*(1+math.Cos(phase))/2
}

// A line is a rate that goes from first to last in the time over.
type line struct {
	from, over  int64
	first, last float64
}

func (l line) at(t int64) float64 {
	return l.first + (l.last-l.first)*float64(t-l.from)/float64(max(l.over, 1))
}

// line returns the rate that the changes give at a time, and when it ends.
func (g *Group) line(at int64) (_ line, end int64) {
	i := sort.Search(len(g.Changes), func(i int) bool { return micros(g.Changes[i].At+g.Changes[i].Over) > at })
	rate := g.Rate.density()
	if i > 0 {
		rate = g.Changes[i-1].Rate.density()
	}
	if i == len(g.Changes) {
		return line{first: rate, last: rate}, never
	}
	next := g.Changes[i]
	if at < micros(next.At) {
		return line{first: rate, last: rate}, micros(next.At)
	}
	return line{micros(next.At), micros(next.Over), rate, next.Rate.density()}, micros(next.At + next.Over)
}
