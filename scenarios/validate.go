package scenarios

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Limits on one scenario, far above real use.
const (
	maxReplicas = 1000
	maxGroups   = 1000
	maxClients  = 10_000_000
	maxRequests = 100_000_000_000
	maxEvents   = 10_000
)

// validate checks what the types alone cannot, and returns the first fault.
func (s *Scenario) validate() error {
	if s.Duration == 0 {
		return s.tree.At("duration").Invalid("leaves no time to send in; write one such as 2m")
	}
	if s.Policy == "" && len(s.Set) > 0 {
		return s.tree.At("set").KeyPlace.Errorf(`"set" changes the scenario's own policy, and it names none; add a line such as policy: cos`)
	}
	return cmp.Or(s.checkDeployment(), s.checkTraffic(), s.checkEvents(), s.checkExpect())
}

func (s *Scenario) checkDeployment() error {
	n, d := s.tree.At("deployment"), s.Deployment
	switch {
	case d.Replicas < 1 || d.Replicas > maxReplicas:
		return n.At("replicas").Invalid("is out of range; write from 1 to %d", maxReplicas)
	case d.Skew != nil && len(d.Skew) != d.Replicas:
		return n.At("skew").Errorf("the list has length %d, and replicas is %d; give one offset for each replica, with 0s for a true clock", len(d.Skew), d.Replicas)
	}
	return nil
}

func (s *Scenario) checkTraffic() error {
	if len(s.Traffic) == 0 || len(s.Traffic) > maxGroups {
		return s.tree.At("traffic").Errorf("there are %d groups; write from 1 to %d, such as {request: GET /, rate: 5/s}", len(s.Traffic), maxGroups)
	}
	names, clients, requests := s.GroupNames(), 0, 0.0
	for i, g := range s.Traffic {
		if slices.Index(names, g.Name) < i {
			return g.node.At("name").Errorf("%s names two groups; rename one", yamlfile.Quote(g.Name))
		}
		if g.Clients < 1 || g.Clients > maxClients-clients {
			return g.node.At("clients").Invalid("is out of range; write 1 or more clients, and at most %d in all groups together", maxClients)
		}
		if err := cmp.Or(g.checkCaller(), s.checkTimes(g), g.checkBursts()); err != nil {
			return err
		}
		if clients, requests = clients+g.Clients, requests+g.Requests(); requests > maxRequests {
			return g.Place().Errorf("group %s brings the run to %.3g requests, over the limit of %.3g; lower the rate, the count, the clients or the duration",
				yamlfile.Quote(g.Name), requests, float64(maxRequests))
		}
	}
	return nil
}

func (g *Group) checkCaller() error {
	switch _, err := netip.ParseAddr(g.IP); {
	case g.IP != "" && err != nil:
		return g.node.At("ip").Invalid("is not an address; write one such as 198.51.100.7")
	case g.Key != "" && g.Credentials == Missing:
		return g.node.At("key").Errorf("no key is sent under credentials: missing; remove one of the two")
	case g.Credentials == Valid && (g.Key == string(Invalid) || g.Key == string(Missing)):
		return g.node.At("key").Invalid("would be a valid key of that name; write credentials: %s", g.Key)
	}
	return nil
}

func (s *Scenario) checkTimes(g *Group) error {
	n := g.node
	switch {
	case g.Rate == nil && len(g.Bursts) == 0:
		return g.Place().Errorf("group %s sends nothing; add rate: 5/s, or bursts: [{at: 0s, count: 10}]", yamlfile.Quote(g.Name))
	case g.Rate == nil && n.Get("arrivals") != nil:
		return n.At("arrivals").Invalid("spaces a rate, and the group has none; add one such as rate: 5/s, or remove this line")
	case g.Until > s.Duration:
		return n.At("until").Invalid("is after the run ends at %s; write an earlier time, or a longer duration", s.Duration)
	case g.From >= g.Until && n.Get("until") != nil:
		return n.At("until").Invalid("is not after the group starts at %s; write a later time, counted from the start of the run", g.From)
	case g.From >= g.Until:
		return n.At("from").Invalid("is not before the run ends at %s; write an earlier time, or a longer duration", s.Duration)
	}
	return nil
}

func (g *Group) checkBursts() error {
	end, remedy := "the run ends", "a longer duration"
	if g.node.Get("until") != nil {
		end, remedy = "the group stops", "a later until"
	}
	for i, b := range g.Bursts {
		switch n := g.node.At("bursts").Item(i); {
		case b.Count == 0:
			return n.At("count").Invalid("sends nothing; write 1 or more")
		case b.At < g.From:
			return n.At("at").Invalid("is before the group starts at %s; write a later time, counted from the start of the run", g.From)
		case b.At >= g.Until:
			return n.At("at").Invalid("is not before %s at %s; write an earlier time, or %s", end, g.Until, remedy)
		case b.At+b.Over > g.Until:
			return n.At("over").Invalid("lasts until after %s at %s; write a shorter time, or %s", end, g.Until, remedy)
		}
	}
	return nil
}

func (s *Scenario) checkEvents() error {
	list := s.tree.At("events")
	if len(s.Events) > maxEvents {
		return list.Errorf("there are %d; write at most %d", len(s.Events), maxEvents)
	}
	for i, e := range s.Events {
		switch n := list.Item(i); {
		case e.At >= s.Duration:
			return n.At("at").Invalid("is not before the run ends at %s; write an earlier time, or a longer duration", s.Duration)
		case e.For == 0:
			return n.At("for").Invalid("is no time at all; write one such as 20s, or leave it out to last to the end")
		}
	}
	return nil
}

func (s *Scenario) checkExpect() error {
	for _, n := range s.tree.Get("expect").Members() {
		if n.Key != "rules" && n.Key != "groups" {
			if err := checkBound(n); err != nil {
				return err
			}
			continue
		}
		for _, subject := range n.Children {
			for _, bound := range subject.Children {
				if err := checkBound(bound); err != nil {
					return err
				}
			}
		}
	}
	return s.checkSubjects("groups", "traffic group", s.GroupNames())
}

// checkSubjects checks the names in one section of expect.
func (s *Scenario) checkSubjects(section, noun string, known []string) error {
	for _, n := range s.tree.Get("expect").Get(section).Members() {
		if !slices.Contains(known, n.Key) {
			return n.KeyPlace.Errorf("there is no %s %s; %s", noun, yamlfile.Quote(n.Key), yamlfile.Suggest(n.Key, known))
		}
		if len(n.Children) == 0 {
			return n.Errorf("nothing is expected; write a count such as {rejected: 0}, or remove this line")
		}
	}
	return nil
}

func checkBound(n *yamlfile.Node) error {
	var b Bound
	if err := n.Decode(&b); err != nil {
		return err
	}
	switch ranged := b.Min != nil || b.Max != nil; {
	case ranged == (b.Exactly != nil):
		return n.Invalid("is neither one count nor a range; write 120, {min: 100}, {max: 140} or {min: 100, max: 140}")
	case b.Min != nil && b.TooHigh(*b.Min):
		return n.At("min").Invalid("is above the max of %d, so nothing could pass; swap them", *b.Max)
	}
	return nil
}
