package recording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

// settingsOf lists the values of --set. Of one that holds a secret only the path is kept.
func settingsOf(p *policies.Policy, scrub func(string) string) (texts []string) {
	for _, s := range p.Settings {
		text := scrub(s.Path)
		if whole := s.Path + "=" + s.Text; scrub(whole) == whole {
			text = whole
		}
		texts = append(texts, text)
	}
	return texts
}

func rulesOf(p *policies.Policy) (texts []string) {
	for _, rule := range p.Rules {
		texts = append(texts, rule.Name+": "+rule.Describe(rule.Amount()))
	}
	return texts
}

// policyFor repeats the settings of a run on its own policy, but for those given anew.
// The notes tell of that, and of any difference that is left.
func (h *Head) policyFor(given *policies.Policy) (p *policies.Policy, notes []string, err error) {
	var repeated []policies.Setting
	var texts []string
	for _, text := range h.Set {
		path, _, whole := strings.Cut(text, "=")
		if h.Policy != given.Name || slices.ContainsFunc(given.Settings, func(s policies.Setting) bool { return s.Path == path }) {
			continue
		}
		if !whole {
			return nil, nil, fmt.Errorf("its run had --set %s, whose value is not recorded as it may be a secret; pass that again", path)
		}
		setting, err := policies.ParseSetting(text)
		if repeated, texts = append(repeated, setting), append(texts, "--set "+text); err != nil {
			return nil, nil, damaged("a setting in the head cannot be read")
		}
	}
	if p = given; repeated != nil {
		if p, err = given.With(slices.Concat(repeated, given.Settings)...); err != nil {
			return nil, nil, fmt.Errorf("its run's --set no longer fits the policy: %w", err)
		}
		notes = append(notes, "As in the recorded run, the policy is taken with "+strings.Join(texts, " ")+".")
	}
	now := rulesOf(p)
	if changed := slices.DeleteFunc(slices.Clone(h.Rules), func(rule string) bool { return slices.Contains(now, rule) }); len(changed) > 0 {
		notes = append(notes, fmt.Sprintf("The policy differs from the recorded run's, %s, which had %s.", h.Policy, strings.Join(changed[:min(len(changed), 3)], "; ")))
	}
	return p, notes, nil
}
