package scenarios

import (
	"math"
	"slices"
	"testing"
	"time"
)

const us, ms, sec = time.Microsecond, time.Millisecond, time.Second

func arrivals(s *Scenario, seed uint64) (all []Arrival) {
	source := s.Arrivals(seed)
	for a, ok := source.Next(); ok; a, ok = source.Next() {
		all = append(all, a)
	}
	return all
}

func TestEvenRatesNeverDrift(t *testing.T) {
	for _, c := range []struct {
		rate          string
		count, micros int64
	}{
		{"12/s", 12, 1e6}, {"60/min", 1, 1e6}, {"0.5/s", 1, 2e6}, {"3/7s", 3, 7e6},
		{"'1,000/h'", 1000, 3600e6}, {"7 per Minute", 7, 60e6}, {".3 / 1.5s", 1, 5e6},
	} {
		all := arrivals(parse(t, "duration: 7h\ntraffic: {rate: "+c.rate+"}"), 1)
		if want := 7 * 3600e6 * c.count / c.micros; int64(len(all)) != want {
			t.Errorf("%s: got %d requests, want %d", c.rate, len(all), want)
		}
		for k, a := range all {
			if want := time.Duration(int64(k)*c.micros/c.count) * us; a.At != want {
				t.Fatalf("%s: request %d is at %s, want %s", c.rate, k, a.At, want)
			}
		}
	}
}

func TestOrder(t *testing.T) {
	s := parse(t, `
duration: 3s
traffic:
  - {clients: 2, bursts: [{at: 2s, count: 2}, {at: 0s, count: 3, over: 1s}]}
  - {rate: 2/s, from: 1500ms, until: 2500ms}
  - {bursts: {at: 2s, count: 1}}`)
	type sent struct {
		at            time.Duration
		group, client int
	}
	var got []sent
	for _, a := range arrivals(s, 1) {
		got = append(got, sent{a.At, a.Group, a.Client})
	}
	want := []sent{
		{0, 0, 0}, {0, 0, 1}, {333333 * us, 0, 0}, {333333 * us, 0, 1}, {666666 * us, 0, 0}, {666666 * us, 0, 1},
		{1500 * ms, 1, 0},
		{2 * sec, 0, 0}, {2 * sec, 0, 1}, {2 * sec, 0, 0}, {2 * sec, 0, 1}, {2 * sec, 1, 0}, {2 * sec, 2, 0},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestPoissonCountsHaveTheirMeanAndVariance(t *testing.T) {
	// The second sends several requests in a microsecond.
	for _, traffic := range []string{"rate: 5/s, from: 10s, until: 30s", "rate: 10/ms, from: 10s, until: 10010ms"} {
		const clients, mean = 2000, 100
		s := parse(t, "duration: 1m\ntraffic: {clients: 2000, arrivals: poisson, "+traffic+"}")
		all, counts := arrivals(s, 1), make([]float64, clients)
		for _, a := range all {
			counts[a.Client]++
		}
		var variance float64
		for _, n := range counts {
			variance += (n - mean) * (n - mean) / clients
		}
		if math.Abs(float64(len(all))-clients*mean) > 4*math.Sqrt(clients*mean) || math.Abs(variance-mean) > 0.15*mean {
			t.Errorf("%s: got %d requests, with a variance of %.0f between clients", traffic, len(all), variance)
		}
		sorted := slices.IsSortedFunc(all, func(a, b Arrival) int { return int(a.At - b.At) })
		if first, last := all[0].At, all[len(all)-1].At; !sorted || first < 10*sec || last >= time.Duration(s.Traffic[0].Until) {
			t.Errorf("%s: got requests from %s to %s, sorted: %t", traffic, first, last, sorted)
		}
	}
}

func TestEachGroupHasItsOwnStream(t *testing.T) {
	const head, a, b = "duration: 10s\ntraffic:\n", "- {name: a, rate: 9/s, arrivals: poisson}\n", "- {name: b, rate: 9/s, arrivals: poisson}\n"
	times := func(text string, seed uint64, group int) (at []time.Duration) {
		for _, a := range arrivals(parse(t, text), seed) {
			if a.Group == group {
				at = append(at, a.At)
			}
		}
		return at
	}
	alone := times(head+a, 1, 0)
	if !slices.Equal(alone, times(head+b+a, 1, 1)) {
		t.Error("another group changed this one's requests")
	}
	if slices.Equal(alone, times(head+b, 1, 0)) || slices.Equal(alone, times(head+a, 2, 0)) {
		t.Error("another group or another seed gave the same requests")
	}
}

func TestBalancers(t *testing.T) {
	replicas := func(balance string, seed uint64) (picked []int) {
		s := parse(t, `
duration: 1s
deployment: {replicas: 3, balance: `+balance+`}
traffic:
  - {clients: 2, bursts: {at: 0s, count: 2}}
  - {clients: 2, ip: 192.0.2.1, bursts: {at: 0s, count: 1}}
  - {clients: 2, bursts: {at: 0s, count: 1}}
  - {ip: 192.0.2.1, bursts: {at: 0s, count: 1}}`)
		pick := s.Balancer(seed)
		for _, a := range arrivals(s, seed) {
			picked = append(picked, pick(&a))
		}
		return picked
	}
	for balance, want := range map[string][]int{"round-robin": {0, 1, 2, 0, 1, 2, 0, 1, 2}, "sticky": {0, 1, 0, 1, 2, 2, 0, 1, 2}} {
		if got := replicas(balance, 1); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", balance, got, want)
		}
	}
	if got := replicas("random", 1); !slices.Equal(got, replicas("random", 1)) || slices.Equal(got, replicas("random", 2)) {
		t.Errorf("random: %v does not follow the seed", got)
	}
}

func TestOutagesAreMergedAndEndWithTheRun(t *testing.T) {
	s := parse(t, `
duration: 1m
traffic: {rate: 1/s}
events:
  - {at: 50s, redis: down}
  - {at: 10s, for: 10s, redis: down}
  - {at: 12s, for: 1s, redis: down}
  - {at: 20s, for: 5s, redis: down}`)
	if got, want := s.Outages(), []Span{{10 * sec, 25 * sec}, {50 * sec, 60 * sec}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
