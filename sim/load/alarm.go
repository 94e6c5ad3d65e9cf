package load

import "time"

// An alarm wakes the pacer. It may be set again while the pacer waits.
type alarm interface {
	set(after time.Duration)
	wait()
	close()
}

type timerAlarm struct{ *time.Timer }

func newTimerAlarm() alarm { return timerAlarm{time.NewTimer(never)} }

func (a timerAlarm) set(after time.Duration) { a.Reset(after) }

func (a timerAlarm) wait() { <-a.C }

func (a timerAlarm) close() { a.Stop() }
