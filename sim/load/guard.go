package load

import (
	"net/http"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/secret"
	"github.com/limitrig/limitrig/sim/send"
)

// A guard stops a run that can show nothing, or that the target is not surviving.
// It goes by periods of at least a second and ten responses, since under load any
// number of failures in a row may be over in a moment.
type guard struct {
	// fit says that some response has come from the limiter. Until then, misfits
	// counts the others, and misfit says what is wrong with the first.
	fit     bool
	misfits int
	misfit  error

	// since is when the period began, and answered when the last good request was sent.
	answered, since   evidence.Micros
	responses, failed int
	// severe and ailing count the latest periods in which half failed, and a tenth.
	severe, ailing int
	lastFailure    *job
}

func (g *guard) note(j *job) error {
	const mostMisfits, fewest, mostSevere, mostAiling = 16, 10, 2, 10
	if g.fit = g.fit || j.kind != conform.Unknown && j.Status != http.StatusNotFound; !g.fit {
		if g.misfits++; g.misfit == nil {
			g.misfit = attack.Unfit(j.Method+" "+secret.Display(j.request.HTTP.URL), &j.Exchange, j.kind)
		}
		if g.misfits >= mostMisfits {
			return g.misfit
		}
	}
	// A redirect or a cached answer does the target no harm, and nor do our own limits.
	if g.responses++; j.kind == conform.Unknown && j.failure != send.Local && (j.Status == 0 || j.Status >= http.StatusBadRequest) {
		g.failed, g.lastFailure = g.failed+1, j
	}
	// When sending pauses, only timeouts are left to come. They end no period if the
	// target has answered later requests.
	if j.kind != conform.Unknown {
		g.answered = max(g.answered, j.Sent)
	}
	if straggler := j.failure == send.Timeout && j.Sent < g.answered; straggler || g.responses < fewest || j.Received < g.since+evidence.Second {
		return nil
	}
	streak := func(periods, share int) int {
		if g.failed*share < g.responses {
			return 0
		}
		return periods + 1
	}
	g.severe, g.ailing = streak(g.severe, 2), streak(g.ailing, 10)
	if g.since, g.responses, g.failed = j.Received, 0, 0; g.severe >= mostSevere || g.ailing >= mostAiling {
		return attack.Failing(&g.lastFailure.Exchange)
	}
	return nil
}

// unfit says why no response came from the limiter, if none did.
func (g *guard) unfit() error {
	if g.fit {
		return nil
	}
	return g.misfit
}
