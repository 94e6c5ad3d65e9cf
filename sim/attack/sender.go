package attack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/limitrig/limitrig/reference/evidence"
)

// Bounds on what is read of a response.
const (
	maxBody        = 64 << 10
	maxHeaderBytes = 256 << 10
)

// NewTransport returns the default transport. It verifies TLS, keeps
// connections warm, and speaks HTTP/1.1 only, where resending can be ruled out.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		MaxIdleConnsPerHost:    2 * maxWidth,
		IdleConnTimeout:        4 * time.Second, // Before Node and Apache close theirs, at 5.
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// A sender feeds requests to a vegeta Attacker. It is the attacker's Pacer, which
// lets a hit go whenever a request is waiting, and its RoundTripper, which makes
// that request in place of the attacker's own and takes the times itself.
type sender struct {
	transport http.RoundTripper
	timeout   time.Duration
	start     time.Time
	keep      []string // the response headers to record; all if nil

	queue chan *job
	jobs  sync.Map // by sequence number
	done  chan struct{}

	numbers     sync.Map // by connection
	connections atomic.Int64
}

type job struct {
	request  *http.Request
	exchange *evidence.Exchange
	// connected, if set, is called between getting a connection and sending.
	connected func()
	done      chan struct{}
}

func newSender(transport http.RoundTripper, timeout time.Duration, keep []string) *sender {
	s := &sender{transport: transport, timeout: timeout, start: time.Now(), keep: keep, queue: make(chan *job), done: make(chan struct{})}
	attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: s}), vegeta.Redirects(vegeta.NoFollow), vegeta.Workers(1))
	placeholder := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: "http://planned.invalid/"})
	go func() {
		defer close(s.done)
		for result := range attacker.Attack(placeholder, s, 0, "") {
			j, _ := s.jobs.LoadAndDelete(result.Seq)
			close(j.(*job).done)
		}
	}()
	return s
}

func (s *sender) now() evidence.Micros { return evidence.FromDuration(time.Since(s.start)) }

// send makes the request and fills in the exchange.
func (s *sender) send(r *http.Request, x *evidence.Exchange, connected func()) {
	j := &job{r, x, connected, make(chan struct{})}
	x.Due = s.now()
	s.queue <- j
	<-j.done
}

// close must follow the return of every send.
func (s *sender) close() {
	close(s.queue)
	<-s.done
}

// Pace implements vegeta.Pacer. It does its own waiting, since the attacker's
// cannot be interrupted. Hits take their numbers in turn, so each finds its job.
func (s *sender) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) {
	j, open := <-s.queue
	if open {
		s.jobs.Store(hits, j)
	}
	return 0, !open
}

// Rate implements vegeta.Pacer.
func (*sender) Rate(time.Duration) float64 { return 0 }

// RoundTrip implements http.RoundTripper.
func (s *sender) RoundTrip(hit *http.Request) (*http.Response, error) {
	seq, err := strconv.ParseUint(hit.Header.Get("X-Vegeta-Seq"), 10, 64)
	if err != nil {
		return nil, err
	}
	found, _ := s.jobs.Load(seq)
	j := found.(*job)
	j.exchange.Seq = int(seq)
	if err := s.exchange(j); err != nil {
		j.exchange.Error = err.Error()
		return nil, err
	}
	return &http.Response{StatusCode: j.exchange.Status, Header: http.Header{}, Body: http.NoBody, Request: hit}, nil
}

func (s *sender) number(c net.Conn) int64 {
	n, known := s.numbers.Load(c)
	if !known {
		n, _ = s.numbers.LoadOrStore(c, s.connections.Add(1))
	}
	return n.(int64)
}

var errTimeout = errors.New("no answer in time")

func (s *sender) exchange(j *job) error {
	r, x := j.request, j.exchange
	ctx, cancel := context.WithTimeoutCause(r.Context(), s.timeout, errTimeout)
	defer cancel()
	var sent atomic.Int64 // Dialling is not part of the time in which a request is decided.
	sent.Store(int64(s.now()))
	var connection atomic.Int64
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		connection.Store(s.number(info.Conn))
		if j.connected != nil {
			j.connected()
		}
		sent.Store(int64(s.now()))
	}})
	if pool, ok := s.transport.(interface{ CloseIdleConnections() }); ok && r.Close { // It must not use an old one either.
		pool.CloseIdleConnections()
	}
	response, err := s.transport.RoundTrip(prepare(r.WithContext(ctx)))
	x.Sent, x.Received, x.Connection = evidence.Micros(sent.Load()), s.now(), int(connection.Load())
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	x.Status, x.Header = response.StatusCode, map[string][]string{}
	if s.keep == nil {
		x.Header = response.Header
	}
	for _, name := range s.keep {
		if lines := response.Header[name]; lines != nil {
			x.Header[name] = lines
		}
	}
	if x.Status < http.StatusBadRequest {
		// Read only to keep the connection; a stream is not waited for.
		stop := time.AfterFunc(100*time.Millisecond, cancel)
		defer stop.Stop()
		_, _ = io.CopyN(io.Discard, response.Body, 16*maxBody)
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	x.Body, x.BodyCut = string(body), err != nil || len(body) == maxBody || response.Header.Get("Content-Encoding") != ""
	return nil
}

// prepare does for a request what http.Client would, and stops net/http from
// sending it again when a connection dies, which the server would count twice.
func prepare(r *http.Request) *http.Request {
	if user := r.URL.User; user != nil && r.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.SetBasicAuth(user.Username(), password)
	}
	if r.Host = r.Header.Get("Host"); r.Header.Get("User-Agent") == "" {
		r.Header.Set("User-Agent", "limitrig")
	}
	if r.ContentLength > 0 && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", "application/json")
	}
	// It resends a request without a body if the method is safe, or if it has one
	// of these headers, spelt exactly so.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values := r.Header[name]; values != nil {
			delete(r.Header, name)
			r.Header[strings.ToLower(name)] = values
		}
	}
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		if r.Body == http.NoBody {
			r.Body = io.NopCloser(strings.NewReader(""))
		}
	}
	return r
}
