package scenarios

import (
	"cmp"
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

//go:embed *.yaml
var builtin embed.FS

// Library holds the built-in scenarios.
var Library = yamlfile.Library{Kind: "scenario", Builtin: builtin}

// defaultStart begins a minute, a day, a month and a week counted from the Unix
// epoch, so that time 0 begins every usual calendar window.
var defaultStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// Load reads the scenario that ref names, a built-in or a path. What depends on
// the policy is checked by LoadPolicy.
func Load(ref string) (*Scenario, error) {
	source, err := Library.Open(ref, "")
	if err != nil {
		return nil, err
	}
	return Parse(source)
}

// Parse is Load for a file that has been read.
func Parse(source yamlfile.Source) (*Scenario, error) {
	tree, err := source.Parse(policies.Version)
	if err != nil {
		return nil, err
	}
	if n := cmp.Or(tree.Get("rules"), tree.Get("extends")); n != nil && tree.Get("traffic") == nil {
		return nil, n.KeyPlace.Errorf("%q belongs in a policy, and a scenario is wanted here; name a scenario, and give this file with --policy", n.Key)
	}
	s := &Scenario{
		Name: source.Stem(), Start: Instant(defaultStart), Seed: 1,
		Deployment: Deployment{Replicas: 1, Balance: RoundRobin},
		Builtin:    source.Builtin, dir: source.Dir(), tree: tree,
	}
	if err := tree.Decode(s); err != nil {
		return nil, err
	}
	s.fillDefaults()
	if err := s.validate(); err != nil {
		return nil, err
	}
	if s.Deployment.Skew == nil {
		s.Deployment.Skew = make([]Offset, s.Deployment.Replicas)
	}
	return s, nil
}

// fillDefaults leaves alone a zero that was written, which is a mistake.
func (s *Scenario) fillDefaults() {
	for i, g := range s.Traffic {
		g.node = s.tree.At("traffic").Item(i)
		g.Name = cmp.Or(g.Name, fmt.Sprint("group-", i+1))
		g.Credentials, g.Downstream, g.Arrivals = cmp.Or(g.Credentials, Valid), cmp.Or(g.Downstream, Accept), cmp.Or(g.Arrivals, Even)
		if g.node.Get("clients") == nil {
			g.Clients = 1
		}
		if g.node.Get("request") == nil {
			g.Request = Request{http.MethodGet, url.URL{Path: "/"}}
		}
		if g.node.Get("until") == nil {
			g.Until = s.Duration
		}
	}
	for i := range s.Events {
		if s.tree.At("events").Item(i).Get("for") == nil {
			s.Events[i].For = s.Duration
		}
	}
}
