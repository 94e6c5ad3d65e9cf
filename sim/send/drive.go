// Package send makes HTTP requests through vegeta so that one exchange is one
// decision: nothing is sent twice, no redirect is followed, no cookie is kept, and
// whatever a target does, an exchange ends in bounded time and memory.
package send

import (
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// Drive has a vegeta Attacker do each job that next gives, on at most so many
// workers at once. next is called from one goroutine, and may wait. Drive returns
// once next has no more, and every job is done.
func Drive[J any](workers int, next func() (J, bool), do func(J)) {
	d := &driver[J]{next: next, do: do, jobs: make(chan J, workers+1)}
	attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: d}), vegeta.Workers(1), vegeta.MaxWorkers(uint64(workers)))
	for range attacker.Attack(func(*vegeta.Target) error { return nil }, d, 0, "") { // Each job keeps its own result.
	}
}

// A driver is the attacker's Pacer, which lets a hit go for each job, and its
// RoundTripper, which does a job in place of the hit's own request. A Target could
// not carry one, and a Result could not say when it left.
type driver[J any] struct {
	next func() (J, bool)
	do   func(J)
	jobs chan J
}

// Pace implements vegeta.Pacer. It does its own waiting, since the attacker's
// cannot be interrupted.
func (d *driver[J]) Pace(time.Duration, uint64) (wait time.Duration, stop bool) {
	job, more := d.next()
	if more {
		d.jobs <- job
	}
	return 0, !more
}

// Rate implements vegeta.Pacer.
func (*driver[J]) Rate(time.Duration) float64 { return 0 }

var jobDone = &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}

// RoundTrip implements http.RoundTripper.
func (d *driver[J]) RoundTrip(*http.Request) (*http.Response, error) {
	d.do(<-d.jobs)
	return jobDone, nil
}
