package policies

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Limits on amounts. They keep every sum of times and counts exact in Redis,
// whose numbers have 53 bits.
const (
	MaxCount    = 1_000_000_000_000
	MaxDuration = 10 * 366 * day
)

const day = 24 * time.Hour

// A Limit is a count, or Unlimited. A limit of 0 admits nothing.
type Limit int64

// Unlimited switches a rule off.
const Unlimited Limit = -1

// UnmarshalText reads a whole number or "unlimited".
func (l *Limit) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "unlimited") {
		*l = Unlimited
		return nil
	}
	if count, per, isRate := strings.Cut(string(text), "/"); isRate {
		return fmt.Errorf("is a rate; write limit: %s and, on its own line, per: %s", strings.TrimSpace(count), strings.TrimSpace(per))
	}
	count, err := parseCount(string(text))
	if *l = Limit(count); err != nil {
		return misspelt(err, string(text), "unlimited")
	}
	return nil
}

func parseCount(text string) (int64, error) {
	count, err := yamlfile.ParseWhole(text)
	if count > MaxCount {
		return 0, fmt.Errorf("is over %d; write a smaller number", int64(MaxCount))
	}
	return count, err
}

// A Cost is what a request spends: the value of an attribute, or a fixed number.
type Cost struct {
	Attribute string
	Fixed     int64
}

// UnmarshalText reads a positive number or the name of an attribute.
func (c *Cost) UnmarshalText(text []byte) (err error) {
	if len(text) > 0 && !strings.ContainsAny(string(text[:1]), "-+.0123456789") {
		c.Attribute = string(text)
		return nil
	}
	if c.Fixed, err = parseCount(string(text)); err == nil && c.Fixed == 0 {
		return errors.New("would charge nothing; write 1 or more, or use charged-by")
	}
	return err
}

// Slack is an allowance on top of a capacity: a count, or a percentage of it.
type Slack struct {
	count   int64
	percent float64
}

// SlackOf returns a slack of so many requests.
func SlackOf(count int64) Slack { return Slack{count: count} }

// UnmarshalText reads such forms as 3 and 5%.
func (s *Slack) UnmarshalText(text []byte) (err error) {
	number, isPercent := strings.CutSuffix(string(text), "%")
	if !isPercent {
		s.count, err = parseCount(number)
		return err
	}
	if s.percent, err = strconv.ParseFloat(strings.TrimSpace(number), 64); err != nil || !(s.percent >= 0 && s.percent <= 1000) {
		return errors.New("is not a percentage from 0 to 1000; write one such as 5%")
	}
	return nil
}

// Of returns the slack on a capacity, rounded up.
func (s Slack) Of(capacity int64) int64 {
	return s.count + int64(math.Ceil(float64(capacity)*s.percent/100))
}

// Rounding says which way a fraction goes.
type Rounding string

// The ways to round.
const (
	RoundUp      Rounding = "up"
	RoundDown    Rounding = "down"
	RoundNearest Rounding = "nearest"
)

// Choices implements yamlfile.Enum.
func (Rounding) Choices() []string { return yamlfile.Choices(RoundUp, RoundDown, RoundNearest) }

// Bias is what to add before a division by unit, to round this way.
func (r Rounding) Bias(unit int64) int64 {
	switch r {
	case RoundDown:
		return 0
	case RoundNearest:
		return unit / 2
	default:
		return unit - 1
	}
}

// ParseCost reads a cost that a request gives, and reports whether it is a
// positive number.
func ParseCost(text string) (float64, bool) {
	if whole, err := yamlfile.ParseWhole(text); err == nil {
		return float64(whole), whole > 0
	}
	cost, _ := strconv.ParseFloat(text, 64) // 0 for what is no number, and infinite for one too large.
	return cost, cost > 0
}

// misspelt gives an error another remedy, if the text is nearly one of some words.
func misspelt(err error, text string, words ...string) error {
	if guess := yamlfile.Guess(text, words...); guess != "" {
		fault, _, _ := strings.Cut(err.Error(), ";")
		return errors.New(fault + "; " + guess)
	}
	return err
}
