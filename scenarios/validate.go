package scenarios

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Limits on one scenario, far above real use.
const (
	maxReplicas = 1000
	maxGroups   = 1000
	maxClients  = 10_000_000
	maxRequests = 100_000_000_000
	maxAttempts = 10 * maxRequests // were every retry made
	maxEvents   = 10_000
)

// validate checks what the types alone cannot, and returns the first fault of each section and group.
func (s *Scenario) validate() error {
	if s.Duration == 0 {
		return s.tree.At("duration").Invalid("leaves no time to send in; write one such as 2m")
	}
	if s.Policy == "" && len(s.Set) > 0 {
		return s.tree.At("set").KeyPlace.Errorf(`"set" changes the scenario's own policy, and it names none; add a line such as policy: cos`)
	}
	if err := s.checkDeployment(); err != nil { // The events' checks rely on its lists.
		return err
	}
	return yamlfile.Join(s.checkTraffic(), s.checkEvents(), s.checkExpect())
}

func (s *Scenario) checkExpect() error {
	if err := checkBounds(s.tree.Get("expect")); err != nil {
		return err
	}
	for i, span := range s.Expect.During {
		switch n := s.tree.At("expect", "during").Item(i); {
		case span.From >= span.Until || span.Until > s.Duration:
			return n.At("until").Invalid("is out of range; write a time after %s, and up to %s", span.From, s.Duration)
		case span.Admitted == nil && span.Rejected == nil:
			return n.Errorf("nothing is expected; add a count such as rejected: 0")
		}
	}
	replicas := make([]string, s.AllReplicas())
	for i := range replicas {
		replicas[i] = strconv.Itoa(i)
	}
	return cmp.Or(s.checkSubjects("groups", "traffic group", s.GroupNames()), s.checkSubjects("replicas", "replica", replicas))
}

// checkBounds checks each expectation in a map of them.
func checkBounds(section *yamlfile.Node) (err error) {
	for _, n := range section.Members() {
		switch n.Key {
		case "rules", "groups", "replicas":
			for _, subject := range n.Children {
				err = cmp.Or(err, checkBounds(subject))
			}
		case "during":
			for _, span := range n.Items() {
				err = cmp.Or(err, checkBounds(span))
			}
		case "from", "until":
		case "p50", "p99":
			err = cmp.Or(err, checkBound[policies.Duration](n))
		case "amplification":
			err = cmp.Or(err, checkBound[Number](n))
		default:
			err = cmp.Or(err, checkBound[int64](n))
		}
	}
	return err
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

func checkBound[T Figure](n *yamlfile.Node) error {
	var b Bound[T]
	if err := n.Decode(&b); err != nil {
		return err
	}
	switch ranged := b.Min != nil || b.Max != nil; {
	case ranged == (b.Exactly != nil):
		return n.Invalid("is neither one count nor a range; write 120, {min: 100}, {max: 140} or {min: 100, max: 140}")
	case b.Min != nil && b.TooHigh(*b.Min):
		return n.At("min").Invalid("is above the max of %v, so nothing could pass; swap them", *b.Max)
	}
	return nil
}
