package report

import "github.com/limitrig/limitrig/reference/evidence"

// lintView shows a result that sent no requests: its rules in words, and of the
// checks only what they found.
func lintView(v view, r *evidence.Result, limit int) view {
	v.Totals, v.Rules, v.Checks, v.Idle = table{}, table{}, table{}, ""
	rules, rest := first(r.Rules, limit, "rule")
	for _, rule := range rules {
		explained := finding{Subject: name(rule.Name), Message: prose(rule.Limit)}
		if e := rule.Explanation; e != nil {
			explained.Facts = known(
				fact{"Counts", prose(e.Applies)}, fact{"Charging", prose(e.Charging)},
				fact{"At worst", prose(e.WorstCase)}, fact{"Otherwise", prose(e.Others)},
			)
		}
		v.Explained = append(v.Explained, explained)
	}
	for i := range v.Findings {
		v.Findings[i].Subject = "Warning " + v.Findings[i].Subject
	}
	if rest != "" {
		v.Notes = append(v.Notes, rest)
	}
	return v
}
