package scorecard

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/server"
)

// A target is a deployment, and the way in which a user attacks it.
type target struct {
	name string
	// source is a built-in policy or the text of one, and set its settings.
	source, set string
	method      string
	paths       []string
	mint        string
	header      http.Header
	body        string
	// file is an identities file.
	file     string
	replicas int
	// balanced puts the replicas behind one URL.
	balanced bool
	// skewed puts the second replica's clock up to a second from the first's.
	skewed bool
	// shares says that the minted callers share a rule, which nobody else uses.
	shares bool
	// outage gives the attack commands that stop and start the store.
	outage bool
	// crowded says that somebody else is using the supplied identity.
	crowded bool
	// invalid lets the attack send invalid keys.
	invalid bool
	quick   bool
	// only, if set, selects the faults to plant, where other targets have the same policy.
	only string
	// large targets send thousands of requests, and get a tenth of the runs.
	large bool

	policy     *policies.Policy
	readings   []*policies.Policy
	identities *policies.Identities
}

func (t *target) served() server.Config {
	config := server.Config{Policy: t.policy, Replicas: t.replicas}
	if t.mint == "" {
		config.Identities = t.identities
	}
	return config
}

const (
	shortCos       = "organisation.limit=10 organisation.per=3s"
	shortCauseloop = "ip.limit=20 ip.per=4s"

	organisations = `identities:
  - {name: first, key: key-one, organisation: acme}
  - {name: second, key: key-two, organisation: acme}
  - {name: other, key: key-three, organisation: globex}`

	sends = `identities: [{name: pro, key: key-one, plan: pro}]
requests:
  - {method: POST, path: /v1/emails, body: '{"to": [{cost*"a@example.com"}]}'}
  - {method: POST, path: /v1/emails, body: '{"to": [{cost*"a@example.com"}]}', headers: {X-Limitrig-Downstream: refuse}, refused: true}
  - {method: POST, path: /v1/broadcasts, body: '{"to": [{cost*"a@example.com"}]}'}`

	keyed = `identify: {key: {header: X-API-Key}}
headers: {RateLimit-Limit: limit, RateLimit-Remaining: remaining, RateLimit-Reset: reset, Retry-After: retry-after}
rules:
`
	bucket  = keyed + "- {name: key, by: [key], algorithm: token-bucket, limit: 5, per: 2s, burst: 12}"
	counter = keyed + "- {name: key, by: [key], algorithm: sliding-counter, align: calendar, limit: 20, per: 5s}"
	first   = keyed + "- {name: key, by: [key], algorithm: fixed-window, align: first-request, limit: 10, per: 4s}"
	lockout = keyed + "- {name: key, by: [key], algorithm: fixed-window, align: calendar, limit: 8, per: 4s, lockout: 6s}"
	stacked = keyed + `- {name: burst, by: [key], algorithm: token-bucket, limit: 5, per: 1s}
- {name: sustained, by: [key], algorithm: sliding-log, limit: 20, per: 20s}`
	nested = keyed + `- {name: key, by: [key], algorithm: fixed-window, limit: 8, per: 4s}
- {name: address, by: [ip], algorithm: sliding-log, limit: 40, per: 4s}`
	costs = "attributes: {tokens: {header: X-Tokens, default: 1}}\nidempotency: {header: Idempotency-Key}\n" + keyed +
		"- {name: tokens, by: [key], algorithm: fixed-window, align: calendar, limit: 24, per: 10s, cost: tokens, refund: true}"
	costRequests = `identities: [{name: any, key: key-one}]
requests:
  - {method: POST, headers: {X-Tokens: "{cost}"}}
  - {method: POST, headers: {X-Tokens: "{cost}", X-Limitrig-Downstream: refuse}, refused: true}`
	ietf = `identify: {key: {header: X-API-Key}}
headers: {RateLimit-Policy: {each: '"{rule}";q={limit};w={window}'}, RateLimit: {each: '"{rule}";r={remaining};t={reset}'}, Retry-After: retry-after}
rules: [{name: key, by: [key], algorithm: sliding-log, limit: 8, per: 4s}]`
	silent = "rules: [{name: ip, by: [ip], algorithm: fixed-window, limit: 10, per: 5s}]"
)

var (
	bearer   = http.Header{"Authorization": {"Bearer key-one"}}
	apiKey   = http.Header{"X-Api-Key": {"key-one"}}
	twoPaths = []string{"/v1/things", "/v1/others"}
	public   = []string{"/v1/health", "/v1/version"}
)

