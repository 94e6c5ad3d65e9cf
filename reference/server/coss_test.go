package server_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/server"
)

func post(key, path string) request { return request{method: http.MethodPost, key: key, path: path} }

func batch(key string, recipients int) request {
	q := post(key, "/v1/emails/batch")
	q.body = `{"emails":[{"to":[` + strings.Repeat(`"a",`, recipients-1) + `"a"]}]}`
	return q
}

func marketing(key string) request {
	q := post(key, "/v1/emails")
	q.body = `{"to":"a","category":"marketing"}`
	return q
}

func sms(key string, segments int) request {
	q := post(key, "/v1/sms")
	q.body = fmt.Sprintf(`{"segments":%d}`, segments)
	return q
}

func bucket(limit, remaining, reset int) headers {
	return headers{"RateLimit-Limit": strconv.Itoa(limit), "RateLimit-Remaining": strconv.Itoa(remaining), "RateLimit-Reset": strconv.Itoa(reset)}
}

// drain checks that exactly amount fits at once, and returns the refusal of one more.
func (r *rig) drain(send func(string, int) request, key string, amount int) response {
	r.t.Helper()
	r.admit(1, send(key, amount))
	return r.refuse(1, send(key, 1)).code("quota_exceeded")
}

func onBothReadingsOfCoss(t *testing.T, test func(*testing.T, backend, *policies.Policy)) {
	onEachStore(t, func(t *testing.T, b backend) {
		for _, name := range []string{"coss", "coss-cached-auth"} {
			t.Run(name, func(t *testing.T) { test(t, b, policytest.Builtin(t, name)) })
		}
	})
}

func TestCossBuckets(t *testing.T) {
	write := post("a", "/v1/domains")
	onBothReadingsOfCoss(t, func(t *testing.T, b backend, p *policies.Policy) {
		cached := p.Name == "coss-cached-auth"
		t.Run("writes", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(1, write).has(bucket(30, 29, 1)).waits("")
			r.exhaust(29, write).
				only(headers{"RateLimit-Limit": "30", "RateLimit-Remaining": "0", "RateLimit-Reset": "3", "Retry-After": "1", "Content-Type": "application/json"}).
				says(`{"error":{"type":"rate_limit_error","code":"rate_limited","message":"Too many requests."}}`)
			r.at(100*ms-time.Microsecond).refuse(1, write)
			r.at(100*ms).exhaust(1, write)
			r.admit(1, post("b", "/v1/domains")).has(bucket(30, 29, 1))
		})
		t.Run("reads", func(t *testing.T) {
			b.deploy(t, p).exhaust(100, request{key: "a"}).has(bucket(100, 0, 2)).waits("1").
				code(map[bool]string{false: "too_many_authentications", true: "rate_limited"}[cached])
		})
		t.Run("risk limit checks", func(t *testing.T) {
			r, check := b.deploy(t, p), post("a", "/v1/risk/limit")
			if cached {
				r.exhaust(1000, check).code("rate_limited").has(bucket(1000, 0, 2))
				return
			}
			r.admit(100, check).has(bucket(1000, 900, 1))
			r.refuse(900, check).code("too_many_authentications").has(bucket(100, 0, 2))
		})
		t.Run("each request counts against one route bucket", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(1, post("a", "/v1/risk/phone")).has(bucket(200, 199, 1))
			r.exhaust(50, post("a", "/v1/verifications")).code("rate_limited").has(bucket(50, 0, 3))
			r.refuse(1, post("a", "/v1/hooks/endpoints/7/test"))
			r.admit(1, request{key: "a", path: "/v1/emails"}).has(bucket(100, 99, 1))
			r.admit(1, request{key: "a", method: http.MethodDelete, path: "/v1/emails"}).has(bucket(30, 29, 1))
		})
		t.Run("one address with many keys", func(t *testing.T) {
			r := b.deploy(t, p)
			r.admit(100, request{key: "a"})
			r.admit(100, request{key: "b"})
			if cached {
				r.admit(1, request{key: "c"})
				return
			}
			r.refuse(1, request{key: "c"}).code("too_many_authentications").has(bucket(200, 0, 2))
			r.admit(1, request{key: "c", peer: from(1)})
		})
		t.Run("invalid keys", func(t *testing.T) {
			r := b.deploy(t, p)
			for i := range 30 {
				r.expect(1, http.StatusUnauthorized, post(fmt.Sprint("invalid-", i), "/v1/domains")).has(bucket(30, 29-i, 2+2*i)).waits("")
			}
			r.refuse(1, request{key: "invalid"}).code("too_many_failed_authentications").waits("2").has(bucket(30, 0, 60))
			r.refuse(1, write).code("too_many_failed_authentications").waits("2")
			r.admit(1, request{key: "b", peer: from(1)})
			r.at(2*sec).admit(2, write).has(bucket(30, 28, 1))
			r.expect(1, http.StatusUnauthorized, request{})
			r.refuse(1, request{})
		})
		t.Run("an invalid key touches no route bucket", func(t *testing.T) {
			r := b.deploy(t, p)
			r.Hooks.Request = func(in *http.Request, seen *reference.Request) { seen.InvalidKey = in.Header.Get("Revoked") != "" }
			r.expect(20, http.StatusUnauthorized, write.with("Revoked", "yes"))
			r.admit(1, write).has(bucket(30, 29, 1))
		})
	})
}

