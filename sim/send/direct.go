package send

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"runtime"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A Prepared is a request made ready to be sent many times.
type Prepared struct {
	request *http.Request
	body    []byte
	// text and origin are set if it can be written straight to a connection, which
	// spares the goroutines and the allocations of http.Transport.
	text   []byte
	origin origin
}

// Prepare takes over a request, whose body is given apart.
func (c *Client) Prepare(r *http.Request, body []byte) *Prepared {
	const longest = 32 << 10 // More may have to be written while the answer is read.
	p := &Prepared{request: r, body: body}
	if proxy, err := c.proxyFor(r); c.own == nil || c.HTTP2 || proxy != nil || err != nil || len(body) > longest {
		return p
	}
	var text bytes.Buffer
	if complete(p.copy(r.Context())).Write(&text) == nil {
		p.text, p.origin = text.Bytes(), originOf(r.URL)
	}
	return p
}

func (p *Prepared) copy(ctx context.Context) *http.Request {
	r := p.request.Clone(ctx)
	if len(p.body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(p.body))
	}
	return r
}

// Send is Exchange for a prepared request. Once it has its connection, only Close
// may interrupt it. Exchanges with the same response may share its header.
func (c *Client) Send(ctx context.Context, p *Prepared, x *evidence.Exchange, gate Gate) Failure {
	if p.text == nil {
		return c.Exchange(p.copy(ctx), x, gate)
	}
	began := time.Now()
	conn, err := c.connect(ctx, p.origin, began)
	if err != nil {
		x.Sent, x.Received = evidence.FromDuration(began.Sub(c.Start)), c.Now()
		return fail(ctx, x, err)
	}
	_ = conn.SetDeadline(began.Add(c.Timeout)) // On a closed connection, what follows fails too.
	x.Connection, x.Sent = conn.number, gate.Pass()
	var reusable bool
	if _, err = conn.Write(p.text); err == nil {
		runtime.Gosched() // Once the others have had their turn the answer may be there, which saves a read and a poll.
		reusable, err = c.receive(conn, p.request, x)
	}
	if reusable {
		conn.used = x.Received
		c.pool.put(conn)
		return ""
	}
	if c.pool.drop(conn); err != nil && x.Status == 0 {
		x.Received = c.Now()
		return fail(ctx, x, err)
	}
	return cutOff(ctx, err)
}

// An answer is a whole response as it came, and what was made of it.
type answer struct {
	text   []byte
	method string
	status int
	header map[string][]string
	body   string
}

// receive reads a response. Under load most repeat a recent one byte for byte, and
// those are not parsed again.
func (c *Client) receive(conn *conn, r *http.Request, x *evidence.Exchange) (reusable bool, _ error) {
	conn.allowed = maxHeaderBytes
	if _, err := conn.in.Peek(1); err != nil {
		return false, err
	}
	text, _ := conn.in.Peek(conn.in.Buffered())
	for i := range conn.recent {
		if a := &conn.recent[i]; bytes.Equal(a.text, text) && a.method == r.Method {
			x.Received, x.Status, x.Header, x.Body = c.Now(), a.status, a.header, a.body
			_, err := conn.in.Discard(len(text))
			return true, err
		}
	}
	reads := conn.reads
	conn.text = append(conn.text[:0], text...)
	reusable, err := c.parse(conn, r, x)
	if reusable && conn.reads == reads && !x.BodyCut {
		a := &conn.recent[min(x.Status/http.StatusBadRequest, 1)]
		*a, conn.text = answer{conn.text, r.Method, x.Status, x.Header, x.Body}, a.text
	}
	return reusable, err
}

func (c *Client) parse(conn *conn, r *http.Request, x *evidence.Exchange) (reusable bool, _ error) {
	for {
		response, err := http.ReadResponse(conn.in, r) //nolint:bodyclose // Closing would read it to its end.
		if err != nil {
			if conn.failure != nil { // The parser may blame the half line that came before.
				err = conn.failure
			}
			return false, err
		}
		if response.StatusCode/100 == 1 && response.StatusCode != http.StatusSwitchingProtocols {
			continue
		}
		x.Received, conn.allowed = c.Now(), 2*maxBody
		whole, err := c.read(response, x)
		return whole && !response.Close && conn.in.Buffered() == 0, err
	}
}
