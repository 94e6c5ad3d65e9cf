package reference_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

var noon = limiter.At(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))

func send(key string) reference.Request {
	return reference.Request{Method: "POST", Path: "/v1/emails", Attributes: map[string]string{
		policies.AttrKey: key, policies.AttrIP: "198.51.100.7", policies.AttrPlan: "free",
	}}
}

func TestADecisionOnAKnownKeyDoesNotAllocate(t *testing.T) {
	cases := map[string]*policies.Policy{
		"coss":          policytest.Builtin(t, "coss"),
		"first-request": policytest.Builtin(t, "cos", "organisation.align=first-request", "organisation.lockout=1s"),
	}
	for _, algorithm := range policies.FixedWindow.Choices() {
		if algorithm == string(policies.Concurrency) { // It is a sliding log.
			continue
		}
		cases[algorithm] = policytest.Builtin(t, "cos", "organisation.algorithm="+algorithm, "organisation.count-rejections=false")
	}
	for name, p := range cases {
		e := reference.New(p)
		for kind, store := range map[string]reference.Store{"Memory": e.NewMemory(0), "Named": reference.NewNamed(e.NewMemory(0))} {
			replica, ticket, now := reference.Replica{Store: store}, e.Match(send("a")), noon
			var outcomes [4]int
			// AllocsPerRun rounds down, so one run holds every decision. The run before it lets a log grow.
			allocations := testing.AllocsPerRun(1, func() {
				for range 5000 {
					now += 100 * limiter.Millisecond
					outcomes[replica.Decide(context.Background(), ticket, now).Outcome]++
				}
			})
			if allocations != 0 || outcomes[reference.Admitted] == 0 || outcomes[reference.Rejected] == 0 {
				t.Errorf("%s in %s: %v allocations over the outcomes %v", name, kind, allocations, outcomes)
			}
		}
	}
}

func TestSkewedClocksUseTwoWindowsAtOnce(t *testing.T) {
	e := reference.New(policytest.Builtin(t, "cos"))
	replica, ticket, admitted := reference.Replica{Store: e.NewMemory(2 * limiter.Second)}, e.Match(send("a")), 0
	for i := range limiter.Time(200) {
		if replica.Decide(t.Context(), ticket, noon+(59+i%2*2)*limiter.Second).Outcome == reference.Admitted {
			admitted++
		}
	}
	if admitted != 120 {
		t.Errorf("admitted %d, want 120", admitted)
	}
}

func rules(t *reference.Ticket) (names []string) {
	for _, c := range t.Charges {
		names = append(names, c.Limit.Rule.Name)
	}
	return names
}

func TestMatchWithAKnownRule(t *testing.T) {
	e := reference.New(policytest.Builtin(t, "coss-cached-auth"))
	for _, c := range []struct {
		rule    string
		invalid bool
		want    []string
	}{
		{"", false, []string{"api.auth_failure", "api.write"}},
		{"api.read", false, []string{"api.auth_failure", "api.read"}},
		{"api.send", false, []string{"api.auth_failure", "api.send"}},
		{"sms.day", false, []string{"api.auth_failure", "api.send", "sms.day"}},
		{"api.read", true, []string{"api.authentication.key", "api.authentication.ip", "api.auth_failure"}},
	} {
		request := send("a")
		request.Path, request.Rule, request.InvalidKey = "/elsewhere", e.Policy.Rule(c.rule), c.invalid
		if got := rules(e.Match(request)); !slices.Equal(got, c.want) {
			t.Errorf("under %q, invalid %v: %v, want %v", c.rule, c.invalid, got, c.want)
		}
	}
}

func TestTheLastOverrideWinsOnTopOfThePlan(t *testing.T) {
	e := reference.New(policytest.Parse(t, `
identify: {key: {header: Key}}
rules: [{name: r, by: [key], algorithm: token-bucket, limit: 1, per: 1s}]
plans: {free: {r: {limit: 2, burst: 7}}}
overrides:
  - {for: {key: a}, rules: {r: 3}}
  - {for: {organisation: a, plan: free}, rules: {r: 4}}
  - {for: {key: c}, rules: {r: 5}}`))
	for key, limit := range map[string]policies.Limit{"a": 4, "b": 2, "c": 5} {
		if got := e.Match(send(key)).Charges[0].Limit; got.Limit != limit || got.Burst != 7 {
			t.Errorf("%s has %+v, want limit %d and burst 7", key, got.Amount, limit)
		}
	}
}

// failing fails its Take with this number, counting from 1.
type failing struct {
	reference.Store
	countdown int
}

func (f *failing) Take(ctx context.Context, now limiter.Time, group []reference.Charge) (bool, error) {
	if f.countdown--; f.countdown == 0 {
		return false, errors.New("down")
	}
	return f.Store.Take(ctx, now, group)
}

func TestAFailureHalfwayLeavesNoClaim(t *testing.T) {
	e := reference.New(policytest.Parse(t, `
idempotency: {header: Once}
rules:
  - {name: quota, by: [], algorithm: fixed-window, limit: 1, per: 1m, refund: true}
  - {name: after, by: [], algorithm: fixed-window, limit: 1, per: 1m}`))
	request := send("a")
	request.Attributes[policies.AttrIdempotencyKey] = "one"
	replica := reference.Replica{Store: &failing{e.NewMemory(0), 2}, OnFailure: policies.FailClosed}
	first, retry := replica.Decide(t.Context(), e.Match(request), noon), replica.Decide(t.Context(), e.Match(request), noon)
	if first.Outcome != reference.Unavailable || retry.Outcome != reference.Admitted || retry.Replayed {
		t.Errorf("%+v and then %+v, want a 503 and then a first admission", first, retry)
	}
}
