package attack_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/discover"
)

const withLogin = `identify: {key: {header: X-API-Key}, ip: {header: X-Forwarded-For}}
rules:
  - {name: api, by: [key], except: {paths: /login}, algorithm: token-bucket, limit: 5, per: 1s, burst: 10}
  - {name: login, match: {methods: POST, paths: /login}, by: [ip], algorithm: fixed-window, align: first-request, limit: 3, per: 5s}
  - {name: off, by: [ip], algorithm: fixed-window, limit: unlimited, per: 5s}`

func countOf(r *evidence.Result, rule string) evidence.Check {
	if i := slices.IndexFunc(r.Checks, func(c evidence.Check) bool { return c.Name == conform.CheckCount && c.Rule == rule }); i >= 0 {
		return r.Checks[i]
	}
	return evidence.Check{}
}

func TestARuleThatIsNeverMetIsASkippedCheck(t *testing.T) {
	inBothModes(t, 4*time.Second, func(t *testing.T, run mode) {
		for summary, change := range map[string]func(*attack.Config){
			"pass: .*Rules tested: 1 of 2; not login.":        func(c *attack.Config) { c.Strict = false },
			"fail: .*login was not tested.*--skip rule:login": func(*attack.Config) {},
			"fail: .*add --url 'POST /login'":                 func(c *attack.Config) { c.URLs = append(c.URLs, "/login") },
			"pass: .*Rules tested: 1 of 2":                    func(c *attack.Config) { c.Ignore = append(c.Ignore, "rule:login") },
			"pass: .*not login":                               func(c *attack.Config) { c.Rule = "api" },
			"pass: .*Rules tested: 2 of 2.":                   func(c *attack.Config) { c.URLs = append(c.URLs, "post /login") },
		} {
			inMemory(t, policytest.Parse(t, withLogin), passOn, func(t *testing.T, _ *target, config attack.Config) {
				config.MintIP, config.Strict, config.Ignore = true, true, []string{"replicas", "spelling"}
				change(&config)
				r := run(t.Context(), t, config)
				expect(t, r, summary)
				if countOf(r, "login").Outcome == "" || countOf(r, "off").Outcome != "" {
					t.Errorf("the checks are %+v", r.Checks)
				}
			})
		}
	})
}

// login has the backend answer with a status, where the limiter lets a request by.
func login(status int, limited bool) middle {
	return func(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
		decision := httptest.NewRecorder()
		if limiter.ServeHTTP(decision, r); limited && decision.Code != http.StatusOK {
			w.WriteHeader(decision.Code)
		} else {
			w.WriteHeader(status)
		}
	}
}

func TestALoginThatIsSentAWrongPassword(t *testing.T) {
	inBothModes(t, 4*time.Second, func(t *testing.T, run mode) {
		for _, c := range []struct {
			stated, summary string
			target          middle
		}{
			{"401", "pass: .*Rules tested: 1 of 2; not api", login(401, true)},
			{"403", "pass: ", login(403, true)},
			{"302", "pass: ", login(302, true)},
			{"401", "fail: ", login(401, false)},
			{"401", "inconclusive: ", login(403, true)},
			{"", "inconclusive: .*add login: {paths: /login, status: 401}", login(401, false)},
		} {
			text := withLogin
			if c.stated != "" {
				text = strings.Replace(text, "{key:", "{missing-key: unauthorized, login: {paths: /login, status: "+c.stated+"}, key:", 1)
			}
			inMemory(t, policytest.Parse(t, text), c.target, func(t *testing.T, _ *target, config attack.Config) {
				config.MintKey, config.MintIP, config.URLs = false, true, []string{"POST http://127.0.0.1/login"}
				expect(t, run(t.Context(), t, config), c.summary)
			})
		}
	})
}

func TestALoadOfWrongPasswordsThatIsNeverRefusedIsNoPass(t *testing.T) {
	p := policytest.Parse(t, withLogin, "identify.login.paths=/login", "login.limit=10000")
	inMemory(t, p, login(401, true), func(t *testing.T, _ *target, config attack.Config) {
		config.URLs = []string{"POST http://127.0.0.1/login"}
		expect(t, loadFor(time.Second)(t.Context(), t, config), "inconclusive: .*status 401")
	})
}

func TestALoginIsDiscovered(t *testing.T) {
	inMemory(t, policytest.Parse(t, withLogin), login(401, true), func(t *testing.T, _ *target, config attack.Config) {
		config.Policy, _ = discover.Blank("", "X-Forwarded-For", nil)
		config.Policy.Identify.Login = &policies.Login{Paths: []policies.Pattern{"/**"}, Status: 401}
		config.MintKey, config.MintIP, config.URLs = false, true, []string{"POST http://127.0.0.1/login"}
		plan, err := discover.NewPlan(config)
		if err != nil {
			t.Fatal(err)
		}
		found := plan.Run(t.Context())
		if config.Policy = policytest.Parse(t, string(found.File)); found.Verdict != evidence.Pass || config.Policy.Rules[0].Limit != 3 {
			t.Fatal(found.File)
		}
		expect(t, probes(t.Context(), t, config), "pass: ")
	})
}

func TestABodyReadsTheEnvironmentAndGoesWhereItIsMeant(t *testing.T) {
	t.Setenv("PASSWORD", `a"b&c`)
	for contentType, body := range map[string][2]string{
		"application/json":                  {`{"a": "${PASSWORD}", "b": "${not_set}"}`, `{"a": "a\"b\u0026c", "b": "${not_set}"}`},
		"application/x-www-form-urlencoded": {`a=${PASSWORD}`, `a=a%22b%26c`},
	} {
		inMemory(t, policytest.Parse(t, withLogin), func(w http.ResponseWriter, r *http.Request, _ int64, limiter http.Handler) {
			if got, _ := io.ReadAll(r.Body); string(got) != map[string]string{http.MethodPost: body[1]}[r.Method] {
				t.Errorf("%s with %s", r.Method, got)
			}
			limiter.ServeHTTP(w, r)
		}, func(t *testing.T, _ *target, config attack.Config) {
			config.URLs, config.Body, config.Header = append(config.URLs, "POST /login"), []byte(body[0]), http.Header{"Content-Type": {contentType}}
			config.MintIP, config.Quick = true, true
			expect(t, probes(t.Context(), t, config), "pass: .*2 of 2")
		})
	}
}

func TestAMissingSchemeIsNamed(t *testing.T) {
	inMemory(t, policytest.Parse(t, strings.Replace(keyed, "X-API-Key", "Authorization", 1)), login(401, false), func(t *testing.T, _ *target, config attack.Config) {
		expect(t, probes(t.Context(), t, config), "inconclusive: .*add scheme: Bearer")
	})
}

// expect matches the verdict and its sentence.
func expect(t *testing.T, r *evidence.Result, pattern string) {
	t.Helper()
	if got := string(r.Verdict) + ": " + r.Summary; !regexp.MustCompile("^" + pattern).MatchString(got) {
		t.Errorf("want %s, got %s", pattern, got)
	}
}
