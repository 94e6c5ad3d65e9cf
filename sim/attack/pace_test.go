package attack_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/sim/attack"
)

// slowBackend delays only what the limiter admits.
func slowBackend(delay time.Duration) middle {
	return func(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
		decision := httptest.NewRecorder()
		if limiter.ServeHTTP(decision, r); decision.Code == http.StatusOK {
			time.Sleep(delay)
		}
		maps.Copy(w.Header(), decision.Header())
		w.WriteHeader(decision.Code)
	}
}

func TestASlowBackend(t *testing.T) {
	const text = "identify: {key: {header: K}}\nrules: {name: r, by: [key], algorithm: fixed-window, limit: 10, per: 3s}"
	for _, c := range []struct {
		delay          time.Duration
		served, result string
	}{
		{300 * time.Millisecond, "r.limit=10", "pass: "},
		{300 * time.Millisecond, "r.limit=11", "fail: "},
		{300 * time.Millisecond, "r.limit=9", "fail: "},
		{2 * time.Second, "r.limit=10", "inconclusive: .*lengthen the window on both sides, as with --set r.per=41s"},
	} {
		for phase := time.Duration(0); phase < 3*time.Second; phase += 700 * time.Millisecond {
			inMemory(t, policytest.Parse(t, text, c.served), slowBackend(c.delay), func(t *testing.T, _ *target, config attack.Config) {
				time.Sleep(phase)
				config.Policy = policytest.Parse(t, text)
				r := probes(t.Context(), t, config)
				if expect(t, r, c.result); c.result == "pass: " && r.Duration.Duration() > 16*time.Second {
					t.Errorf("it took %s", r.Duration)
				}
			})
		}
	}
}
