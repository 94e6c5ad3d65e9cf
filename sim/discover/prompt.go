package discover

import (
	"cmp"
	"net/http"
	"slices"
	"sort"

	"github.com/limitrig/limitrig/reference/evidence"
)

// An admission is answered only once the backend has done its work, which leaves
// it vague when the limiter decided. A refusal takes the same way to the limiter and
// comes straight back. So where admissions are slow, each is taken to have been
// decided as promptly as the refusals were, and the next request does not wait for it.

// trips are round trips, in the order that they were met.
type trips []micros

// with adds that of x, and forgets the oldest.
func (t trips) with(x *evidence.Exchange) trips {
	const remembered = 31
	return append(t[max(len(t)+1-remembered, 0):], x.Received-x.Sent)
}

func (t trips) percentile(percent int) micros {
	if len(t) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t))[len(t)*percent/100]
}

// A timing is how long the latest answers took.
type timing struct {
	admissions, refusals trips
	// slack is how much longer than a refusal an admission takes to count as slow.
	slack micros
	// leeway is added to the refusals' own time, once that has left no rule.
	leeway micros
}

// prompt is how soon a slow admission is taken to be decided, or 0 if they are not slow.
func (t timing) prompt() micros {
	within := t.refusals.percentile(75)*3/2 + millisecond
	if len(t.refusals) == 0 || t.admissions.percentile(50) <= within+t.slack {
		return 0
	}
	return within + t.leeway
}

func (t *traffic) timed() timing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.timing
}

func (t *traffic) prompt() micros { return t.timed().prompt() }

// loosen gives slow admissions longer to be decided, and reports whether it did. It does so once.
func (t *traffic) loosen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	within := t.timing.prompt()
	if within == 0 || t.timing.leeway > 0 {
		return false
	}
	t.timing.leeway = 2*within + t.timing.slack
	return true
}

// trip is how long a request of late has typically kept the next one waiting.
func (t *traffic) trip() micros {
	timed := t.timed()
	return cmp.Or(timed.prompt(), timed.admissions.percentile(50))
}

// hasten ends each admission of a history, in the order sent, so soon after it was
// sent. It allows longer where there are signs that the request was held up: a late
// refusal beside it, or a late answer from a backend that otherwise keeps time. Where
// the backend's time varies, that may hide hold-ups like those that refusals are seen to
// have. It returns the time that it gives for that.
func hasten(h *evidence.History, within micros) (hidden micros) {
	var admissions, refused trips
	var refusals []interval[micros] // each reaches as far as any before it
	latest := micros(0)
	for _, x := range h.Exchanges {
		switch x.Status {
		case http.StatusOK:
			admissions = append(admissions, x.Received-x.Sent)
		case http.StatusTooManyRequests:
			latest, refused = max(latest, x.Received), append(refused, x.Received-x.Sent)
			refusals = append(refusals, interval[micros]{x.Sent, latest})
		}
	}
	quickest, usual := admissions.percentile(0), admissions.percentile(50)
	steady := admissions.percentile(75)-admissions.percentile(25) <= 2*within
	if hidden = within; !steady {
		hidden = max(within, 2*refused.percentile(99))
	}
	for i := range h.Exchanges {
		x := &h.Exchanges[i]
		if x.Status != http.StatusOK {
			continue
		}
		decided := min(x.Sent+hidden, x.Received-quickest+within)
		if n := sort.Search(len(refusals), func(n int) bool { return refusals[n].lo > x.Sent+within }); n > 0 {
			decided = max(decided, refusals[n-1].hi)
		}
		if steady && x.Received-x.Sent > usual+2*within {
			decided = max(decided, x.Received-usual+within)
		}
		x.Received = min(x.Received, decided)
	}
	return hidden
}

// evidence is the history that refutes rules.
func (r *run) evidence() *evidence.History {
	h := r.history(r.lanes, false)
	if within := r.prompt(); within > 0 {
		r.assumed = hasten(h, within)
	}
	return h
}
