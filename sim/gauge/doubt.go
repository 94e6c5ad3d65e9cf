package gauge

import (
	"net/http"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// unsure reports that the judge may have taken failures for refusals.
func (f *Sifter) unsure() bool {
	return f.starved || slices.ContainsFunc(f.looks, func(l *look) bool {
		mixed := l.fit != bodyFits && clearlyLonger(f.admission, l.quickest) && 10*l.slow > l.count
		contested := l.fit != bodyFits &&
			slices.ContainsFunc(f.looks, func(other *look) bool { return other != l && other.fit == l.fit && other.quickest <= l.quickest })
		return l.judged && (mixed || contested || !f.limiters(l))
	})
}

// ambiguity ends the account of what may be the limiter's doing or the backend's.
const ambiguity = "A backend that fails would look the same; state rejection.body in the policy, or have the limiter refuse with 429."

// Doubt withdraws the findings that may rest on a failure taken for a refusal.
func (f *Sifter) Doubt(r *evidence.Result) {
	if !f.unsure() {
		return
	}
	Withdraw(r, ambiguity, func(finding evidence.Finding) bool {
		return strings.HasPrefix(finding.Check, "header:") ||
			slices.ContainsFunc(finding.Evidence, func(x evidence.Exchange) bool { return x.Status >= http.StatusInternalServerError })
	})
}

// Withdraw makes doubts of some findings, and returns them.
func Withdraw(r *evidence.Result, excuse string, doubtful func(evidence.Finding) bool) (withdrawn []evidence.Finding) {
	var kept []evidence.Finding
	for _, f := range r.Findings {
		if doubtful(f) {
			withdrawn = append(withdrawn, f)
		} else {
			kept = append(kept, f)
		}
	}
	if withdrawn == nil {
		return nil
	}
	for i, c := range r.Checks {
		if c.Outcome == evidence.Failed && !slices.ContainsFunc(kept, func(f evidence.Finding) bool { return f.Check == c.Name && f.Rule == c.Rule }) {
			r.Checks[i].Outcome, r.Checks[i].Detail = evidence.Undecided, c.Detail+" "+excuse
		}
	}
	if r.Findings = kept; kept == nil {
		r.Verdict, r.Summary = evidence.Inconclusive, "No violation is proven. This is how it looks: "+withdrawn[0].Message+" "+excuse
	} else {
		r.Summary = conform.Summarise(kept)
	}
	return withdrawn
}
