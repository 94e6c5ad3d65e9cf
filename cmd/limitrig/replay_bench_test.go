//go:build linux

package main

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/limitrig/limitrig/report"
	"github.com/limitrig/limitrig/scenarios/replay/replaytest"
)

var benchLines = flag.Int("lines", 10_000_000, "the length of the benchmark's log")

// BenchmarkAgainstMawk times the whole of sim --replay beside mawk, which only counts
// lines for each client and minute. B/line is the command's peak resident memory, with
// the program, the clients and the paths, over the lines.
func BenchmarkAgainstMawk(b *testing.B) {
	if _, err := exec.LookPath("mawk"); err != nil {
		b.Skip("mawk is not installed")
	}
	const policy = "rules: {name: per-ip, by: ip, algorithm: fixed-window, align: calendar, limit: 10, per: 1m}"
	b.Chdir(b.TempDir())
	file, err := os.Create("access.log")
	if err == nil {
		err = errors.Join(replaytest.Generate(file, *benchLines), file.Close(), os.WriteFile("window.yaml", []byte(policy), 0o600))
	}
	if err != nil {
		b.Fatal(err)
	}
	var ours, theirs usage
	var peak int64
	for b.Loop() {
		out, used, resident := timed(b, "limitrig", "sim", "--policy", "window.yaml", "--replay", "access.log", "--json")
		if r, err := report.Read(bytes.NewReader(out)); err != nil || r.Totals.Requests != int64(*benchLines) || r.Totals.Rejected == 0 {
			b.Fatalf("the replay went wrong: %v\n%.1000s", err, out)
		}
		ours.add(used)
		peak = max(peak, resident)
		_, used, _ = timed(b, "mawk", `{n[$1 substr($4, 2, 17)]++} END {print length(n)}`, "access.log")
		theirs.add(used)
	}
	ours.report(b)
	b.ReportMetric(theirs.speed(), "mawk-M/s")
	b.ReportMetric(ours.speed()/theirs.speed(), "x-mawk")
	b.ReportMetric(ours.cpuSpeed()/theirs.cpuSpeed(), "x-mawk-cpu")
	b.ReportMetric(float64(peak)/float64(*benchLines), "B/line")
}

// timed runs a command on the generated log. resident is in bytes.
func timed(b *testing.B, name string, args ...string) (out []byte, used usage, resident int64) {
	command, began := exec.Command(name, args...), time.Now()
	out, err := command.Output()
	if err != nil {
		b.Fatal(err)
	}
	state := command.ProcessState
	return out, usage{int64(*benchLines), time.Since(began), state.UserTime() + state.SystemTime()}, state.SysUsage().(*syscall.Rusage).Maxrss << 10
}
