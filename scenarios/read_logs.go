package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/scenarios/replay"
)

// A Replay says which logs a group sends, and how.
type Replay struct {
	Logs    []string          `yaml:"logs" need:"access.log" doc:"Paths from this file's folder, or - for standard input."`
	Speed   Number            `yaml:"speed" doc:"How many times as fast as it was logged; 1 if left out."`
	Begin   Instant           `yaml:"begin" doc:"The instant of the log that the group starts at, in RFC 3339; its first second if left out."`
	Methods []policies.Method `yaml:"methods" doc:"The methods that are sent; all if left out."`
	Columns map[string]string `yaml:"columns" doc:"The column that holds the time, the client, the cost or an attribute."`
	Zone    Zone              `yaml:"time-zone" doc:"The zone of times that state none, such as Europe/Paris; UTC if left out."`
	Dates   replay.DateOrder  `yaml:"dates" doc:"How to read a date such as 03/04/2026."`
	Spread  bool              `yaml:"spread" doc:"Moves times in whole seconds to random instants within them."`
}

// ShortField implements yamlfile.Shorthand.
func (Replay) ShortField() string { return "logs" }

// longestReplay keeps every time of a run within a time.Duration.
const longestReplay = 100 * 365 * 24 * time.Hour

// OfLogs returns the scenario in which one replica gets the requests of some logs.
func OfLogs(r Replay) (*Scenario, error) {
	s, err := Parse(yamlfile.Source{File: "--replay", Data: []byte("traffic: {name: log, replay: log}")})
	if err != nil {
		return nil, err
	}
	if s.Name = filepath.Base(r.Logs[0]); s.Name == "-" {
		s.Name = "standard input"
	}
	if len(r.Logs) > 1 {
		s.Name += fmt.Sprintf(" and %d more", len(r.Logs)-1)
	}
	r.Speed = 1
	s.Traffic[0].Replay, s.flagged = &r, true
	return s, nil
}

func (s *Scenario) logFiles() (paths []string) {
	for _, g := range s.Traffic {
		if g.Replay != nil {
			paths = append(paths, g.Replay.Logs...)
		}
	}
	return paths
}

// ReadLogs returns a scenario that is ready to run under policies that LoadPolicy
// returned, or under others that differ from them only in amounts and algorithms.
// Logs are read once if the policies agree on where requests carry what.
func (s *Scenario) ReadLogs(ctx context.Context, stdin io.Reader, seed uint64, all ...*policies.Policy) (*Scenario, error) {
	if !s.Replays() {
		return s, nil
	}
	if union := replay.Union(all); union != nil && !s.Varied {
		return s.read(ctx, replay.Options{Stdin: stdin, Seed: seed}, union, all)
	}
	for _, name := range s.logFiles() {
		if info, err := os.Stat(name); name == "-" || err == nil && !info.Mode().IsRegular() {
			return nil, errors.New("the runs differ in their scenario, or take a key, an address or an attribute from different places, so the log is read for each, and a pipe can be read only once; save it to a file")
		}
	}
	each := map[*policies.Policy]*Scenario{}
	for i, p := range all {
		var err error
		if each[p], err = s.For(p).read(ctx, replay.Options{Seed: seed}, p, all[i:i+1]); err != nil {
			return nil, err
		}
	}
	each[all[0]].variants, each[all[0]].Varied = each, s.Varied
	return each[all[0]], nil
}

// For returns the scenario as Prepare and ReadLogs made it for p.
func (s *Scenario) For(p *policies.Policy) *Scenario { return cmp.Or(s.variants[p], s) }

