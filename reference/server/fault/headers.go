package fault

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/wire"
)

var retryFaults = []Fault{
	{Name: "retry-zero", Summary: "Retry-After is 0 for a wait under a second", need: retryInSeconds, plant: waits(func(wait limiter.Time, _ *wire.Facts) limiter.Time {
		return wait * min(wait/limiter.Second, 1)
	})},
	{Name: "retry-rounded-down", Summary: "Retry-After is rounded down, but never to 0", need: retryInSeconds.and(longWaits), plant: waits(func(wait limiter.Time, _ *wire.Facts) limiter.Time {
		return max(wait-wait%limiter.Second, limiter.Second)
	})},
	{Name: "retry-milliseconds", Summary: "Retry-After is in milliseconds", need: retryInSeconds, plant: waits(func(wait limiter.Time, _ *wire.Facts) limiter.Time { return 1000 * wait })},
	{Name: "retry-epoch", Summary: "Retry-After is a time since the epoch", need: retryInSeconds, plant: waits(func(_ limiter.Time, f *wire.Facts) limiter.Time { return f.Retry })},
	{Name: "retry-whole-window", Summary: "Retry-After is always the whole window", need: statesRetry.and(anyWindow), plant: waits(func(_ limiter.Time, f *wire.Facts) limiter.Time { return f.Period })},
	{Name: "retry-too-long", Summary: "Retry-After is a second too long", need: statesRetry, plant: waits(func(wait limiter.Time, _ *wire.Facts) limiter.Time { return wait + limiter.Second })},
	{Name: "retry-negative", Summary: "Retry-After is negative", need: retryInSeconds, plant: rewrites(policies.QRetryAfter, func(text string) []string { return []string{"-" + text} })},
	{Name: "retry-fraction", Summary: "Retry-After has a fraction", need: retryInSeconds, plant: rewrites(policies.QRetryAfter, func(text string) []string { return []string{text + ".25"} })},
	{Name: "retry-missing", Summary: "Retry-After is not sent", need: statesRetry, plant: rewrites(policies.QRetryAfter, func(string) []string { return nil })},
	{Name: "retry-bad-date", Summary: "Retry-After is a date, and not HTTP's", need: retryInSeconds, plant: rewrites(policies.QRetryAfter, func(text string) []string {
		wait, _ := time.ParseDuration(text + "s") // It is a whole number.
		return []string{time.Now().Add(wait).UTC().Format(time.RFC3339)}
	})},
	{Name: "retry-on-200", Summary: "Retry-After is sent with admitted requests", need: retryInSeconds, plant: responds(policies.OnAdmitted, func(s *site, r *server.Response) {
		r.Header.Set(s.format.Headers[slices.IndexFunc(s.format.Headers, (*wire.Header).Waits)].Key, "1")
	})},
}

func waits(state func(wait limiter.Time, f *wire.Facts) limiter.Time) func(*site) {
	return says(func(_ *reference.Limit, f *wire.Facts) {
		if f.Retry != limiter.Never && f.Retry > f.Now {
			f.Retry = f.Now + state(f.Retry-f.Now, f)
		}
	})
}

// rewrites replaces the lines of each header that states a quantity.
func rewrites(q policies.Quantity, lines func(text string) []string) func(*site) {
	return responds("", func(s *site, r *server.Response) {
		for _, h := range s.format.Headers {
			if text := r.Header.Get(h.Key); text != "" && (h.Value.Has(q) || h.Each.Has(q)) {
				r.Header[h.Key] = lines(text)
			}
		}
	})
}

var (
	resetIsEpoch  = header("a reset in epoch seconds", policies.QReset, func(n wire.Notation) bool { return n.Unit == policies.AsEpoch })
	resetIsUneven = need{"a reset that is rounded up to a second", func(s *site, l *reference.Limit) bool {
		onSeconds := l.Calendar() && l.Period()%limiter.Second == 0
		return header("", policies.QReset, func(n wire.Notation) bool {
			return n.Round == policies.RoundUp && n.Step() == limiter.Second && (!onSeconds || !n.Unit.Absolute())
		}).holds(s, l)
	}}
)

