package policies

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// maxReadings bounds the combinations of alternatives, each of which may have to
// be judged.
const maxReadings = 256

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
		covers := func(path string) bool { return path == n.Key || strings.HasPrefix(path, n.Key+".") }
		if a := p.Assumed[n.Key]; len(a.Or) == 0 && slices.ContainsFunc(paths, covers) {
			return fmt.Sprintf("%s (%s)", n.Key, strings.TrimSuffix(a.Why, "."))
		}
	}
	return ""
}

// Readings returns p, and then p under every other combination of its
// alternatives, those with the fewest first.
func (p *Policy) Readings() []*Policy {
	readings := []*Policy{p}
	for _, n := range p.tree.Get("assumed").Members() {
		for _, base := range readings[:len(readings):len(readings)] {
			for _, value := range p.Assumed[n.Key].Or {
				// Each alternative loads alone; two that exclude each other are no reading.
				if reading, err := base.With(Setting{n.Key, value}); err == nil {
					reading.Reading = append(slices.Clone(base.Reading), n.Key+": "+value.Text)
					readings = append(readings, reading)
				}
			}
		}
	}
	slices.SortStableFunc(readings, func(a, b *Policy) int { return len(a.Reading) - len(b.Reading) })
	return readings
}

// With returns a copy of p with the settings applied.
func (p *Policy) With(settings ...Setting) (*Policy, error) {
	tree := p.tree.Clone()
	if err := applySettings(tree, settings); err != nil {
		return nil, err
	}
	return decode(tree)
}

func (p *Policy) checkAlternatives() error {
	count := 1
	for _, n := range p.tree.Get("assumed").Members() {
		if parent, rest := descend(p.tree, n.Key); parent.Get(rest) == nil {
			return n.KeyPlace.Errorf("%s names no value in this policy; write the value out, and give its path as RULE.FIELD or SECTION.FIELD",
				yamlfile.Quote(n.Key))
		}
		alternatives := p.Assumed[n.Key].Or
		if count *= 1 + len(alternatives); count > maxReadings {
			return n.KeyPlace.Errorf("the alternatives up to %s combine in more than %d ways; list fewer", yamlfile.Quote(n.Key), maxReadings)
		}
		for _, value := range alternatives {
			if _, err := p.With(Setting{n.Key, value}); err != nil {
				return err
			}
		}
	}
	return nil
}
