package report

import (
	"fmt"
	"io"
	"time"

	"github.com/limitrig/limitrig/sim/load"
)

// Status says how a load run stands: on one line of a terminal, or on a new line
// of a log now and then.
type Status struct {
	*Progress
	last load.Status
}

// NewStatus has shown nothing yet.
func NewStatus(w io.Writer) *Status { return &Status{Progress: NewProgress(w)} }

// Show may be called often. The rate and the share are those since the last line.
func (s *Status) Show(now load.Status) {
	format, every := "%s\n", 5*time.Second
	if s.terminal {
		format, every = "\r%s\x1b[K", time.Second/2
	}
	passed, requests := now.Elapsed-s.last.Elapsed, now.Requests-s.last.Requests
	if passed < every*9/10 && (s.shown || passed < time.Second) {
		return
	}
	waiting := ""
	if now.Waiting > 0 {
		waiting = ", " + number(now.Waiting) + " waiting over 1s"
	}
	fmt.Fprintf(s.w, format, fmt.Sprintf("%s of %s: %s/s, %.1f%% rejected, %s%s, %s",
		now.Elapsed.Round(time.Second), now.Duration, number(int64(float64(requests)/passed.Seconds()+0.5)),
		percent(max(now.Rejected-s.last.Rejected, 0), requests), counted(now.Errors, "error"), waiting, counted(now.Findings, "finding")))
	s.last, s.shown = now, true
}
