package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"limitrig": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "serve": serve},
	})
}

// exits is "exits STATUS limitrig ARGUMENTS...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if failure, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = failure.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// serve is "serve ARGUMENTS...". It runs limitrig serve on free ports until the
// script ends, and sets $URL to the first replica, $URL2 to the second, and so on.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	process := exec.Command("limitrig", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	process.Dir = ts.MkAbs(".")
	out, err := process.StdoutPipe()
	ts.Check(err)
	ts.Check(process.Start())
	ts.Defer(func() {
		ts.Check(process.Process.Signal(os.Interrupt))
		ts.Check(process.Wait())
	})
	replicas := 1
	if i := slices.Index(args, "--replicas"); i >= 0 {
		replicas, err = strconv.Atoi(args[i+1])
		ts.Check(err)
	}
	lines := bufio.NewScanner(out)
	for i, name := 0, "URL"; i < replicas; i, name = i+1, fmt.Sprint("URL", i+2) {
		if !lines.Scan() {
			ts.Fatalf("serve did not start")
		}
		ts.Setenv(name, lines.Text())
	}
}
