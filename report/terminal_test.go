package report

import (
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestTerminalSimulation(t *testing.T) {
	const want = `Simulation of boundary-burst, policy window
How much gets through around a window edge?

Requests  Admitted  Rejected
     120       120         0

Rule     Admitted  Rejected  Peak
per-key       120         0  120 in 2s (limit 60 per 1m)
Never exercised: uploads, logins

One caller got 120 requests through in 2s, twice the limit of 60 per 1m.
`
	if got := render(t, Terminal, boundaryBurst()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTerminalFailure(t *testing.T) {
	wantAll(t, render(t, Terminal, failingAttack()), `
Requests  Admitted  Rejected  Unknown
  10,509     7,650     2,850        9
`, `
failed        header:Retry-After  per-key      3 of 120 values too low
`, `
header:Retry-After (per-key): A punctual retry is refused.
  Clause:    Retry-After gives the seconds until the window ends
  Allowed:   49 to 51
  Seen:      1
  How often: 3 times
  Hint:      Is it a constant?
     Sent   Took  Identity  Status   Headers
  10.500s  1.2ms  key-1     429      Retry-After: 1 | X-Ratelimit-Remaining: 0
  11.502s     2s  key-1     timeout

Note: Window 60 s +/- 12 ms.

FAIL: Retry-After is too short.
`)
}

func TestTerminalShowsOnlySeveralSimulatedReplicas(t *testing.T) {
	for _, c := range []struct {
		mode     evidence.Mode
		replicas int
		want     bool
	}{{evidence.Simulation, 2, true}, {evidence.Simulation, 1, false}, {evidence.Attack, 2, false}} {
		r := passingAttack()
		r.Mode, r.Replicas = c.mode, r.Replicas[:c.replicas]
		if got := strings.Contains(render(t, Terminal, r), "replica-a"); got != c.want {
			t.Errorf("%s with %d replicas: shown = %t", c.mode, c.replicas, got)
		}
	}
}

func TestLongListKeepsFailedCheck(t *testing.T) {
	r := &evidence.Result{Checks: append(make([]evidence.Check, maxRows), evidence.Check{Name: "last", Outcome: evidence.Failed})}
	wantAll(t, render(t, Terminal, r), "failed   last", "1 more check in the JSON result.")
}

func TestOnlyAWillingTerminalGetsColour(t *testing.T) {
	for _, c := range []struct {
		terminal            bool
		kind, noColor, want string
	}{{true, "xterm", "", "\x1b[1;31mFAIL\x1b[0m"}, {true, "xterm", "1", "FAIL"}, {true, "dumb", "", "FAIL"}, {false, "xterm", "", "FAIL"}} {
		t.Setenv("TERM", c.kind)
		t.Setenv("NO_COLOR", c.noColor)
		if got := verdictFor(c.terminal, "fail"); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestDisturbedChecksShareARow(t *testing.T) {
	r := &evidence.Result{Checks: []evidence.Check{
		{Name: "key", Outcome: evidence.Undecided, Detail: evidence.Disturbed},
		{Name: "count", Outcome: evidence.Failed},
		{Name: "idle", Outcome: evidence.Undecided, Detail: evidence.Disturbed},
	}}
	wantAll(t, render(t, Terminal, r), "2 others", "is fixed: key, idle", "count")
}
