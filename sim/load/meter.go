package load

import (
	"fmt"
	"net/http"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/send"
)

// A meter measures jobs, in memory that does not grow.
type meter struct {
	totals             evidence.Totals
	groups             []evidence.Share
	admitted, rejected latencies
	lateness           *hdrhistogram.Histogram
	errors             map[string]int64
}

// latencies run from when a request was due, and from when a worker took it up.
type latencies struct{ due, begun *hdrhistogram.Histogram }

const longestTime = int64(time.Hour / time.Microsecond)

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, longestTime, 3) }

func record(h *hdrhistogram.Histogram, time evidence.Micros) {
	_ = h.RecordValue(min(max(int64(time), 0), longestTime)) // It is in range.
}

func newMeter() *meter {
	return &meter{
		admitted: latencies{newHistogram(), newHistogram()}, rejected: latencies{newHistogram(), newHistogram()},
		lateness: newHistogram(), errors: map[string]int64{},
	}
}

func (m *meter) add(j *job, inOutage bool) {
	if j.kind.Count(&m.totals); m.groups != nil {
		j.kind.Count(&m.groups[j.group].Totals)
	}
	record(m.lateness, j.began-j.Due)
	switch j.kind {
	case conform.Admitted:
		m.admitted.add(j)
	case conform.Rejected:
		m.rejected.add(j)
	case conform.Unauthorized:
	case conform.Unknown:
		if inOutage {
			m.errors[duringEvent]++
		} else if j.failure != send.Interrupted {
			m.errors[errorKind(j)]++
		}
	}
}

func (l latencies) add(j *job) {
	record(l.due, j.Received-j.Due)
	record(l.begun, j.Received-j.began)
}

// duringEvent is the kind of the errors that an event of the scenario may explain.
const duringEvent = "event"

// statusKinds are the kinds of error that come with a response.
var statusKinds = []string{"5xx", "401", "403", "3xx", "cached", duringEvent}

func errorKind(j *job) string {
	switch class := j.Status / 100; {
	case j.failure != "":
		return string(j.failure)
	case j.Status == http.StatusUnauthorized || j.Status == http.StatusForbidden:
		return fmt.Sprint(j.Status)
	case class == 3 || class == 5:
		return fmt.Sprint(class, "xx")
	case class == 2 && !j.request.Ticket.Unauthorized:
		return "cached"
	}
	return string(send.Other)
}

// failures counts the errors that no event explains.
func (m *meter) failures() (n int64) {
	for _, count := range m.errors {
		n += count
	}
	return n - m.errors[duringEvent]
}

func describe(h *hdrhistogram.Histogram) evidence.Latency {
	at := func(percent float64) evidence.Micros { return evidence.Micros(h.ValueAtPercentile(percent)) }
	return evidence.Latency{Count: h.TotalCount(), P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: at(100)}
}
