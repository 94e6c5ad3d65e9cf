package conformtest_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/sim/conformtest"
)

var api = conformtest.Options{Policy: "testdata/api.yaml", MintKey: true}

func serving(serve http.HandlerFunc) conformtest.Factory {
	return func() (http.Handler, func()) { return limit(60, serve), nil }
}

func TestABuiltInPolicyOnOneKey(t *testing.T) {
	options := conformtest.Options{Policy: "cos", Set: []string{"organisation.limit=20"}, Header: http.Header{"authorization": {"Bearer key-one"}}}
	conformtest.Run(t, options, func() (http.Handler, func()) {
		return server.New(server.Config{Policy: policytest.Builtin(t, "cos", "organisation.limit=20")}).Handler(0), nil
	})
}

func TestAWrongHandlerFails(t *testing.T) {
	result, err := conformtest.Judge(t, api, func() (http.Handler, func()) { return limit(61, hello), nil })
	if err != nil || result.Verdict != evidence.Fail || !strings.Contains(result.Summary, "61") {
		t.Fatalf("got %+v, %v", result, err)
	}
}

func TestABackgroundGoroutineRunsOnTheVirtualClock(t *testing.T) {
	sweeps := 0
	conformtest.Run(t, api, func() (http.Handler, func()) {
		var janitor sync.WaitGroup
		done := make(chan struct{})
		janitor.Go(func() {
			for tick := time.Tick(10 * time.Second); ; sweeps++ {
				select {
				case <-tick:
				case <-done:
					return
				}
			}
		})
		return limit(60, hello), func() { close(done); janitor.Wait() }
	})
	if sweeps < 6 {
		t.Errorf("%d sweeps in a run that refills a bucket of a minute", sweeps)
	}
}

func TestTroubleIsNamed(t *testing.T) {
	leaky := func() (http.Handler, func()) {
		go func() {
			for range time.Tick(time.Minute) {
			}
		}()
		return limit(60, hello), nil
	}
	for want, factory := range map[string]conformtest.Factory{
		"panicked on GET /: boom": serving(func(http.ResponseWriter, *http.Request) { panic("boom") }),
		"never returned":          serving(func(http.ResponseWriter, *http.Request) { select {} }),
		"end it in the cleanup":   leaky,
	} {
		if _, err := conformtest.Judge(t, api, factory); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "conformtest_test.go") {
			t.Errorf("want %q and the place, got %v", want, err)
		}
	}
}

// These must fail, and so run in a process of their own.
func TestRunFailsAloud(t *testing.T) {
	var held sync.Mutex
	cases := map[string]conformtest.Factory{
		"allowed":            func() (http.Handler, func()) { return limit(61, hello), nil },
		"inconclusive":       serving(http.NotFound),
		"nothing was served": serving(func(http.ResponseWriter, *http.Request) { held.Lock() }),
	}
	if want := os.Getenv("CONFORMTEST_CASE"); want != "" {
		options := api
		if want == "nothing was served" {
			options.Patience = 200 * time.Millisecond
		}
		conformtest.Run(t, options, cases[want])
		return
	}
	for want := range cases {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRunFailsAloud$", "-test.timeout=1m")
		child.Env = append(os.Environ(), "CONFORMTEST_CASE="+want)
		if out, err := child.CombinedOutput(); err == nil || !strings.Contains(strings.ToLower(string(out)), want) {
			t.Errorf("want a failure with %q, got %v:\n%s", want, err, out)
		}
	}
}
