package scenarios

import (
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// A Rate is an exact number of requests in an exact time.
type Rate struct{ count, micros int64 }

var ratePattern = regexp.MustCompile(`(?i)^([1-9]\d{0,2}(?:,\d{3}){1,3}|\d{1,12}(?:\.\d{1,6})?|\.\d{1,6}) *(?:/|per ) *(.+)$`)

// UnmarshalText reads such forms as 12/s, 60/min, 0.5/s, 3/7s and "5 per hour".
func (r *Rate) UnmarshalText(text []byte) error {
	parts := ratePattern.FindStringSubmatch(string(text))
	if parts == nil {
		return errors.New("is not a rate; write a count and a time, such as 12/s, 60/min, 0.5/s or 3/7s")
	}
	var per policies.Duration
	if err := per.UnmarshalText([]byte(parts[2])); err != nil {
		return fmt.Errorf("ends in a time that %w", err)
	}
	count, _ := new(big.Rat).SetString(strings.ReplaceAll(parts[1], ",", "")) // The pattern lets only numbers through.
	if count.Sign() == 0 || per == 0 {
		return errors.New("holds a zero; write a count and a time above 0")
	}
	gap := new(big.Rat).Quo(big.NewRat(time.Duration(per).Microseconds(), 1), count)
	if !gap.Num().IsInt64() || gap.Cmp(big.NewRat(policies.MaxDuration.Microseconds(), 1)) > 0 {
		return errors.New("is too slow or too fine a rate; write a whole count in up to ten years")
	}
	*r = Rate{count: gap.Denom().Int64(), micros: gap.Num().Int64()}
	return nil
}

// gap is the mean time between requests, in microseconds.
func (r Rate) gap() float64 { return float64(r.micros) / float64(r.count) }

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

// UnmarshalText reads RFC 3339, which lets a space stand for the T.
func (i *Instant) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(string(text)), " ", "T", 1))
	switch {
	case err != nil:
		return errors.New("is not a date and time with a zone; write one such as 2026-01-01T12:00:00Z")
	case t.Year() < firstYear || t.Year() > lastYear:
		return fmt.Errorf("is out of range; write a year from %d to %d", firstYear, lastYear)
	}
	*i = Instant(t.UTC().Truncate(time.Microsecond))
	return nil
}

// An Offset is how far a clock is ahead of the true time, or behind if negative.
type Offset time.Duration

// UnmarshalText reads a policies.Duration, with or without a sign.
func (o *Offset) UnmarshalText(text []byte) error {
	length, behind := strings.CutPrefix(string(text), "-")
	if !behind {
		length = strings.TrimPrefix(length, "+")
	}
	var d policies.Duration
	if err := d.UnmarshalText([]byte(length)); err != nil {
		return err
	}
	if *o = Offset(d); behind {
		*o = -*o
	}
	return nil
}
