package send

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"

	"github.com/limitrig/limitrig/reference/evidence"
)

// Bounds on what is read of a response. Of one that is no error nothing is kept.
const (
	maxHeaderBytes = 256 << 10
	maxErrorBody   = 64 << 10
	maxBody        = 16 << 20
)

// idleFor is how long a connection is kept unused: Node and Apache close theirs at 5 s.
const idleFor = 4 * time.Second

// Options describe a Client.
type Options struct {
	Route
	// Transport, if set, takes the place of the route. It must not retry a request.
	Transport http.RoundTripper
	// Start is the instant that times count from.
	Start time.Time
	// Timeout bounds a whole exchange. Patience, if set, bounds the wait for the
	// body of a success, which is read only to keep the connection.
	Timeout, Patience time.Duration
	// Keep lists the response headers to record; all if it is nil.
	Keep []string
}

// A Client fills in exchanges. It is safe for concurrent use.
type Client struct {
	Options
	own  *http.Transport // nil if one was given
	pool pool

	numbers     sync.Map // by connection
	connections atomic.Int64
	// resets counts the HTTP/2 streams that the target has ended with a protocol error.
	resets atomic.Int64
}

// NewClient returns a client that has no connection yet.
func NewClient(options Options) *Client {
	c := &Client{Options: options}
	if c.Transport != nil {
		return c
	}
	var protocols http.Protocols
	protocols.SetHTTP1(!c.HTTP2)
	protocols.SetHTTP2(c.HTTP2)
	protocols.SetUnencryptedHTTP2(c.HTTP2)
	c.own = &http.Transport{
		Proxy: c.proxyFor, TLSClientConfig: c.TLS.Clone(), Protocols: &protocols,
		DialContext: (&net.Dialer{Timeout: c.Timeout}).DialContext, TLSHandshakeTimeout: c.Timeout,
		MaxIdleConnsPerHost: 1 << 16, IdleConnTimeout: idleFor, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	if c.HTTP2 { // The HTTP2Config.CountError that is meant to replace this is never told of a reset stream.
		multiplexer, _ := http2.ConfigureTransports(c.own) //nolint:staticcheck // See above. It fails only the second time.
		c.own.TLSClientConfig.NextProtos = []string{http2.NextProtoTLS}
		c.own.TLSClientConfig.VerifyConnection = requireHTTP2
		multiplexer.CountError = func(kind string) { //nolint:staticcheck // See above.
			if kind == "recv_rststream_PROTOCOL_ERROR" {
				c.resets.Add(1)
			}
		}
	}
	c.Transport = c.own
	return c
}

// requireHTTP2 keeps net/http from falling back to HTTP/1.1, where it would resend.
func requireHTTP2(state tls.ConnectionState) error {
	if state.NegotiatedProtocol != http2.NextProtoTLS {
		return errors.New("tls: the target does not offer HTTP/2; leave out --http2")
	}
	return nil
}

// Now is the time since the start.
func (c *Client) Now() evidence.Micros { return evidence.FromDuration(time.Since(c.Start)) }

// Close closes the connections. It fails any Send in progress, and all that follow.
func (c *Client) Close() {
	if c.pool.close(); c.own != nil {
		c.own.CloseIdleConnections()
	}
}

// A Gate is passed by a request that has its connection, just before it is written.
// Dialling is thus no part of the time in which it is decided.
type Gate interface {
	// Pass may wait, and returns the time at which the request counts as sent.
	Pass() evidence.Micros
}

var errResent = errors.New("the target reset the stream")

// Exchange makes a request, which it may change, and fills in the times and the
// response of x. A request that gets no connection does not pass the gate.
func (c *Client) Exchange(r *http.Request, x *evidence.Exchange, gate Gate) Failure {
	run := r.Context()
	ctx, expire := context.WithTimeout(run, c.Timeout)
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var resets int64
	x.Sent, x.Connection = c.Now(), 0
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if x.Connection == 0 {
			x.Sent, resets = gate.Pass(), c.resets.Load()
		} else if c.resets.Load() != resets {
			// net/http tries again after that, though the target may have counted it. Its other
			// reasons to do so, GOAWAY and REFUSED_STREAM, promise that it has not.
			cancel(errResent)
		}
		x.Connection = c.number(info.Conn)
	}})
	if pool, ok := c.Transport.(interface{ CloseIdleConnections() }); ok && r.Close { // It must not use an old one either.
		pool.CloseIdleConnections()
	}
	if r = complete(r.WithContext(ctx)); !c.HTTP2 {
		forbidResending(r)
	}
	response, err := c.Transport.RoundTrip(r)
	if x.Received = c.Now(); err != nil {
		return fail(run, x, cmp.Or(context.Cause(ctx), err))
	}
	defer response.Body.Close()
	if c.Patience > 0 && response.StatusCode < http.StatusBadRequest {
		defer time.AfterFunc(c.Patience, expire).Stop()
	}
	_, err = c.read(response, x)
	return cutOff(run, err)
}

// number tells connections apart. Of very many, old ones get new numbers.
func (c *Client) number(conn net.Conn) int {
	n, known := c.numbers.Load(conn)
	if !known {
		next := c.connections.Add(1)
		if next%(1<<12) == 0 {
			c.numbers.Clear()
		}
		n, _ = c.numbers.LoadOrStore(conn, int(next))
	}
	return n.(int)
}

// read fills in the response of x, and reports whether the body came to its end. The
// error is why that of a success broke off.
func (c *Client) read(response *http.Response, x *evidence.Exchange) (whole bool, _ error) {
	if x.Status, x.Header = response.StatusCode, response.Header; c.Keep != nil {
		x.Header = map[string][]string{}
	}
	for _, name := range c.Keep {
		if lines := response.Header[name]; lines != nil {
			x.Header[name] = lines
		}
	}
	if x.Status < http.StatusOK { // After a switch of protocols, nothing would end the reading.
		return false, nil
	}
	if x.Status < http.StatusBadRequest {
		n, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxBody))
		return err == nil && n < maxBody, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	whole = err == nil && len(body) < maxErrorBody
	// A part proves nothing, and may end in half a secret, which no scrubbing finds.
	if x.BodyCut = !whole || response.Header.Get("Content-Encoding") != ""; !x.BodyCut {
		x.Body = string(body)
	}
	return whole, nil
}

// complete does for a request what http.Client would.
func complete(r *http.Request) *http.Request {
	if user := r.URL.User; user != nil && r.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.SetBasicAuth(user.Username(), password)
	}
	if r.Host = cmp.Or(r.Host, r.Header.Get("Host")); r.Header.Get("User-Agent") == "" {
		r.Header.Set("User-Agent", "limitrig")
	}
	if r.ContentLength > 0 && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", "application/json")
	}
	return r
}

// forbidResending stops net/http from sending a request again when a connection
// dies, which the server would count twice. It does that to one without a body if
// the method is safe, or if it has one of these headers, spelt exactly so.
func forbidResending(r *http.Request) {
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
}
