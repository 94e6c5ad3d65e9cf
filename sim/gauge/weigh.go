package gauge

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// applyThresholds adds a check for each, and lets it bear on the verdict.
func (m *Meter) applyThresholds(r *evidence.Result, h *evidence.History) {
	reached := m.count(func(c class) bool { return c.kind != conform.Unknown && c.status != http.StatusNotFound }) > 0
	for _, t := range m.terms.Thresholds {
		c := evidence.Check{Name: "threshold:" + t.text, Outcome: evidence.Undecided, Detail: "the run stopped first"}
		if !h.Interrupted && reached {
			c.Outcome, c.Detail = m.weigh(&t, r.Load).against(&t)
		}
		switch r.Checks = append(r.Checks, c); {
		case c.Outcome == evidence.Failed && r.Verdict != evidence.Fail:
			r.Verdict, r.Summary = evidence.Fail, strings.TrimSpace(fmt.Sprintf("The threshold %s is broken: %s. %s", t.text, c.Detail, h.Stopped))
		case c.Outcome == evidence.Undecided && r.Verdict == evidence.Pass:
			r.Verdict, r.Summary = evidence.Inconclusive, fmt.Sprintf("The target follows the policy, but the threshold %s is undecided: %s.", t.text, c.Detail)
		}
	}
}

// A figure is what a threshold bounds. It has only a detail if there is none.
type figure struct {
	// fair is the value without what may not be the target's doing, which excuse names.
	value, fair    float64
	detail, excuse string
}

const ownDoing = "only through the generator's own delays or limits"

// against never fails a threshold on the target for what it may not have done.
func (f figure) against(t *Threshold) (evidence.Outcome, string) {
	switch {
	case f.excuse == "":
		return evidence.Undecided, f.detail
	case t.holds(f.value):
		return evidence.Passed, f.detail
	case t.holds(f.fair):
		return evidence.Undecided, f.detail + ", but " + f.excuse
	}
	return evidence.Failed, f.detail
}

func (m *Meter) weigh(t *Threshold, l *evidence.Load) figure {
	switch {
	case t.percentile > 0:
		return m.times(t.subject).at(t.percentile)
	case t.subject == "rate":
		return weighRate(t, l)
	case t.subject == "errors":
		return m.weighErrors(t)
	}
	count := m.count(ofKind(conform.Admitted))
	if t.subject == "rejected" {
		count = m.count(ofKind(conform.Rejected))
	}
	value := t.scaled(count, m.requests)
	return figure{value, value, fmt.Sprintf("it is %d of %d requests", count, m.requests), ownDoing}
}

// scaled gives a count in the threshold's own unit.
func (t *Threshold) scaled(count, of int64) float64 {
	if t.share {
		return 100 * float64(count) / float64(max(of, 1))
	}
	return float64(count)
}

func (m *Meter) times(subject string) latencies {
	switch subject {
	case "admitted":
		return m.admitted
	case "rejected":
		return m.rejected
	case "headers":
		return m.headers
	case "lateness":
		return latencies{m.lateness, m.lateness}
	}
	both := newLatencies()
	both.merge(m.admitted)
	both.merge(m.rejected)
	return both
}

func (l latencies) at(percentile float64) figure {
	if l.due.TotalCount() == 0 {
		return figure{detail: "there was no such request"}
	}
	value := l.due.ValueAtPercentile(percentile)
	return figure{float64(value), float64(l.begun.ValueAtPercentile(percentile)), fmt.Sprint("it is ", evidence.Micros(value)), ownDoing}
}

func weighRate(t *Threshold, l *evidence.Load) figure {
	f := figure{l.Reached, l.Asked, fmt.Sprintf("it is %.1f/s", l.Reached), ownDoing}
	if t.share && l.Asked == 0 {
		return figure{detail: "no rate was asked to take a share of; write a rate such as 900/s"}
	}
	if t.share {
		f.value, f.fair = 100*l.Reached/l.Asked, 100
	}
	if !l.Behind {
		f.fair = f.value
	}
	return f
}

// weighErrors takes a share of the requests that were not rejected. One without an
// answer that was due to be refused may count among those, or only among all.
func (m *Meter) weighErrors(t *Threshold) figure {
	wanted := class.failed
	if t.detail == declined {
		wanted = class.declined
	} else if t.detail != "" {
		wanted = func(c class) bool { return c.errorKind() == t.detail }
	}
	targets := func(c class) bool { return wanted(c) && (t.detail != "" || c.failure != send.Local && !c.unexplained) }
	count, unrejected := m.count(wanted), m.count(class.unrejected)
	f := figure{value: t.scaled(count, unrejected), detail: fmt.Sprintf("it is %d of the %d requests that were not rejected", count, unrejected)}
	f.fair = max(t.scaled(m.count(targets), m.count(class.ended)), t.scaled(m.count(func(c class) bool { return targets(c) && !c.excused() }), unrejected))
	switch {
	case m.count(func(c class) bool { return wanted(c) && c.unexplained }) > 0:
		f.excuse = "some of them may be the limiter's refusals"
	case m.count(targets) < count:
		f.excuse = ownDoing
	default:
		f.excuse = "those without an answer may have been rejected"
	}
	return f
}
