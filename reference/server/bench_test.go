//go:build unix

package server_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/server"
)

// BenchmarkAgainstBareHandler sends the same requests, by turns, to a deployment in
// memory and to a net/http handler that only repeats its response. The client is in
// this process and parses nothing. x-bare compares rates by the clock, and
// x-bare-cpu by time on the processors.
func BenchmarkAgainstBareHandler(b *testing.B) {
	const rounds, connections, each = 20, 32, 60
	for _, c := range []struct {
		name, policy string
		set          []string
	}{
		{"admitted", "cos", []string{"organisation.limit=1000000"}},
		{"rejected", "cos", []string{"organisation.limit=1"}},
		{"stacked", "coss", []string{"api.read.limit=1000000", "api.read.burst=1000000", "api.authentication.key.limit=1000000",
			"api.authentication.key.burst=1000000", "api.authentication.ip.limit=1000000", "api.authentication.ip.burst=1000000"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			d := server.New(server.Config{Policy: policytest.Builtin(b, c.policy, c.set...)})
			listeners, err := server.Listen("127.0.0.1:0", 1)
			if err != nil {
				b.Fatal(err)
			}
			go d.Serve(b.Context(), listeners) //nolint:errcheck // The client would fail.
			bare := httptest.NewServer(repeating(d.Handler(0)))
			defer bare.Close()
			ours, theirs := dial(b, listeners[0].Addr(), connections), dial(b, bare.Listener.Addr(), connections)
			for b.Loop() {
				for range rounds {
					ours.send(b, each)
					theirs.send(b, each)
				}
			}
			b.ReportMetric(float64(b.N*rounds*connections*each)/ours.wall.Seconds(), "requests/s")
			b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "x-bare")
			b.ReportMetric(theirs.cpu.Seconds()/ours.cpu.Seconds(), "x-bare-cpu")
		})
	}
}

// repeating answers every request as h answers a caller's second.
func repeating(h http.Handler) http.HandlerFunc {
	var response *httptest.ResponseRecorder
	for range 2 {
		r := httptest.NewRequest(http.MethodGet, "/v1/domains", nil)
		r.Header.Set("Authorization", "Bearer sample")
		response = httptest.NewRecorder()
		h.ServeHTTP(response, r)
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = w.Write(response.Body.Bytes())
	}
}

// A crowd is connections with a key each, and the time that their requests took.
type crowd struct {
	connections []net.Conn
	wall, cpu   time.Duration
}

func dial(b *testing.B, address net.Addr, connections int) *crowd {
	c := &crowd{}
	for range connections {
		conn, err := net.Dial("tcp", address.String())
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { conn.Close() })
		c.connections = append(c.connections, conn)
	}
	return c
}

func (c *crowd) send(b *testing.B, each int) {
	began, used := time.Now(), processorTime(b)
	var group errgroup.Group
	for i, conn := range c.connections {
		group.Go(func() error {
			request, responses := fmt.Sprintf("GET /v1/domains HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer key-%d\r\n\r\n", i), bufio.NewReader(conn)
			for range each {
				if _, err := io.WriteString(conn, request); err != nil {
					return err
				}
				// Headers and body come in one write.
				if _, err := responses.Peek(1); err != nil {
					return err
				}
				responses.Reset(conn)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	c.wall, c.cpu = c.wall+time.Since(began), c.cpu+processorTime(b)-used
}

func processorTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
