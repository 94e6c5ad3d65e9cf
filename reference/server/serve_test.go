package server_test

import (
	"context"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
)

func TestServeAnswersOnEachListenerUntilItIsStopped(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	r := backend{}.replicate(t, policytest.Builtin(t, "causeloop"), 2)
	listeners := make([]net.Listener, 2)
	for i := range listeners {
		var err error
		listeners[i], err = net.Listen("tcp", "127.0.0.1:0")
		must(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- r.Serve(ctx, listeners) }()
	for _, listener := range listeners {
		conn, err := net.Dial("tcp", listener.Addr().String())
		must(err)
		_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		must(err)
		raw, err := io.ReadAll(conn)
		must(err)
		must(conn.Close())
		if !strings.Contains(string(raw), "\r\nX-RateLimit-Remaining: 599\r\n") {
			t.Errorf("the header is not as the policy spells it, or the replicas share a count:\n%s", raw)
		}
	}
	stop()
	must(<-done)
}

func TestTheStoreClockBeatsTheReplicas(t *testing.T) {
	b := backend{connect(t, redistest.Start(t), patience)}
	r := b.deploy(t, small(t, "store.clock=store", "r.align=first-request", "headers.Reset.as=epoch"))
	before := time.Now().Unix()
	reset, err := strconv.ParseInt(r.admit(1, request{key: "a"}).Header().Get("Reset"), 10, 64)
	if err != nil || reset < before+60 || reset > time.Now().Unix()+61 {
		t.Errorf("Reset is %d (%v), want a minute after %d", reset, err, before)
	}
}