func TestCossQuotas(t *testing.T) {
	refused := func(q request) request { return q.with(server.DownstreamHeader, "refuse") }
	onBothReadingsOfCoss(t, func(t *testing.T, b backend, p *policies.Policy) {
		t.Run("a refusal reports the route bucket, which stays charged", func(t *testing.T) {
			b.deploy(t, p).drain(batch, "a", 14).waits("1").has(bucket(50, 48, 1))
		})
		t.Run("a batch that can never fit", func(t *testing.T) {
			r := b.deploy(t, p)
			r.refuse(1, batch("a", 15)).code("quota_exceeded").waits("")
			r.drain(batch, "a", 14)
		})
		t.Run("a send refused downstream is refunded, up to the capacity", func(t *testing.T) {
			r := b.deploy(t, p)
			r.expect(3, http.StatusUnprocessableEntity, refused(batch("a", 14)))
			r.drain(batch, "a", 14).has(bucket(50, 45, 1))
		})
		t.Run("a replay is free and sends nothing", func(t *testing.T) {
			r, once := b.deploy(t, p), batch("a", 7).with("Idempotency-Key", "one")
			r.admit(1, once).says(`{"ok":true}`)
			r.admit(1, once).says(`{"ok":true,"replayed":true}`)
			r.admit(1, batch("a", 7)).says(`{"ok":true}`)
			r.refuse(1, batch("a", 1))
			r.admit(1, once).says(`{"ok":true,"replayed":true}`)
			r.admit(1, batch("b", 7).with("Idempotency-Key", "one")).says(`{"ok":true}`)
			r.at(day).admit(1, once).says(`{"ok":true}`)
		})
		t.Run("the retry of a refused send is no replay", func(t *testing.T) {
			r, once := b.deploy(t, p), batch("a", 14).with("Idempotency-Key", "one")
			r.expect(1, http.StatusUnprocessableEntity, refused(once))
			r.admit(1, batch("a", 1))
			r.refuse(1, once).waits("1")
			r.at(sec).admit(1, once).says(`{"ok":true}`)
		})
		t.Run("marketing leaves room for transactional mail", func(t *testing.T) {
			r := b.deploy(t, p)
			r.exhaust(10, marketing("a")).code("quota_exceeded").waits("1")
			r.refuse(1, post("a", "/v1/broadcasts"))
			r.exhaust(4, post("a", "/v1/emails"))
		})
		t.Run("quotas belong to the organisation", func(t *testing.T) {
			r := b.deploy(t, p, policies.Caller{Key: "a", Organisation: "acme"}, policies.Caller{Key: "b", Organisation: "acme"})
			r.admit(1, batch("a", 9))
			r.drain(batch, "b", 5).has(bucket(50, 48, 1))
		})
	})
}

