package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
)

// steady sends 50 a second for a minute, and returns how many were admitted.
func (r *rig) steady() (admitted int) {
	for i := range 3000 {
		if r.at(time.Duration(i)*20*ms).send(request{}).Code == http.StatusOK {
			admitted++
		}
	}
	return admitted
}

func TestCauseloop(t *testing.T) {
	p, get := policytest.Builtin(t, "causeloop"), request{}
	onEachStore(t, func(t *testing.T, b backend) {
		t.Run("a boundary gives nothing more", func(t *testing.T) {
			r := b.deploy(t, p)
			r.at(59*sec).admit(600, get)
			r.at(60*sec).refuse(600, get).
				only(headers{"X-RateLimit-Limit": "600", "X-RateLimit-Remaining": "0", "Retry-After": "59", "Content-Type": "application/json"}).
				says(`{"error":{"code":"rate_limited","message":"Too many requests"}}`)
			r.at(119*sec).admit(1, get).has(headers{"X-RateLimit-Remaining": "599"})
		})
		t.Run("an entry leaves after exactly 60 s", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(1, get).only(headers{"X-RateLimit-Limit": "600", "X-RateLimit-Remaining": "599", "Content-Type": "application/json"})
			r.at(30*sec).admit(599, get)
			r.at(60*sec-time.Microsecond).refuse(1, get).waits("1")
			r.at(60*sec).exhaust(1, get).waits("30")
		})
		t.Run("three replicas triple the limit", func(t *testing.T) {
			if got := b.replicate(t, p, 3).steady(); got != 1800 {
				t.Errorf("admitted %d, want 1800", got)
			}
		})
		t.Run("the first forwarded address counts, with or without a key", func(t *testing.T) {
			r := b.deploy(t, policytest.Builtin(t, "causeloop", "ip.limit=4"))
			r.admit(1, request{peer: "198.51.100.1:1"})
			r.admit(1, request{peer: "198.51.100.1:2", key: "invalid"})
			r.exhaust(2, request{key: "a"}.with("X-Forwarded-For", "198.51.100.1, 203.0.113.9"))
			r.exhaust(4, request{peer: "198.51.100.1:3"}.with("X-Forwarded-For", "203.0.113.9, 198.51.100.1"))
		})
	})
}

func TestCauseloopRedis(t *testing.T) {
	p, get := policytest.Builtin(t, "causeloop-redis"), request{}
	onEachStore(t, func(t *testing.T, b backend) {
		t.Run("a boundary admits twice the limit", func(t *testing.T) {
			r := b.deploy(t, p)
			r.at(59*sec).admit(600, get)
			r.at(60*sec).exhaust(600, get).waits("60")
		})
		t.Run("the next minute starts empty", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(1, get)
			r.at(30*sec).admit(599, get)
			r.at(60*sec).admit(2, get).has(headers{"X-RateLimit-Remaining": "598"})
		})
		t.Run("three replicas share the limit", func(t *testing.T) {
			if got := b.replicate(t, p, 3).steady(); got != 600 {
				t.Errorf("admitted %d, want 600", got)
			}
		})
		t.Run("in an outage each replica keeps a log", func(t *testing.T) {
			r := b.replicate(t, p, 2)
			r.down = true
			r.at(59*sec).admit(1200, get)
			r.at(60*sec).refuse(2, get).waits("59")
			r.logged(1, `level=WARNING msg="the store is unavailable: each replica counts on its own"`)
			r.down = false
			r.admit(1, get).has(headers{"X-RateLimit-Remaining": "599"})
		})
	})
}
