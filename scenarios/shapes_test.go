package scenarios

import (
	"math"
	"slices"
	"testing"
	"time"
)

func times(s *Scenario) (at []time.Duration) {
	for _, a := range arrivals(s, 1) {
		at = append(at, a.At)
	}
	return at
}

func TestEvenShapes(t *testing.T) {
	for traffic, want := range map[string][]time.Duration{
		"rate: 1/s, changes: [{at: 2s, rate: 0/s}, {at: 4s, rate: 3/s}]": {0, sec, 4 * sec, 4333333 * us, 4666667 * us},
		"rate: 0/s, changes: {at: 1s, over: 2s, rate: 2/s}, until: 4s":   {sec, 2414214 * us, 3 * sec, 3500 * ms},
		"rate: 2/s, changes: {at: 0s, over: 2s, rate: 0/s}":              {0, 585786 * us},
		"rate: 2/s, on: 1s, off: 2s, from: 500ms":                        {500 * ms, sec, 3500 * ms, 4 * sec},
		"client: {pause: 3s}, clients: 3":                                {0, sec, 2 * sec},
	} {
		if got := times(parse(t, "duration: 5s\ntraffic: {"+traffic+"}")); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", traffic, got, want)
		}
	}
}

func near(t *testing.T, what string, got int, want float64) {
	t.Helper()
	if math.Abs(float64(got)-want) > 4*math.Sqrt(want) {
		t.Errorf("%s: got %d, want about %.0f", what, got, want)
	}
}

func TestDailyCycleFollowsTheTimeOfDay(t *testing.T) {
	var hours [24]int
	for _, at := range times(parse(t, "start: 2026-01-01T06:00:00Z\nduration: 1d\ntraffic: {clients: 20, rate: 6/m, arrivals: poisson, daily: {peak: 14h30m, low: 20%}}")) {
		hours[(at/time.Hour+6)%24]++
	}
	near(t, "the peak", hours[14], 7200)
	near(t, "six hours later", hours[20], 7200*0.6)
	near(t, "the trough", hours[2], 7200*0.2)
}

func TestZipfAndMix(t *testing.T) {
	s := parse(t, "duration: 1000s\ntraffic: {clients: 100, rate: 1/s, zipf: 1, request: /a, mix: [{weight: 3}, {request: /b}]}")
	var clients [100]int
	var kinds [2]int
	for _, a := range arrivals(s, 1) {
		clients[a.Client]++
		kinds[a.Kind]++
	}
	const harmonic = 5.187378
	for _, rank := range []int{1, 2, 17, 100} {
		near(t, "a client", clients[rank-1], 100_000/harmonic/float64(rank))
	}
	near(t, "the first kind", kinds[0], 75_000)
	if mix := s.Traffic[0].Mix; mix[0].Request.URL.Path != "/a" || mix[1].Request.URL.Path != "/b" {
		t.Errorf("got the kinds %+v and %+v", mix[0], mix[1])
	}
}

func TestPartitionsMakeUpTheWhole(t *testing.T) {
	s := parse(t, `
duration: 20s
traffic:
  - {clients: 37, rate: 3/s, arrivals: poisson, spoof: 3, mix: [{}, {}], bursts: {at: 1s, count: 2}}
  - {clients: 5, rate: 2/s, on: 1s, off: 1s, mix: [{}, {}]}
  - {clients: 20, client: poller-5s}`)
	all := arrivals(s, 1)
	for part := range Partitions {
		want := slices.DeleteFunc(slices.Clone(all), func(a Arrival) bool { return PartitionOf(a.Group, a.Client) != part })
		got := make([]Arrival, len(all))
		if got = got[:s.Partition(1, part).Read(got)]; !slices.Equal(got, want) {
			t.Errorf("part %d:\ngot  %v\nwant %v", part, got, want)
		}
	}
}

// waits returns what a client waits when it is always told the same.
func waits(t *testing.T, client string, seed uint64, told Told) (all []time.Duration) {
	source := parse(t, "duration: 1h\ntraffic: {bursts: {at: 0s, count: 1}, client: "+client+"}").Arrivals(seed)
	a, _ := source.Next()
	for call, last := a.Call(), a.At; source.React(&call, call.At, told); last = call.At {
		all = append(all, call.At-last)
	}
	return all
}

func TestWaits(t *testing.T) {
	for _, c := range []struct {
		client string
		status int
		told   time.Duration
		want   []time.Duration
	}{
		{"cos-python", 429, 7 * sec, []time.Duration{7 * sec, 7 * sec}},
		{"cos-python", 503, Absent, nil},
		{"cos-curl", 503, Absent, []time.Duration{2 * sec, 2 * sec, 2 * sec}},
		{"coss-sdk", 429, time.Hour, []time.Duration{60 * sec, 60 * sec}},
		{"coss-sdk", 429, Absent, nil},
		{"fixed-delay", 429, 7 * sec, []time.Duration{sec, sec, sec}},
		{"immediate", 200, Absent, nil},
		{"{like: causeloop-backoff, jitter: 0s, retries: 3}", 429, 3 * sec, []time.Duration{3 * sec, 6 * sec, 12 * sec}},
	} {
		if got := waits(t, c.client, 1, Told{c.status, c.told, Absent}); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestJitterFillsItsRange(t *testing.T) {
	for client, second := range map[string][2]time.Duration{
		"full-jitter": {0, 2 * sec}, "decorrelated-jitter": {sec, 9 * sec}, "causeloop-backoff": {7500 * ms, 8500 * ms},
	} {
		var seen []time.Duration
		for seed := range uint64(300) {
			seen = append(seen, waits(t, client, seed, Told{429, 4 * sec, 0})[1])
		}
		least, most, slack := slices.Min(seen), slices.Max(seen), (second[1]-second[0])/5
		if least < second[0] || least > second[0]+slack || most > second[1] || most < second[1]-slack {
			t.Errorf("%s: the second wait is from %s to %s, want %v", client, least, most, second)
		}
	}
}

func TestAClientSlowsAsRemainingFalls(t *testing.T) {
	source := parse(t, "duration: 1h\ntraffic: {rate: 1/s, client: {slow-below: 10, slowest: 3s}}").Arrivals(1)
	for remaining, want := range map[int64]time.Duration{Absent: sec, 10: sec, 5: 2 * sec, 0: 3 * sec} {
		var call Call
		if !source.React(&call, 0, Told{200, Absent, remaining}) || call.At != want || call.Attempt != 0 {
			t.Errorf("with %d remaining: got %+v, want a new call at %s", remaining, call, want)
		}
	}
}
