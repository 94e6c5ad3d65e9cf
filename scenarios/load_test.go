package scenarios

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := Parse(yamlfile.Source{File: "s.yaml", Data: []byte(text)})
	check(t, err)
	return s
}

func setting(t *testing.T, argument string) policies.Setting {
	t.Helper()
	s, err := policies.ParseSetting(argument)
	check(t, err)
	return s
}

func TestDefaults(t *testing.T) {
	s := parse(t, "duration: 1m\ntraffic: {rate: 1/s}")
	if start := time.Time(s.Start).Format(time.RFC3339); s.Name != "s" || s.Seed != 1 || s.Builtin || start != "2026-01-01T00:00:00Z" {
		t.Errorf("got %+v, starting at %s", s, start)
	}
	if d := s.Deployment; d.Replicas != 1 || d.Balance != RoundRobin || len(d.Skew) != 1 {
		t.Errorf("got the deployment %+v", d)
	}
	if g := s.Traffic[0]; g.Name != "group-1" || g.Clients != 1 || g.Request.Method != http.MethodGet || g.Request.URL.Path != "/" ||
		g.Until != s.Duration || g.Arrivals != Even || g.Credentials != Valid || g.Downstream != Accept {
		t.Errorf("got the group %+v", g)
	}
}

func TestStartAndSkewForms(t *testing.T) {
	for _, start := range []string{"2026-03-01T12:00:00Z", "2026-03-01 14:00:00+02:00", "2026-03-01t12:00:00z", "2026-03-01T14:00+0200", "1 March 2026 12:00 UTC"} {
		s := parse(t, "duration: 1m\ntraffic: {rate: 1/s}\ndeployment: {replicas: 3, skew: [-1500ms, 0, +2s]}\nstart: "+start)
		if got := time.Time(s.Start); got != time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) {
			t.Errorf("%s was read as %s", start, got)
		}
		if skew := s.Deployment.Skew; skew[0] != Offset(-1500*time.Millisecond) || skew[1] != 0 || skew[2] != Offset(2*time.Second) {
			t.Errorf("got the skew %v", skew)
		}
	}
}

func TestBuiltinsOpenWithAQuestion(t *testing.T) {
	for _, name := range Library.Names() {
		s, err := Load(name)
		check(t, err)
		if s.Name != name || !s.Builtin || !strings.HasSuffix(s.Description, "?") || s.tree.Children[0].Key != "description" {
			t.Errorf("%s: got the name %q and the description %q", name, s.Name, s.Description)
		}
	}
}

