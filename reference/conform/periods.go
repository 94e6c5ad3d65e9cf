package conform

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// unitSlips are the ratios between the units that a period is written in.
var unitSlips = []float64{60, 1000, 3600}

// usualPeriods are those that a target most often runs with, where the policy says another.
var usualPeriods = []time.Duration{time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 15 * time.Minute, time.Hour, 24 * time.Hour}

// otherPeriods lists, in order, the periods that the target may have, the policy's among them.
func (d *diagnosis) otherPeriods() []time.Duration {
	l := d.tally.limit
	all := append(slices.Clone(usualPeriods), l.Per.Length)
	for _, ratio := range append([]float64{1.05, 1.1, 1.2, 1.25, 1.5, 2, 3, 4, 10}, unitSlips...) {
		all = append(all, time.Duration(float64(l.Per.Length)*ratio), time.Duration(float64(l.Per.Length)/ratio))
	}
	if earning := earning(l); d.toldLonger() && earning > 0 { // A caller that has just spent all is told the whole wait.
		all = append(all, time.Duration(float64(l.Per.Length)*float64(d.promised)/float64(earning)).Round(time.Second))
	}
	for i := range all {
		all[i] = all[i].Round(time.Millisecond)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// tryPeriod returns how another period fares: its flaw, or else its fit. Neither, if there can be no such period.
func (d *diagnosis) tryPeriod(per time.Duration) (*flaw, []fit) {
	t := theory{check: CheckRefill, period: per, settings: []string{fmt.Sprint("per=", policies.Duration(per))}}
	if blurs := 10 * d.proof.tolerance.Duration(); d.tally.limit.Bucket == nil && per < blurs { // So short a window fits anything.
		return nil, nil
	}
	p := d.try(t)
	switch {
	case p == nil:
		return nil, nil
	case p.broken():
		return d.first(p, ""), nil
	}
	return nil, []fit{{t, p}}
}

// fittingPeriods returns those that fit, in order. A bucket or a log admits less
// as its period grows, so the search goes on between one too short and one too long.
func (d *diagnosis) fittingPeriods() (fits []fit) {
	const halvings = 6
	var short, long time.Duration
	note := func(per time.Duration) {
		f, found := d.tryPeriod(per)
		switch fits = append(fits, found...); {
		case f == nil:
		case f.kind == tooFew:
			short = per
		case long == 0 || per < long:
			long = per
		}
	}
	for _, per := range d.otherPeriods() {
		note(per)
	}
	for i := 0; i < halvings && fits == nil && d.tally.limit.Window == nil && 0 < short && short < long; i++ {
		note(((short + long) / 2).Round(time.Millisecond))
	}
	return slices.DeleteFunc(fits, func(f fit) bool { return f.period == d.tally.limit.Per.Length })
}

// fitPeriod returns the one cause that is a wrong period, if any fits.
func (d *diagnosis) fitPeriod() []fit {
	// Any long period fits a count that never expires, so only the target's own word sets them apart.
	_, endless := d.tryPeriod(slices.Max(d.otherPeriods()))
	if d.tally.limit.Per.Month || endless != nil && !d.toldLonger() {
		return nil
	}
	fits, stated := d.witnessed(d.fittingPeriods(), statesTime)
	if stated && len(fits) > 1 {
		fits, _ = d.witnessed(fits, func(h *wire.Header) bool { return states(h, policies.QWindow) })
	}
	if len(fits) == 0 || !stated && (endless != nil || !d.tally.recovered) { // Nothing has shown any period.
		return nil
	}
	cause := fits[len(fits)/2]
	cause.message, cause.hint = d.describePeriod(fits[0].period, cause.period, fits[len(fits)-1].period)
	return []fit{cause}
}

// describePeriod is given the shortest, the middle and the longest of the periods that fit.
func (d *diagnosis) describePeriod(shortest, middle, longest time.Duration) (message, hint string) {
	l := d.tally.limit
	ratio, pinned := float64(middle)/float64(l.Per.Length), float64(longest) < 1.3*float64(shortest)
	switch slower := shortest > l.Per.Length; {
	case pinned && l.Bucket == nil:
		message = fmt.Sprintf("The window is about %s long, not %s.", policies.Duration(middle), l.Per)
	case pinned && ratio > 5:
		message = fmt.Sprintf("The bucket gains about %d per %s, not %[1]d per %[3]s.", l.Limit, policies.Duration(middle), l.Per)
	case pinned:
		message = fmt.Sprintf("The bucket gains about %s per %s, not %d.", twoDigits(float64(l.Limit)/ratio), l.Per, l.Limit)
	case l.Bucket != nil:
		message = fmt.Sprintf("The bucket gains %s than %d per %s.", map[bool]string{true: "less", false: "more"}[slower], l.Limit, l.Per)
	case slower && d.toldLonger():
		message = fmt.Sprintf("The window is longer than %s: a refused caller is told to wait up to %s.", l.Per, policies.Duration(d.promised.Duration().Round(time.Second)))
	default:
		message = fmt.Sprintf("The window is %s than %s.", map[bool]string{true: "longer", false: "shorter"}[slower], l.Per)
	}
	if pinned && (ratio > 5 || ratio < 0.2) || d.toldLonger() && ratio > 5 {
		hint = fmt.Sprintf("The target may have its period in the wrong unit. If it is meant to run with another, pass --set %s.per=%s.",
			d.rule, cmp.Or(map[bool]string{true: policies.Duration(middle).String()}[pinned], "PERIOD"))
	}
	if hint == "" && ratio > 1 && l.Bucket == nil && l.CountRejections && l.Rule.Algorithm != policies.FixedWindow {
		hint = "As this rule counts rejections, a count that each request renews would look the same."
	}
	return message, hint
}

// twoDigits writes a rate no more finely than it is known.
func twoDigits(rate float64) string {
	if rate >= 10 {
		return fmt.Sprintf("%.0f", rate)
	}
	return fmt.Sprintf("%.2g", rate)
}

// toldLonger reports a promised wait that the policy's period is far too short for.
func (d *diagnosis) toldLonger() bool { return d.promised > 2*earning(d.tally.limit)+limiter.Second }
