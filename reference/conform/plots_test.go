package conform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

func TestUsageIsWhatWasSurelyAdmittedInOneWindow(t *testing.T) {
	strict := loadPolicy(t, loadRules["log"], 50, "")
	for served, want := range map[int]int64{50: 50, 60: 60} {
		history := traffic{requests: 9000, gap: 400, caller: func(seq int) int { return seq % 3 }, served: always(loadPolicy(t, loadRules["log"], served, ""))}.play()
		for _, r := range []*evidence.Result{conform.Judge(strict, history, conform.Options{}), stream(strict, history).Result()} {
			p := r.Rules[0].Peak
			if p.Admitted != want || slices.Max(p.Usage) != want || p.Limit != 50 || p.Window != evidence.Second || p.Sampled || len(p.Usage) != len(r.Timeline.Admitted) {
				t.Errorf("a log of %d has the peak %+v", served, p)
			}
		}
	}
}

func TestUsageFallsAsTheWindowMovesOn(t *testing.T) {
	p := loadPolicy(t, loadRules["log"], 50, "")
	history := traffic{requests: 21, gap: 1000, caller: hot, served: always(p)}.play()
	history.Exchanges[20].Sent, history.Exchanges[20].Received = 2*evidence.Second, 2*evidence.Second
	r := conform.Judge(p, history, conform.Options{})
	for at, want := range map[evidence.Micros]int64{900_000: 20, 1_100_000: 0, 2_000_000: 1} {
		if got := r.Rules[0].Peak.Usage[at/r.Timeline.Step]; got != want {
			t.Errorf("at %s the usage is %d, want %d", at, got, want)
		}
	}
}

func TestUsageOfManyCountersIsSampled(t *testing.T) {
	p := loadPolicy(t, loadRules["log"], 50, "")
	history := traffic{requests: 2000, gap: 100, caller: func(seq int) int { return seq % 1000 }, served: always(p)}.play()
	if peak := conform.Judge(p, history, conform.Options{}).Rules[0].Peak; !peak.Sampled || peak.Admitted != 2 {
		t.Errorf("got %+v", peak)
	}
}

func TestAWaitIsPlottedInEveryUnit(t *testing.T) {
	const source = "identify: {ip: {header: X-Forwarded-For}}\nheaders: {Retry-After: {value: retry-after, as: %s}}\n" +
		"rules: [{name: r, by: [ip], per: 3s, limit: 5, algorithm: sliding-log}]"
	for _, unit := range []string{"seconds", "epoch", "http-date"} {
		p := policytest.Parse(t, fmt.Sprintf(source, unit))
		for _, skew := range []time.Duration{0, 700 * time.Millisecond, -time.Hour} {
			history := traffic{requests: 200, gap: 30_000, caller: hot, served: always(p), skew: func(int) time.Duration { return skew }}.play()
			bands := conform.Judge(p, history, conform.Options{}).Bands
			if len(bands) != 1 || bands[0].Unit != "seconds" || bands[0].Absolute != (unit != "seconds") || len(bands[0].Samples) < 100 {
				t.Fatalf("%s, %s out: got %+v", unit, skew, bands)
			}
			for _, s := range bands[0].Samples {
				if s.Violation || s.Value < s.Low || s.Value > s.High || s.High-s.Low > 1.001 || s.Value < -1 || s.Value > 5 {
					t.Fatalf("%s, %s out: got %+v", unit, skew, s)
				}
			}
		}
	}
}

func TestAnEarlyInstantIsPlottedBelowTheTrueWait(t *testing.T) {
	const source = "identify: {ip: {header: X-Forwarded-For}}\nheaders: {Reset: {value: reset, as: epoch, round: up}}\n" +
		"rules: [{name: r, by: [ip], per: 3s, limit: 5, algorithm: fixed-window, align: first-request}]"
	early := policytest.Parse(t, strings.Replace(source, "round: up", "round: down", 1))
	history := traffic{requests: 200, gap: 70_000, caller: hot, served: always(early)}.play()
	bands := conform.Judge(policytest.Parse(t, source), history, conform.Options{}).Bands
	if len(bands) != 1 || !slices.ContainsFunc(bands[0].Samples, func(s evidence.Sample) bool { return s.Violation && s.Value < s.Low }) {
		t.Errorf("got %+v", bands)
	}
}

func TestAViolationOnALateCounterIsPlotted(t *testing.T) {
	p := loadPolicy(t, loadRules["log"], 50, "")
	history := traffic{requests: 100, gap: 5000, caller: func(seq int) int { return seq }, served: always(p)}.play()
	history.Exchanges[90].Header["Remaining"] = []string{"7"}
	if band := conform.Judge(p, history, conform.Options{}).Bands[0]; !band.Samples[0].Violation || band.Samples[0].Value != 7 {
		t.Errorf("got %+v", band)
	}
}

func TestAFloodOfRefusalsLeavesTheCountdownInThePlot(t *testing.T) {
	p := loadPolicy(t, loadRules["first"], 10, "")
	band := conform.Judge(p, traffic{requests: 3000, gap: 2000, caller: hot, served: always(p)}.play(), conform.Options{}).Bands[0]
	if fives := slices.DeleteFunc(band.Samples, func(s evidence.Sample) bool { return s.Value != 5 }); len(fives) != 6 || band.Seen != 3000 {
		t.Errorf("%s is 5 in %d of six windows, and has %d values", band.Header, len(fives), band.Seen)
	}
}

func TestAnOutageIsDrawnApartFromItsRecovery(t *testing.T) {
	p := loadPolicy(t, loadRules["log"], 50, "")
	history := traffic{requests: 100, gap: 1000, caller: hot, served: always(p)}.play()
	history.Outages = []evidence.Outage{
		{Possible: evidence.Span{From: 10, To: 50}, Certain: evidence.Span{From: 15, To: 30}}, {Possible: evidence.Span{From: 70, To: 90}},
	}
	if got := conform.Judge(p, history, conform.Options{}).Timeline; fmt.Sprint(got.Outages, got.Unjudged) != "[{10µs 30µs}] [{30µs 50µs} {70µs 90µs}]" {
		t.Errorf("got %v and %v", got.Outages, got.Unjudged)
	}
}
