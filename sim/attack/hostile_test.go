package attack_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
)

// raw answers with bytes of its own, and hangs up.
func raw(w http.ResponseWriter, text string) {
	hijack(w, func(c net.Conn) { _, _ = io.WriteString(c, text) })
}

func hijack(w http.ResponseWriter, use func(net.Conn)) {
	if c, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer c.Close()
		use(c)
	}
}

// endless writes a head, and then a text until the client hangs up.
func endless(head, text string, pause time.Duration) func(net.Conn) {
	return func(c net.Conn) {
		for _, err := io.WriteString(c, head); err == nil; _, err = io.WriteString(c, text) {
			time.Sleep(pause)
		}
	}
}

// Each misbehaves after the limiter has counted the request, which is given as the
// head of its true response.
var hostilities = map[string]func(head string) func(net.Conn){
	"hangs": func(string) func(net.Conn) { return func(c net.Conn) { _, _ = io.Copy(io.Discard, c) } },
	"resets": func(string) func(net.Conn) {
		return func(c net.Conn) { _ = c.(*net.TCPConn).SetLinger(0) }
	},
	"drips headers": func(string) func(net.Conn) { return endless("HTTP/1.1 200 OK\r\nX: ", "x", 20*time.Millisecond) },
	"endless headers": func(string) func(net.Conn) {
		return endless("HTTP/1.1 200 OK\r\n", strings.Repeat("X: y\r\n", 1000), 0)
	},
	"endless hints": func(string) func(net.Conn) {
		return endless("", strings.Repeat("HTTP/1.1 103 Early Hints\r\n\r\n", 1000), 0)
	},
	"garbage": func(string) func(net.Conn) { return endless("\x00\xff\x1b[2J\r\n", "\r\n", time.Millisecond) },
	"switches protocols": func(string) func(net.Conn) {
		return endless("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n", "x", 20*time.Millisecond)
	},
	"garbage headers": func(head string) func(net.Conn) {
		return endless(head+"Content-Length: -4\r\n\x01: \x02\r\n\r\n", "x", time.Millisecond)
	},
	"drips a body": func(head string) func(net.Conn) {
		return endless(head+"Content-Length: 100000\r\n\r\n", "x", 20*time.Millisecond)
	},
	"endless body": func(head string) func(net.Conn) {
		return endless(head+"Transfer-Encoding: chunked\r\n\r\n", "4000\r\n"+strings.Repeat("x", 0x4000)+"\r\n", 0)
	},
	"half a body": func(head string) func(net.Conn) {
		return func(c net.Conn) { _, _ = io.WriteString(c, head+"Content-Length: 50\r\n\r\n{\"err") }
	},
}

func TestHostileTargets(t *testing.T) {
	for name, hostility := range hostilities {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inBothModes(t, time.Second/4, func(t *testing.T, run mode) {
				s, config := onSocket(t, func(w http.ResponseWriter, r *http.Request, n int64, limiter http.Handler) {
					if n%16 != 6 {
						limiter.ServeHTTP(w, r)
						return
					}
					var head strings.Builder
					answer := httptest.NewRecorder()
					limiter.ServeHTTP(answer, r)
					answer.Header().Del("Content-Length")
					head.WriteString("HTTP/1.1 " + answer.Result().Status + "\r\n")
					_ = answer.Header().Write(&head)
					hijack(w, hostility(head.String()))
				})
				config.Timeout, config.Only = 400*time.Millisecond, []string{"status", "body", "header:Retry-After", "header:RateLimit-Remaining"}
				r := run(t.Context(), t, config)
				if result, _ := json.Marshal(r); r.Verdict == evidence.Fail || r.Totals.Rejected == 0 || r.Totals.Requests != s.requests.Load() || len(result) > 100_000 {
					t.Errorf("the target saw %d requests; %+v in %d bytes; %s: %s", s.requests.Load(), r.Totals, len(result), r.Verdict, r.Summary)
				}
			})
		})
	}
}

func TestATargetThatDies(t *testing.T) {
	inBothModes(t, time.Hour, func(t *testing.T, run mode) {
		var listening *httptest.Server
		s, config := newTarget(t, nil, func(w http.ResponseWriter, r *http.Request, n int64, limiter http.Handler) {
			if limiter.ServeHTTP(w, r); n == 40 {
				listening.Config.Close()
			}
		})
		listening = httptest.NewUnstartedServer(s)
		listening.Start()
		defer listening.Close()
		config.URLs, config.Quick = []string{listening.URL}, true
		if r := run(t.Context(), t, config); r.Verdict != evidence.Inconclusive || r.Totals.Rejected == 0 || r.Totals.Unknown == 0 {
			t.Errorf("%+v; %s: %s", r.Totals, r.Verdict, r.Summary)
		}
	})
}
