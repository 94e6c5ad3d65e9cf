//go:build unix

package server_test

import (
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
	"github.com/limitrig/limitrig/reference/server"
)

const storeTimeout = 250 * ms

var secretCaller = request{key: "key-s3cret"}

// failingOpen deploys coss, whose requests go to the store several times each.
func failingOpen(t *testing.T, url string) *rig {
	p := policytest.Builtin(t, "coss", "store.timeout="+storeTimeout.String())
	return newRig(t, server.Config{Policy: p, Redis: connect(t, url, storeTimeout)})
}

// admitsInTime sends concurrent requests, which must all be admitted uncounted
// after waiting for the store no more than once.
func (r *rig) admitsInTime() {
	r.t.Helper()
	start := time.Now()
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() { r.send(secretCaller).has(bucket(100, 100, 0)).says(`{"ok":true}`) })
	}
	wg.Wait()
	if took := time.Since(start); took >= 3*storeTimeout {
		r.t.Errorf("answered after %v, with a timeout of %v", took, storeTimeout)
	}
	r.logged(1, "level=WARNING")
	r.logged(0, "s3cret")
}

// counted returns the first response that the store counted.
func (r *rig) counted() response {
	r.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * ms) {
		if got := r.send(secretCaller); got.Header().Get("RateLimit-Remaining") != "100" {
			return got
		}
	}
	r.t.Fatalf("nothing is counted:\n%s", &r.log)
	return response{}
}

func TestADeadRedisFailsOpenUntilItIsBack(t *testing.T) {
	address := redistest.FreeAddress(t)
	r := failingOpen(t, "redis://:pass-s3cret@"+address)
	r.admitsInTime()
	redistest.StartAt(t, address, "--requirepass", "pass-s3cret")
	r.counted().has(bucket(100, 99, 1))
	r.logged(1, "counting resumes")
}

func TestAWrongPasswordIsNotLogged(t *testing.T) {
	url := redistest.StartAt(t, redistest.FreeAddress(t), "--requirepass", "other").URL
	r := failingOpen(t, strings.Replace(url, "//", "//:pass-s3cret@", 1))
	r.admitsInTime()
	r.logged(1, "WRONGPASS")
}

func TestASilentRedisFailsOpenInTime(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	failingOpen(t, "redis://:pass-s3cret@"+listener.Addr().String()).admitsInTime()
}

func TestHitsSentToAPausedRedisNeverLand(t *testing.T) {
	redis := redistest.StartAt(t, redistest.FreeAddress(t))
	signal := func(s syscall.Signal) {
		if err := redis.Process.Signal(s); err != nil {
			t.Fatal(err)
		}
	}
	// With one rule, a hit that landed would show in the headers.
	p := policytest.Builtin(t, "coss-cached-auth", "api.auth_failure.limit=unlimited", "store.timeout="+storeTimeout.String())
	r := newRig(t, server.Config{Policy: p, Redis: connect(t, redis.URL, storeTimeout)})
	r.counted().has(bucket(100, 99, 1))
	r.log.Reset()
	signal(syscall.SIGSTOP)
	r.admitsInTime()
	r.admit(1, secretCaller).has(bucket(100, 100, 0))
	signal(syscall.SIGCONT)
	r.counted().has(bucket(100, 98, 1))
	r.admit(1, secretCaller).has(bucket(100, 97, 1))
}
