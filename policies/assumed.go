package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// maxReadings bounds the combinations of alternatives, each of which may have to
// be judged. Each is a copy of the policy, so maxCopied bounds their values together.
const maxReadings, maxCopied = 256, 2_000_000

// An Assumption marks a value that the specification does not give. With
// alternatives, a live target must follow the value or one of them. Without,
// it is open: a check that fails through it gives a note.
type Assumption struct {
	Why string           `yaml:"why" doc:"What the specification leaves open."`
	Or  []*yamlfile.Node `yaml:"or" doc:"The other values that are legal."`
}

// ShortField implements yamlfile.Shorthand.
func (Assumption) ShortField() string { return "why" }

// Assumes names the first open assumption at or above one of the dotted paths,
// with its reason, or returns "".
func (p *Policy) Assumes(paths ...string) string {
	for _, n := range p.tree.Get("assumed").Members() {
		covers := func(path string) bool { return within(path, n.Key) }
		if a := p.Assumed[n.Key]; len(a.Or) == 0 && slices.ContainsFunc(paths, covers) {
			return fmt.Sprintf("%s (%s)", n.Key, strings.TrimSuffix(a.Why, "."))
		}
	}
	return ""
}

// Readings returns p, and then p under every other combination of its
// alternatives, those with the fewest first.
// It leaves out those of the idle rules.
func (p *Policy) Readings(idle ...string) []*Policy {
	readings := []*Policy{p}
	for _, n := range p.tree.Get("assumed").Members() {
		if parent, _ := descend(p.tree, n.Key); slices.Contains(ruleNodes(p.tree), parent) && slices.Contains(idle, parent.At("name").Text) {
			continue
		}
		for _, base := range slices.Clip(readings) {
			for i, value := range p.Assumed[n.Key].Or {
				// Each alternative loads alone; two that exclude each other are no reading.
				if reading, err := base.alternative(n.Key, value); err == nil {
					reading.Reading = append(slices.Clone(base.Reading), n.Key+": "+cmp.Or(value.Text, fmt.Sprint("alternative ", i+1)))
					reading.written, readings = p, append(readings, reading)
				}
			}
		}
	}
	slices.SortStableFunc(readings, func(a, b *Policy) int { return len(a.Reading) - len(b.Reading) })
	return readings
}

// RejectsWith reports whether some rule refuses with a status, under any reading.
func (p *Policy) RejectsWith(status int64) bool {
	p = cmp.Or(p.written, p)
	for path, a := range p.Assumed {
		if strings.HasSuffix(path, "rejection.status") && slices.ContainsFunc(a.Or, func(n *yamlfile.Node) bool { return n.Text == fmt.Sprint(status) }) {
			return true
		}
	}
	return status == p.Rejection.Status || slices.ContainsFunc(p.Rules, func(r *Rule) bool { return r.Rejection.Status == status })
}

// With returns a copy of p with the settings applied.
func (p *Policy) With(settings ...Setting) (*Policy, error) {
	changed, err := decodeWith(p.tree.Clone(), settings)
	if err == nil {
		changed.Flattened = slices.Concat(p.Flattened, changed.Flattened)
	}
	return changed, err
}

// alternative returns a copy of p with another value at one path. Unlike a
// setting, it leaves the plans as they are.
func (p *Policy) alternative(path string, value *yamlfile.Node) (*Policy, error) {
	tree := p.tree.Clone()
	if _, _, err := put(tree, Setting{Path: path, Value: value}); err != nil {
		return nil, err
	}
	return decode(tree)
}

func (p *Policy) checkAlternatives() error {
	assumed, count := p.tree.Get("assumed").Members(), 1
	for _, n := range assumed {
		if find(p.tree, n.Key) == nil {
			return n.KeyPlace.Errorf("%s names no value in this policy; write the value out, and give its path as RULE.FIELD or SECTION.FIELD",
				yamlfile.Quote(n.Key))
		}
		if count *= 1 + len(p.Assumed[n.Key].Or); count > maxReadings {
			return n.KeyPlace.Errorf("the alternatives up to %s combine in more than %d ways; list fewer", yamlfile.Quote(n.Key), maxReadings)
		}
	}
	if values, _ := measure(p.tree); count*values > maxCopied {
		return p.tree.At("assumed").KeyPlace.Errorf("the alternatives make %d readings of a policy with %d values, over the limit of %d in all; list fewer", count, values, maxCopied)
	}
	for _, n := range assumed {
		for _, value := range p.Assumed[n.Key].Or {
			if _, err := p.alternative(n.Key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// bind makes the value at a path binding. It drops the assumptions at and below
// the path, and narrows an open one above it to the members that remain.
func bind(tree *yamlfile.Node, path string) {
	assumed := tree.Get("assumed")
	for i := 0; i < len(assumed.Members()); {
		a := assumed.Children[i]
		var narrower []*yamlfile.Node
		switch {
		case within(a.Key, path):
		case !within(path, a.Key):
			i++
			continue
		case a.Get("or") == nil:
			for _, member := range find(tree, a.Key).Members() {
				part := a.Clone()
				if part.Key += "." + member.Key; assumed.Get(part.Key) == nil && find(tree, part.Key) != nil {
					narrower = append(narrower, part)
				}
			}
		}
		assumed.Children = slices.Replace(assumed.Children, i, i+1, narrower...)
	}
}