var resetFaults = []Fault{
	{Name: "reset-zero", Summary: "Reset falls to 0 once the allowance is spent", need: statesReset, plant: says(func(_ *reference.Limit, f *wire.Facts) {
		if f.Remaining == 0 {
			f.Reset = 0
		}
	})},
	{Name: "reset-wrong-unit", Summary: "Reset is a wait where an epoch time is due, or in milliseconds", need: statesReset, plant: func(s *site) {
		s.say(func(l *reference.Limit, f *wire.Facts) {
			if f.Reset -= f.Now; !resetIsEpoch.holds(s, l) {
				f.Reset = f.Now + 1000*f.Reset
			}
		})
	}},
	{Name: "reset-epoch-milliseconds", Summary: "Reset is an epoch time in milliseconds", need: resetIsEpoch, plant: rewrites(policies.QReset, func(text string) []string {
		return []string{text + "000"}
	})},
	{Name: "reset-local-time", Summary: "Reset is an hour late", need: resetIsEpoch, plant: says(func(_ *reference.Limit, f *wire.Facts) { f.Reset += 60 * limiter.Minute })},
	{
		Name: "reset-is-next", Summary: "Reset is when the oldest request expires, not the newest", need: statesReset.and(algorithm(policies.SlidingLog)).and(roomy),
		plant: says(func(_ *reference.Limit, f *wire.Facts) { f.Reset = f.Next }),
	},
	{Name: "window-milliseconds", Summary: "states the window in milliseconds", need: header("a header that states the window", policies.QWindow, nil), plant: says(func(_ *reference.Limit, f *wire.Facts) {
		f.Period *= 1000
	})},
	{Name: "reset-rounded-down", Summary: "Reset is rounded down", need: resetIsUneven, plant: says(func(_ *reference.Limit, f *wire.Facts) { f.Reset -= limiter.Second - 1 })},
	{Name: "reset-one-window-late", Summary: "Reset names the end of the next window", need: statesReset.and(fixed), plant: says(func(_ *reference.Limit, f *wire.Facts) { f.Reset += f.Period })},
	{Name: "reset-slides", Summary: "Reset is always a whole window away", need: statesReset.and(fixed), plant: says(func(_ *reference.Limit, f *wire.Facts) { f.Reset = f.Now + f.Period })},
	{Name: "remaining-negative", Summary: "Remaining is -1 on a rejection", need: statesRemaining, plant: says(func(_ *reference.Limit, f *wire.Facts) {
		if f.Remaining == 0 && f.Retry > f.Now {
			f.Remaining = -1
		}
	})},
	{Name: "remaining-stuck", Summary: "Remaining never falls below one less than the limit", need: statesRemaining.and(roomy), plant: says(func(_ *reference.Limit, f *wire.Facts) {
		f.Remaining = f.Capacity - 1
	})},
}

var presenceFaults = []Fault{
	{Name: "no-headers-on-429", Summary: "rejections lack the headers, but for Retry-After", need: statesRemaining, plant: responds(policies.OnRejected, dropHeaders)},
	{
		Name: "no-headers-on-401", Summary: "a 401 lacks the headers", plant: responds(policies.OnUnauthorized, dropHeaders),
		need: statesRemaining.and(policy("a 401 for a missing key", func(p *policies.Policy) bool { return p.Identify.MissingKey == policies.MissingUnauthorized })),
	},
	{Name: "no-headers-on-404", Summary: "paths below the first one requested get a 404 without the headers", need: statesRemaining, plant: func(s *site) {
		var first atomic.Pointer[string]
		responds(policies.OnAdmitted, func(s *site, r *server.Response) {
			path := strings.TrimSuffix(r.Request.URL.Path, "/") + "/"
			if first.CompareAndSwap(nil, &path); strings.HasPrefix(path, *first.Load()) && path != *first.Load() {
				r.Status = http.StatusNotFound
				dropHeaders(s, r)
			}
		})(s)
	}},
	{Name: "headers-twice", Summary: "two layers each send the headers", need: statesRemaining, plant: rewrites(policies.QRemaining, func(text string) []string { return []string{text, text} })},
	{
		Name: "headers-wrong-rule", Summary: "a rejection's headers describe a rule that did not refuse",
		need: statesLimit.and(need{"a rule stacked after another", func(s *site, l *reference.Limit) bool {
			return slices.ContainsFunc(s.policy.Rules[:l.RuleIndex], func(r *policies.Rule) bool { return r.OneOf == "" || r.OneOf != l.Rule.OneOf })
		}}),
		plant: func(s *site) {
			s.Hooks.Reply = func(t *reference.Ticket, r *wire.Reply) {
				for _, c := range t.Charges {
					if r.Refused != nil && c.Reached && c.Fits && c.Limit.Role == reference.Allowance {
						facts := wire.NewFacts(c.Limit, c.Status, r.Refused.Now)
						r.Reported = &facts
					}
				}
			}
		},
	},
	{Name: "status-503", Summary: "refuses with 503, or with 403 where 503 is due", need: anyRule, plant: responds(policies.OnRejected, func(_ *site, r *server.Response) {
		r.Status = cmp.Or(map[int]int{http.StatusServiceUnavailable: http.StatusForbidden}[r.Status], http.StatusServiceUnavailable)
	})},
}

func dropHeaders(s *site, r *server.Response) {
	for _, h := range s.format.Headers {
		if !h.Waits() {
			r.Header.Del(h.Key)
		}
	}
}
