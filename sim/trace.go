package sim

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/scenarios"
)

// A tracer writes a line of JSON for each decision, and for each admitted request
// that the backend then turns down.
type tracer struct {
	out     *bufio.Writer
	encoder *json.Encoder
	policy  string
	seed    uint64
}

type traceLine struct {
	At      evidence.Micros `json:"at_us"`
	Policy  string          `json:"policy"`
	Seed    uint64          `json:"seed"`
	Group   string          `json:"group"`
	Client  int             `json:"client"`
	Name    string          `json:"name,omitempty"`
	Alias   int             `json:"alias,omitempty"`
	Request string          `json:"request"`
	Attempt int             `json:"attempt"`
	Replica int             `json:"replica"`
	Outcome string          `json:"outcome"`
	Rule    string          `json:"rule,omitempty"`
	// Wait is until the cost would fit, or until the request's turn in a queue.
	Wait   evidence.Micros `json:"wait_us,omitempty"`
	Reason string          `json:"reason"`
}

// newTracer returns nil for a nil writer.
func newTracer(w io.Writer, p *plan, seed uint64) *tracer {
	if w == nil {
		return nil
	}
	t := &tracer{out: bufio.NewWriterSize(w, 64<<10), policy: p.engine.Policy.Name, seed: seed}
	t.encoder = json.NewEncoder(t.out)
	return t
}

func (t *tracer) line(g *scenarios.Group, c *scenarios.Call, r *replica, at time.Duration) traceLine {
	line := traceLine{At: evidence.FromDuration(at), Policy: t.policy, Seed: t.seed, Group: g.Name, Client: c.Client, Attempt: c.Attempt, Replica: r.number}
	if g.Log != nil {
		line.Name, line.Request = g.Log.Clients[c.Client], g.Log.Table.Routes[c.Route].String()
	} else {
		request := &g.Mix[c.Kind].Request
		line.Alias, line.Request = c.Alias, string(request.Method)+" "+request.URL.Path
	}
	return line
}

func (t *tracer) decision(g *scenarios.Group, c *scenarios.Call, r *replica, ticket *reference.Ticket, d *reference.Decision) {
	line := t.line(g, c, r, c.At)
	switch d.Outcome {
	case reference.Admitted:
		line.Outcome, line.Wait, line.Reason = "admitted", evidence.Micros(ticket.Delay(*d)), whyAdmitted(ticket, d)
	case reference.Unauthorized:
		line.Outcome, line.Reason = "unauthorized", "it has no valid key"
	case reference.Unavailable:
		line.Outcome, line.Reason = "rejected", "the store is unavailable, and the policy fails closed"
	case reference.Rejected:
		refused := d.Refused
		line.Outcome, line.Rule = "rejected", refused.Limit.Rule.Name
		if refused.Status.Retry == limiter.Never {
			line.Reason = fmt.Sprintf("it costs %d, and the most that can ever fit is %d", refused.Cost, refused.Limit.Capacity())
		} else {
			line.Wait = evidence.Micros(refused.Status.Retry - d.At)
			line.Reason = fmt.Sprintf("it costs %d, with %d of %d remaining", refused.Cost, refused.Status.Remaining, refused.Limit.Capacity())
		}
	}
	if d.Err != nil && !d.Unenforced && d.Outcome != reference.Unavailable {
		line.Reason += "; the store is unavailable"
	}
	_ = t.encoder.Encode(line) // flush returns the writer's first error.
}

func whyAdmitted(t *reference.Ticket, d *reference.Decision) string {
	switch {
	case d.Unenforced:
		return "the store is unavailable, and the policy fails open"
	case d.Replayed:
		return "it repeats an idempotency key"
	case len(t.Charges) == 0:
		return "no rule applies"
	default:
		return "it fits every rule"
	}
}

func (t *tracer) turnedDown(g *scenarios.Group, f *flight, at time.Duration, status int) {
	line := t.line(g, &f.call, f.replica, at)
	if line.Outcome, line.Reason = "refused-downstream", "the backend refuses it"; status == http.StatusServiceUnavailable {
		line.Outcome, line.Reason = "overloaded", "the backend has no room"
	}
	_ = t.encoder.Encode(line) // As above.
}

// flush does nothing for a nil tracer.
func (t *tracer) flush() error {
	if t == nil {
		return nil
	}
	if err := t.out.Flush(); err != nil {
		return fmt.Errorf("writing the trace: %w", err)
	}
	return nil
}
