package wire

import (
	"errors"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A Notation is how one header writes instants.
type Notation struct {
	Unit     policies.Unit
	Round    policies.Rounding
	Decimals int
}

// seconds is how a body writes them.
var seconds = Notation{Unit: policies.AsSeconds, Round: policies.RoundUp}

// A unit writes and reads a value in microseconds. read is lenient: it returns
// what was probably meant, along with an error if the form is wrong.
type unit struct {
	whole limiter.Time
	write func(n Notation, value limiter.Time) string
	read  func(n Notation, text string) (limiter.Time, error)
}

// ErrUnreadable marks a value of which nothing can be made.
var ErrUnreadable = errors.New("cannot be read")

var errNegative = errors.New("is negative")

var units = map[policies.Unit]unit{
	policies.AsSeconds:           number(limiter.Second),
	policies.AsEpoch:             number(limiter.Second),
	policies.AsMilliseconds:      number(limiter.Millisecond),
	policies.AsEpochMilliseconds: number(limiter.Millisecond),
	policies.AsDuration: {
		limiter.Millisecond,
		func(_ Notation, value limiter.Time) string { return value.Duration().String() },
		func(_ Notation, text string) (limiter.Time, error) {
			d, err := time.ParseDuration(text)
			if err != nil {
				return 0, ErrUnreadable
			}
			if d < 0 {
				err = errNegative
			}
			return limiter.Length(d), err
		},
	},
	policies.AsHTTPDate: {
		limiter.Second,
		func(_ Notation, value limiter.Time) string { return value.UTC().Format(http.TimeFormat) },
		func(_ Notation, text string) (limiter.Time, error) {
			t, err := http.ParseTime(text)
			if err == nil {
				return limiter.At(t), nil
			}
			if t, err = time.Parse(time.RFC1123, text); err != nil {
				return 0, ErrUnreadable
			}
			return limiter.At(t), errors.New("is not an HTTP date, which ends in GMT")
		},
	},
	policies.AsRFC3339: {
		limiter.Second,
		func(_ Notation, value limiter.Time) string { return value.UTC().Format(time.RFC3339Nano) },
		func(_ Notation, text string) (limiter.Time, error) {
			t, err := time.Parse(time.RFC3339, text)
			if err != nil {
				return 0, ErrUnreadable
			}
			return limiter.At(t), nil
		},
	},
}

var decimal = regexp.MustCompile(`^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$`)

func number(whole limiter.Time) unit {
	return unit{
		whole,
		func(n Notation, value limiter.Time) string {
			if n.Decimals == 0 {
				return strconv.FormatInt(int64(value/whole), 10)
			}
			return strconv.FormatFloat(float64(value)/float64(whole), 'f', n.Decimals, 64)
		},
		func(n Notation, text string) (limiter.Time, error) {
			value, err := readNumber(text, n.Decimals > 0)
			const far = 1 << 60 // Beyond any real instant, and safe to add to.
			return limiter.Time(math.Round(max(min(value*float64(whole), far), -far))), err
		},
	}
}

func readNumber(text string, fractions bool) (float64, error) {
	if whole, err := strconv.ParseUint(text, 10, 63); err == nil {
		return float64(whole), nil
	}
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !decimal.MatchString(text):
		return 0, ErrUnreadable
	case strings.HasPrefix(text, "-"):
		return value, errNegative
	case !fractions:
		return value, errors.New("is not a whole number")
	}
	return value, nil
}

// Step is the smallest difference that the notation shows.
func (n Notation) Step() limiter.Time {
	return units[n.Unit].whole / limiter.Time(math.Pow10(n.Decimals))
}

// Rounded returns a wait, or an instant if the unit is absolute, as it is shown.
func (n Notation) Rounded(value limiter.Time) limiter.Time {
	step := n.Step()
	return (max(value, 0) + limiter.Time(n.Round.Bias(int64(step)))) / step * step
}

// Unrounded returns the least and the greatest value that are shown as this one.
func (n Notation) Unrounded(shown limiter.Time) (least, greatest limiter.Time) {
	least = shown - limiter.Time(n.Round.Bias(int64(n.Step())))
	return least, least + n.Step() - 1
}

// Write returns the text for a wait, or an instant if the unit is absolute.
func (n Notation) Write(value limiter.Time) string { return units[n.Unit].write(n, n.Rounded(value)) }

// Read is the inverse of Write. Unless the error is ErrUnreadable, the value is
// what was probably meant.
func (n Notation) Read(text string) (limiter.Time, error) { return units[n.Unit].read(n, text) }
