package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

// A tail is what remains of a pattern below some path.
type tail struct {
	pattern  int
	segments []string
}

func (t tail) open() bool { return len(t.segments) > 0 && t.segments[0] == "**" }

// samplePaths returns a path for each set of the patterns that some path fits.
// It gives up once the survey is over its steps.
func (s *survey) samplePaths(patterns []policies.Pattern) (paths []string) {
	const stepsPerTail = 20
	seen := map[string]bool{}
	var walk func(path string, tails []tail)
	walk = func(path string, tails []tail) {
		if s.steps += stepsPerTail * (len(tails) + len(path)); s.steps > maxSteps {
			return
		}
		fitted, literal, wild := branch(tails)
		if signature := fmt.Sprint(fitted); !seen[signature] {
			paths, seen[signature] = append(paths, policies.CleanPath(path+"/")), true
		}
		if !slices.ContainsFunc(tails, func(t tail) bool { return !t.open() }) {
			return // Every longer path fits the same.
		}
		walk(path+"/"+other, wild)
		for _, segment := range slices.Sorted(maps.Keys(literal)) {
			walk(path+"/"+segment, slices.Concat(literal[segment], wild))
		}
	}
	var tails []tail
	for i, pattern := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		tails = append(tails, tail{i, strings.FieldsFunc(strings.ToLower(string(pattern)), func(r rune) bool { return r == '/' })})
	}
	walk("", tails)
	return paths
}

// branch returns the patterns that end here, and the tails below each segment
// that is named and below any segment.
func branch(tails []tail) (fitted []int, literal map[string][]tail, wild []tail) {
	literal = map[string][]tail{}
	for _, t := range tails {
		switch {
		case len(t.segments) == 0:
			fitted = append(fitted, t.pattern)
		case t.open():
			fitted, wild = append(fitted, t.pattern), append(wild, t)
		case policies.Wild(t.segments[0]):
			wild = append(wild, tail{t.pattern, t.segments[1:]})
		default:
			literal[t.segments[0]] = append(literal[t.segments[0]], tail{t.pattern, t.segments[1:]})
		}
	}
	slices.Sort(fitted)
	return fitted, literal, wild
}
