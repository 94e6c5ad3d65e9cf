package conform

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/wire"
)

// A promise is a rejection's word that its cost will fit by some time. It needs
// no model of the algorithm: it holds until something else is charged.
type promise struct {
	by    *evidence.Exchange
	until micros
	cost  int64
	// sent is the counter's traffic when it was made, and alone says that none of
	// that overlapped it.
	sent  traffic
	alone bool
}

// Promised returns when a rejection says that its request may be sent again,
// counted like the exchange's own times, and never earlier than it means.
func Promised(f *wire.Format, x *evidence.Exchange) (until evidence.Micros, ok bool) {
	return promised(f, x, func(i int) ([]wire.Statement, error) { return f.Headers[i].Parse(x.Header[f.Headers[i].Key]) })
}

func promised(f *wire.Format, x *evidence.Exchange, parse func(header int) ([]wire.Statement, error)) (evidence.Micros, bool) {
	for i, h := range f.Headers {
		if h.Waits() && h.Rule == "" {
			statements, _ := parse(i) // A missing header or a wrong form is judged elsewhere.
			for _, statement := range statements {
				if i := slices.IndexFunc(statement.Claims, isRetry); i >= 0 {
					return promisedBy(h, statement.Claims[i], x)
				}
			}
		}
	}
	return 0, false
}

func isRetry(c wire.Claim) bool { return c.Quantity == policies.QRetryAfter }

func promisedBy(h *wire.Header, c wire.Claim, x *evidence.Exchange) (evidence.Micros, bool) {
	wait := meant(h, c).hi
	if h.Notation.Unit.Absolute() {
		date, err := http.ParseTime(http.Header(x.Header).Get("Date"))
		if err != nil {
			return 0, false
		}
		wait -= limiter.At(date)
	}
	return x.Received + evidence.Micros(max(wait, 0)), true
}

// judgePromises holds each rule to its last promise, and notes any new one.
func (p *pass) judgePromises(v *visit) {
	for _, s := range v.stakes {
		k := s.counter
		old := k.promise
		untouched := old.by != nil && k.sent.cost-s.opened == old.sent.cost && s.Cost <= old.cost
		due := old.by != nil && v.sent >= old.until+k.tolerance
		switch {
		case due && s.passed && k.sent.requests == old.sent.requests+1:
			p.punctual++
		case due && untouched && s.refused && old.alone && !k.foreign && k.copies == 1 && k.skew == 0 && !p.absoluteRetry():
			p.report(s, flawKey{check: CheckRetryAfter, kind: brokenPromise}, func(f *evidence.Finding) {
				f.Message = "A client that waits as long as it was told is refused again."
				f.Allowed = fmt.Sprintf("admitted after the promised %s", evidence.Micros(old.until)-old.by.Received)
				f.Seen = fmt.Sprintf("refused after %s", s.Sent-old.by.Received)
			}, old.by)
		}
		if !s.suspect || s.hopeless() || k.Concurrent { // Nobody knows when a place will be free.
			continue
		}
		if until, ok := promised(p.format, v.Exchange, func(i int) ([]wire.Statement, error) { return p.parse(v.answer, i) }); ok {
			k.promise = promise{v.Exchange, micros(until), s.Cost, k.sent, s.alone() && s.refused}
		}
	}
}

// absoluteRetry reports that waits are stated as dates. Date, from which they
// are counted here, may be another machine's, so only judgeClocks faults them.
func (p *pass) absoluteRetry() bool {
	return slices.ContainsFunc(p.format.Headers, func(h *wire.Header) bool { return h.Waits() && h.Notation.Unit.Absolute() })
}
