package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// MaxCompared is the most runs that stand side by side.
const MaxCompared = 8

// A comparison is a scenario, and the policies to run it under. An empty ref is its own.
type comparison struct {
	*Scenario
	refs      []string
	ruleNames func() []string
}

// Prepare applies the arguments of --set to s and to each policy that refs name, or else to
// its own. An argument that lists values gives a run for each. There is a policy for every
// run, and For gives the scenario that goes with it.
func (s *Scenario) Prepare(refs, arguments []string) (*Scenario, []*policies.Policy, error) {
	c := comparison{Scenario: s, refs: refs}
	if len(refs) == 0 {
		c.refs = []string{""}
	}
	c.ruleNames = sync.OnceValue(c.findRuleNames)
	choices := make([][]policies.Setting, len(arguments))
	whole, err := policies.ParseSettings(arguments)
	if err == nil { // Whatever loads as it stands is one value.
		var all []*policies.Policy
		if s, all, err = c.load(whole); err == nil {
			return s, all, nil
		}
	}
	plain := slices.DeleteFunc(slices.Clone(arguments), func(argument string) bool { return strings.Contains(argument, ",") })
	runs := len(c.refs)
	for i, argument := range arguments {
		if choices[i] = c.listed(argument, plain); choices[i] == nil {
			if choices[i], err = policies.ParseSettings(arguments[i : i+1]); err != nil {
				return nil, nil, err
			}
		}
		if runs *= len(choices[i]); runs > MaxCompared {
			return nil, nil, fmt.Errorf("the lists of --set, and --policy, make more than %d runs to compare; list fewer values, or search with limitrig tune", MaxCompared)
		}
	}
	return c.loadEach(choices)
}

// findRuleNames lists the rules of the policies as they are written. It takes those of one
// that does not load so to be named as the groups are.
func (c *comparison) findRuleNames() (names []string) {
	for _, ref := range c.refs {
		p, err := c.loadUnchecked(ref, nil)
		if err != nil {
			return append(names, c.writtenGroups()...)
		}
		names = append(names, p.RuleNames()...)
	}
	return names
}

// load returns the changed scenario, and a policy for each ref.
func (c *comparison) load(settings []policies.Setting) (s *Scenario, all []*policies.Policy, err error) {
	var own, others []policies.Setting
	for _, setting := range settings {
		if c.owns(setting.Path, c.ruleNames) {
			own = append(own, setting)
		} else {
			others = append(others, setting)
		}
	}
	if s, err = c.With(own...); err != nil {
		return nil, nil, err
	}
	for _, ref := range c.refs {
		p, err := s.LoadPolicy(ref, others...)
		if errors.Is(err, policies.ErrNoRule) || errors.Is(err, policies.ErrNoField) {
			err = fmt.Errorf("%w\n--set also takes duration, deployment.FIELD and GROUP.FIELD; the groups are: %s", err, strings.Join(c.writtenGroups(), ", "))
		}
		if err != nil {
			return nil, nil, err
		}
		all = append(all, p)
	}
	return s, all, nil
}

// thousands finds what can only be the end of a number.
var thousands = regexp.MustCompile(`,0\d\d`)

// listed returns the values of an argument that is a list of them, or else nil. It is none if,
// beside the plain arguments, it loads as one value, or would with brackets around it.
func (c *comparison) listed(argument string, plain []string) (choices []policies.Setting) {
	path, text, _ := strings.Cut(argument, "=")
	loads := func(text string) bool {
		settings, err := policies.ParseSettings(append(slices.Clone(plain), path+"="+text))
		if err == nil {
			_, _, err = c.load(settings)
		}
		return err == nil
	}
	list, err := yamlfile.ParseArgument("--set "+argument, "["+text+"]")
	if err != nil || len(list.Children) < 2 || thousands.MatchString(text) || isOneNumber(text) || loads(text) || loads("["+text+"]") {
		return nil
	}
	for _, value := range list.Children {
		choices = append(choices, policies.Setting{Path: strings.TrimSpace(path), Value: value, Text: value.Inline()})
	}
	return choices
}

// isOneNumber reports whether the commas of a value all set thousands apart.
func isOneNumber(text string) bool {
	return !strings.Contains(yamlfile.Ungroup(strings.TrimSpace(text)), ",")
}

// MayBeList returns a warning for an argument of --set such as limit=100,200, or else "".
func MayBeList(argument string) string {
	path, text, _ := strings.Cut(argument, "=")
	if !strings.Contains(text, ",") || !isOneNumber(text) || thousands.MatchString(text) {
		return ""
	}
	return fmt.Sprintf("--set %s is read as one value, %s. To compare several, put a space after each comma: --set '%s=%s'.",
		argument, yamlfile.Ungroup(strings.TrimSpace(text)), path, strings.ReplaceAll(text, ",", ", "))
}

// loadEach loads every combination of one choice from each list, and names it by them.
func (c *comparison) loadEach(choices [][]policies.Setting) (*Scenario, []*policies.Policy, error) {
	combinations := [][]policies.Setting{nil}
	for _, values := range choices {
		var longer [][]policies.Setting
		for _, settings := range combinations {
			for _, value := range values {
				longer = append(longer, append(slices.Clone(settings), value))
			}
		}
		combinations = longer
	}
	var all []*policies.Policy
	variants := map[*policies.Policy]*Scenario{}
	for _, settings := range combinations {
		s, loaded, err := c.load(settings)
		if err != nil {
			return nil, nil, err
		}
		for _, p := range loaded {
			p.Name += label(settings, choices)
			all, variants[p] = append(all, p), s
		}
	}
	first := new(*variants[all[0]])
	if slices.ContainsFunc(choices, func(values []policies.Setting) bool { return len(values) > 1 && c.owns(values[0].Path, c.ruleNames) }) {
		first.variants, first.Varied = variants, true
	}
	return first, all, nil
}

// label names the listed values of a run, each by the last key of its path.
func label(settings []policies.Setting, choices [][]policies.Setting) string {
	var parts []string
	for i, s := range settings {
		if len(choices[i]) > 1 {
			parts = append(parts, s.Path[strings.LastIndexByte(s.Path, '.')+1:]+"="+s.Text)
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
