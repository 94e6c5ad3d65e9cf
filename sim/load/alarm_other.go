//go:build !linux

package load

func newAlarm(bool) alarm { return newTimerAlarm() }
