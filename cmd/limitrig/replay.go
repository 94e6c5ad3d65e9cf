package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/scenarios/replay"
)

// trafficFlags say what to simulate: logs, or else a scenario.
type trafficFlags struct {
	replay  scenarios.Replay
	columns []string
	zone    string
	seed    uint64
}

func (f *trafficFlags) addTraffic(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.replay.Logs, "replay", nil, "take the requests of this access `LOG`, or of - for standard input; more logs may follow it")
	flags.StringArrayVar(&f.columns, "column", nil, "say where the log has the time, client, key, cost or an attribute, as `NAME=COLUMN`; may be repeated")
	flags.StringVar(&f.zone, "time-zone", "UTC", "the `ZONE` of the log's times that state none")
	flags.StringVar((*string)(&f.replay.Dates), "dates", "", "the `ORDER` of dates such as 03/04/2026: day-first or month-first")
	flags.BoolVar(&f.replay.Spread, "spread", false, "move the log's whole seconds to random instants within them")
	flags.Uint64Var(&f.seed, "seed", 0, "replace the scenario's seed")
}

// loadTraffic takes the name of a scenario or, with --replay, those of more logs, as a
// shell makes of access.log*.
func (f *trafficFlags) loadTraffic(cmd *cobra.Command, names []string) (*scenarios.Scenario, error) {
	if f.replay.Logs == nil {
		for _, name := range []string{"column", "time-zone", "dates", "spread"} {
			if cmd.Flags().Changed(name) {
				return nil, fmt.Errorf("--%s goes with --replay; in a scenario, write it under the group's replay", name)
			}
		}
		return loadScenario(names[0])
	}
	for _, name := range names {
		if slices.Contains(scenarios.Library.Names(), name) || isYAML(name) {
			return nil, fmt.Errorf("%s is given beside --replay; to send a log in a scenario, write replay: LOG in a group of its traffic", name)
		}
	}
	f.replay.Logs, f.replay.Columns = append(f.replay.Logs, names...), map[string]string{}
	for _, argument := range f.columns {
		name, column, found := strings.Cut(argument, "=")
		if !found {
			return nil, fmt.Errorf("--column %s: the column is missing; write NAME=COLUMN, such as key=api_key", argument)
		}
		f.replay.Columns[strings.TrimSpace(name)] = column
	}
	f.replay.Dates = replay.DateOrder(strings.ToLower(string(f.replay.Dates)))
	if err := f.replay.Zone.UnmarshalText([]byte(f.zone)); err != nil {
		return nil, fmt.Errorf("--time-zone: %q %w", f.zone, err)
	}
	return scenarios.OfLogs(f.replay)
}

func isYAML(name string) bool {
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}

func loadScenario(name string) (*scenarios.Scenario, error) {
	s, err := scenarios.Load(name)
	if _, missing := os.Stat(name); err != nil && missing == nil && !isYAML(name) {
		return nil, fmt.Errorf("%w\nIf %s is an access log, put --replay before it", err, name)
	}
	return s, err
}

// inputsOf lists the files that a run reads. s may be nil.
func inputsOf(s *scenarios.Scenario, all ...*policies.Policy) (paths []string) {
	if s != nil {
		paths = s.Files()
	}
	for _, p := range all {
		paths = append(paths, p.Files...)
	}
	return paths
}

func (f *trafficFlags) seedOf(cmd *cobra.Command, s *scenarios.Scenario) uint64 {
	if cmd.Flags().Changed("seed") {
		return f.seed
	}
	return uint64(s.Seed)
}

// readLogs returns the scenario with any logs read.
func readLogs(cmd *cobra.Command, s *scenarios.Scenario, seed uint64, all ...*policies.Policy) (*scenarios.Scenario, error) {
	// A long log fills the heap with rows that take no time to collect around, and by
	// default garbage could grow as large.
	const long, gcPercent = 1_000_000, 15
	restore := func() {}
	if s.Replays() && os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(gcPercent)
		restore = func() { debug.SetGCPercent(usual) }
	}
	s, err := s.ReadLogs(cmd.Context(), cmd.InOrStdin(), seed, all...)
	switch {
	case err != nil && errors.Is(err, cmd.Context().Err()):
		fmt.Fprintln(cmd.ErrOrStderr(), "limitrig: stopped while reading the log, so there is no result")
		return nil, exitInconclusive
	case err == nil && !slices.ContainsFunc(s.Traffic, func(g *scenarios.Group) bool { return g.Log != nil && g.Log.Table.Len() > long }):
		restore()
	}
	return s, err
}
