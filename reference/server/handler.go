package server

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// DownstreamHeader set to "refuse" makes the stand-in backend answer 422, so
// that refunds can be tried.
const DownstreamHeader = "X-Limitrig-Downstream"

// ServiceTimeHeader holds a time such as 200ms. The stand-in backend then takes
// that long, up to maxServiceTime, so that concurrency rules can be tried.
const ServiceTimeHeader = "X-Limitrig-Service-Time"

const maxServiceTime = 10 * time.Second

// maxBody bounds a request body that the policy reads.
const maxBody = 10 << 20

// A Response is about to be sent.
type Response struct {
	Request *http.Request
	// On is empty for the 503 of a policy that fails closed.
	On     policies.Occasion
	Status int
	Header http.Header
	Body   []byte
}

var (
	doneBody        = []byte(`{"ok":true}` + "\n")
	replayedBody    = []byte(`{"ok":true,"replayed":true}` + "\n")
	refusedBody     = []byte(`{"ok":false}` + "\n")
	unavailableBody = []byte(`{"ok":false,"error":"the rate-limit store is unavailable"}` + "\n")
	jsonContentType = []string{"application/json"}
)

// Handler returns one replica, counting from 0.
func (d *Deployment) Handler(replica int) http.Handler { return d.newHandler(replica) }

func (d *Deployment) newHandler(replica int) *handler {
	return &handler{Deployment: d, replica: d.replicas[replica], needsBody: wire.NeedsBody(d.Policy)}
}

type handler struct {
	*Deployment
	replica   *reference.Replica
	needsBody bool
	// onSocket says that no Go code reads the response headers afterwards.
	onSocket bool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ticket, err := h.match(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is over 10 MB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, "the body could not be read", http.StatusBadRequest)
		return
	}
	refuse := strings.EqualFold(r.Header.Get(DownstreamHeader), "refuse")
	decision, reply := h.decide(r, ticket, refuse)
	response := Response{Request: r, Status: http.StatusOK, Header: w.Header()}
	if decision.Outcome != reference.Unavailable {
		if h.Hooks.Reply != nil {
			reply = edited(reply, func(r *wire.Reply) { h.Hooks.Reply(ticket, r) })
		}
		response.On, response.Body = reply.On, h.format.Write(response.Header, &reply)
	}
	switch {
	case decision.Outcome == reference.Unavailable:
		response.Header["Content-Type"], response.Body, response.Status = jsonContentType, unavailableBody, http.StatusServiceUnavailable
	case reply.Refusal != nil:
		response.Status = int(reply.Refusal.Status)
	case decision.Replayed:
		response.Header["Content-Type"], response.Body = jsonContentType, replayedBody
	case refuse:
		response.Header["Content-Type"], response.Body, response.Status = jsonContentType, refusedBody, http.StatusUnprocessableEntity
	default:
		response.Header["Content-Type"], response.Body = jsonContentType, doneBody
	}
	if decision.Outcome == reference.Admitted {
		work(r, ticket.Delay(decision).Duration())
	}
	if ticket.Concurrent() {
		h.release(ticket, decision)
	}
	if h.Hooks.Response != nil {
		response = edited(response, h.Hooks.Response)
	}
	if h.onSocket {
		h.format.Respell(response.Header)
	}
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // A client that has gone needs no answer.
}

// edited gives a hook a copy, so that without hooks the value stays off the heap.
func edited[T any](value T, hook func(*T)) T {
	hook(&value)
	return value
}

func (h *handler) match(w http.ResponseWriter, r *http.Request) (_ *reference.Ticket, err error) {
	var body []byte
	if h.needsBody && r.ContentLength != 0 {
		if body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
			return nil, err
		}
	}
	request := wire.ReadRequest(h.Policy, r, body)
	if key := request.Attributes[policies.AttrKey]; h.callers == nil {
		request.InvalidKey = strings.HasPrefix(key, "invalid")
	} else if key != "" {
		caller, valid := h.callers[key]
		request.InvalidKey = !valid
		maps.Copy(request.Attributes, caller)
	}
	if h.Hooks.Request != nil {
		request = edited(request, func(seen *reference.Request) { h.Hooks.Request(r, seen) })
	}
	ticket := h.engine.Match(request)
	if h.Hooks.Ticket != nil {
		h.Hooks.Ticket(r, ticket)
	}
	return ticket, nil
}

// decide also makes the refund, if the backend is to refuse the request.
func (h *handler) decide(r *http.Request, ticket *reference.Ticket, refuse bool) (reference.Decision, wire.Reply) {
	ctx := context.Background() // A client that hangs up is not a store failure.
	if h.Redis != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(h.Policy.Store.Timeout))
		defer cancel()
	} else if !h.Hooks.Unlocked {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	now := h.now(ctx)
	decision := h.replica.Decide(ctx, ticket, now)
	if h.format.DescribesAll {
		h.replica.DescribeRest(ctx, ticket, decision)
	}
	reply := h.format.Reply(ticket, decision, r.URL.EscapedPath())
	if refuse && decision.Outcome == reference.Admitted && !decision.Replayed {
		decision.Err = errors.Join(decision.Err, h.replica.Refund(ctx, ticket, decision, now))
	}
	if len(ticket.Charges) > 0 {
		h.outage.observe(h.Log, h.Policy.Store.OnFailure, now, decision.Err)
	}
	return decision, reply
}

// work waits out the request's turn in a queue, and its service time.
func work(r *http.Request, delay time.Duration) {
	if asked := r.Header.Get(ServiceTimeHeader); asked != "" {
		service, _ := time.ParseDuration(asked) // 0 for what is no time.
		delay += min(max(service, 0), maxServiceTime)
	}
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
	}
}

// release frees the request's places. If the store fails, they expire instead.
func (h *handler) release(ticket *reference.Ticket, decision reference.Decision) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(h.Policy.Store.Timeout))
	defer cancel()
	if h.Redis == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	_ = h.replica.Release(ctx, ticket, decision, h.now(ctx))
}

func (h *handler) now(ctx context.Context) limiter.Time {
	if h.Redis != nil && h.Policy.Store.Clock == policies.StoreClock {
		if now, err := h.Redis.Now(ctx); err == nil {
			return now
		}
	}
	return limiter.At(h.Now())
}
