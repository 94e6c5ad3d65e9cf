package scenarios

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Limits on one group, far above real use.
const (
	maxKinds   = 100
	maxRetries = 1000
	maxZipf    = 10
	maxCycles  = 10_000_000
)

func (s *Scenario) errGroupCount(count int) error {
	return s.tree.At("traffic").Errorf("there are %d groups; write from 1 to %d, such as {request: GET /, rate: 5/s}", count, maxGroups)
}

func (s *Scenario) checkTraffic() error {
	if len(s.Traffic) == 0 {
		return s.errGroupCount(0)
	}
	var faults yamlfile.Faults
	for _, g := range s.Traffic {
		faults.Add(s.checkGroup(g))
	}
	if err := faults.Err(); err != nil {
		return err
	}
	return s.checkTotals()
}

func (s *Scenario) checkGroup(g *Group) error {
	if g.Clients < 1 || g.Clients > maxClients {
		return g.errClientCount()
	}
	return cmp.Or(g.checkCaller(), g.checkMix(), g.checkClient(), s.checkTimes(g), g.checkShape(s.openEnded), g.checkChanges(), g.checkBursts())
}

func (g *Group) errClientCount() error {
	return g.node.At("clients").Invalid("is out of range; write 1 or more clients, and at most %d in all groups together", maxClients)
}

// checkTotals checks the groups together.
func (s *Scenario) checkTotals() error {
	names, clients, requests, attempts := s.GroupNames(), 0, 0.0, 0.0
	for i, g := range s.Traffic {
		if slices.Index(names, g.Name) < i {
			return g.node.At("name").Errorf("%s names two groups; rename one", yamlfile.Quote(g.Name))
		}
		if g.Clients > maxClients-clients {
			return g.errClientCount()
		}
		if clients, requests = clients+g.Clients, requests+g.Requests(); requests > maxRequests && !s.openEnded {
			return g.Place().Errorf("group %s brings the run to %.3g requests, over the limit of %.3g; lower the rate, the count, the clients or the duration",
				yamlfile.Quote(g.Name), requests, float64(maxRequests))
		}
		if attempts += g.Requests() * g.Attempts(); attempts > maxAttempts && !s.openEnded {
			return g.node.At("client").Errorf("retries could bring the run to %.3g requests, over the limit of %.3g; lower the retries, or send less", attempts, float64(maxAttempts))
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
	case g.Spoof > maxClients/g.Clients:
		return g.node.At("spoof").Invalid("makes over %d addresses in the group; forge fewer", maxClients)
	}
	return nil
}

func (g *Group) checkMix() error {
	if len(g.Mix) == 0 || len(g.Mix) > maxKinds {
		return g.node.At("mix").Errorf("there are %d kinds of request; write from 1 to %d", len(g.Mix), maxKinds)
	}
	for _, k := range g.Mix {
		if k.Weight == 0 {
			return k.node.At("weight").Invalid("is never sent; write a number above 0, or remove the item")
		}
	}
	return nil
}

func (g *Group) checkClient() error {
	c, n := g.Client, g.node.At("client")
	switch {
	case c == nil:
	case c.Retries > maxRetries:
		return n.At("retries").Invalid("is out of range; write at most %d", maxRetries)
	case slices.ContainsFunc(c.RetryOn, func(status int) bool { return status < 400 || status > 599 }):
		return n.At("retry-on").Errorf("one is not an error status; write each from 400 to 599")
	case c.Pause == 0 && (c.SlowBelow > 0 || n.Get("pause") != nil):
		return n.At("pause").Errorf("the client has no pace; write a pause above 0, such as pause: 1s")
	case (c.SlowBelow > 0) != (c.Slowest > 0):
		return n.Errorf("slow-below and slowest go together; write both, as in slow-below: 100 and slowest: 2s")
	case g.pauses():
		if other := g.firstOf("bursts", "arrivals", "changes", "on", "daily", "zipf"); other != nil || g.Rate != nil {
			other = cmp.Or(other, g.node.At("rate"))
			return other.KeyPlace.Errorf("%q does not go with a client that pauses, which sets its own pace; remove one of the two", other.Key)
		}
	}
	return nil
}

// firstOf returns the first of these keys that the group has, or nil.
func (g *Group) firstOf(keys ...string) (n *yamlfile.Node) {
	for _, key := range keys {
		n = cmp.Or(n, g.node.Get(key))
	}
	return n
}

func (s *Scenario) checkTimes(g *Group) error {
	n := g.node
	switch {
	case g.Rate == nil && len(g.Bursts) == 0 && !g.pauses() && g.Replay == nil:
		return g.Place().Errorf("group %s sends nothing; add rate: 5/s, or bursts: [{at: 0s, count: 10}]", yamlfile.Quote(g.Name))
	case g.Until > s.Duration:
		return n.At("until").Invalid("is after the run ends at %s; write an earlier time, or a longer duration", s.Duration)
	case g.From >= g.Until && n.Get("until") != nil:
		return n.At("until").Invalid("is not after the group starts at %s; write a later time, counted from the start of the run", g.From)
	case g.From >= g.Until:
		return n.At("from").Invalid("is not before the run ends at %s; write an earlier time, or a longer duration", s.Duration)
	}
	return nil
}

func (g *Group) checkShape(openEnded bool) error {
	switch n, shape := g.node, g.firstOf("arrivals", "changes", "on", "daily", "zipf"); {
	case g.Rate == nil && shape != nil:
		return shape.Invalid("shapes a rate, and the group has none; add one such as rate: 5/s, or remove this")
	case g.Rate != nil && g.Rate.count == 0 && len(g.Changes) == 0:
		return n.At("rate").Invalid("sends nothing; write a count above 0")
	case g.firstOf("on", "off") != nil && (g.On == 0 || g.Off == 0):
		return g.firstOf("on", "off").Errorf("on and off go together; write a time above 0 for each")
	case g.On > 0 && (g.Until-g.From)/(g.On+g.Off) > maxCycles && !openEnded:
		return n.At("on").Invalid("makes over %d cycles; write longer times", maxCycles)
	case g.Daily != nil && g.Daily.Low > 1:
		return n.At("daily", "low").Invalid("is more than the whole rate; write a share such as 20%%")
	case g.Daily != nil && micros(g.Daily.Peak) > dayMicros:
		return n.At("daily", "peak").Invalid("is not a time of day; write one such as 14h or 9h30m")
	case g.Zipf > maxZipf:
		return n.At("zipf").Invalid("is out of range; write an exponent up to %d, such as 1.1", maxZipf)
	case g.Zipf > 0 && g.Arrivals != Poisson:
		return n.At("arrivals").Invalid("has all clients send alike, and zipf does not; write poisson")
	}
	return nil
}

func (g *Group) checkChanges() error {
	earliest := g.From
	for i, c := range g.Changes {
		switch n := g.node.At("changes").Item(i); {
		case c.At < earliest:
			return n.At("at").Invalid("is before %s, when the group starts or the last change ends; write a later time, counted from the start of the run", earliest)
		case c.At >= g.Until:
			return n.At("at").Invalid("is not before the group stops at %s; write an earlier time", g.Until)
		}
		earliest = c.At + c.Over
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
