package gauge

import (
	"fmt"
	"net/http"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/sim/send"
)

// A class is all that tells how a sample is counted.
type class struct {
	kind                       conform.Kind
	status                     int
	failure                    send.Failure
	inEvent, room, unexplained bool
}

func (s *Sample) class() class {
	return class{s.Kind, s.Exchange.Status, s.Failure, s.InEvent, s.room && s.Kind == conform.Unknown, s.unexplained}
}

// Kinds of error that come with a response.
const (
	// duringEvent may be explained by an event of the scenario.
	duringEvent = "event"
	// unexplained has the status of a rejection, but does not seem to be one.
	unexplained = "unexplained"
	// declined is admitted and then turned down. It is not among a run's errors.
	declined = "4xx"
)

var statusKinds = []string{"5xx", "401", "403", "3xx", "cached", unexplained, duringEvent, declined}

// errorKind is empty for a class that is no error.
func (c class) errorKind() string {
	switch hundred := c.status / 100; {
	case c.failure == send.Interrupted, c.kind != conform.Unknown && (c.kind != conform.Admitted || c.failure == ""):
		return ""
	case c.inEvent:
		return duringEvent
	case c.failure != "":
		return string(c.failure)
	case c.unexplained:
		return unexplained
	case c.status == http.StatusUnauthorized || c.status == http.StatusForbidden:
		return fmt.Sprint(c.status)
	case hundred == 3 || hundred == 5:
		return fmt.Sprint(hundred, "xx")
	case hundred == 2:
		return "cached"
	}
	return string(send.Other)
}

// failed reports an error that no event explains.
func (c class) failed() bool { return c.errorKind() != "" && !c.inEvent }

func (c class) declined() bool {
	return c.kind == conform.Admitted && c.status >= http.StatusBadRequest
}

// wrongPassword is admitted only where the policy names a login.
func (c class) wrongPassword() bool {
	return c.kind == conform.Admitted && (c.status == http.StatusUnauthorized || c.status == http.StatusForbidden)
}

// ended leaves out the requests that were still waiting when the run stopped.
func (c class) ended() bool { return c.failure != send.Interrupted || c.status != 0 }

func (c class) excused() bool { return c.status == 0 && !c.room }

func (c class) unrejected() bool { return c.ended() && c.kind != conform.Rejected }

// forBackend reports a request that is known to have been for the backend to answer.
func (c class) forBackend() bool { return c.unrejected() && !c.excused() }
