//go:build interop

package interop

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

var (
	runs = flag.Int("runs", 1, "how often to run each case")
	busy = flag.Bool("busy", false, "keep every core busy meanwhile")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *busy {
		cores := runtime.NumCPU()
		runtime.GOMAXPROCS(2 * cores)
		for range cores {
			go func() {
				for { //nolint:revive,staticcheck // It is meant to spin.
				}
			}()
		}
	}
	m.Run()
}

// against runs a case -runs times, side by side with the others of its test, and each time
// gives it the URL of a limiter of its own.
func against(t *testing.T, name string, l limiter, check func(t *testing.T, url string)) {
	t.Helper()
	for i := range *runs {
		t.Run(fmt.Sprint(name, "/", i+1), func(t *testing.T) {
			t.Parallel()
			check(t, l.start(t))
		})
	}
}

// limitrig runs the built command, and returns its exit status and standard output.
func limitrig(t *testing.T, args ...string) (status int, output []byte) {
	t.Helper()
	var log strings.Builder
	cmd := exec.Command("../../bin/limitrig", args...)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || len(output) == 0) {
		t.Fatalf("limitrig %s: %v\n%s", strings.Join(args, " "), err, &log)
	}
	return cmd.ProcessState.ExitCode(), output
}
