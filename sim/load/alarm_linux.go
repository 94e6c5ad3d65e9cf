package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A kernelAlarm is a timerfd. On Linux an idle Go program sleeps in whole
// milliseconds, but wakes at once for a file.
type kernelAlarm struct{ file *os.File }

// newAlarm is as fine as can be had if the clock is the real one.
func newAlarm(wallClock bool) alarm {
	if wallClock {
		if fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err == nil {
			return kernelAlarm{os.NewFile(uintptr(fd), "alarm")}
		}
	}
	return newTimerAlarm()
}

// set fails only once the alarm is closed, and then nobody waits.
func (a kernelAlarm) set(after time.Duration) {
	if raw, err := a.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.TimerfdSettime(int(fd), 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(after.Nanoseconds(), 1))}, nil) // 0 would disarm it.
		})
	}
}

func (a kernelAlarm) wait() {
	var expirations [8]byte
	_, _ = a.file.Read(expirations[:]) // The pacer looks at the clock whatever woke it.
}

func (a kernelAlarm) close() { a.file.Close() }
