//go:build linux

package main

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A rig is nginx on one core, with a generator to run on another.
type rig struct {
	*testing.B
	dir  string
	urls map[string]string // by scheme
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name string, content []byte) string {
	path := filepath.Join(r.dir, name)
	r.must(os.WriteFile(path, content, 0o600))
	return path
}

func (r *rig) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

func newRig(b *testing.B) *rig {
	b.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	for _, program := range []string{"nginx", "taskset"} {
		if _, err := exec.LookPath(program); err != nil || runtime.NumCPU() < 2 {
			b.Skip("it needs nginx, taskset and two cores")
		}
	}
	r := &rig{B: b, dir: b.TempDir()}
	lender := httptest.NewTLSServer(nil) // It lends its certificate for 127.0.0.1.
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	r.must(err)
	r.write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	r.write("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	plain, secure := r.freeAddress(), r.freeAddress()
	r.urls = map[string]string{"http": "http://" + plain + "/things", "https": "https://" + secure + "/things"}
	config := r.write("nginx.conf", fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid;
events { worker_connections 4096; }
http {
  access_log off; error_log stderr crit; keepalive_requests 100000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  limit_req_zone $binary_remote_addr zone=api:1m rate=1000r/s;
  server {
    listen %s; listen %s ssl; ssl_certificate ca.pem; ssl_certificate_key key.pem;
    location / { limit_req zone=api burst=99 nodelay; empty_gif; }
  }
}`, plain, secure))
	r.start(plain, "taskset", "-c", "1", "nginx", "-p", r.dir, "-c", config, "-e", "stderr")
	return r
}

// launch runs a server until the benchmark ends.
func (r *rig) launch(server *exec.Cmd) {
	server.Dir = r.dir
	r.must(server.Start())
	r.Cleanup(func() {
		r.must(server.Process.Signal(syscall.SIGTERM))
		_ = server.Wait() // If it ended badly, so has the benchmark.
	})
}

// start also waits until it listens.
func (r *rig) start(address string, command ...string) {
	r.launch(exec.Command(command[0], command[1:]...))
	for range 200 {
		if c, err := net.Dial("tcp", address); err == nil {
			r.must(c.Close())
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	r.Fatal(command, "does not listen")
}

// generate runs a command on the generator's core.
func (r *rig) generate(input string, command ...string) ([]byte, *os.ProcessState) {
	process := exec.Command("taskset", append([]string{"-c", "0"}, command...)...)
	process.Dir, process.Stdin = r.dir, strings.NewReader(input)
	output, err := process.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s", command, err, output)
	}
	return output, process.ProcessState
}

// attack must end in a pass.
func (r *rig) attack(scheme, rate, duration string) (*evidence.Load, *os.ProcessState) {
	output, state := r.generate("", "limitrig", "attack", "nginx", "--set", "zone.limit=1000", "--set", "zone.burst=100",
		"--url", r.urls[scheme], "--ca", "ca.pem", "--rate", rate, "--duration", duration, "--json")
	var result evidence.Result
	r.must(json.Unmarshal(output, &result))
	return result.Load, state
}

// vegeta returns its requests a second.
func (r *rig) vegeta(scheme, duration string) (float64, *os.ProcessState) {
	_, state := r.generate("GET "+r.urls[scheme], "./vegeta", "attack", "-rate", "0", "-max-workers", "32", "-duration", duration, "-root-certs", "ca.pem", "-output", "results.bin")
	output, _ := r.generate("", "./vegeta", "report", "-type", "json", "results.bin")
	var report struct{ Rate float64 }
	r.must(json.Unmarshal(output, &report))
	return report.Rate, state
}

func BenchmarkLoadAgainstVegeta(b *testing.B) {
	r := newRig(b)
	if output, err := exec.Command("go", "-C", "../../.ci/tools", "build", "-o", filepath.Join(r.dir, "vegeta"), "github.com/tsenart/vegeta/v12").CombinedOutput(); err != nil {
		b.Fatalf("building vegeta: %v\n%s", err, output)
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	cpu := func(state *os.ProcessState) float64 { return (state.UserTime() + state.SystemTime()).Seconds() }
	for _, scheme := range []string{"http", "https"} {
		var ours, theirs, ratios, cpuRatios []float64
		for range 3 {
			load, own := r.attack(scheme, "max", "3s")
			rate, other := r.vegeta(scheme, "3s")
			ours, theirs, ratios = append(ours, load.Reached), append(theirs, rate), append(ratios, load.Reached/rate)
			cpuRatios = append(cpuRatios, load.Reached/rate*cpu(other)/cpu(own))
		}
		b.ReportMetric(median(ours), scheme+"-requests/s")
		b.ReportMetric(median(theirs), scheme+"-vegeta/s")
		b.ReportMetric(median(ratios), scheme+"-ratio")
		b.ReportMetric(median(cpuRatios), scheme+"-cpu-ratio")
	}
}

func BenchmarkLoadAgainstItsSchedule(b *testing.B) {
	load, _ := newRig(b).attack("http", "5000/s", "5s")
	b.ReportMetric(float64(load.Lateness.P50), "p50-late-µs")
	b.ReportMetric(float64(load.Lateness.P99), "p99-late-µs")
}

func BenchmarkLoadMemoryAgainstAShortRun(b *testing.B) {
	r := newRig(b)
	peak := func(duration string) float64 {
		_, state := r.attack("http", "max", duration)
		return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	}
	short, long := peak("2s"), peak("20s")
	b.ReportMetric(short, "MB-in-2s")
	b.ReportMetric(long, "MB-in-20s")
	b.ReportMetric(long/short, "ratio")
}

// It reports how many percentage points the admitted share is from the simulation's,
// with three replicas on a real Redis. The outage pauses that, by a signal.
func BenchmarkLoadAgainstItsPrediction(b *testing.B) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		b.Skip("it needs redis-server")
	}
	r := &rig{B: b, dir: b.TempDir()}
	store := r.freeAddress()
	_, port, _ := net.SplitHostPort(store)
	r.start(store, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--pidfile", filepath.Join(r.dir, "redis.pid"))
	policy := []string{"cos", "--set", "organisation.limit=20", "--set", "organisation.per=2s"}
	urls := r.serve(slices.Concat(policy, []string{"--replicas", "3", "--redis", "redis://" + store}))
	const steady = "traffic: [{clients: 25, rate: 20/s, arrivals: poisson}]\n"
	for name, scenario := range map[string]string{
		"steady": steady, "uneven": "traffic: [{clients: 100, rate: 5/s, zipf: 1.1}]", "outage": steady + "events: [{at: 6s, redis: down, for: 6s}]",
	} {
		output, _ := r.generate("", slices.Concat([]string{"limitrig", "attack"}, policy, urls, []string{
			"--mint", "key", "--json", "--scenario", r.write("scenario.yaml", []byte("duration: 20s\n"+scenario)),
			"--outage-start", "kill -STOP $(cat redis.pid)", "--outage-end", "kill -CONT $(cat redis.pid)",
		})...)
		var result evidence.Result
		r.must(json.Unmarshal(output, &result))
		share := func(t evidence.Totals) float64 { return 100 * float64(t.Admitted) / float64(t.Requests) }
		b.ReportMetric(math.Abs(share(result.Totals)-share(result.Load.Predicted.Totals)), name+"-points")
	}
}

// serve runs three replicas on free ports, and returns a --url for each.
func (r *rig) serve(args []string) (urls []string) {
	server := exec.Command("limitrig", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	out, err := server.StdoutPipe()
	r.must(err)
	r.launch(server)
	for lines := bufio.NewScanner(out); len(urls) < 3 && lines.Scan(); {
		urls = append(urls, "--url="+lines.Text()+"/v1/things")
	}
	return urls
}
