package limiter

import (
	"testing"
	"time"
)

func TestMonthsAreThoseOfTheCalendar(t *testing.T) {
	for first := time.Date(1500, 1, 1, 0, 0, 0, 0, time.UTC); first.Year() < 2900; first = first.AddDate(0, 1, 0) {
		from, to := At(first), At(first.AddDate(0, 1, 0))
		for _, now := range []Time{from, (from + to) / 2, to - 1} {
			if index, start, end := monthOf(now); index != int64(first.Year())*12+int64(first.Month()) || start != from || end != to {
				t.Fatalf("at %s: month %d, from %s to %s", now.UTC(), index, start.UTC(), end.UTC())
			}
		}
	}
}
