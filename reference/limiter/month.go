package limiter

import "time"

// The calendar repeats after 400 years.
const (
	cycleMonths      = 400 * 12
	cycleLength Time = 146_097 * 86_400 * Second
)

// monthStarts spares each decision the arithmetic of dates, which takes longer than the rest.
var monthStarts = func() (starts [cycleMonths + 1]Time) {
	for i := range starts {
		starts[i] = At(time.Date(1970, time.Month(1+i), 1, 0, 0, 0, 0, time.UTC))
	}
	return starts
}()

// monthOf returns the UTC month that holds now. Its index is twelve times the year, plus the month.
func monthOf(now Time) (index int64, start, end Time) {
	cycle := now / cycleLength
	if now < cycle*cycleLength {
		cycle--
	}
	base := cycle * cycleLength
	i := (now - base) / (cycleLength / cycleMonths) // which is off by at most one
	if now-base < monthStarts[i] {
		i--
	} else if now-base >= monthStarts[i+1] {
		i++
	}
	return 1970*12 + 1 + int64(cycle*cycleMonths+i), base + monthStarts[i], base + monthStarts[i+1]
}
