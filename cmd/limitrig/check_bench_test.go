//go:build linux

package main

import (
	"encoding/json"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

// BenchmarkCheckAgainstItsGoal records a million exchanges with the reference server,
// and times the whole of check on them. The goal is 2 s.
func BenchmarkCheckAgainstItsGoal(b *testing.B) {
	for policy, mint := range map[string][]string{"cos": {"--mint=key"}, "coss": {"--mint=key"}, "causeloop": {"--mint=ip"}, "httprate": nil} {
		b.Run(policy, func(b *testing.B) {
			r := &rig{B: b, dir: b.TempDir()}
			run := func(args ...string) (result evidence.Result) {
				command := exec.Command("limitrig", append(args, "--json")...)
				command.Dir = r.dir
				output, err := command.Output()
				r.must(err)
				r.must(json.Unmarshal(output, &result))
				return result
			}
			url := r.serve([]string{policy, "--replicas", "3"})[0]
			run(append([]string{"attack", policy, url, "--rate=max", "--duration=2m", "--budget=1000000", "--record=run.jsonl"}, mint...)...)
			var seconds []float64
			for range 3 {
				began := time.Now()
				requests := run("check", policy, "run.jsonl").Totals.Requests
				seconds = append(seconds, time.Since(began).Seconds()*1e6/float64(requests))
			}
			b.ReportMetric(slices.Sorted(slices.Values(seconds))[1], "s/million")
		})
	}
}
