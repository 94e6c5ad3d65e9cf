package load

import (
	"net/http"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/secret"
	"github.com/limitrig/limitrig/sim/send"
)

// A guard takes each response as it comes, and stops a run that can show nothing or
// that the target as a whole is not surviving.
type guard struct {
	// fit says that some response has come from the limiter. Until then, misfits
	// counts the others, and misfit says what is wrong with the first.
	fit     bool
	misfits int
	misfit  error

	// answered is when the last good request was sent.
	answered evidence.Micros
	health
}

func (g *guard) note(j *job) error {
	const mostMisfits = 16
	if g.fit = g.fit || j.kind != conform.Unknown && j.Status != http.StatusNotFound; !g.fit {
		if g.misfits++; g.misfit == nil {
			g.misfit = attack.Unfit(j.Method+" "+secret.Display(j.request.HTTP.URL), &j.Exchange, j.kind)
		}
		if g.misfits >= mostMisfits {
			return g.misfit
		}
	}
	if g.count(j, j.failed()); j.kind != conform.Unknown {
		g.answered = max(g.answered, j.Sent)
	}
	// When sending pauses, only timeouts are left to come. They end no period if the
	// target has answered later requests.
	if j.failure == send.Timeout && j.Sent < g.answered {
		return nil
	}
	return g.review(j.Received)
}

// unfit says why no response came from the limiter, if none did.
func (g *guard) unfit() error {
	if g.fit {
		return nil
	}
	return g.misfit
}

// failed reports a sign of distress. A redirect or a cached answer is none, and nor
// are our own limits.
func (j *job) failed() bool {
	if j.failure != "" {
		return j.failure != send.Local && j.kind != conform.Rejected
	}
	return j.kind == conform.Unknown && j.Status >= http.StatusBadRequest
}

// A health goes by periods of at least a second and ten responses, since under load
// any number of failures in a row may be over in a moment.
type health struct {
	since             evidence.Micros
	responses, failed int
	// severe and ailing count the latest periods in which half failed, and a tenth.
	severe, ailing int
	lastFailure    *job
}

func (h *health) count(j *job, failed bool) {
	if h.responses++; failed {
		h.failed, h.lastFailure = h.failed+1, j
	}
}

// review ends a period that is long enough, and returns an error if the run must stop.
func (h *health) review(now evidence.Micros) error {
	const fewest, mostSevere, mostAiling = 10, 2, 10
	if h.responses < fewest || now < h.since+evidence.Second {
		return nil
	}
	streak := func(periods, share int) int {
		if h.failed*share < h.responses {
			return 0
		}
		return periods + 1
	}
	h.severe, h.ailing = streak(h.severe, 2), streak(h.ailing, 10)
	if h.since, h.responses, h.failed = now, 0, 0; h.severe >= mostSevere || h.ailing >= mostAiling {
		return attack.Failing(&evidence.Exchange{Status: h.lastFailure.Status, Error: h.lastFailure.Error})
	}
	return nil
}
