package attack_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/send"
)

func write(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// overTLS serves a target that wants a client certificate, and returns a file with
// its authority and one with a certificate and its key.
func overTLS(t *testing.T, m middle) (config attack.Config, ca, pair string) {
	s, config := newTarget(t, nil, m)
	listening := httptest.NewUnstartedServer(s)
	listening.TLS, listening.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2", "http/1.1"}}, log.New(io.Discard, "", 0)
	listening.EnableHTTP2 = true
	listening.StartTLS()
	t.Cleanup(listening.Close)
	key, _ := x509.MarshalPKCS8PrivateKey(listening.TLS.Certificates[0].PrivateKey)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listening.Certificate().Raw})
	config.URLs, config.Quick = []string{listening.URL}, true
	return config, write(t, certificate), write(t, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...))
}

func wantJudged(t *testing.T, what string, r *evidence.Result) {
	if t.Helper(); r.Verdict == evidence.Fail || r.Totals.Rejected == 0 || r.Totals.Unknown > 0 {
		t.Errorf("%s: %+v; %s: %s", what, r.Totals, r.Verdict, r.Summary)
	}
}

func TestTLS(t *testing.T) {
	inBothModes(t, time.Second/4, func(t *testing.T, run mode) {
		var version atomic.Int64
		config, ca, pair := overTLS(t, func(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
			version.Store(int64(r.ProtoMajor))
			limiter.ServeHTTP(w, r)
		})
		for _, lacking := range [][2]string{{"", pair}, {ca, ""}} {
			config.TLS, _ = send.LoadTLS(lacking[0], lacking[1], "")
			if r := run(t.Context(), t, config); version.Load() != 0 || r.Verdict != evidence.Inconclusive || lacking[0] == "" && !strings.Contains(r.Summary, "--ca") {
				t.Errorf("with only %q: %s: %s", lacking, r.Verdict, r.Summary)
			}
		}
		config.TLS, _ = send.LoadTLS(ca, pair, "")
		for _, want := range []int64{1, 2} {
			config.HTTP2 = want == 2
			if wantJudged(t, fmt.Sprint("HTTP/", want), run(t.Context(), t, config)); version.Load() != want {
				t.Errorf("HTTP/%d was spoken, not HTTP/%d", version.Load(), want)
			}
		}
	})
}

func TestProxy(t *testing.T) {
	inBothModes(t, time.Second/4, func(t *testing.T, run mode) {
		var carried atomic.Int64
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			far, err := net.Dial("tcp", r.Host)
			if err != nil || r.Header.Get("Proxy-Authorization") == "" {
				t.Error("no target, or no credentials:", err)
				return
			}
			defer far.Close()
			carried.Add(1)
			hijack(w, func(near net.Conn) {
				if r.Method == http.MethodConnect {
					_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
				} else {
					_ = r.Write(far)
				}
				go func() { _, _ = io.Copy(near, far); near.Close() }()
				_, _ = io.Copy(far, near)
			})
		}))
		defer proxy.Close()
		_, plain := onSocket(t, passOn)
		secure, ca, pair := overTLS(t, passOn)
		secure.TLS, _ = send.LoadTLS(ca, pair, "")
		multiplexed := secure
		multiplexed.HTTP2 = true
		for name, config := range map[string]attack.Config{"plain": plain, "TLS": secure, "HTTP/2": multiplexed} {
			config.Proxy, _ = send.ParseProxy("user:word@" + proxy.Listener.Addr().String())
			if wantJudged(t, name, run(t.Context(), t, config)); carried.Swap(0) == 0 {
				t.Errorf("%s: the proxy was passed by", name)
			}
		}
	})
}

// A protocol error does not say that the request went uncounted.
func TestNothingIsSentTwiceOverHTTP2(t *testing.T) {
	inBothModes(t, time.Second/4, func(t *testing.T, run mode) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		var seen atomic.Int64
		go func() {
			for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
				go resetSomeStreams(c, &seen)
			}
		}()
		_, config := newTarget(t, nil, nil)
		config.URLs, config.HTTP2, config.Quick = []string{"http://" + listener.Addr().String()}, true, true
		// A request that was about to use a connection as it was reset is unknown, and never seen.
		r := run(t.Context(), t, config)
		if n := seen.Load(); n > r.Totals.Requests || r.Totals.Admitted != n-n/5 || r.Totals.Unknown == 0 || r.Totals.Admitted == 0 {
			t.Errorf("the target saw %d requests; %+v", seen.Load(), r.Totals)
		}
	})
}

func resetSomeStreams(c net.Conn, seen *atomic.Int64) {
	defer c.Close()
	_, _ = io.CopyN(io.Discard, c, int64(len(http2.ClientPreface)))
	var ok bytes.Buffer
	_ = hpack.NewEncoder(&ok).WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
	framer := http2.NewFramer(c, c)
	for err := framer.WriteSettings(); err == nil; {
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		if headers, isRequest := frame.(*http2.HeadersFrame); isRequest && seen.Add(1)%5 == 0 {
			err = framer.WriteRSTStream(headers.StreamID, http2.ErrCodeProtocol)
		} else if isRequest {
			err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: headers.StreamID, BlockFragment: ok.Bytes(), EndStream: true, EndHeaders: true})
		}
	}
}

func TestReadTargets(t *testing.T) {
	body := write(t, []byte("{}"))
	for name, text := range map[string]string{
		"as vegeta writes it": "GET http://localhost/a\n\nPOST http://localhost/b\nX-Key: k\n@" + body + "\n",
		"as people type it":   "\uFEFF# first\r\nget  http://localhost/a \r\n# second\r\nPOST\thttp://localhost/b\r\nX-Key: k\r\n@" + body,
		"JSON":                `{"method":"GET","url":"http://localhost/a"}` + "\r\n\n" + `{"method":"POST","url":"http://localhost/b","header":{"X-Key":["k"]},"body":"e30="}`,
	} {
		got, err := attack.ReadTargets(write(t, []byte(text)))
		if err != nil || len(got) != 2 || got[0].Method+got[0].URL != "GEThttp://localhost/a" || len(got[0].Header) > 0 || got[1].Header.Get("X-Key")+string(got[1].Body) != "k{}" {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	for _, text := range []string{
		"", "GET /HUSH", "GET ftp://localhost/?HUSH", "GET http://localhost/\nHUSH", `{"method":"GET","url":"HUSH`, "POST http://localhost/\n@nowhere",
		"GET http://localhost/\nGET localhost:80/HUSH", "GET http://localhost/\nX: " + strings.Repeat("HUSH", 20_000) + "\nGET http://localhost/",
	} {
		if _, err := attack.ReadTargets(write(t, []byte(text))); err == nil || strings.Contains(err.Error(), "HUSH") {
			t.Errorf("%.60q: %v", text, err)
		}
	}
}
