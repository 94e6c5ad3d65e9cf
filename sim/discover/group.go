package discover

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A group is the survivors that one policy file could stand for.
type group struct {
	shape
	hull     box
	families []*family
}

// groups gathers the living families by kind.
func (f *field) groups() (groups []*group) {
	for _, fam := range f.alive() {
		i := slices.IndexFunc(groups, func(g *group) bool { return g.shape == fam.kind() })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{shape: fam.kind(), hull: fam.hull})
		}
		groups[i].hull, groups[i].families = groups[i].hull.hull(fam.hull), append(groups[i].families, fam)
	}
	return groups
}

// aligned reports that the group's families agree on where windows begin.
func (g *group) aligned() bool {
	return !slices.ContainsFunc(g.families, func(fam *family) bool { return fam.align != g.families[0].align })
}

// vague reports ranges so wide that a rule from them may be off by over half. The
// checker only bounds, so their far ends hold rules that are nothing like the counts.
func (g *group) vague() bool {
	return g.hull.period.hi > 2*g.hull.period.lo || g.hull.capacity.hi > 2*g.hull.capacity.lo
}

// settled reports that one rule is left, near enough to write down: its period
// within 2%, or within 8% if probes have stopped helping.
func (f *field) settled(stalled bool) bool {
	groups := f.groups()
	if len(groups) != 1 || groups[0].hull.capacity.width() > 0 {
		return false
	}
	width := groups[0].hull.period.width()
	return width <= 0.04 || stalled && width <= 0.16
}

// sharp reports that further probes would add little, given how finely one
// request places an instant.
func (f *field) sharp(blur micros) bool {
	if !f.settled(true) || !f.groups()[0].aligned() {
		return false
	}
	g := f.groups()[0]
	period := g.hull.period
	if g.bucket() { // The checker allows a bucket to lose a thousandth of a token a second.
		return period.width() <= 0.006+min(period.hi.Seconds()/1000, 0.03)
	}
	wholeSeconds := period.hi/evidence.Second*evidence.Second >= period.lo
	return f.settled(false) && (period.width() <= 0.004 || wholeSeconds && period.width() <= 0.015 || period.hi-period.lo <= 5*blur/2)
}

// doubt is a measure of all that is left; it falls with every gain.
func (f *field) doubt() (sum float64) {
	if f == nil {
		return math.Inf(1)
	}
	alive := f.alive()
	for _, fam := range alive {
		sum += min(fam.hull.period.width(), 2) + 0.02*math.Log2(float64(1+fam.hull.capacity.hi-fam.hull.capacity.lo))
	}
	return sum + 0.05*float64(len(alive)-1)
}

// cycle is the longest period of the preferred survivor.
func (f *field) cycle() micros { return f.alive()[0].hull.period.hi }

// outline names the survivors in a few words.
func (f *field) outline() string {
	groups := f.groups()
	if len(groups) == 1 {
		return groups[0].String()
	}
	var names []string
	for _, g := range groups {
		if name := g.algorithm.Words(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func (g *group) String() string {
	if g.bucket() {
		return fmt.Sprintf("%s: burst %s, %s", g.shape, g.hull.capacity, rates(g.hull.period))
	}
	return fmt.Sprintf("%s: %s per %s", g.shape, g.hull.capacity, lengths(g.hull.period))
}
