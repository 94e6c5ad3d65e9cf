package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/scenarios/replay"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/load"
)

// loadFlags turn an attack from probes into load.
type loadFlags struct {
	config                              load.Config
	scenario, targets, startAt, onEvent string
	thresholds                          []string
}

// The flags that only load has, and those that only probes have.
var (
	loadOnly   = []string{"duration", "workers", "targets", "threshold", "shard", "start-at", "clock-uncertainty", "on-event"}
	probesOnly = []string{"only", "quick"}
)

func (f *loadFlags) addFlags(cmd *cobra.Command) {
	flags, c := cmd.Flags(), &f.config
	flags.Var(&c.Rate, "rate", "send load as one identity, at a `RATE` such as 500/s, or max")
	flags.StringVar(&f.scenario, "scenario", "", "send the traffic of this `SCENARIO` as load")
	durationVar(cmd, &c.Duration, "duration", 0, "how long the load lasts (default 10s, or the whole scenario)")
	flags.IntVar(&c.Workers, "workers", 0, "the most requests of the load in flight (default 512, or 32 for --rate max)")
	flags.StringVar(&f.targets, "targets", "", "take the load's requests from this `FILE` of vegeta's targets, in place of --url")
	flags.StringArrayVar(&f.thresholds, "threshold", nil, "fail unless the load keeps to a `BOUND` such as 'admitted.p99<50ms'; may be repeated")
	flags.Var(&c.Shard, "shard", "send only part `I/N` of the load, counting from 0")
	flags.StringVar(&f.startAt, "start-at", "", "begin the load at this `TIME`, in RFC 3339, or now")
	durationVar(cmd, &c.Uncertainty, "clock-uncertainty", 50*time.Millisecond, "how wrong this machine's clock may be, for merging shards")
	flags.StringVar(&f.onEvent, "on-event", "", "a shell `COMMAND` that brings about each event of the scenario; see docs/load.md")
}

// asked reports whether the run is load, and refuses the flags of the other kind.
func (f *loadFlags) asked(cmd *cobra.Command) (bool, error) {
	flags := cmd.Flags()
	asked := flags.Changed("rate") || flags.Changed("scenario")
	misplaced, remedy := loadOnly, "is for load; pass --rate or --scenario too, or leave it out"
	if asked {
		misplaced, remedy = probesOnly, "is for probes; leave it out, or leave out --rate and --scenario"
	}
	for _, name := range misplaced {
		if flags.Changed(name) {
			return false, fmt.Errorf("--%s %s", name, remedy)
		}
	}
	return asked, nil
}

// plan completes the configuration of an attack as one of load.
func (f *loadFlags) plan(cmd *cobra.Command, config attack.Config) (_ *load.Plan, err error) {
	flags, c := cmd.Flags(), &f.config
	if c.Config = config; !flags.Changed("budget") {
		c.Budget = 0
	}
	if !flags.Changed("max-duration") {
		c.MaxDuration = 0
	}
	if flags.Changed("duration") && c.Duration < time.Millisecond {
		return nil, errors.New("--duration is too short; write a time such as 30s")
	}
	if err := within("workers", c.Workers, load.MostWorkers); err != nil && flags.Changed("workers") {
		return nil, err
	}
	if f.targets != "" {
		if c.Listed, err = attack.ReadTargets(f.targets); err != nil {
			return nil, err
		}
	}
	if c.Thresholds, err = gauge.ParseThresholds(f.thresholds); err != nil {
		return nil, err
	}
	if c.StartAt, err = f.parseStart(flags.Changed("start-at")); err != nil {
		return nil, err
	}
	if f.onEvent != "" {
		c.OnEvent = func(ctx context.Context, environment []string) error {
			return runShell(ctx, cmd, f.onEvent, environment)
		}
	}
	return load.NewPlan(*c)
}

func (f *loadFlags) parseStart(given bool) (time.Time, error) {
	text := strings.ToUpper(strings.TrimSpace(f.startAt))
	if !given {
		return time.Time{}, nil
	}
	if text == "NOW" && f.config.Shard.Count <= 1 {
		return time.Now().Add(time.Millisecond), nil
	}
	at, ok := replay.ParseInstant(text)
	if !ok {
		return at, fmt.Errorf("--start-at: %q is not an instant that all can agree on; write one with its zone, such as 2027-01-04T12:00:00Z", f.startAt)
	}
	return at, nil
}

// run shows the status while it runs a plan.
func (f *loadFlags) run(cmd *cobra.Command, plan *load.Plan) (*evidence.Result, error) {
	// The heap is small, and would be collected very often. Untouched, this takes no memory.
	defer runtime.KeepAlive(make([]byte, 16<<20))
	if strings.EqualFold(strings.TrimSpace(f.startAt), "now") {
		plan.StartAt = time.Now() // A confirmation may have taken a while.
	}
	status := report.NewStatus(cmd.ErrOrStderr())
	defer status.Close()
	plan.Watch = status.Show
	return plan.Run(cmd.Context())
}
