package lint

import (
	"fmt"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// refuses reports whether the second rule of an engine ever refuses a caller who
// sends all that the first admits. The caller sends one request, and begins in
// earnest just before its window ends.
func refuses(t *testing.T, e *reference.Engine) bool {
	start := limiter.At(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	for _, opening := range []time.Duration{0, 1999 * time.Millisecond, 2999 * time.Millisecond, 5999 * time.Millisecond} {
		replica, ticket := reference.Replica{Store: e.NewMemory(0)}, e.Match(reference.Request{})
		replica.Decide(t.Context(), ticket, start)
		for at := opening; at < 20*time.Second; {
			switch d := replica.Decide(t.Context(), ticket, start+limiter.Length(at)); {
			case d.Refused == nil:
			case d.Refused.Limit.RuleIndex == 1:
				return true
			default:
				at += 50 * time.Millisecond
			}
		}
	}
	return false
}

func TestARuleBehindATighterOneNeverRefuses(t *testing.T) {
	var amounts []string
	for _, algorithm := range []string{"fixed-window", "fixed-window, align: first-request", "sliding-log", "token-bucket", "token-bucket, burst: 9"} {
		for _, amount := range []string{"2, per: 2s", "5, per: 2s", "4, per: 3s", "7, per: 6s", "13, per: 6s"} {
			amounts = append(amounts, fmt.Sprintf("by: [], algorithm: %s, limit: %s", algorithm, amount))
		}
	}
	tighter, refused := 0, 0
	for _, first := range amounts {
		for _, second := range amounts {
			p := policytest.Parse(t, fmt.Sprintf("rules: [{name: a, %s}, {name: b, %s}]", first, second))
			claimed := limit{p.Rules[0], p.Rules[0].Amount()}.tighter(limit{p.Rules[1], p.Rules[1].Amount()})
			switch met := refuses(t, reference.New(p)); {
			case claimed && met:
				t.Errorf("{%s} is taken to be tighter than {%s}, which refused", first, second)
			case claimed:
				tighter++
			case met:
				refused++
			}
		}
	}
	if tighter == 0 || refused == 0 {
		t.Errorf("%d pairs were tighter and %d refused; want some of each", tighter, refused)
	}
}
