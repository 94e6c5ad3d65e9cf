// Package redistest gives a test a real Redis of its own.
package redistest

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A Server is a redis-server that lasts until its test ends.
type Server struct {
	// URL is redis://127.0.0.1:PORT.
	URL string
	// Process lets the test pause or kill it.
	Process *os.Process
}

// Start returns the URL of an empty Redis on loopback. Without redis-server on
// PATH the test is skipped, or fails if the variable CI is set.
func Start(t testing.TB) (url string) {
	t.Helper()
	return StartAt(t, FreeAddress(t)).URL
}

// StartAt is Start on an address from FreeAddress, with further arguments for
// redis-server.
func StartAt(t testing.TB, address string, arguments ...string) Server {
	t.Helper()
	program, err := exec.LookPath("redis-server")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("redis-server is not installed")
	}
	check(t, err)

	host, port, err := net.SplitHostPort(address)
	check(t, err)
	cmd := exec.Command(program, append([]string{"--bind", host, "--port", port, "--save", "", "--appendonly", "no", "--dir", t.TempDir()}, arguments...)...)
	log, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	stop := func() { _ = cmd.Process.Kill() } // It may be dead already.
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // Reports the kill.
	})

	// Its own log, and not a connection, shows that the port is this server's.
	defer time.AfterFunc(20*time.Second, stop).Stop()
	var lines []string
	for scanner := bufio.NewScanner(log); scanner.Scan(); {
		if lines = append(lines, scanner.Text()); strings.Contains(scanner.Text(), "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return Server{URL: "redis://" + address, Process: cmd.Process}
		}
	}
	t.Fatalf("redis-server did not start:\n%s", strings.Join(lines, "\n"))
	return Server{}
}

// FreeAddress returns a loopback address and port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