func TestBadFiles(t *testing.T) {
	const head = "policy: cos\nduration: 1m\n"
	const good = head + "traffic: {name: a, rate: 1/s}\n"
	group := func(fields string) string { return head + "traffic:\n  - {" + fields + "}" }
	for _, c := range []struct{ text, place, value, remedy string }{
		{"", "1:1", "empty", "limitrig show"},
		{"name: p\nrules: []", "2:1", `"rules" belongs in a policy`, "--policy"},
		{"extends: cos", "1:1", `"extends" belongs in a policy`, "--policy"},
		{good + "version: 2", "4:10", `"2"`, "upgrade"},
		{good + "evnts: []", "4:1", `"evnts"`, `did you mean "events"`},
		{"traffic: {rate: 1/s}", "1:1", `"duration" is missing`, "duration: 2m"},
		{"duration: 0s\ntraffic: {rate: 1/s}", "1:11", `"0s"`, "2m"},
		{"duration: 60\ntraffic: {rate: 1/s}", "1:11", `"60" has no unit`, "60s"},
		{good + "start: 2026-01-01", "4:8", `"2026-01-01"`, "2026-01-01T12:00:00Z"},
		{good + "start: 1970-01-01T00:00:00Z", "4:8", `"1970-01-01T00:00:00Z"`, "from 1990"},

		{"duration: 1m\ntraffic: {rate: 1/s}", "1:1", "names no policy", "--policy"},
		{"duration: 1m\ntraffic: {rate: 1/s}\nset: {a.limit: 1}", "3:1", `"set"`, "policy: cos"},
		{"policy: causelop\nduration: 1m\ntraffic: {rate: 1/s}", "1:9", `"causelop"`, `did you mean "causeloop"`},
		{good + "set: {organization.limit: 5}", "4:27", `"organization"`, `did you mean "organisation"`},
		{good + "set: {organisation.limit: many}", "4:27", `"many"`, "digits"},

		{good + "deployment: {replicas: 0}", "4:24", `"0"`, "from 1 to 1000"},
		{good + "deployment: {replicas: 1001}", "4:24", `"1001"`, "from 1 to 1000"},
		{good + "deployment: {balance: stiky}", "4:23", `"stiky"`, `did you mean "sticky"`},
		{good + "deployment: {replicas: 3, skew: [0s, 1s]}", "4:33", "length 2, and replicas is 3", "one offset for each"},
		{good + "deployment: {skew: []}", "4:20", "length 0", "one offset for each"},
		{good + "deployment: {replicas: 2, skew: [0s, --1s]}", "4:38", `"--1s"`, "30s"},
		{good + "deployment: {replicas: 2, skew: [-1d, 1d]}", "4:33", "2d apart", "within 1000m"},

		{head + "traffic: []", "3:10", "0 groups", "rate: 5/s"},
		{group("name: idle"), "4:5", `"idle" sends nothing`, "add rate"},
		{group("rate: 5"), "4:12", `"5" is not a rate`, "12/s"},
		{group("rate: '1,5/s'"), "4:12", `"1,5/s" is not a rate`, "0.5/s"},
		{group("rate: 0/s"), "4:12", `"0/s"`, "above 0"},
		{group("rate: 5/7"), "4:12", `"5/7"`, "7s"},
		{group("rate: 0.001/3000d"), "4:12", `"0.001/3000d"`, "ten years"},
		{group("rate: 1/s, clients: 0"), "4:26", `"0"`, "1 or more"},
		{group("rate: 1/s, clients: 10000001"), "4:26", `"10000001"`, "at most 10000000"},
		{group("rate: 1000/ms, clients: 10000"), "4:5", "6e+11 requests", "lower the rate"},
		{group("bursts: {at: 0s, count: 9223372036854775807}"), "4:5", "9.22e+18 requests", "the count"},
		{group("rate: 1/s, request: 'GET https://a.example/'"), "4:26", `"GET https://a.example/"`, "without a host"},
		{group("rate: 1/s, ip: localhost"), "4:21", `"localhost"`, "198.51.100.7"},
		{group("rate: 1/s, key: invalid"), "4:22", `"invalid"`, "credentials: invalid"},
		{group("rate: 1/s, key: k, credentials: missing"), "4:22", "no key is sent", "remove one"},
		{group("rate: 1/s, plan: pro"), "4:23", `"pro" is not a plan of cos`, "none"},
		{group("rate: 1/s, attributes: {size: 1}"), "4:30", `"size" is not an attribute of cos`, "none"},
		{group("rate: 1/s, idempotency-key: x"), "4:34", `"x" means nothing to cos`, "remove"},
		{group("rate: 1/s, from: 1m"), "4:23", `"1m"`, "longer duration"},
		{group("rate: 1/s, until: 61s"), "4:24", `"61s"`, "longer duration"},
		{group("rate: 1/s, from: 9s, until: 9s"), "4:34", `"9s"`, "later time"},
		{group("arrivals: poisson, bursts: {at: 0s, count: 1}"), "4:16", `"poisson"`, "rate: 5/s"},
		{group("bursts: [{at: 1s, count: 0}]"), "4:31", `"0"`, "1 or more"},
		{group("bursts: [{at: 60s, count: 1}]"), "4:20", `"60s" is not before the run ends at 1m`, "longer duration"},
		{group("until: 5s, bursts: [{at: 6s, count: 1}]"), "4:31", `"6s" is not before the group stops`, "later until"},
		{group("from: 5s, bursts: [{at: 1s, count: 1}]"), "4:30", `"1s" is before the group starts`, "later time"},
		{group("bursts: [{at: 59s, count: 1, over: 2s}]"), "4:41", `"2s"`, "shorter time"},
		{group("name: a, rate: 1/s") + "\n  - {name: a, rate: 1/s}", "5:12", `"a" names two groups`, "rename"},
		{"policy: coss\nduration: 1m\ntraffic:\n- {key: k, plan: free, rate: 1/s}\n- {key: k, rate: 1/s}", "5:3", `"pro" here, and on "free"`, "same plan"},
		{"policy: causeloop\nduration: 1m\ntraffic: {rate: 1/s, clients: 1000000}\ndeployment: {replicas: 1000}", "3:1", "1000000000 counters", "fewer clients"},

		{good + "events: [{at: 1m, redis: down}]", "4:15", `"1m"`, "earlier time"},
		{good + "events: [{at: 1s, for: 0s, redis: down}]", "4:24", `"0s"`, "20s"},
		{good + "events: [{at: 1s, redis: slow}]", "4:26", `"slow"`, "latency: 300ms"},
		{good + "events: [{at: 1s}]", "4:10", "nothing happens", "redis: down"},
		{good + "events: [{at: 1s, redis: down, add: 1}]", "4:32", `"add" does not go with redis: down`, "event of its own"},
		{good + "events: [{at: 1s, restart: 1}]", "4:10", "no replica 1", "from 0 to 0"},
		{good + "events: [{at: 1s, remove: 0}]", "4:10", "leaves no replica", "keep one"},
		{good + "events: [{at: 1s, rule: pubic, limit: 1}]", "4:25", `"pubic"`, `did you mean "public"`},
		{good + "events: [{at: 1s, rule: public, burst: 1}]", "4:40", "fixed window", "remove"},
		{good + "deployment: {balance: weighted}", "4:23", `"weighted"`, "weights: [3, 1]"},
		{good + "deployment: {drift: 5}", "4:21", `"5"`, "50ppm"},
		{good + "deployment: {store: {counting: read-then-write}}", "4:32", `"read-then-write"`, "latency: 2ms"},
		{good + "deployment: {backend: {service-time: 1s, queue: 5}}", "4:49", `"5"`, "capacity: 20"},
		{group("rate: 1/s, client: cos-pyton"), "4:25", `"cos-pyton"`, `did you mean "cos-python"`},
		{group("client: cos-pager, bursts: {at: 0s, count: 1}"), "4:25", `"bursts" does not go with`, "remove one"},
		{group("rate: 1/s, on: 1s"), "4:21", "go together", "for each"},
		{group("rate: 1/s, zipf: 1, arrivals: even"), "4:36", `"even"`, "poisson"},
		{group("rate: 1/s, mix: []"), "4:22", "0 kinds", "from 1"},
		{group("rate: 1/s, plans: {a: 1, b: 1}"), "4:34", "less than one", "raise"},
		{group("rate: 1/s, plans: {gold: 1}"), "4:25", `"gold" is not a plan`, "none"},
		{group("rate: 1/s, changes: [{at: 5s, over: 5s, rate: 2/s}, {at: 6s, rate: 1/s}]"), "4:63", `"6s" is before 10s`, "later time"},

		{good + "expect: {p50: {min: 2s, max: 1s}}", "4:21", "above the max of 1s", "swap"},
		{good + "expect: {replicas: {1: {admitted: 1}}}", "4:21", `no replica "1"`, "0"},
		{good + "expect: {during: {until: 2m, admitted: 1}}", "4:26", `"2m"`, "up to 1m"},
		{good + "expect: {admit: 1}", "4:10", `"admit"`, `did you mean "admitted"`},
		{good + "expect: {admitted: {}}", "4:20", "neither one count nor a range", "{min: 100}"},
		{good + "expect: {admitted: {exactly: 1, max: 2}}", "4:20", "neither one count nor a range", "{min: 100}"},
		{good + "expect: {groups: {a: {admitted: {min: 5, max: 2}}}}", "4:39", `"5" is above the max of 2`, "swap"},
		{good + "expect: {groups: {b: {admitted: 1}}}", "4:19", `no traffic group "b"`, "use one of: a"},
		{good + "expect: {groups: {a: {}}}", "4:22", "nothing is expected", "{rejected: 0}"},
		{good + "expect: {rules: {pubic: {peak: 1}}}", "4:18", `no rule "pubic"`, `did you mean "public"`},
	} {
		s, err := Parse(yamlfile.Source{File: "s.yaml", Data: []byte(c.text)})
		if err == nil {
			_, err = s.LoadPolicy("")
		}
		if err == nil {
			t.Errorf("this loaded:\n%s", c.text)
			continue
		}
		fault, remedy, _ := strings.Cut(err.Error(), "; ")
		if !strings.HasPrefix(fault, "s.yaml:"+c.place+": ") || !strings.Contains(fault, c.value) || !strings.Contains(remedy, c.remedy) {
			t.Errorf("got %q, want %s, %s and %s, for:\n%s", err, c.place, c.value, c.remedy, c.text)
		}
	}
}

