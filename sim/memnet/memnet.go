// Package memnet is a network in memory. It carries requests straight to an
// http.Handler, with seeded lag and loss, and waits only on package time, so
// under testing/synctest it takes no real time.
package memnet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"
)

// A Network is an http.RoundTripper. Set its fields before the first request.
type Network struct {
	// Hosts holds the handler of each host, as URLs write it.
	Hosts map[string]http.Handler
	// Lag is the most that a request or a response is delayed. Each draws its own
	// delay, so that they overtake each other.
	Lag time.Duration
	// Loss is the share of requests, and of responses, that never arrive.
	Loss float64
	Seed uint64
	// Date is the clock of the Date header; time.Now if nil.
	Date func() time.Time

	mu       sync.Mutex
	random   *rand.Rand
	idle     map[string][]int // the client ports of open connections, by host
	ports    int
	handlers sync.WaitGroup
}

// Wait returns once every handler has, those of abandoned requests too.
func (n *Network) Wait() { n.handlers.Wait() }

// CloseIdleConnections makes the next request open a new one.
func (n *Network) CloseIdleConnections() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.idle)
}

// A conn only tells one connection from another.
type conn struct {
	net.Conn
	port int
}

var errRefused = errors.New("connection refused")

// RoundTrip implements http.RoundTripper.
func (n *Network) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, handler := r.Context(), n.Hosts[r.URL.Host]
	if handler == nil {
		return nil, errRefused
	}
	port := n.connect(r.URL.Host)
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: conn{port: port}})
	}
	answered := make(chan *http.Response, 1)
	n.handlers.Go(func() {
		if !n.cross() {
			return
		}
		if response := n.serve(handler, r, port); n.cross() { //nolint:bodyclose // The caller's to close.
			answered <- response
		}
	})
	select {
	case response := <-answered:
		if !r.Close {
			n.release(r.URL.Host, port)
		}
		return response, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (n *Network) serve(handler http.Handler, r *http.Request, port int) *http.Response {
	seen, url := r.WithContext(r.Context()), *r.URL
	url.Scheme, url.Host, url.User = "", "", nil
	seen.URL, seen.RequestURI, seen.RemoteAddr = &url, url.RequestURI(), fmt.Sprint("127.0.0.1:", port)
	seen.Proto, seen.ProtoMajor, seen.ProtoMinor, seen.Header = "HTTP/1.1", 1, 1, canonical(r.Header)
	if seen.Host == "" {
		seen.Host = r.URL.Host
	}
	if seen.Body == nil {
		seen.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, seen)
	response := recorder.Result()
	if response.Header = canonical(response.Header); response.Header["Date"] == nil {
		now := time.Now
		if n.Date != nil {
			now = n.Date
		}
		response.Header["Date"] = []string{now().UTC().Format(http.TimeFormat)}
	}
	return response
}

// canonical returns a header as the far side of a socket would read it.
func canonical(header http.Header) http.Header {
	read := make(http.Header, len(header)+1)
	for name, lines := range header {
		for _, line := range lines {
			read.Add(name, strings.TrimSpace(line))
		}
	}
	return read
}

// cross waits out one trip, and reports whether the message arrived.
func (n *Network) cross() bool {
	n.mu.Lock()
	if n.random == nil {
		n.random = rand.New(rand.NewPCG(n.Seed, 0))
	}
	delay, lost := 20*time.Microsecond+time.Duration(n.random.Float64()*float64(n.Lag)), n.random.Float64() < n.Loss
	n.mu.Unlock()
	time.Sleep(delay)
	return !lost
}

// connect takes the connection that was used last, as net/http does, or opens one.
func (n *Network) connect(host string) (port int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := len(n.idle[host]) - 1; last >= 0 {
		port, n.idle[host] = n.idle[host][last], n.idle[host][:last]
		return port
	}
	n.ports++
	return 1024 + n.ports%64_000
}

func (n *Network) release(host string, port int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.idle == nil {
		n.idle = map[string][]int{}
	}
	n.idle[host] = append(n.idle[host], port)
}
