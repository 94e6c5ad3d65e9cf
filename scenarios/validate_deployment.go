package scenarios

import (
	"cmp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

const maxWeight = 1_000_000

func (s *Scenario) checkDeployment() error {
	n, d := s.tree.At("deployment"), &s.Deployment
	switch store := n.At("store"); {
	case d.Replicas < 1 || d.Replicas > maxReplicas:
		return n.At("replicas").Invalid("is out of range; write from 1 to %d", maxReplicas)
	case s.AllReplicas() > maxReplicas:
		return s.tree.At("events").Errorf("they bring the replicas to over %d; add fewer", maxReplicas)
	case d.Balance == Weighted && d.Weights == nil:
		return n.At("balance").Invalid("needs a weight for each replica; add a line such as weights: [3, 1]")
	case d.Balance != Weighted && d.Weights != nil:
		return n.At("weights").Errorf("they mean nothing to %s; write balance: weighted, or remove them", d.Balance)
	case slices.ContainsFunc(d.Weights, func(w int) bool { return w < 1 || w > maxWeight }):
		return n.At("weights").Errorf("one is out of range; write each from 1 to %d", maxWeight)
	case d.Store.Sync > 0 && (d.Store.Latency > 0 || d.Store.Counting == ReadThenWrite):
		return store.At("sync").Invalid("has each replica decide alone, without a round trip; remove it, or latency and counting")
	case d.Store.Sync == 0 && n.Get("store").Get("sync") != nil:
		return store.At("sync").Invalid("is no time at all; write one such as 1s, or remove it")
	case d.Store.Counting == ReadThenWrite && d.Store.Latency == 0:
		return store.At("counting").Invalid("needs a time between the two; add a line such as latency: 2ms")
	}
	return cmp.Or(checkBackend(n.Get("backend"), d.Backend), perReplica(s, "weights", "weight", &d.Weights, 1),
		perReplica(s, "skew", "offset", &d.Skew, 0), perReplica(s, "drift", "drift", &d.Drift, 0))
}

// perReplica checks the length of a list, and fills it up for all replicas.
func perReplica[T any](s *Scenario, key, noun string, list *[]T, usual T) error {
	if given := len(*list); *list != nil && given != s.Deployment.Replicas && given != s.AllReplicas() {
		return s.tree.At("deployment", key).Errorf("the list has length %d, and replicas is %d; give one %s for each replica", given, s.Deployment.Replicas, noun)
	}
	*list = append(*list, slices.Repeat([]T{usual}, s.AllReplicas()-len(*list))...)
	return nil
}

func checkBackend(n *yamlfile.Node, b *Backend) error {
	switch {
	case b == nil:
	case b.ServiceTime == 0 || b.ServiceTime > policies.Duration(policies.MaxDuration/100):
		return n.At("service-time").Invalid("is out of range; write a time above 0 and within a month, such as 50ms")
	case b.Capacity == 0 && n.Get("capacity") != nil:
		return n.At("capacity").Invalid("serves nothing; write 1 or more, or leave it out for no bound")
	case b.Capacity == 0 && b.Queue > 0:
		return n.At("queue").Invalid("is never used while capacity has no bound; add a line such as capacity: 20")
	}
	return nil
}

func (s *Scenario) checkEvents() error {
	list := s.tree.At("events")
	if len(s.Events) > maxEvents {
		return list.Errorf("there are %d; write at most %d", len(s.Events), maxEvents)
	}
	for i := range s.Events {
		if err := cmp.Or(s.Events[i].checkKeys(), s.Events[i].checkValues(s.Duration)); err != nil {
			return err
		}
	}
	if behind, ahead, _ := s.clockRange(); max(-behind, ahead) > float64(policies.MaxDuration) && !s.openEnded {
		return s.tree.At("deployment").Errorf("skew, drift and jumps take a clock over ten years from the true time; make them smaller")
	}
	return s.checkRoster()
}

var actions = []string{"redis", "restart", "add", "remove", "jump", "rule"}

// eventKeys lists what each action takes besides at.
var eventKeys = map[string][]string{
	"redis: down": {"for", "replicas"}, "redis: slow": {"for", "replicas", "latency"},
	"restart": {"for"}, "jump": {"replicas"}, "rule": {"limit", "burst"},
}

func (e *Event) checkKeys() error {
	i := slices.IndexFunc(actions, func(key string) bool { return e.node.Get(key) != nil })
	if i < 0 {
		return e.node.Errorf("nothing happens in this event; add one of %s, as in redis: down", strings.Join(actions, ", "))
	}
	action := strings.TrimSuffix(actions[i]+": "+string(e.Redis), ": ")
	for _, n := range e.node.Children {
		if n.Key != "at" && n.Key != actions[i] && !slices.Contains(eventKeys[action], n.Key) {
			return n.KeyPlace.Errorf("%q does not go with %s; remove it, or give it an event of its own", n.Key, action)
		}
		if n.Kind == yamlfile.List && len(n.Children) == 0 {
			return n.Errorf("the list names no replica; write one such as [0]")
		}
	}
	return nil
}

func (e *Event) checkValues(duration policies.Duration) error {
	n := e.node
	zero := func(key string, value int64) bool { return value == 0 && n.Get(key) != nil }
	switch {
	case e.At >= duration:
		return n.At("at").Invalid("is not before the run ends at %s; write an earlier time, or a longer duration", duration)
	case zero("for", int64(e.For)):
		return n.At("for").Invalid("is no time at all; write one such as 20s, or leave it out")
	case e.Redis == Slow && e.Latency == 0:
		return n.At("redis").Invalid("needs the time of a round trip; add one such as latency: 300ms")
	case zero("add", int64(e.Add)):
		return n.At("add").Invalid("adds nothing; write how many replicas join, such as 1")
	case zero("jump", int64(e.Jump)):
		return n.At("jump").Invalid("moves no clock; write a time such as 2s or -2s")
	case n.Get("rule") == nil:
	case e.Rule == "" || e.Limit == 0 && e.Burst == 0 || zero("limit", e.Limit) || zero("burst", e.Burst) || max(e.Limit, e.Burst) > policies.MaxCount:
		return n.At("rule").Invalid("needs a new amount; give a limit, a burst or both, from 1 to %d", int64(policies.MaxCount))
	}
	return nil
}

// checkRoster sees that each event names replicas that exist, and leaves one.
func (s *Scenario) checkRoster() error {
	r, moments := s.newRoster(), s.Moments()
	for i, m := range moments {
		e := m.Event
		if named := slices.Concat(e.Replicas, e.Restart, e.Remove); len(named) > 0 && slices.Max(named) >= len(r.absences) {
			return e.node.Errorf("there is no replica %d at %s; write a number from 0 to %d", slices.Max(named), e.At, len(r.absences)-1)
		}
		if r.apply(m); len(r.live) == 0 && (i+1 == len(moments) || moments[i+1].At > m.At) {
			return e.node.Errorf("this leaves no replica to take requests; keep one running, or restart without for")
		}
	}
	return nil
}

// checkAmendments checks the events that change a rule of p. Under another policy
// than the scenario's own, one whose rule is missing does nothing.
func (s *Scenario) checkAmendments(p *policies.Policy, own bool) error {
	amounts := p.Amounts()
	for _, m := range s.Moments() {
		e := m.Event
		i := slices.Index(p.RuleNames(), e.Rule)
		switch {
		case e.Rule == "" || i < 0 && !own:
			continue
		case i < 0:
			return e.node.At("rule").Invalid("is not a rule of %s; %s", p.Name, yamlfile.Suggest(e.Rule, p.RuleNames()))
		case e.Burst > 0 && p.Rules[i].Algorithm != policies.TokenBucket:
			return e.node.At("burst").Invalid("means nothing to a %s; remove it", p.Rules[i].Algorithm.Words())
		case !slices.ContainsFunc(amounts[i], func(a policies.Amount) bool { return a.Limit > 0 }):
			return e.node.At("rule").Invalid("is unlimited or 0, so it has no counters to keep; start it at a limit of 1 or more")
		}
		for j, a := range amounts[i] {
			if a = e.Amended(a); a.FillsTooSlowly() {
				return e.node.At("rule").Invalid("would take over ten years to fill; lower the burst or raise the limit")
			}
			amounts[i][j] = a
		}
	}
	return nil
}
