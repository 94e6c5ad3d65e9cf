package conform

import (
	"slices"

	"github.com/limitrig/limitrig/reference/evidence"
)

// standIn returns an error status that comes exactly where rejections were due,
// or 0. Such a status must come in runs, with admissions between them, where the
// right one never does, and make a legal history when taken for a rejection.
func (j *judge) standIn(base reading) int {
	type candidate struct {
		rule   string
		status int
	}
	if j.history.Probes == nil {
		if status := j.newPass(reading{policy: j.policy}).disguisedRefusal(j.exchanges); status != 0 || base.foreign {
			return status
		}
	}
	var candidates []candidate
	runs, rejects := map[candidate]int{}, map[string]bool{}
	admitted := false // since the last error status
	for _, x := range j.exchanges {
		switch c := (candidate{x.Rule, x.Status}); {
		case Classify(j.policy, x, false) == Rejected:
			rejects[x.Rule] = true
		case x.Status/100 == 2, j.policy.Identify.Login.TurnsDown(x.Path, x.Status):
			admitted = true
		case x.Status >= 400 && admitted:
			if admitted, runs[c] = false, runs[c]+1; runs[c] == 2 {
				candidates = append(candidates, c)
			}
		}
	}
	base.brief = true
	for _, c := range candidates {
		taken := base
		if taken.standIn = c.status; rejects[c.rule] {
			continue
		}
		// An error that counts as admitted must also be more than the policy admits.
		admitted := Classify(j.policy, &evidence.Exchange{Status: c.status}, false) == Admitted
		if p := j.best(taken); !p.broken() && p.drained() && (!admitted || j.best(base).broken()) {
			return c.status
		}
	}
	return 0
}

// drained reports that some refusal came after most of a capacity was admitted, and that
// none is left to a concurrency rule, which explains anything.
func (p *pass) drained() bool {
	return !p.outOfPlaces() && slices.ContainsFunc(p.rules, func(t ruleTally) bool { // The first refusal may overtake a slow backend's admissions.
		return t.runs != nil && (4*slices.Max(t.runs) >= 3*t.limit.Capacity() || t.below > 0 && 2*t.atLeast >= float64(t.limit.Capacity()))
	})
}
