package policies

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Duration is a length of time, in whole microseconds.
type Duration time.Duration

var (
	errNoDuration = errors.New("is not a length of time; write one such as 500ms, 30s, 1m, 2h or 1d")
	bareNumber    = regexp.MustCompile(`^\d*\.?\d+$`)
	durationTerm  = regexp.MustCompile(`^(\d{1,18}(?:\.\d{1,9})?|\.\d{1,9})? *([a-zµ]+) *`)
	durationUnits = []struct {
		length time.Duration
		names  string
	}{
		{7 * day, "w week weeks"},
		{day, "d day days"},
		{time.Hour, "h hr hrs hour hours"},
		{time.Minute, "m min mins minute minutes"},
		{time.Second, "s sec secs second seconds"},
		{time.Millisecond, "ms millisecond milliseconds"},
		{time.Microsecond, "us µs"},
	}
)

// UnmarshalText reads such forms as 500ms, 1h30m, 1d, "2 minutes" and "minute".
func (d *Duration) UnmarshalText(text []byte) error {
	const longest = 100
	rest := yamlfile.Ungroup(strings.ToLower(string(text)))
	switch {
	case len(rest) > longest:
		return errNoDuration
	case rest == "0":
		rest = "0s"
	case bareNumber.MatchString(rest):
		return fmt.Errorf("has no unit; write %ss for seconds, or use ms, m, h or d", rest)
	case strings.HasSuffix(string(text), "M") && !strings.HasSuffix(rest, "mm"):
		return errors.New("could be minutes or months; write m or month")
	}
	total := new(big.Rat)
	for first := true; first || rest != ""; first = false {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || term[1] == "" && !first {
			return errNoDuration
		}
		if slices.Contains([]string{"mo", "month", "months"}, term[2]) {
			return errors.New("has no one length, as months differ; write days, such as 30d or 31d")
		}
		if unitNamed(term[2]) == 0 {
			return misspelt(errNoDuration, term[2], "millisecond", "second", "minute", "hour", "day", "week")
		}
		number := big.NewRat(1, 1)
		if term[1] != "" {
			number.SetString(term[1])
		}
		total.Add(total, number.Mul(number, big.NewRat(unitNamed(term[2]).Microseconds(), 1)))
		rest = rest[len(term[0]):]
	}
	switch {
	case !total.IsInt():
		return errors.New("is finer than a microsecond; round it")
	case total.Cmp(big.NewRat(MaxDuration.Microseconds(), 1)) > 0:
		return errors.New("is over ten years; write a shorter time")
	}
	*d = Duration(time.Duration(total.Num().Int64()) * time.Microsecond)
	return nil
}

func unitNamed(name string) time.Duration {
	for _, unit := range durationUnits {
		if strings.Contains(" "+unit.names+" ", " "+name+" ") {
			return unit.length
		}
	}
	return 0
}

// String gives the largest unit that holds d exactly: 1m, 90s, 1d.
func (d Duration) String() string {
	for _, unit := range durationUnits[1:] {
		if d != 0 && time.Duration(d)%unit.length == 0 {
			name, _, _ := strings.Cut(unit.names, " ")
			return fmt.Sprint(int64(time.Duration(d)/unit.length), name)
		}
	}
	return time.Duration(d).String()
}

// A Period is a Duration, or the UTC month.
type Period struct {
	// Length is that of the longest month, if Month is set.
	Length time.Duration
	Month  bool
}

// UnmarshalText reads a Duration of at least a millisecond, or "month".
func (p *Period) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.ReplaceAll(string(text), " ", "")) {
	case "month", "1month", "1mo":
		*p = Period{Length: 31 * day, Month: true}
		return nil
	}
	var d Duration
	if err := d.UnmarshalText(text); err != nil {
		return misspelt(err, string(text), "month")
	}
	if time.Duration(d) < time.Millisecond {
		return errors.New("is too short a period; write 1ms or more")
	}
	*p = Period{Length: time.Duration(d)}
	return nil
}

func (p Period) String() string {
	if p.Month {
		return "month"
	}
	return Duration(p.Length).String()
}
