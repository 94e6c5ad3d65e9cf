package limiter_test

import (
	"flag"
	"math/big"
	"os"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/limitrig/limitrig/reference/limiter"
)

func TestMain(m *testing.M) {
	// Fixed, so that a failure repeats; -rapid.seed on the command line wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var noon = limiter.At(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))

type admission struct {
	at   limiter.Time
	cost int64
}

// drive plays random requests, checks every status against the decisions that
// follow from it, and returns what was admitted.
func drive[S any](t *rapid.T, a limiter.Algorithm[S], capacity int64, per limiter.Time) []admission {
	var (
		state    S
		admitted []admission
	)
	countRejections := rapid.Bool().Draw(t, "countRejections")
	now := noon + limiter.Time(rapid.Int64Range(0, int64(per)).Draw(t, "phase"))
	for range 150 {
		now += limiter.Time(rapid.Int64Range(0, int64(per)).Draw(t, "gap") / rapid.SampledFrom([]int64{1, 5, 50, 1 << 40}).Draw(t, "scale"))
		cost := rapid.Int64Range(1, min(capacity+1, 4)).Draw(t, "cost")
		fits := a.Fits(state, now, cost)
		if fits {
			admitted = append(admitted, admission{now, cost})
		}
		if fits || countRejections {
			state = a.Charge(state, now, cost)
		}
		checkStatus(t, a, state, now, cost, capacity)
	}
	return admitted
}

func checkStatus[S any](t *rapid.T, a limiter.Algorithm[S], state S, now limiter.Time, cost, capacity int64) {
	status := a.Status(state, now, cost)
	if !a.Fits(state, now, status.Remaining) || a.Fits(state, now, status.Remaining+1) {
		t.Fatalf("Remaining %d is not the largest cost that fits", status.Remaining)
	}
	edge := func(name string, at limiter.Time, cost int64) {
		if !a.Fits(state, at, cost) {
			t.Fatalf("refused at %s, %d µs on", name, at-now)
		}
		if at > now && a.Fits(state, at-1, cost) {
			t.Fatalf("admitted just before %s, %d µs on", name, at-now)
		}
	}
	if (cost > capacity) != (status.Retry == limiter.Never) {
		t.Fatalf("cost %d of %d has retry time %d", cost, capacity, status.Retry)
	}
	if cost <= capacity {
		edge("Retry", status.Retry, cost)
	}
	if status.Remaining < capacity {
		edge("Next", status.Next, status.Remaining+1)
	}
	if !a.Fits(state, max(a.Expiry(state), now), capacity) {
		t.Fatalf("not as new at its expiry")
	}
}

// eachSpan calls f with every run of admissions, and the cost in it.
func eachSpan(admitted []admission, f func(from, to limiter.Time, cost int64)) {
	for i, first := range admitted {
		var cost int64
		for _, last := range admitted[i:] {
			cost += last.cost
			f(first.at, last.at, cost)
		}
	}
}

func drawLimit(t *rapid.T) (int64, limiter.Time) {
	return rapid.Int64Range(1, 20).Draw(t, "limit"),
		rapid.SampledFrom([]limiter.Time{7, 1000, 7 * limiter.Second, limiter.Minute}).Draw(t, "per")
}

func TestBucketProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, per := drawLimit(t)
		burst := rapid.Int64Range(1, 30).Draw(t, "burst")
		eachSpan(drive(t, limiter.NewBucket(limit, per, burst), burst, per), func(from, to limiter.Time, cost int64) {
			if (cost-burst)*int64(per) > int64(to-from)*limit {
				t.Fatalf("admitted %d in %d µs", cost, to-from)
			}
		})
	})
}

func TestLogProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, per := drawLimit(t)
		eachSpan(drive(t, &limiter.Log{Limit: limit, Per: per}, limit, per), func(from, to limiter.Time, cost int64) {
			if to-from < per && cost > limit {
				t.Fatalf("admitted %d in %d µs", cost, to-from)
			}
		})
	})
}

func TestWindowProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, per := drawLimit(t)
		w := &limiter.Window{
			Limit: limit, Per: per,
			Anchor:  rapid.SampledFrom([]limiter.Anchor{limiter.Epoch, limiter.FirstRequest}).Draw(t, "anchor"),
			Sliding: rapid.Bool().Draw(t, "sliding"),
			Bias:    rapid.SampledFrom([]limiter.Time{0, per / 2, per - 1}).Draw(t, "bias"),
		}
		eachSpan(drive(t, w, limit, per), func(from, to limiter.Time, cost int64) {
			oneWindow := w.Anchor == limiter.Epoch && from/per == to/per
			if oneWindow && cost > limit || to-from < per && cost > 2*limit {
				t.Fatalf("admitted %d in %d µs", cost, to-from)
			}
		})
	})
}

func TestSlidingCounterIsTheWeightedSum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const day = 24 * 60 * limiter.Minute // With a limit this large, the products pass 64 bits.
		w := &limiter.Window{Limit: 1e9, Per: day, Sliding: true, Bias: day - 1}
		_, start := w.Index(noon)
		s := limiter.Counts{Start: start, Current: rapid.Int64Range(0, 1e9).Draw(t, "current"), Previous: rapid.Int64Range(1, 1e9).Draw(t, "previous")}
		elapsed := rapid.Int64Range(0, int64(day)-1).Draw(t, "elapsed")
		sum := big.NewRat(int64(day)-elapsed, int64(day))
		sum.Mul(sum, big.NewRat(s.Previous, 1)).Add(sum, big.NewRat(s.Current+1, 1))
		if got, want := w.Fits(s, start+limiter.Time(elapsed), 1), sum.Cmp(big.NewRat(w.Limit, 1)) <= 0; got != want {
			t.Fatalf("Fits = %v with a weighted sum of %s", got, sum.FloatString(3))
		}
	})
}

func TestBucketAgreesWithXTimeRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Powers of two, so that its floats are exact.
		limit, burst := rapid.SampledFrom([]int64{1, 2, 8}).Draw(t, "limit"), rapid.IntRange(1, 10).Draw(t, "burst")
		ours, theirs := limiter.NewBucket(limit, limiter.Second, int64(burst)), rate.NewLimiter(rate.Limit(limit), burst)
		var level limiter.Level
		now := noon
		for range 200 {
			now += limiter.Time(rapid.IntRange(0, 20).Draw(t, "gap")) * limiter.Second / 64
			fits := ours.Fits(level, now, 1)
			if fits != theirs.AllowN(now.UTC(), 1) {
				t.Fatalf("they differ %d µs in", now-noon)
			}
			if fits {
				level = ours.Charge(level, now, 1)
			}
		}
	})
}

func TestThreePerSevenSecondsNeverDrifts(t *testing.T) {
	b := limiter.NewBucket(3, 7*limiter.Second, 3)
	level, now := b.Charge(limiter.Level{}, noon, 3), noon
	for range 3_000_000 {
		now = b.Status(level, now, 1).Retry
		level = b.Charge(level, now, 1)
	}
	if want := noon + 7_000_000*limiter.Second; now != want {
		t.Errorf("the last token came %d µs late", now-want)
	}
}

func TestMonthsAreUTCMonths(t *testing.T) {
	w := &limiter.Window{Limit: 1, Anchor: limiter.Month}
	leapDay, march := limiter.At(time.Date(2028, 2, 29, 23, 0, 0, 0, time.UTC)), limiter.At(time.Date(2028, 3, 1, 0, 0, 0, 0, time.UTC))
	s := w.Charge(limiter.Counts{}, leapDay, 1)
	if got := w.Status(s, leapDay, 1).Retry; got != march || w.Fits(s, march-1, 1) || !w.Fits(s, march, 1) {
		t.Errorf("retry at %v, want the first instant of March", got.UTC())
	}
}

func TestAnEmptiedSlidingCounterStartsAfresh(t *testing.T) {
	w := &limiter.Window{Limit: 3, Per: 100, Anchor: limiter.FirstRequest, Sliding: true}
	refunded := limiter.Counts{Start: 1000, Previous: 1}
	if got := w.Status(refunded, 1150, 1).Reset; got != 1250 {
		t.Errorf("reset %d, want 1250", got)
	}
}
