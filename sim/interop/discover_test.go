//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
)

// recovers adds a case. The rule that discover writes must be the one described,
// with so many headers, and a fresh attack with the file must pass.
func recovers(t *testing.T, name string, l limiter, flags, want string, headers int) {
	t.Helper()
	against(t, name, l, func(t *testing.T, url string) {
		path := filepath.Join(t.TempDir(), "found.yaml")
		args := append([]string{"discover", "--json", "--url", url, "-o", path}, strings.Fields(strings.ReplaceAll(flags, "--exclusive", ""))...)
		status, output := limitrig(t, args...)
		for try := 0; try < *retries && status == 3; try++ {
			status, output = limitrig(t, args...)
		}
		var result struct {
			Duration evidence.Micros `json:"duration_us"`
			Totals   evidence.Totals
		}
		must(t, json.Unmarshal(output, &result))
		t.Logf("%d requests in %s", result.Totals.Requests, result.Duration.Duration().Round(time.Second))
		p, err := policies.Load(path)
		if err != nil || status != 0 {
			t.Fatalf("exit status %d, %v\n%s", status, err, output)
		}
		r := p.Rules[0]
		got := fmt.Sprint(r.Describe(r.Amount()), ", ", r.Align, map[bool]string{true: ", rejections count"}[r.CountRejections])
		if got != want || len(p.Headers) != headers {
			t.Errorf("found %s with %d headers; want %s with %d\n%s", got, len(p.Headers), want, headers, output)
		}
		if status, attacked := runAttack(t, url, path+flags); status != 0 {
			t.Errorf("the fresh attack has exit status %d\n%s", status, output)
			must(t, report.Terminal(t.Output(), &attacked))
		}
	})
}

func TestDiscover(t *testing.T) {
	t.Parallel()
	const (
		bucket  = "5 per 1s, burst 11, token bucket, by %s, unspecified"
		counter = "10 per 2s, sliding counter, by %s, first-request, rejections count"
		window  = "10 per 2s, fixed window, by %s, first-request"
	)
	for way, flags := range callers {
		recovers(t, "nginx-"+way, nginx(nginxKey, "5r/s", "burst=10 nodelay"), flags, fmt.Sprintf(bucket, "key"), 0)
		recovers(t, "haproxy-"+way, haproxy(haproxyKey, 10, "2s"), flags, fmt.Sprintf(counter, "key"), 0)
		recovers(t, "express-"+way, express(expressKey+tenInTwo), flags, fmt.Sprintf(window, "key"), 4)
		recovers(t, "throttled-"+way, library("-limit=5", "-per=1s", "throttled"), flags, fmt.Sprintf(bucket, "key"), 4)
	}
	recovers(t, "nginx-address", nginx(nginxAddress, "5r/s", "burst=10 nodelay"), oneAddress, fmt.Sprintf(bucket, "ip"), 0)
	recovers(t, "express-draft-8", draft(8), minted, fmt.Sprintf(window, "key"), 3)
}

func TestDiscoverOtherAmounts(t *testing.T) {
	t.Parallel()
	recovers(t, "nginx-30m", nginx(nginxKey, "30r/m", "burst=2 nodelay"), minted, "30 per 1m, burst 3, token bucket, by key, unspecified", 0)
	recovers(t, "nginx-no-burst", nginx(nginxKey, "2r/s", ""), minted, "2 per 1s, burst 1, token bucket, by key, unspecified", 0)
	recovers(t, "nginx-100", nginx(nginxKey, "100r/s", "burst=20 nodelay"), minted, "100 per 1s, burst 21, token bucket, by key, unspecified", 0)
	recovers(t, "haproxy-100", haproxy(haproxyKey, 100, "3s"), minted, "100 per 3s, sliding counter, by key, first-request, rejections count", 0)
	recovers(t, "express-300", express(expressKey+`"limit": 300, "windowMs": 5000`), minted, "300 per 5s, fixed window, by key, first-request", 4)
	recovers(t, "throttled-7-in-3", library("-limit=7", "-per=3s", "-burst=3", "throttled"), minted, "7 per 3s, burst 4, token bucket, by key, unspecified", 4)
	recovers(t, "go-limiter", library("go-limiter"), minted, "10 per 2s, fixed window, by key, unspecified", 2)
}