func TestCossPlans(t *testing.T) {
	const tillMidnight = "43200"
	sandbox := map[string]string{"sandbox": "true"}
	callers := []policies.Caller{
		{Key: "free", Plan: "free", Organisation: "small"},
		{Key: "free-test", Plan: "free", Organisation: "small", Environment: "test", Attributes: sandbox},
		{Key: "free-demo", Plan: "free", Organisation: "small", Environment: "demo", Attributes: sandbox},
		{Key: "pro", Plan: "pro"},
		{Key: "scale", Plan: "scale", Organisation: "big"},
		{Key: "shop", Plan: "scale", Organisation: "big", SubAccount: "shop"},
		{Key: "blog", Plan: "scale", Organisation: "big", SubAccount: "blog"},
		{Key: "contract", Plan: "enterprise", Organisation: "huge"},
	}
	p := policytest.Builtin(t, "coss")
	// Lets a day's quota go in one request, with the number in a header.
	unpaced := policytest.Builtin(t, "coss", "email.second.limit=unlimited", "sms.second.limit=unlimited", "attributes.recipients={header: Recipients}")
	bulk := func(key string, n int) request { return post(key, "/v1/emails").with("Recipients", strconv.Itoa(n)) }
	overridden := policytest.Parse(t, `
extends: coss
overrides:
  - for: {organisation: huge}
    rules: {email.second: 500, api.write: {limit: 20, burst: 40}}
  - for: {organisation: big, sub-account: shop}
    rules: {email.sub-account.second: 30, email.sub-account.day: 40}
`)
	onEachStore(t, func(t *testing.T, b backend) {
		for _, plan := range []struct {
			key                                     string
			email, emailDay, marketing, sms, smsDay int
		}{{"free", 2, 3000, 2, 0, 0}, {"pro", 14, 100_000, 10, 10, 10_000}, {"scale", 50, 1_000_000, 50, 30, 100_000}} {
			t.Run(plan.key, func(t *testing.T) {
				r := b.deploy(t, p, callers...)
				r.drain(batch, plan.key, plan.email).waits("1")
				r.at(10*sec).exhaust(plan.marketing, marketing(plan.key))
				if plan.sms > 0 {
					r.at(20*sec).drain(sms, plan.key, plan.sms).waits("1")
					r = b.deploy(t, unpaced, callers...)
					r.drain(bulk, plan.key, plan.emailDay).waits(tillMidnight)
					r.drain(sms, plan.key, plan.smsDay).waits(tillMidnight)
					r.at(day/2).drain(bulk, plan.key, plan.emailDay).waits("86400")
				} else {
					r.refuse(1, sms(plan.key, 1)).code("quota_exceeded").waits("")
					b.deploy(t, unpaced, callers...).drain(bulk, plan.key, plan.emailDay)
				}
			})
		}
		t.Run("Free stops at 3,000 a UTC month", func(t *testing.T) {
			r := b.deploy(t, unpaced, callers...)
			r.admit(1, bulk("free", 2000))
			r.at(30*day).drain(bulk, "free", 1000).waits(tillMidnight)
			r.at(30*day+day/2).drain(bulk, "free", 3000).waits(strconv.Itoa(28 * 86400))
		})
		t.Run("each sandbox has its own day, and Free may send SMS in it", func(t *testing.T) {
			r := b.deploy(t, unpaced, callers...)
			for _, key := range []string{"free-test", "free-demo"} {
				r.drain(bulk, key, 100).waits(tillMidnight)
				r.drain(sms, key, 100).waits(tillMidnight)
			}
			r.drain(bulk, "free", 3000)
			b.deploy(t, p, callers...).admit(1, sms("free-test", 1))
		})
		t.Run("a sub-account sits within the organisation", func(t *testing.T) {
			r := b.deploy(t, overridden, callers...)
			r.drain(batch, "shop", 30).waits("1")
			r.drain(batch, "blog", 20)
			r.at(sec).drain(batch, "shop", 10).waits("43199")
			r.drain(batch, "scale", 40)
			r.at(day).admit(1, batch("scale", 50))
			r.refuse(1, batch("shop", 1))
		})
		t.Run("an override raises quotas and route buckets", func(t *testing.T) {
			r := b.deploy(t, overridden, callers...)
			r.drain(batch, "contract", 500)
			r.exhaust(40, post("contract", "/v1/domains")).has(bucket(40, 0, 2))
			r.exhaust(30, post("scale", "/v1/domains"))
		})
	})
}

func TestCossAuthenticationBucketsCannotBeRaised(t *testing.T) {
	for _, rule := range []string{"api.authentication.key", "api.authentication.ip", "api.auth_failure"} {
		_, err := policytest.Try("extends: coss\noverrides: [{for: {organisation: acme}, rules: {" + rule + ": 500}}]")
		if want := fmt.Sprintf("p.yaml:2:49: the rule %q is locked", rule); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("error %v, want %s", err, want)
		}
	}
}
