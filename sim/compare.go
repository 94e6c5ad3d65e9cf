package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
)

// Compare runs a scenario, as s.For gives it, under each of one or more policies. For several,
// the result has each one's under Compared, all their checks and notes, and the
// counts of the first.
func Compare(ctx context.Context, s *scenarios.Scenario, all []*policies.Policy, options Options) (*evidence.Result, error) {
	var results []evidence.Result
	for i, p := range distinctlyNamed(all) {
		r, err := Run(ctx, s.For(all[i]), p, options.share(i, len(all)))
		if err != nil || len(all) == 1 {
			return r, err
		}
		results = append(results, *r)
	}
	whole := results[0]
	whole.Compared, whole.Checks, whole.Notes, whole.Caveats = results, []evidence.Check{}, nil, nil
	var admitted []string
	for _, r := range results {
		for _, c := range r.Checks {
			if c.Outcome != evidence.Skipped {
				c.Name = r.PolicyName + ": " + c.Name
				whole.Checks = append(whole.Checks, c)
			}
		}
		for _, note := range r.Notes {
			if slices.ContainsFunc(results, func(other evidence.Result) bool { return !slices.Contains(other.Notes, note) }) {
				note = r.PolicyName + ": " + note
			}
			whole.Notes = addNew(whole.Notes, note)
		}
		for _, caveat := range r.Caveats {
			whole.Caveats = addNew(whole.Caveats, caveat)
		}
		whole.Partial = whole.Partial || r.Partial
		admitted = append(admitted, english.Sprintf("%s admitted %d of %d", r.PolicyName, r.Totals.Admitted, r.Totals.Requests))
	}
	lead := "On the same traffic, "
	if s.Varied {
		lead = "Side by side, "
	}
	whole.Verdict, whole.Summary = verdict(whole.Checks), lead+strings.Join(admitted, "; ")+"."+unread(whole.Logs)+whole.Beware()
	if i := slices.IndexFunc(results, func(r evidence.Result) bool { return r.Verdict == evidence.Inconclusive }); i >= 0 && whole.Verdict != evidence.Fail {
		whole.Verdict, whole.Summary = evidence.Inconclusive, whole.Summary+" Under "+results[i].PolicyName+": "+strings.TrimSuffix(results[i].Summary, results[i].Beware())
	}
	return &whole, nil
}

func addNew(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// distinctlyNamed numbers the policies that share a name.
func distinctlyNamed(all []*policies.Policy) []*policies.Policy {
	named := slices.Clone(all)
	for i, p := range all {
		if slices.ContainsFunc(all[:i], func(other *policies.Policy) bool { return other.Name == p.Name }) {
			named[i] = new(*p)
			named[i].Name = fmt.Sprintf("%s (%d)", p.Name, i+1)
		}
	}
	return named
}
