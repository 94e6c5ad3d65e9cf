package scorecard

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// randomTargets returns policies with numbers that nothing was tuned to.
func randomTargets(count int) (drawn []target) {
	for seed := range uint64(count) {
		random := rand.New(rand.NewPCG(*firstSeed+seed, 3))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		limit := []int{1, 2, 3, 5, 7, 10, 25, 60, 100}[random.IntN(9)]
		per := []time.Duration{time.Second, 1500 * time.Millisecond, 2 * time.Second, 7 * time.Second, 10 * time.Second, time.Minute}[random.IntN(6)]
		rule := pick(
			"token-bucket", fmt.Sprint("token-bucket, burst: ", 1+random.IntN(2*limit)), "sliding-log", "sliding-log, count-rejections: true",
			"fixed-window", "fixed-window, align: calendar", "fixed-window, align: first-request",
			"sliding-counter, align: calendar", "sliding-counter, round: "+pick("down", "nearest"),
		)
		headers := pick("", "Retry-After: retry-after", "X-Limit: limit, X-Remaining: remaining, Retry-After: retry-after, X-Reset: {value: reset, as: "+
			pick("seconds", "seconds", "epoch", "epoch", "milliseconds", "epoch-milliseconds", "http-date", "duration")+"}")
		t := target{
			source: fmt.Sprintf("identify: {key: {header: X-API-Key}}\nheaders: {%s}\nrules: [{name: key, by: [key], limit: %d, per: %s, algorithm: %s}]", headers, limit, per, rule),
			mint:   "key", paths: twoPaths,
		}
		if random.IntN(3) == 0 && per < time.Minute {
			t.mint, t.header = "", http.Header{"X-Api-Key": {"key-one"}}
		}
		t.name = fmt.Sprintf("random-%d (%d per %s; %s; {%s}; minted: %t)", *firstSeed+seed, limit, per, rule, headers, t.mint != "")
		drawn = append(drawn, t)
	}
	return drawn
}
