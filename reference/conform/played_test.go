package conform_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/limiter"
	"github.com/limitrig/limitrig/reference/server"
)

const talkative = `
identify: {ip: {header: X-Forwarded-For}}
attributes: {size: {header: X-Size, default: 1}}
idempotency: {header: Idempotency-Key}
headers:
  Limit: limit
  Remaining: remaining
  Used: used
  Reset: {value: reset, as: milliseconds}
  Reset-At: {value: reset, as: epoch-milliseconds}
  Next: {value: next, as: milliseconds}
  Retry: {value: retry-after, as: milliseconds}
`

// Whatever the reference server really answered is legal, under any stack of
// rules, with decisions at the very ends of their exchanges and on boundaries.
func TestWhatWasServedIsLegal(t *testing.T) {
	for seed := range uint64(5 * *histories) {
		random := rand.New(rand.NewPCG(2, seed))
		text := randomRules(random)
		p := policytest.Parse(t, talkative+text)
		history := play(p, random)
		if result := conform.Judge(p, history, conform.Options{Timeout: 2 * tick * time.Microsecond}); result.Verdict == evidence.Fail {
			f := result.Findings[0]
			t.Fatalf("seed %d:\n%s%s\nallowed %s, seen %s, at %s, in:\n%s", seed, text, f.Message, f.Allowed, f.Seen, f.Evidence[len(f.Evidence)-1].Sent, describe(history))
		}
	}
}

func randomRules(random *rand.Rand) string {
	text := "rules:\n"
	for i := range 1 + random.IntN(4)/2 {
		rule, extra := smallRules[random.IntN(len(smallRules))], []string{"", "", ", cost: size", ", cost: size, refund: true"}[random.IntN(4)]
		if _, err := policytest.Try(talkative + "rules: [{name: r, by: [], per: 1s, " + rule + extra + "}]"); err != nil {
			extra = "" // A refund contradicts counting rejections.
		}
		text = fmt.Sprintf("%s- {name: r%d, by: [ip], per: %dms, %s%s}\n", text, i, 600*(1+random.IntN(2)), rule, extra)
	}
	return text
}

// play sends random requests from two callers, and decides each at some instant
// between sent and received. Some answers are lost.
func play(p *policies.Policy, random *rand.Rand) *evidence.History {
	history := &evidence.History{Start: epoch.UTC()}
	for _, ip := range []string{"198.18.0.1", "198.18.0.2"} {
		history.Identities = append(history.Identities, evidence.Identity{Label: ip, Attributes: map[string]string{"ip": ip}, Minted: []string{"ip"}})
	}
	step := []int64{tick, tick / 3, 1}[random.IntN(3)] // Coarse times fall on boundaries.
	draw := func(most evidence.Micros) evidence.Micros {
		return evidence.Micros(random.Int64N(int64(most)/step+1) * step)
	}
	decided, sent := map[int]evidence.Micros{}, evidence.Micros(0)
	for seq := range 2 + random.IntN(1+random.IntN(24)) {
		sent += draw([]evidence.Micros{0, tick, 2 * tick, 8 * tick}[random.IntN(4)])
		x := evidence.Exchange{Seq: seq, Identity: history.Identities[random.IntN(5)/4].Label, Method: http.MethodGet, Path: "/", Sent: sent}
		x.Attributes = map[string]string{"size": fmt.Sprint(1 + random.IntN(4)*random.IntN(2))}
		if random.IntN(4) == 0 {
			x.Attributes[policies.AttrIdempotencyKey] = fmt.Sprint(conform.FreshOperation, random.IntN(2))
		}
		decided[seq] = sent + 1 + draw(tick*evidence.Micros(random.IntN(3)))
		x.Received = decided[seq] + 1 + draw(tick*evidence.Micros(random.IntN(2)))
		history.Exchanges = append(history.Exchanges, x)
	}
	random.Shuffle(len(history.Exchanges), func(i, j int) {
		history.Exchanges[i], history.Exchanges[j] = history.Exchanges[j], history.Exchanges[i]
	})
	slices.SortStableFunc(history.Exchanges, func(a, b evidence.Exchange) int { return cmp.Compare(decided[a.Seq], decided[b.Seq]) })
	var now time.Time
	offset := limiter.Time(draw(period)) - 1
	handler := server.New(server.Config{Policy: p, Now: func() time.Time { return now }}).Handler(0)
	for i := range history.Exchanges {
		x := &history.Exchanges[i]
		now = (epoch + offset + limiter.Time(decided[x.Seq])).UTC()
		if serve(handler, x, random.IntN(6) == 0); random.IntN(12) == 0 {
			x.Status, x.Header = 0, nil
		} else {
			x.Header["Date"] = []string{now.Format(http.TimeFormat)}
		}
	}
	return history
}

func serve(handler http.Handler, x *evidence.Exchange, refuse bool) {
	r, w := httptest.NewRequest(x.Method, x.Path, nil), httptest.NewRecorder()
	r.Header.Set("X-Forwarded-For", x.Identity)
	r.Header.Set("X-Size", x.Attributes["size"])
	r.Header.Set("Idempotency-Key", x.Attributes[policies.AttrIdempotencyKey])
	if refuse {
		r.Header.Set(server.DownstreamHeader, "refuse")
	}
	handler.ServeHTTP(w, r)
	w.Header().Del("Content-Type")
	x.Status, x.Header = w.Code, w.Header()
}
