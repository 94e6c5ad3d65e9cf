package scorecard

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/evidence"
)

// With minted identities a run takes at most four windows, or refills from empty,
// and ten seconds.
func TestMintedRunsAreShort(t *testing.T) {
	for _, target := range targets(t) {
		// The rest share a rule between callers, wait out lock-outs, or stop the store.
		if target.mint == "" || target.invalid || slices.Contains([]string{"coss", "lock-out", "nested", "stacked"}, target.name) {
			continue
		}
		plain := *target
		plain.outage = false
		result, window := trial{target: &plain, lag: 5 * time.Millisecond}.run(t), time.Duration(0)
		for _, c := range result.Checks {
			if l := reference.New(target.policy).Base(c.Rule); c.Name == "count" && c.Outcome == evidence.Passed {
				if window = max(window, l.Per.Length); l.Bucket != nil {
					window = max(window, l.Recovery().Duration())
				}
			}
		}
		if took := result.Duration.Duration(); took > 4*window+10*time.Second {
			t.Errorf("%s took %s, with a window of %s", target.name, took, window)
		}
		if target.large {
			score("%s: %d requests in %s.", target.name, result.Totals.Requests, result.Duration)
		}
	}
}

// One exclusive key, partly spent, gets a verdict on every check that needs only one.
func TestOneKeyIsEnough(t *testing.T) {
	unshortened := targets(t, target{name: "cos", source: "cos", header: bearer}, target{name: "causeloop", source: "causeloop", header: bearer})
	for _, target := range append(unshortened, targets(t)...) {
		if target.header == nil || target.crowded {
			continue
		}
		result := trial{target: target, seed: 7, lag: 5 * time.Millisecond}.run(t)
		for _, c := range result.Checks {
			single := slices.Contains([]string{"count", "same-key", "retry-after", "refill", "algorithm", "idle", "race", "status", "body"}, c.Name)
			if single && !strings.HasPrefix(c.Detail, "no request met") && c.Outcome != evidence.Passed && c.Rule != "api.auth_failure" && c.Rule != "api.authentication.key" && c.Rule != "api.authentication.ip" {
				t.Errorf("%s: %s %s is %s: %s", target.name, c.Name, c.Rule, c.Outcome, c.Detail)
			}
		}
	}
}

func TestQuickDoesNotWait(t *testing.T) {
	for _, target := range targets(t, target{name: "cos", source: "cos", mint: "key", quick: true}) {
		for fault, want := range map[string]evidence.Verdict{"": evidence.Pass, "one-too-many": evidence.Fail, "read-then-write": evidence.Fail} {
			if result := (trial{target: target, fault: fault, lag: time.Millisecond}).run(t); result.Verdict != want || result.Duration > 2*evidence.Second {
				t.Errorf("fault %q: after %s, %s", fault, result.Duration, explain(result))
			}
		}
	}
}
