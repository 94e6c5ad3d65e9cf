package attack

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/sim/secret"
)

// preflightTries is how often a URL is asked before it is called unreachable.
const preflightTries = 3

// preflights lists a call for each URL that a probe will use.
func (p *Plan) preflights() (calls []call) {
	for _, shape := range p.shapes {
		i := slices.IndexFunc(p.subjects, func(s *subject) bool { return s.shape == shape && s.skip == "" && !s.invalid })
		for replica := 0; i >= 0 && replica < len(shape.urls); replica++ {
			calls = append(calls, call{caller: p.subjects[i].base, shape: shape, replica: replica})
		}
	}
	return calls
}

// preflight stops the run unless each URL gives a response that can be judged.
func (r *run) preflight() {
	for _, c := range r.preflights() {
		own := r.subjects[slices.IndexFunc(r.subjects, func(s *subject) bool { return s.shape == c.shape && s.skip == "" })]
		p := &prober{run: r, probe: &probe{check: conform.Preflight, requests: preflightTries}, subject: own}
		c.caller = r.callers.mint(c.caller, r.callers.everything(false))
		if !r.commit(preflightTries) {
			r.stop(halt("The budget does not cover one request to each URL; raise --budget."))
		}
		answer := p.send(c)
		for try := 1; try < preflightTries && (answer.Status == 0 || answer.Status == http.StatusNotFound || answer.Status >= 500 && answer.kind == conform.Unknown); try++ {
			answer = p.send(c)
		}
		r.commit(p.used - preflightTries)
		if r.ctx.Err() != nil {
			return
		}
		if err := Unfit(c.shape.method+" "+secret.Display(c.shape.urls[c.replica]), answer.Exchange, answer.kind); err != nil {
			if advice := r.schemeAdvice(); advice != "" && refusesCredentials(answer.Status) {
				err = halt(fmt.Sprintf("The target answered %d, and %s.", answer.Status, advice))
			}
			r.stop(err)
		} else if answer.kind != conform.Rejected {
			r.statuses[c.shape] = answer.Status
		}
		if service := p.service(); c.replica == 0 && service > 100*time.Millisecond {
			r.tell("the first answer took %s; if all are as slow, the run will take longer than planned", service.Round(time.Millisecond))
		}
	}
}
