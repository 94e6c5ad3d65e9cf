//go:build unix

package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/server"
)

// Nobody reads the output, and the command that starts the outage signals the whole
// process group, as a terminal would.
func TestAnOutageEndsAndFilesAreWrittenAfterASignal(t *testing.T) {
	target := httptest.NewServer(server.New(server.Config{Policy: policytest.Builtin(t, "cos", "organisation.limit=5")}).Handler(0))
	t.Cleanup(target.Close)
	for name, signals := range map[string]string{"hang-up": "kill -HUP 0; sleep 0.1; kill -HUP 0", "interrupt": "kill -INT 0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader, writer, err := os.Pipe()
			must(t, err)
			must(t, reader.Close())
			defer writer.Close()
			process := exec.Command("limitrig", "attack", "cos", "--set", "organisation.limit=5", "--mint", "key", "--url", target.URL+"/v1/things",
				"--only", "outage", "--outage-start", signals+"; sleep 0.1; touch down", "--outage-end", "echo ending && mv down up", "--junit", "r.xml")
			process.Dir, process.Stdout, process.Stderr, process.SysProcAttr = t.TempDir(), writer, writer, &syscall.SysProcAttr{Setpgid: true}
			if err := process.Run(); process.ProcessState.ExitCode() != int(exitUnread) {
				t.Error(err)
			}
			for _, file := range []string{"up", "r.xml"} {
				_, err := os.Stat(filepath.Join(process.Dir, file))
				must(t, err)
			}
		})
	}
}