func (s *Scenario) read(ctx context.Context, options replay.Options, reader *policies.Policy, all []*policies.Policy) (*Scenario, error) {
	ready := *s
	ready.Traffic, ready.Events, ready.openEnded = slices.Clone(s.Traffic), slices.Clone(s.Events), false
	tables, origins := map[*Group]*replay.Table{}, map[*Group]int64{}
	var end time.Duration
	for i := range ready.Traffic {
		g := new(*s.Traffic[i])
		if ready.Traffic[i] = g; g.Replay == nil {
			continue
		}
		var err error
		if tables[g], origins[g], err = g.read(ctx, reader, options); err != nil {
			return nil, err
		}
		if len(tables) == 1 && s.tree.Get("start") == nil { // So that calendar windows fall as they did.
			ready.Start = Instant(time.UnixMicro(origins[g] - micros(g.From)).UTC())
		}
		end = max(end, min(g.ends(tables[g], origins[g]), g.writtenEnd()))
	}
	if s.openEnded {
		if end > longestReplay {
			return nil, fmt.Errorf("%s: the replay would last over 100 years; remove the lines with stray dates", s.Name)
		}
		ready.close(policies.Duration(end))
	}
	for _, g := range ready.Traffic {
		if g.Replay == nil {
			continue
		}
		if g.Log = newLog(g, tables[g], origins[g], reader); g.Log.Requests == 0 {
			return nil, g.node.At("replay").Errorf("none of the log's %d requests is sent; check begin, methods, and how long the group lasts", tables[g].Len())
		}
		g.Clients = len(g.Log.Clients)
	}
	err := cmp.Or(ready.checkTraffic(), ready.checkEvents(), ready.checkExpect())
	for _, p := range all {
		err = cmp.Or(err, ready.checkSize(p))
	}
	return &ready, err
}

// read also returns the time of the log at which the group starts.
func (g *Group) read(ctx context.Context, p *policies.Policy, options replay.Options) (table *replay.Table, origin int64, err error) {
	r := g.Replay
	options.Columns, options.Zone, options.Dates, options.Spread = r.Columns, r.Zone.location, r.Dates, r.Spread
	if table, err = replay.Read(ctx, r.Logs, p, options); err != nil {
		return nil, 0, err
	}
	first, last, begin := time.UnixMicro(table.Row(0).Time).UTC(), time.UnixMicro(table.Row(table.Len()-1).Time).UTC(), time.Time(r.Begin)
	switch {
	case begin.IsZero():
		begin = first.Truncate(time.Second)
	case begin.After(last):
		return nil, 0, g.node.At("replay", "begin").Invalid("is after the log ends; write a time from %s to %s", first.Format(time.RFC3339), last.Format(time.RFC3339))
	}
	return table, begin.UnixMicro(), nil
}

func (g *Group) writtenEnd() time.Duration {
	if g.node.Get("until") == nil {
		return never
	}
	return time.Duration(g.Until)
}

// close gives a scenario that had none its duration.
func (s *Scenario) close(end policies.Duration) {
	s.Duration = end
	for _, g := range s.Traffic {
		if g.node.Get("until") == nil {
			g.Until = end
		}
	}
	for i := range s.Events {
		if e := &s.Events[i]; e.lasts() && e.node.Get("for") == nil {
			e.For = end
		}
	}
}

// completeReplay takes paths from the folder dir, and refuses what the log decides.
func (g *Group) completeReplay(dir string) error {
	r, n := g.Replay, g.node.At("replay")
	const made = "clients ip key organisation plans spoof request credentials idempotency-key websocket mix rate arrivals changes on off daily zipf bursts"
	switch other := g.firstOf(strings.Fields(made)...); {
	case other != nil:
		return other.KeyPlace.Errorf("%q does not go with replay, as the log says who sends what and when; remove it, or put it in another group", other.Key)
	case slices.ContainsFunc(slices.Collect(maps.Values(g.All())), func(value string) bool { return strings.Contains(value, ClientNumber) }):
		return g.node.At("attributes").Errorf("%s does not go with replay; take each caller's value from the log, with columns", ClientNumber)
	case g.pauses():
		return g.node.At("client").Errorf("a client that pauses sets its own pace, and the log has one; choose a client that only retries")
	case len(r.Logs) == 0:
		return n.Errorf("no log is named; write one such as replay: access.log")
	case n.Get("speed") == nil:
		r.Speed = 1
	case r.Speed == 0:
		return n.At("speed").Invalid("sends nothing; write a number above 0, such as 10 or 0.5")
	}
	for i, name := range r.Logs {
		if name != "-" && !filepath.IsAbs(name) {
			r.Logs[i] = filepath.Join(dir, name)
		}
	}
	return nil
}
