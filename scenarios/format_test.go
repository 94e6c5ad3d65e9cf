package scenarios

import (
	"encoding"
	"math"
	"os"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

func TestFilesOfTheFirstFormatSendWhatTheyDid(t *testing.T) {
	for name, want := range map[string]int{"version-1": 873, "version-1-sync": 300} {
		s, err := Load("testdata/" + name + ".yaml")
		check(t, err)
		p, err := s.LoadPolicy("")
		check(t, err)
		s, err = s.ReadLogs(t.Context(), nil, 1, p)
		check(t, err)
		if got := s.Arrivals(uint64(s.Seed)).Read(make([]Arrival, 10_000)); got != want {
			t.Errorf("%s makes %d calls, want %d", name, got, want)
		}
	}
}

func TestAMisspeltKeyIsCorrected(t *testing.T) {
	text, err := os.ReadFile("testdata/version-1.yaml")
	check(t, err)
	policytest.Misspell(t, string(text), func(text string) error {
		s, err := Parse(yamlfile.Source{File: "testdata/s.yaml", Data: []byte(text)})
		if err != nil {
			return err
		}
		p, err := s.LoadPolicy("")
		if err == nil {
			_, err = s.ReadLogs(t.Context(), nil, 1, p)
		}
		return err
	})
}

func TestRatesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{"20/s", "1,200/min", "1_200 per minute", "20r/s", "20 req/s", "20 requests per second", "20 RPS", "1200rpm", "72,000/h", "20,000/1,000s"} {
		var r Rate
		if err := r.UnmarshalText([]byte(text)); err != nil || r != (Rate{1, 50_000}) {
			t.Errorf("%s gave %v, %v", text, r, err)
		}
	}
}

// FuzzValues checks that each kind of value, once read, is in range.
func FuzzValues(f *testing.F) {
	for _, text := range []string{"1,000/min", "3/7s", ".5rps", "20%", "-50ppm", "POST /a?b", "2026-01-01 12:00:00+02:00", "-1h30m", "UTC+02:00"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		inRange := func(into encoding.TextUnmarshaler, value func() float64, least, most float64) {
			t.Helper()
			if into.UnmarshalText(text) == nil && (math.IsNaN(value()) || value() < least || value() > most) {
				t.Errorf("%q gave %v", text, value())
			}
		}
		var (
			rate    Rate
			number  Number
			drift   Drift
			instant Instant
			offset  Offset
			request Request
		)
		inRange(&rate, func() float64 { return rate.PerSecond() * 60 }, 0, math.MaxFloat64)
		inRange(&number, func() float64 { return float64(number) }, 0, 1e12)
		inRange(&drift, func() float64 { return float64(drift) }, -0.5, 0.5)
		inRange(&instant, func() float64 { return float64(time.Time(instant).Year()) }, firstYear, lastYear)
		inRange(&offset, func() float64 { return time.Duration(offset).Abs().Hours() }, 0, 10*366*24)
		if request.UnmarshalText(text) == nil && (request.URL.Host != "" || request.URL.Path[0] != '/') {
			t.Errorf("%q gave %v", text, request)
		}
	})
}