func TestOwnPolicyIsBesideTheFileAndSetComesFirst(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"p.yaml": "rules: {name: r, by: ip, algorithm: fixed-window, limit: 1, per: 1s}",
		"s.yaml": "policy: p.yaml\nset: {r.limit: 2, r.per: 2s}\nduration: 1m\ntraffic: {rate: 1/s}",
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	s, err := Load(filepath.Join(dir, "s.yaml"))
	check(t, err)
	for ref, per := range map[string]time.Duration{"": 2 * time.Second, filepath.Join(dir, "p.yaml"): time.Second} {
		p, err := s.LoadPolicy(ref, setting(t, "r.limit=3"))
		check(t, err)
		if r := p.Rules[0]; r.Limit != 3 || r.Per.Length != per {
			t.Errorf("policy %q: got %d per %s, want 3 per %s", ref, r.Limit, r.Per, per)
		}
	}
}

func TestUnderAnotherPolicy(t *testing.T) {
	for _, name := range Library.Names() {
		s, err := Load(name)
		check(t, err)
		for _, ref := range policies.Library.Names() {
			if _, err := s.LoadPolicy(ref); err != nil {
				t.Errorf("%s under %s: %v", name, ref, err)
			}
		}
	}
	const traffic = "duration: 1m\ntraffic: {rate: 1/s, plan: gold, attributes: {size: 1, recipients: "
	if _, err := parse(t, traffic+"2}}").LoadPolicy("coss"); err != nil {
		t.Errorf("an unknown plan and attribute: %v", err)
	}
	if _, err := parse(t, traffic+"two}}").LoadPolicy("coss"); err == nil {
		t.Error("a cost that is no number loaded")
	}
	if _, err := parse(t, traffic+"2}}\nexpect: {rules: {ip: {peak: 1}}}").LoadPolicy("coss"); err == nil {
		t.Error("a user's expectation on a rule that the policy lacks loaded")
	}
}
