package gauge

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/send"
)

// A Threshold is a bound that a figure of the run must keep to.
type Threshold struct {
	text string
	// subject is one of subjects, and detail a kind of error. percentile is set for a time.
	subject, detail string
	percentile      float64
	below, orEqual  bool
	// bound is a count, microseconds, requests a second, or if share a percentage.
	bound float64
	share bool
}

var (
	thresholdForm = regexp.MustCompile(`^([a-z]+?|p[\d.]+)(?:\.([a-z\d.]+))? *([<>])(=?) *(\S.*)$`)
	percentile    = regexp.MustCompile(`^(?:p(\d\d?(?:\.\d+)?)|max)$`)
	subjects      = []string{"admitted", "rejected", "latency", "headers", "lateness", "errors", "rate"}
)

// parseThreshold reads such forms as admitted.p99<50ms, errors<1% and rate>=900/s.
func parseThreshold(text string) (Threshold, error) {
	t := Threshold{text: strings.TrimSpace(text)}
	err := errors.New("write one such as 'admitted.p99<50ms', 'errors<1%' or 'rate>=99%', in quotes")
	if parts := thresholdForm.FindStringSubmatch(strings.ToLower(t.text)); parts != nil {
		t.subject, t.detail, t.below, t.orEqual = parts[1], parts[2], parts[3] == "<", parts[4] == "="
		if err = t.readFigure(); err == nil {
			err = t.readBound(parts[5])
		}
	}
	if err != nil {
		return t, fmt.Errorf("--threshold: %s: %w", yamlfile.Quote(text), err)
	}
	return t, nil
}

// ParseThresholds reads the values of --threshold.
func ParseThresholds(texts []string) (all []Threshold, _ error) {
	for _, text := range texts {
		t, err := parseThreshold(text)
		if all = append(all, t); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// MarshalText gives the threshold as it was written.
func (t Threshold) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// UnmarshalText reads it back.
func (t *Threshold) UnmarshalText(text []byte) (err error) {
	*t, err = parseThreshold(string(text))
	return err
}

// ParseRate reads such forms as 500/s, 60/min and 500, as requests a second.
func ParseRate(text string) (float64, error) {
	const most = 10_000_000
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "/s"
	}
	var rate scenarios.Rate
	if err := rate.UnmarshalText([]byte(text)); err != nil {
		return 0, fmt.Errorf("it %w", err)
	}
	if rate.PerSecond() <= 0 || rate.PerSecond() > most {
		return 0, fmt.Errorf("it is out of range; write a rate above 0 and up to %d/s", most)
	}
	return rate.PerSecond(), nil
}

func (t *Threshold) readFigure() error {
	if percentile.MatchString(t.subject) && t.detail == "" {
		t.subject, t.detail = "latency", t.subject
	}
	kinds := slices.Clone(statusKinds)
	for _, failure := range send.Failures {
		kinds = append(kinds, string(failure))
	}
	switch parts := percentile.FindStringSubmatch(t.detail); {
	case !slices.Contains(subjects, t.subject):
		return fmt.Errorf("there is no such figure; %s", yamlfile.Suggest(t.subject, subjects))
	case t.subject == "errors" && t.detail != "" && !slices.Contains(kinds, t.detail):
		return fmt.Errorf("there is no such kind of error; %s", yamlfile.Suggest(t.detail, kinds))
	case t.subject == "errors", t.detail == "" && slices.Contains([]string{"admitted", "rejected", "rate"}, t.subject):
	case t.subject == "rate":
		return errors.New("a rate has no parts; write one such as 'rate>=900/s'")
	case parts == nil:
		return fmt.Errorf("a time needs its percentile; write %s.p99, another up to p99.99, or %[1]s.max", t.subject)
	case parts[1] == "":
		t.percentile = 100
	default:
		t.percentile, _ = strconv.ParseFloat(parts[1], 64) // The pattern lets only numbers through.
		t.percentile = max(t.percentile, 1e-9)
	}
	return nil
}

func (t *Threshold) readBound(text string) (err error) {
	number, share := strings.CutSuffix(text, "%")
	switch {
	case t.percentile > 0:
		var d policies.Duration
		err, t.bound = d.UnmarshalText([]byte(text)), float64(time.Duration(d).Microseconds())
	case t.subject == "rate" && !share:
		if t.bound, err = ParseRate(text); err != nil {
			return errors.New("the bound is not a rate; write one such as 900/s, or 99% of the rate asked")
		}
	default:
		var n scenarios.Number
		if err = n.UnmarshalText([]byte(strings.TrimSpace(number))); err == nil && !share && float64(n) != float64(int64(n)) {
			err = errors.New("is not a whole count; write a share with its sign, such as 1%")
		}
		t.bound, t.share = float64(n), share
	}
	if err != nil {
		return fmt.Errorf("the bound %w", err)
	}
	return nil
}

func (t *Threshold) holds(value float64) bool {
	return value == t.bound && t.orEqual || value != t.bound && value < t.bound == t.below
}
