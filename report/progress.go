package report

import (
	"fmt"
	"io"
	"time"
)

// Progress says how far a long job has come: on one line of a terminal, or on a
// new line of a log now and then. A short job shows nothing.
type Progress struct {
	w           io.Writer
	terminal    bool
	began, next time.Time
	shown       bool
}

// NewProgress returns one whose clock starts at the first Show, so that setting up does
// not count toward the pace.
func NewProgress(w io.Writer) *Progress { return &Progress{w: w, terminal: isTerminal(w)} }

// Show takes the share of the job that is done. It may be called often.
func (p *Progress) Show(done float64) {
	now := time.Now()
	if p.began.IsZero() {
		p.began, p.next = now, now.Add(2*time.Second)
	}
	if now.Before(p.next) || done <= 0 || done >= 1 {
		return
	}
	left := time.Duration(min(now.Sub(p.began).Seconds()*(1-done)/done, 1e9)+1) * time.Second
	format, every := "%s\n", 10*time.Second
	if p.terminal {
		format, every = "\r%s\x1b[K", time.Second/4
	}
	fmt.Fprintf(p.w, format, fmt.Sprintf("%d%% done, about %s left; Ctrl-C gives the result so far", int(100*done), left))
	p.next, p.shown = now.Add(every), true
}

// Close clears the line of a terminal.
func (p *Progress) Close() {
	if p.terminal && p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
