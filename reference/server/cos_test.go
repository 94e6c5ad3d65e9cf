package server_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/server"
)

func cosHeaders(remaining int) headers {
	return headers{
		"X-RateLimit-Limit": "60", "X-RateLimit-Remaining": strconv.Itoa(remaining), "X-RateLimit-Reset": "1893499260",
		"Content-Type": "application/json",
	}
}

func TestCos(t *testing.T) {
	p := policytest.Builtin(t, "cos")
	get, health := request{key: "a"}, request{path: "/v1/health"}
	onEachStore(t, func(t *testing.T, b backend) {
		t.Run("the keys of an organisation share 60", func(t *testing.T) {
			r := b.deploy(t, p, policies.Caller{Key: "a", Organisation: "acme"}, policies.Caller{Key: "b", Organisation: "acme"}, policies.Caller{Key: "c"})
			for i := range 60 {
				r.admit(1, request{key: []string{"a", "b"}[i%2]}).only(cosHeaders(59 - i))
			}
			r.refuse(2, get).has(headers{"X-RateLimit-Remaining": "0"})
			r.admit(1, request{key: "c"}).only(cosHeaders(59))
			r.expect(1, http.StatusUnauthorized, request{key: "unlisted"})
		})
		t.Run("a refusal says when the minute ends", func(t *testing.T) {
			r := b.deploy(t, p)
			r.exhaust(60, get).waits("60").member("retry_after", "60").
				member("detail", "Organisation rate limit exceeded. Retry after 60 seconds.")
			r.at(59200*ms).refuse(1, request{key: "a", path: "/v1/organisations/7?cursor=x"}).
				only(headers{
					"X-RateLimit-Limit": "60", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1893499260",
					"Retry-After": "1", "Content-Type": "application/problem+json",
				}).
				says(`{"type":"https://cosprotocol.io/errors/rate-limit-exceeded","title":"Rate Limit Exceeded","status":429,` +
					`"detail":"Organisation rate limit exceeded. Retry after 1 second.","cos_error_code":"RATE_LIMIT_EXCEEDED",` +
					`"retry_after":1,"instance":"/v1/organisations/7"}`)
		})
		t.Run("an error from the backend has the headers and counts", func(t *testing.T) {
			r := b.deploy(t, p)
			r.expect(1, http.StatusUnprocessableEntity, get.with(server.DownstreamHeader, "refuse")).only(cosHeaders(59))
			r.admit(1, get).only(cosHeaders(58))
		})
		t.Run("a boundary admits twice the limit", func(t *testing.T) {
			r := b.deploy(t, p)
			r.at(59*sec).exhaust(60, get)
			r.at(60*sec).exhaust(60, get).has(headers{"X-RateLimit-Reset": "1893499320"})
		})
		t.Run("public paths share one counter and spare the organisation", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(20, health)
			r.admit(20, request{path: "/v1/version", key: "a", peer: from(1)})
			r.exhaust(20, request{path: "/v1/health", key: "invalid", peer: from(2)}).
				member("detail", "Public rate limit exceeded. Retry after 60 seconds.").member("instance", "/v1/health")
			r.admit(1, get).only(cosHeaders(59))
		})
		t.Run("a 401 shows a full allowance and is not counted", func(t *testing.T) {
			r := b.deploy(t, p)
			full := cosHeaders(60)
			delete(full, "Content-Type")
			r.expect(61, http.StatusUnauthorized, request{}).only(full)
			r.expect(61, http.StatusUnauthorized, request{key: "invalid"}).only(full)
			r.expect(1, http.StatusUnauthorized, request{}.with("Authorization", "Basic a"))
			r.admit(1, health).only(cosHeaders(59))
		})
		t.Run("an outage admits all and counts none", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(10, get)
			r.down = true
			r.admit(100, get).only(cosHeaders(60))
			r.logged(1, "level=WARNING")
			r.at(5*sec).admit(1, get)
			r.logged(2, "level=WARNING")
			r.down = false
			r.exhaust(50, get)
			r.logged(1, `counting resumes" requests_affected=101`)
		})
	})
}

func TestCosPerIP(t *testing.T) {
	first, second := request{path: "/v1/health", peer: from(1)}, request{path: "/v1/version", peer: from(2)}
	onEachStore(t, func(t *testing.T, b backend) {
		t.Run("at 60 one address still drains the public counter", func(t *testing.T) {
			r := b.deploy(t, policytest.Builtin(t, "cos-per-ip"))
			r.exhaust(60, first).member("detail", "Address rate limit exceeded. Retry after 60 seconds.")
			r.refuse(1, second).member("detail", "Public rate limit exceeded. Retry after 60 seconds.")
			r.admit(1, request{key: "a", peer: from(1)}).only(cosHeaders(59))
		})
		t.Run("a lower value is checked first and leaves room", func(t *testing.T) {
			r := b.deploy(t, policytest.Builtin(t, "cos-per-ip", "public-ip.limit=10"))
			r.admit(10, first)
			r.refuse(60, first).has(headers{"X-RateLimit-Limit": "10"})
			r.exhaust(10, second)
		})
	})
}
