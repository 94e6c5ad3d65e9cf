package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/scenarios/replay"
)

// A Rate is an exact number of requests in an exact time.
type Rate struct{ count, micros int64 }

var ratePattern = regexp.MustCompile(`(?i)^(\d{1,12}(?:\.\d{1,6})?|\.\d{1,6}) *(?:(?:r|reqs?|requests?)? *(?:/|per ) *(.+)|[rq]p([smhd]))$`)

// UnmarshalText reads such forms as 12/s, 60/min, 0.5/s, 3/7s, "5 per hour", 10r/s and 500rps.
func (r *Rate) UnmarshalText(text []byte) error {
	parts := ratePattern.FindStringSubmatch(yamlfile.Ungroup(string(text)))
	if parts == nil {
		return errors.New("is not a rate; write a count and a time, such as 12/s, 60/min, 0.5/s or 3/7s")
	}
	var per policies.Duration
	if err := per.UnmarshalText([]byte(parts[2] + strings.ToLower(parts[3]))); err != nil {
		return fmt.Errorf("ends in a time that %w", err)
	}
	count, _ := new(big.Rat).SetString(parts[1]) // The pattern lets only numbers through.
	if per == 0 {
		return errors.New("ends in no time at all; write a time above 0")
	}
	if count.Sign() == 0 {
		*r = Rate{micros: 1}
		return nil
	}
	gap := new(big.Rat).Quo(big.NewRat(time.Duration(per).Microseconds(), 1), count)
	if !gap.Num().IsInt64() || gap.Cmp(big.NewRat(policies.MaxDuration.Microseconds(), 1)) > 0 {
		return errors.New("is too slow or too fine a rate; write a whole count in up to ten years")
	}
	*r = Rate{count: gap.Denom().Int64(), micros: gap.Num().Int64()}
	return nil
}

// PerSecond is the number of requests in one second.
func (r Rate) PerSecond() float64 { return r.density() * float64(time.Second/time.Microsecond) }

// gap is the mean time between requests, in microseconds.
func (r Rate) gap() float64 { return float64(r.micros) / float64(r.count) }

// density is the number of requests in one microsecond.
func (r Rate) density() float64 { return float64(r.count) / float64(r.micros) }

// A Number is not negative, and may have a fraction.
type Number float64

var numberPattern = regexp.MustCompile(`^(\d{1,12}(?:\.\d{1,12})?|\.\d{1,12}) *(%|ppm|)$`)

// UnmarshalText reads such forms as 3, 1.1, 20% and 50ppm.
func (n *Number) UnmarshalText(text []byte) error {
	parts := numberPattern.FindStringSubmatch(strings.ToLower(string(text)))
	if parts == nil {
		return errors.New("is not a number of 0 or more; write one such as 3, 1.1 or 20%")
	}
	value, err := strconv.ParseFloat(parts[1]+map[string]string{"%": "e-2", "ppm": "e-6"}[parts[2]], 64)
	*n = Number(value)
	return err
}

// A Drift is the share of passing time that a clock gains, or loses if negative.
type Drift float64

// UnmarshalText reads such forms as 50ppm and -0.1%.
func (d *Drift) UnmarshalText(text []byte) error {
	var size Number
	digits, sign := cutSign(text)
	if size.UnmarshalText(digits) != nil || size > 0.5 || size > 0 && !strings.ContainsAny(string(digits), "%mM") {
		return errors.New("is not a drift of up to 50%; write one with its unit, such as 50ppm or -0.1%")
	}
	*d = Drift(size) * Drift(sign)
	return nil
}

// Over is what the clock gains in a length of time, in whole microseconds.
func (d Drift) Over(length time.Duration) time.Duration {
	return time.Duration(math.Round(float64(length.Microseconds())*float64(d))) * time.Microsecond
}

func cutSign(text []byte) (rest []byte, sign int) {
	if rest, negative := bytes.CutPrefix(text, []byte("-")); negative {
		return rest, -1
	}
	return bytes.TrimPrefix(text, []byte("+")), 1
}

// A Request is a method, and a path that may have a query.
type Request struct {
	Method policies.Method
	URL    url.URL
}

// UnmarshalText reads such forms as "POST /v1/things". A path alone is a GET.
func (r *Request) UnmarshalText(text []byte) error {
	words := strings.Fields(string(text))
	if len(words) == 1 {
		words = []string{"GET", words[0]}
	}
	if len(words) == 2 && r.Method.UnmarshalText([]byte(words[0])) == nil && strings.HasPrefix(words[1], "/") {
		if target, err := url.ParseRequestURI(words[1]); err == nil {
			r.URL = *target
			return nil
		}
	}
	return errors.New("is not a request; write a method and a path without a host, such as GET /v1/things")
}

// An Instant is a moment in UTC, in whole microseconds.
type Instant time.Time

// The years that a run may start in. Every clock then stays after the Unix
// epoch, and within the 53 bits that Redis counts exactly.
const firstYear, lastYear = 1990, 2199

// UnmarshalText reads a date and time as a log may write it, if it leaves no doubt.
func (i *Instant) UnmarshalText(text []byte) error {
	t, ok := replay.ParseInstant(string(text))
	switch {
	case !ok:
		return fmt.Errorf("is not a date and time with a zone; write one such as 2026-01-01T12:00:00Z, in a year from %d to %d", firstYear, lastYear)
	case t.Year() < firstYear || t.Year() > lastYear:
		return fmt.Errorf("is out of range; write a year from %d to %d", firstYear, lastYear)
	}
	*i = Instant(t)
	return nil
}

// An Offset is how far a clock is ahead of the true time, or behind if negative.
type Offset time.Duration

// UnmarshalText reads a policies.Duration, with or without a sign.
func (o *Offset) UnmarshalText(text []byte) error {
	var d policies.Duration
	length, sign := cutSign(text)
	err := d.UnmarshalText(length)
	*o = Offset(d) * Offset(sign)
	return err
}
