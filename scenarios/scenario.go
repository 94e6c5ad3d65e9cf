// Package scenarios defines the scenario file, loads it, turns it into timed
// requests, and embeds the built-in scenarios. docs/scenarios.md is the
// reference for the format.
//
// Times count from the start of the run, in whole microseconds. A span includes
// its start and not its end.
package scenarios

import (
	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Scenario is traffic, a deployment and events. One that Load returns is
// valid, has its defaults filled in, and must not be changed. One that replays logs
// can run only after ReadLogs.
type Scenario struct {
	Version     int64  `yaml:"version" doc:"The format version; 1 if left out."`
	Name        string `yaml:"name" doc:"Shown in reports; the file's name if left out."`
	Description string `yaml:"description" doc:"The question that the scenario answers."`

	Policy string                    `yaml:"policy" doc:"A built-in policy, or a path from this file's folder."`
	Set    map[string]*yamlfile.Node `yaml:"set" doc:"Changes to that policy, as RULE.FIELD: VALUE."`

	Start    Instant           `yaml:"start" doc:"The instant of time 0, in RFC 3339; 2026-01-01T00:00:00Z if left out."`
	Duration policies.Duration `yaml:"duration" doc:"How long the run lasts. With replay, until the logs end if left out."`
	Seed     int64             `yaml:"seed" doc:"Decides everything random; 1 if left out."`

	Deployment Deployment `yaml:"deployment" doc:"The replicas, and how requests reach them."`
	Traffic    []*Group   `yaml:"traffic" need:"[{name: steady, request: GET /, rate: 5/s}]" doc:"The groups of clients. Within one instant, they send in this order."`
	Events     []Event    `yaml:"events" doc:"What goes wrong, and when."`
	Expect     Expect     `yaml:"expect" doc:"What the result must be."`

	// Builtin says that the scenario is one of Library's own.
	Builtin bool
	// Varied says that For gives scenarios that differ in their settings.
	Varied    bool
	file, dir string
	tree      *yamlfile.Node
	// openEnded says that Duration is a stand-in until the logs are read.
	openEnded bool
	// flagged says that the scenario stands for --replay.
	flagged  bool
	variants map[*policies.Policy]*Scenario
}

// Clients is the number of clients in all groups.
func (s *Scenario) Clients() (clients int) {
	for _, g := range s.Traffic {
		clients += g.Clients
	}
	return clients
}

// GroupNames lists the traffic groups in order.
func (s *Scenario) GroupNames() []string {
	names := make([]string, len(s.Traffic))
	for i, g := range s.Traffic {
		names[i] = g.Name
	}
	return names
}

// Files lists the paths that the scenario names: its own, its policy's and its logs'.
func (s *Scenario) Files() []string {
	paths := s.logFiles()
	if !s.Builtin {
		paths = append(paths, s.file)
	}
	if source, err := policies.Library.Open(s.Policy, s.dir); err == nil && !source.Builtin {
		paths = append(paths, source.File)
	}
	return paths
}
