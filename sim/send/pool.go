package send

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

// An origin is where a connection goes.
type origin struct {
	address string
	secure  bool
}

func originOf(u *url.URL) origin {
	port := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return origin{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)), u.Scheme == "https"}
}

// A conn is an HTTP/1.1 connection, used by one request at a time.
type conn struct {
	net.Conn
	socket net.Conn // below any TLS
	origin origin
	number int
	used   evidence.Micros

	in *bufio.Reader
	// allowed is how many more bytes may be read, and failure the last error in reading.
	allowed, reads int
	failure        error
	// recent holds the last success and the last error, and text is room for another.
	recent [2]answer
	text   []byte
}

func (c *conn) Read(buffer []byte) (n int, _ error) {
	if c.failure = errTooLong; c.allowed > 0 {
		n, c.failure = c.Conn.Read(buffer)
		c.allowed, c.reads = c.allowed-n, c.reads+1
	}
	return n, c.failure
}

// quiet reports that the target has neither closed an idle connection nor written to it.
func (c *conn) quiet() bool {
	_ = c.SetReadDeadline(time.Now().Add(100 * time.Microsecond)) // If it is closed, Peek fails.
	c.allowed = 1
	_, err := c.in.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// connect takes the connection that was used last, or opens one.
func (c *Client) connect(ctx context.Context, to origin, now time.Time) (*conn, error) {
	const trusted = 900 * time.Millisecond // Few servers close one sooner, unannounced.
	for old := c.pool.get(to); old != nil; old = c.pool.get(to) {
		if idle := now.Sub(c.Start) - old.used.Duration(); idle < trusted || idle < idleFor && old.quiet() {
			return old, nil
		}
		c.pool.drop(old)
	}
	ctx, cancel := context.WithDeadline(ctx, now.Add(c.Timeout))
	defer cancel()
	dial := (&net.Dialer{}).DialContext
	if to.secure {
		dial = (&tls.Dialer{Config: c.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", to.address)
	if err != nil {
		return nil, err
	}
	fresh := &conn{Conn: socket, socket: socket, origin: to, number: int(c.connections.Add(1))}
	if secure, ok := socket.(*tls.Conn); ok {
		fresh.socket = secure.NetConn()
	}
	fresh.in = bufio.NewReader(fresh)
	c.pool.add(fresh)
	return fresh, nil
}

// A pool holds the open connections.
type pool struct {
	mu     sync.Mutex
	open   map[*conn]bool
	idle   []*conn // the latest last
	closed bool
}

func (p *pool) add(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil {
		p.open = map[*conn]bool{}
	}
	if p.open[c] = true; p.closed {
		c.socket.Close()
	}
}

func (p *pool) get(to origin) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if c.origin == to {
			p.idle = slices.Delete(p.idle, i, i+1)
			return c
		}
	}
	return nil
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// drop closes the socket itself, since a farewell in TLS could wait on the target.
func (p *pool) drop(c *conn) {
	c.socket.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, c)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for c := range p.open {
		c.socket.Close()
	}
}
