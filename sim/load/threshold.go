package load

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/send"
)

// A Threshold is a bound that a figure of the run must keep to.
type Threshold struct {
	text string
	// subject is admitted, rejected, latency, lateness, errors or rate, and detail a
	// kind of error. percentile is set for a time.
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
	subjects      = []string{"admitted", "rejected", "latency", "lateness", "errors", "rate"}
)

// ParseThreshold reads such forms as admitted.p99<50ms, errors<1% and rate>=900/s.
func ParseThreshold(text string) (Threshold, error) {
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
	case t.subject == "errors", t.detail == "" && t.subject != "latency" && t.subject != "lateness":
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
		var rate Rate
		if err := rate.Set(text); err != nil || rate == Max {
			return errors.New("the bound is not a rate; write one such as 900/s, or 99% of the rate asked")
		}
		t.bound = float64(rate)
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

func (f *referee) boundsErrors() bool {
	return slices.ContainsFunc(f.Thresholds, func(t Threshold) bool { return t.subject == "errors" && t.detail == "" && t.below })
}

// applyThresholds adds a check for each, and lets it bear on the verdict.
func (f *referee) applyThresholds(r *evidence.Result) {
	for _, t := range f.Thresholds {
		c := evidence.Check{Name: "threshold:" + t.text, Outcome: evidence.Undecided, Detail: "the run stopped first"}
		if !f.history.Interrupted && f.guard.fit {
			c.Outcome, c.Detail = f.weigh(&t, r.Load)
		}
		switch r.Checks = append(r.Checks, c); {
		case c.Outcome == evidence.Failed && r.Verdict != evidence.Fail:
			r.Verdict, r.Summary = evidence.Fail, strings.TrimSpace(fmt.Sprintf("The threshold %s is broken: %s. %s", t.text, c.Detail, f.history.Stopped))
		case c.Outcome == evidence.Undecided && r.Verdict == evidence.Pass:
			r.Verdict, r.Summary = evidence.Inconclusive, fmt.Sprintf("The target follows the policy, but the threshold %s is undecided: %s.", t.text, c.Detail)
		}
	}
}

// weigh never fails a threshold on the target for what the generator did.
func (f *referee) weigh(t *Threshold, l *evidence.Load) (evidence.Outcome, string) {
	// fair is the value with the generator's own part left out.
	var value, fair float64
	var detail string
	switch m := f.meter; {
	case t.percentile > 0:
		times := m.times(t.subject)
		if times.due.TotalCount() == 0 {
			return evidence.Undecided, "there was no such request"
		}
		value, fair = float64(times.due.ValueAtPercentile(t.percentile)), float64(times.begun.ValueAtPercentile(t.percentile))
		detail = fmt.Sprint("it is ", evidence.Micros(value))
	case t.subject == "rate" && t.share && f.Rate == Max:
		return evidence.Undecided, "--rate max asks for no rate to take a share of; write a rate such as 900/s"
	case t.subject == "rate":
		if value, fair, detail = l.Reached, l.Asked, fmt.Sprintf("it is %.1f/s", l.Reached); t.share {
			value, fair = 100*l.Reached/l.Asked, 100
		}
		if !l.Behind {
			fair = value
		}
	default:
		count, own := m.count(t)
		scale := 1.0
		if t.share {
			scale = 100 / float64(m.totals.Requests)
		}
		value, fair, detail = float64(count)*scale, float64(count-own)*scale, fmt.Sprintf("it is %d of %d requests", count, m.totals.Requests)
	}
	switch {
	case t.holds(value):
		return evidence.Passed, detail
	case t.holds(fair):
		return evidence.Undecided, detail + ", but only through the generator's own delays or limits"
	}
	return evidence.Failed, detail
}

func (m *meter) times(subject string) latencies {
	switch subject {
	case "admitted":
		return m.admitted
	case "rejected":
		return m.rejected
	case "lateness":
		return latencies{m.lateness, m.lateness}
	}
	both := func(a, b *hdrhistogram.Histogram) *hdrhistogram.Histogram {
		h := newHistogram()
		h.Merge(a)
		h.Merge(b)
		return h
	}
	return latencies{both(m.admitted.due, m.rejected.due), both(m.admitted.begun, m.rejected.begun)}
}

// count returns the requests that a threshold is on, and those of them that are
// the generator's own doing.
func (m *meter) count(t *Threshold) (count, own int64) {
	switch {
	case t.subject == "admitted":
		return m.totals.Admitted, 0
	case t.subject == "rejected":
		return m.totals.Rejected, 0
	case t.detail != "":
		return m.errors[t.detail], 0
	}
	return m.failures(), m.errors[string(send.Local)]
}