var allTargets = []target{
	{name: "cos", source: "cos", mint: "key", paths: twoPaths, replicas: 2, outage: true, large: true},
	{name: "cos-short", source: "cos", set: shortCos, mint: "key", paths: twoPaths, outage: true, invalid: true},
	{name: "cos-skewed", source: "cos", set: shortCos, mint: "key", replicas: 2, skewed: true, only: "one-too|per-process|retry-rounded"},
	{name: "cos-identities-skewed", source: "cos", set: shortCos, file: organisations, replicas: 2, skewed: true, only: "one-too"},
	{name: "cos-one-key", source: "cos", set: shortCos, header: bearer},
	{name: "cos-key-in-use", source: "cos", set: shortCos, header: bearer, crowded: true},
	{name: "cos-identities", source: "cos", set: shortCos, file: organisations, replicas: 2, outage: true},
	{name: "cos-public", source: "cos", set: "public.limit=10 public.per=3s", paths: public},
	{name: "cos-per-ip", source: "cos-per-ip", set: "public-ip.limit=10 public-ip.per=3s public.per=3s", paths: public},
	{name: "causeloop", source: "causeloop", mint: "ip", large: true},
	{name: "causeloop-short", source: "causeloop", set: shortCauseloop, mint: "ip", paths: twoPaths, replicas: 2},
	{name: "causeloop-one-address", source: "causeloop", set: shortCauseloop, header: http.Header{}},
	{name: "causeloop-balanced", source: "causeloop", set: shortCauseloop, mint: "ip", replicas: 3, balanced: true},
	{name: "causeloop-redis", source: "causeloop-redis", mint: "ip", large: true},
	{name: "causeloop-redis-short", source: "causeloop-redis", set: shortCauseloop, mint: "ip", replicas: 2, outage: true},
	{name: "coss", source: "coss", shares: true, method: http.MethodPost, mint: "key", large: true},
	{name: "coss-cached-auth", source: "coss-cached-auth", method: http.MethodPost, mint: "key", replicas: 2, large: true},
	{name: "coss-read", source: "coss-cached-auth", mint: "key", only: "^retry|^refill-too|twice", large: true},
	{name: "coss-invalid-keys", source: "coss-cached-auth", method: http.MethodPost, mint: "key", invalid: true, shares: true, only: "401|one-too", large: true},
	{name: "coss-one-key", source: "coss-cached-auth", method: http.MethodPost, header: bearer, large: true},
	{name: "coss-risk", source: "coss-cached-auth", method: http.MethodPost, paths: []string{"/v1/risk/limit"}, mint: "key", only: "one-too|twice|refill-too|retry-zero", large: true},
	{name: "coss-sends", source: "coss-cached-auth", set: "default-plan=pro", method: http.MethodPost, paths: []string{"/v1/emails"}, body: `{"to": ["a@example.com"]}`, mint: "key", file: sends, only: "refund|replay|partial|never-fits|drain-shared", large: true},
	{name: "bucket", source: bucket, mint: "key", paths: twoPaths, replicas: 2, outage: true},
	{name: "bucket-skewed", source: bucket, mint: "key", replicas: 2, skewed: true, only: "one-too|per-process"},
	{name: "bucket-one-key-skewed", source: bucket, header: apiKey, replicas: 2, skewed: true, only: "one-too"},
	{name: "bucket-one-key", source: bucket, header: apiKey},
	{name: "bucket-key-in-use", source: bucket, header: apiKey, crowded: true},
	{name: "sliding-counter", source: counter, mint: "key"},
	{name: "first-request", source: first, mint: "key"},
	{name: "first-request-one-key", source: first, header: apiKey},
	{name: "log", source: ietf, mint: "key"},
	{name: "lock-out", source: lockout, mint: "key"},
	{name: "stacked", source: stacked, mint: "key"},
	{name: "nested", source: nested, mint: "key", shares: true, only: "drain-shared|wrong-rule|one-too|shared-counter"},
	{name: "costs", source: costs, mint: "key", file: costRequests},
	{name: "no-headers", source: silent, header: http.Header{}},
	{name: "nginx", source: "nginx", set: "zone.by=[key]", mint: "key"},
	{name: "nginx-one-address", source: "nginx", header: http.Header{}},
	{name: "nginx-queue", source: "nginx-queue", set: "zone.by=[key]", mint: "key"},
	{name: "haproxy", source: "haproxy", set: "table.by=[key]", mint: "key"},
	{name: "haproxy-one-address", source: "haproxy", header: http.Header{}},
	{name: "express", source: "express", set: "client.by=[key]", mint: "key"},
	{name: "express-draft-6", source: "express-draft-6", set: "client.by=[key]", mint: "key"},
	{name: "express-draft-7", source: "express-draft-7", set: "client.by=[key]", mint: "key"},
	{name: "express-draft-8", source: "express-draft-8", set: "client.by=[key]", mint: "key"},
	{name: "throttled", source: "throttled", set: "quota.by=[key]", mint: "key"},
	{name: "httprate", source: "httprate", set: "client.by=[key]", mint: "key"},
}

// targets loads those given, or else all, as far as -target selects them.
func targets(t *testing.T, given ...target) (loaded []*target) {
	t.Helper()
	if given == nil {
		given = allTargets
	}
	for _, each := range given {
		if !regexp.MustCompile(*onlyTarget).MatchString(each.name) {
			continue
		}
		if slices.Contains(policies.Library.Names(), each.source) {
			each.policy = policytest.Builtin(t, each.source, strings.Fields(each.set)...)
		} else {
			each.policy = policytest.Parse(t, each.source)
		}
		each.readings, each.method = each.policy.Readings("sms.second", "email.marketing"), cmp.Or(each.method, http.MethodGet)
		if each.paths == nil {
			each.paths = []string{"/v1/things"}
		}
		if each.file != "" {
			each.identities = loadIdentities(t, each.file, each.policy)
		}
		loaded = append(loaded, &each)
	}
	return loaded
}

func loadIdentities(t *testing.T, text string, p *policies.Policy) *policies.Identities {
	t.Helper()
	path := filepath.Join(t.TempDir(), "identities.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	identities, err := policies.LoadIdentities(path, p)
	if err != nil {
		t.Fatal(err)
	}
	return identities
}
