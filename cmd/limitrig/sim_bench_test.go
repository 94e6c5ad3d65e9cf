//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/limitrig/limitrig/report"
)

const bucketPolicy = `
identify: {key: {header: X-API-Key}}
rules: {name: per-key, by: key, algorithm: token-bucket, limit: 10, per: 1s, burst: 30}`

// BenchmarkAgainstRateLoop times the whole sim command beside the loop that a Go
// user would write. x-loop compares time on the clock, and x-loop-cpu time on the
// processors, which other work on the machine disturbs less.
func BenchmarkAgainstRateLoop(b *testing.B) {
	for _, c := range []struct {
		keys     int
		duration time.Duration
	}{{100, 5 * time.Hour}, {1000, 30 * time.Minute}, {10_000, 5 * time.Minute}, {1_000_000, 5 * time.Second}} {
		b.Run(fmt.Sprint(c.keys, "-keys"), func(b *testing.B) {
			scenario := fmt.Sprintf("policy: bucket.yaml\nduration: %s\ntraffic: {clients: %d, rate: 12/s, arrivals: poisson}", c.duration, c.keys)
			var ours, theirs usage
			for b.Loop() {
				ours.add(runSim(b, scenario))
				theirs.add(rateLoop(b, c.keys, c.duration))
			}
			ours.report(b)
			b.ReportMetric(theirs.speed(), "loop-M/s")
			b.ReportMetric(ours.speed()/theirs.speed(), "x-loop")
			b.ReportMetric(ours.cpuSpeed()/theirs.cpuSpeed(), "x-loop-cpu")
		})
	}
}

// BenchmarkAgainstRetryTarget runs stacked rules on three replicas, with clients
// that retry. x-target is the speed over five million requests a second.
func BenchmarkAgainstRetryTarget(b *testing.B) {
	const scenario = `
policy: coss
duration: 90s
deployment: {replicas: 3%s}
traffic:
  - {name: reads, clients: 1000, request: GET /v1/domains, rate: 45/s, arrivals: poisson, client: coss-sdk}
  - {name: writes, clients: 1000, request: POST /v1/domains, rate: 12/s, arrivals: poisson, client: full-jitter}
  - {name: sends, clients: 1000, request: POST /v1/emails, rate: 15/s, arrivals: poisson, client: coss-sdk}`
	for _, c := range []struct{ name, more string }{{"partitioned", ""}, {"one-loop", ", skew: [0s, 5ms, -5ms]"}} {
		b.Run(c.name, func(b *testing.B) {
			var ours usage
			for b.Loop() {
				ours.add(runSim(b, fmt.Sprintf(scenario, c.more)))
			}
			ours.report(b)
			b.ReportMetric(ours.speed()/5, "x-target")
		})
	}
}

// usage is what some requests took.
type usage struct {
	requests  int64
	wall, cpu time.Duration
}

func (u *usage) add(other usage) {
	*u = usage{u.requests + other.requests, u.wall + other.wall, u.cpu + other.cpu}
}

func (u *usage) speed() float64    { return float64(u.requests) / u.wall.Seconds() / 1e6 }
func (u *usage) cpuSpeed() float64 { return float64(u.requests) / u.cpu.Seconds() / 1e6 }

func (u *usage) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(u.speed(), "M/s")
	b.ReportMetric(u.cpuSpeed(), "M/cpu-s")
}

func runSim(b *testing.B, scenario string) usage {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	command := exec.Command("limitrig", "sim", "s.yaml", "--json")
	command.Dir = b.TempDir()
	must(os.WriteFile(filepath.Join(command.Dir, "bucket.yaml"), []byte(bucketPolicy), 0o600))
	must(os.WriteFile(filepath.Join(command.Dir, "s.yaml"), []byte(scenario), 0o600))
	began := time.Now()
	out, err := command.Output()
	wall := time.Since(began)
	must(err)
	result, err := report.Read(bytes.NewReader(out))
	must(err)
	return usage{requests: result.Totals.Requests, wall: wall, cpu: command.ProcessState.UserTime() + command.ProcessState.SystemTime()}
}

// rateLoop puts the same Poisson traffic to a map of x/time/rate limiters.
func rateLoop(b *testing.B, keys int, duration time.Duration) (u usage) {
	began, cpu := time.Now(), cpuTime(b)
	random, limiters := rand.New(rand.NewPCG(1, 2)), map[int]*rate.Limiter{}
	start, gap, admitted := time.Unix(1_800_000_000, 0), float64(time.Second)/float64(12*keys), 0
	for at := random.ExpFloat64() * gap; at < float64(duration); at += random.ExpFloat64() * gap {
		key := random.IntN(keys)
		limiter := limiters[key]
		if limiter == nil {
			limiter = rate.NewLimiter(10, 30)
			limiters[key] = limiter
		}
		if u.requests++; limiter.AllowN(start.Add(time.Duration(at)), 1) {
			admitted++
		}
	}
	if admitted == 0 {
		b.Fatal("the loop admitted nothing")
	}
	u.wall, u.cpu = time.Since(began), cpuTime(b)-cpu
	return u
}

func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
