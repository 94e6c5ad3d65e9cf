// Package limiter holds the rate-limit algorithms as pure steps over integer
// time. Nothing here reads a clock, takes a lock or knows a key: a store keeps
// one state for each key and passes it in. The zero state is an unused counter.
package limiter

import (
	"math"
	"math/bits"
	"time"
)

// Time is an instant since the Unix epoch, or a length, in microseconds.
// Nanoseconds would overflow Redis's 53-bit numbers.
type Time int64

// Lengths of time.
const (
	Millisecond Time = 1000
	Second           = 1000 * Millisecond
	Minute           = 60 * Second
)

// Never is the retry time of a cost that exceeds the whole capacity.
const Never Time = math.MaxInt64

// At converts an instant.
func At(t time.Time) Time { return Time(t.UnixMicro()) }

// Length converts a duration.
func Length(d time.Duration) Time { return Time(d.Microseconds()) }

// Duration converts a length back.
func (t Time) Duration() time.Duration { return time.Duration(t) * time.Microsecond }

// UTC converts an instant back.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// An Algorithm is one limit, over states of type S. Time may step back between
// calls, as it does between replicas, and that never refills a counter twice.
type Algorithm[S any] interface {
	// Fits reports whether cost can be admitted at now.
	Fits(s S, now Time, cost int64) bool
	// Charge spends cost. Charging what does not fit is how a rejection counts.
	Charge(s S, now Time, cost int64) S
	// Refund gives back a cost that was charged at an earlier time. It never
	// exceeds the capacity, nor credits a later window.
	Refund(s S, charged, now Time, cost int64) S
	// Status describes s at now, to a caller who wants to spend cost next.
	Status(s S, now Time, cost int64) Status
	// Expiry is the time from which s decides like the zero state.
	Expiry(s S) Time
}

// A Status is what headers say about a counter. Its times are instants, rounded
// up to the microsecond, and assume that nothing more is charged.
type Status struct {
	// Remaining is the largest cost that fits now.
	Remaining int64
	// Reset is when the window ends, or when a bucket or log is as new.
	Reset Time
	// Next is when Remaining next rises, or now if it cannot.
	Next Time
	// Retry is when the cost fits: now, later or Never.
	Retry Time
}

// mulDiv returns the quotient and remainder of (a*b + add) / c, computed in 128
// bits. Nothing is negative, and the quotient fits in 63.
func mulDiv(a, b, add, c int64) (quotient, remainder int64) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	lo, carry := bits.Add64(lo, uint64(add), 0)
	q, r := bits.Div64(hi+carry, lo, uint64(c))
	return int64(q), int64(r)
}
