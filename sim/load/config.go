// Package load sends a steady rate or a scenario to a live deployment, through
// vegeta, and has package conform judge every response as it arrives.
//
// Given a transport, it reads time only from package time, so the same code runs
// on the wall clock and under testing/synctest.
package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/gauge"
)

// Defaults, and limits far above real use.
const (
	DefaultDuration = 10 * time.Second
	// DefaultWorkers serves a schedule, and DefaultMaxWorkers a rate of Max.
	DefaultWorkers    = 512
	DefaultMaxWorkers = 32
	MostWorkers       = 50_000

	mostShards = 10_000
)

// Config describes a run. It needs a Rate or a Scenario. Budget and MaxDuration
// have no defaults, and what only probes use is not read.
type Config struct {
	attack.Config
	Rate     Rate
	Scenario *scenarios.Scenario
	// Duration is that of a Rate, and may cut a scenario short.
	Duration time.Duration
	// Workers is the most requests in flight.
	Workers    int
	Thresholds []gauge.Threshold

	Shard Shard
	// StartAt, if set, is when to begin. This machine's clock is within Uncertainty
	// of the truth.
	StartAt     time.Time
	Uncertainty time.Duration

	// OnEvent, if set, brings about the start or the end of an event of the scenario.
	// It is not asked about "redis: down" if StartOutage is set.
	OnEvent func(ctx context.Context, environment []string) error
	// Watch, if set, is told several times a second how the run stands.
	Watch func(Status)
}

// A Status is how a run stands.
type Status struct {
	Elapsed, Duration          time.Duration
	Requests, Rejected, Errors int64
	// Waiting have had no answer for over a second.
	Waiting  int64
	Findings int
}

// A Rate is requests a second, or Max. It is a flag.
type Rate float64

// Max sends a request whenever a worker is free.
const Max Rate = -1

// Set reads such forms as 500/s, 60/min, 500 and max.
func (r *Rate) Set(text string) error {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "max") {
		*r = Max
		return nil
	}
	rate, err := gauge.ParseRate(text)
	if *r = Rate(rate); err != nil {
		return fmt.Errorf("%w, or max", err)
	}
	return nil
}

func (r *Rate) String() string {
	if *r == 0 {
		return ""
	}
	return strconv.FormatFloat(float64(*r), 'g', 8, 64) + "/s"
}

// Type names the value in help.
func (*Rate) Type() string { return "rate" }

// A Shard is part Index, from 0, of a run that Count generators divide. It is a flag.
type Shard struct{ Index, Count int }

// Set reads such forms as 0/4.
func (s *Shard) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	var first, second error
	s.Index, first = strconv.Atoi(strings.TrimSpace(index))
	s.Count, second = strconv.Atoi(strings.TrimSpace(count))
	if first != nil || second != nil || s.Index < 0 || s.Index >= s.Count || s.Count > mostShards {
		return fmt.Errorf("it is not a shard; they count from 0, so of four write 0/4 to 3/4, with at most %d in all", mostShards)
	}
	return nil
}

func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprint(s.Index, "/", s.Count)
}

// Type names the value in help.
func (*Shard) Type() string { return "shard" }

func (c *Config) check() error {
	switch {
	case c.Scenario != nil && c.Rate != 0:
		return errors.New("a scenario has its own rates; pass --scenario or --rate, not both")
	case c.Scenario == nil && c.Rate == 0:
		return errors.New("no load is given; pass --rate, such as --rate 500/s, or --scenario")
	case c.Shard.Count > 1 && c.StartAt.IsZero():
		return errors.New("shards must begin together; pass each the same --start-at, such as 2027-01-04T12:00:00Z")
	case c.Scenario == nil && (c.OnEvent != nil || c.StartOutage != nil):
		return errors.New("under load, commands run at the times of a scenario's events; pass --scenario, or leave them out")
	case c.Scenario != nil && c.Duration > time.Duration(c.Scenario.Duration):
		return fmt.Errorf("--duration can only cut a scenario short, and this one lasts %s; change its file", c.Scenario.Duration)
	}
	return c.checkStart()
}

func (c *Config) checkStart() error {
	if late := time.Since(c.StartAt); !c.StartAt.IsZero() && late > time.Second {
		return fmt.Errorf("--start-at passed %s ago, so nothing was sent; give a later time", late.Round(time.Second))
	}
	return nil
}
