package policies

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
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
	rest := strings.ToLower(string(text))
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
		if term == nil || unitNamed(term[2]) == 0 || term[1] == "" && !first {
			return errNoDuration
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
		return err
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
	*l = Limit(count)
	return err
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
func (Rounding) Choices() []string { return choices(RoundUp, RoundDown, RoundNearest) }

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
