package scenarios

import (
	"cmp"
	"embed"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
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
	if err != nil && slices.Contains(policies.Library.Names(), ref) {
		return nil, fmt.Errorf("%q is a policy, and a scenario is wanted here; name one that limitrig list shows, and add --policy %s", ref, ref)
	} else if err != nil {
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
	return decode(source, tree)
}

func decode(source yamlfile.Source, tree *yamlfile.Node) (*Scenario, error) {
	s := &Scenario{
		Name: source.Stem(), Start: Instant(defaultStart), Seed: 1,
		Deployment: Deployment{Replicas: 1, Balance: RoundRobin},
		Builtin:    source.Builtin, file: source.File, dir: source.Dir(), tree: tree,
	}
	if err := tree.Decode(s); err != nil {
		return nil, err
	}
	if err := s.fillDefaults(); err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	return s, nil
}

// fillDefaults leaves alone a zero that was written, which is a mistake.
func (s *Scenario) fillDefaults() error {
	if s.tree.Get("duration") == nil {
		if !s.Replays() {
			return s.tree.Errorf(`"duration" is missing; add a line such as duration: 2m`)
		}
		s.Duration, s.openEnded = policies.Duration(longestReplay), true
	}
	written := s.Traffic
	s.Traffic = nil
	for i, g := range written {
		g.node, g.Name = s.tree.At("traffic").Item(i), cmp.Or(g.Name, unnamedGroup(i))
		if err := g.fillDefaults(s.Duration); err != nil {
			return err
		}
		if g.Replay != nil {
			if err := g.completeReplay(s.dir); err != nil {
				return err
			}
		}
		groups, err := g.byPlan()
		if err != nil {
			return err
		}
		if s.Traffic = append(s.Traffic, groups...); len(s.Traffic) > maxGroups {
			return s.errGroupCount(max(len(s.Traffic), len(written)))
		}
	}
	for i := range s.Events {
		e := &s.Events[i]
		if e.node = s.tree.At("events").Item(i); e.lasts() && e.node.Get("for") == nil {
			e.For = s.Duration
		}
	}
	return nil
}

func (g *Group) fillDefaults(duration policies.Duration) error {
	if g.Zipf > 0 {
		g.Arrivals = cmp.Or(g.Arrivals, Poisson)
	}
	g.Credentials, g.Downstream, g.Arrivals = cmp.Or(g.Credentials, Valid), cmp.Or(g.Downstream, Accept), cmp.Or(g.Arrivals, Even)
	if g.node.Get("clients") == nil {
		g.Clients = 1
	}
	if g.node.Get("request") == nil {
		g.Request = Request{http.MethodGet, url.URL{Path: "/"}}
	}
	if g.node.Get("until") == nil {
		g.Until = duration
	}
	for i, k := range g.Mix {
		*k = Kind{Weight: 1, Sending: g.Sending, node: g.node.At("mix").Item(i)}
		if err := k.node.Decode(k); err != nil { // Once more, now over the group's values.
			return err
		}
	}
	if g.Mix == nil {
		g.Mix = []*Kind{{Weight: 1, Sending: g.Sending, node: g.node}}
	}
	if g.Client == nil {
		return nil
	}
	return g.completeClient()
}

// byPlan splits a group whose clients are on several plans.
func (g *Group) byPlan() (groups []*Group, _ error) {
	n := g.node.Get("plans")
	if n == nil {
		return []*Group{g}, nil
	}
	if other := g.firstOf("plan", "organisation", "key"); other != nil {
		return nil, other.KeyPlace.Errorf("%q gives all the clients one plan, and plans gives several; keep one of the two", other.Key)
	}
	if len(n.Children) > maxGroups {
		return nil, n.Errorf("there are %d, and each makes a group; write at most %d", len(n.Children), maxGroups)
	}
	var total, sum Number
	for _, plan := range n.Children {
		total += g.Plans[plan.Key]
	}
	if total == 0 {
		return nil, n.Errorf("no plan has a share; write shares such as {free: 80%%, pro: 20%%}")
	}
	dealt := 0
	for _, plan := range n.Children {
		sum += g.Plans[plan.Key]
		part := *g
		part.Name, part.Plan, part.Plans, part.split = g.Name+"/"+plan.Key, plan.Key, nil, true
		if part.Clients = int(math.Round(float64(sum/total)*float64(g.Clients))) - dealt; part.Clients == 0 {
			return nil, plan.Invalid("is less than one of the %d clients; raise the share or the clients", g.Clients)
		}
		part.node = new(*g.node) // So that an error about the plan points at its name.
		part.node.Children = slices.Clone(g.node.Children)
		part.node.Put(&yamlfile.Node{Kind: yamlfile.Scalar, Key: "plan", Text: plan.Key, Place: plan.KeyPlace})
		groups, dealt = append(groups, &part), dealt+part.Clients
	}
	return groups, nil
}
