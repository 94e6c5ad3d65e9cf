package recording_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/server/fault"
	"github.com/limitrig/limitrig/sim/attack"
	"github.com/limitrig/limitrig/sim/gauge"
	"github.com/limitrig/limitrig/sim/memnet"
	"github.com/limitrig/limitrig/sim/recording"
)

const key = "sk_live_SECRET"

func shortCos(t testing.TB) *policies.Policy {
	return policytest.Builtin(t, "cos", "organisation.limit=10", "organisation.per=3s")
}

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

func handler(t testing.TB, p *policies.Policy, planted string) http.Handler {
	t.Helper()
	config := server.Config{Policy: p}
	if planted != "" {
		if err := fault.Plant(planted, &config); err != nil {
			t.Fatal(err)
		}
	}
	return server.New(config).Handler(0)
}

func check(config recording.Config, files ...[]byte) (*evidence.Result, error) {
	c, err := recording.NewChecker(config)
	for i := 0; i < len(files) && err == nil; i++ {
		err = c.Read(context.Background(), recording.File{Name: fmt.Sprint("file", i+1), Reader: bytes.NewReader(files[i])})
	}
	if err != nil {
		return nil, err
	}
	return c.Judge()
}

func expect(t *testing.T, want evidence.Verdict, config recording.Config, files ...[]byte) *evidence.Result {
	t.Helper()
	r, err := check(config, files...)
	if err != nil {
		t.Fatal(err)
	}
	if r.Verdict != want {
		t.Errorf("got %s, want %s: %s", r.Verdict, want, r.Summary)
	}
	if text := asJSON(r); strings.Contains(text, "SECRET") {
		t.Errorf("a secret is in the result: %s", text)
	}
	return r
}

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// record attacks a handler on one key.
func record(t *testing.T, config attack.Config, serve func() http.Handler) (live *evidence.Result, file []byte) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		out, network := &memoryFile{}, &memnet.Network{Hosts: map[string]http.Handler{"localhost": serve()}, Lag: 3 * time.Millisecond}
		config.Transport, config.Record, config.Header = network, recording.NewWriter(out), http.Header{"Authorization": {"Bearer " + key}}
		config.Exclusive, config.Tolerance, config.Allow = true, conform.DefaultTolerance, attack.Permits
		if config.URLs == nil {
			config.URLs = []string{"http://localhost/v1/things"}
		}
		plan, err := attack.NewPlan(config)
		if err != nil {
			t.Fatal(err)
		}
		live, _ = plan.Run(t.Context())
		network.Wait()
		if err := config.Record.Close(); err != nil {
			t.Fatal(err)
		}
		file = out.Bytes()
	})
	return live, file
}

func TestARecordingGivesTheAttacksResult(t *testing.T) {
	p, nothing := shortCos(t), func(context.Context) error { return nil }
	faults := "one-too-many retry-zero status-503 wrong-error-code headers-twice key-includes-port"
	for planted := range strings.SplitSeq(" "+faults, " ") {
		for _, mint := range []bool{false, true} {
			config := attack.Config{Policy: p, MintKey: mint}
			if planted == "retry-zero" {
				config.StartOutage, config.EndOutage = nothing, nothing
			}
			live, file := record(t, config, func() http.Handler { return handler(t, p, planted) })
			if again := expect(t, live.Verdict, recording.Config{Policy: p}, file); asJSON(again) != asJSON(live) {
				t.Errorf("fault %q, mint %t:\nlive     %s\nrecorded %s", planted, mint, asJSON(live), asJSON(again))
			}
			if (planted == "") != (live.Verdict == evidence.Pass) {
				t.Errorf("fault %q, mint %t: %s", planted, mint, live.Summary)
			}
		}
	}
}

// echoing adds the request's secrets to each rejection.
func echoing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Content-Length")
		w.Header().Set("X-Cache", "MISS for "+r.Header.Get("Authorization"))
		w.WriteHeader(answer.Code)
		echo := fmt.Sprintf(`{"echo":%q,`, r.Header.Get("Authorization")+" "+r.URL.RawQuery)
		_, _ = io.WriteString(w, strings.Replace(answer.Body.String(), "{", echo, 1))
	})
}

func TestSecretsAreLeftOutAndTheVerdictStays(t *testing.T) {
	p := policytest.Builtin(t, "cos", "organisation.limit=10", "organisation.per=3s", "public.limit=10", "public.per=3s")
	for _, target := range []string{
		"/v1/things?token=SECRET%2Fquery", "/v1/things?a=status&b=json&c=limit&year=2000&from=9466", "/v1/things?kind=things", "/v1/health?probe=health",
		"/v1/keys/" + key, "/v1/SECRET/more?next=SECRET/more", "/v1/health?next=/v1/health",
	} {
		live, file := record(t, attack.Config{Policy: p, URLs: []string{"http://user:SECRETword@localhost" + target}}, func() http.Handler { return echoing(handler(t, p, "")) })
		if again := expect(t, evidence.Pass, recording.Config{Policy: p}, file); !reflect.DeepEqual(again.Checks, live.Checks) {
			t.Errorf("%s:\nlive     %v\nrecorded %v", target, live.Checks, again.Checks)
		}
		if i := bytes.Index(file, []byte("SECRET")); i >= 0 {
			t.Errorf("%s: a secret is in the recording: %s", target, file[max(i-80, 0):i+10])
		}
	}
}

func TestACutRecordingReadsAndNeverAccuses(t *testing.T) {
	p := shortCos(t)
	_, file := record(t, attack.Config{Policy: p, MintKey: true}, func() http.Handler { return handler(t, p, "") })
	for cut := bytes.IndexByte(file, '\n') + 1; cut < len(file)-2; cut += len(file) / 15 {
		r, lines := expect(t, evidence.Inconclusive, recording.Config{Policy: p}, file[:cut]), bytes.Count(file[:cut+1], []byte("]\n"))
		if !r.Partial || r.Totals.Requests != int64(lines) {
			t.Fatalf("cut at %d: partial %t, %d of %d exchanges", cut, r.Partial, r.Totals.Requests, lines)
		}
	}
	thinned := regexp.MustCompile(`(?m)^\[\d*5,.*\n`).ReplaceAll(file, nil)
	if r, err := check(recording.Config{Policy: p}, thinned); err != nil || r.Verdict == evidence.Fail {
		t.Errorf("with exchanges taken out: %v %s", err, asJSON(r))
	}
	_, file = record(t, attack.Config{Policy: p}, func() http.Handler { return handler(t, p, "limit-header-wrong") })
	expect(t, evidence.Fail, recording.Config{Policy: p}, file[:len(file)/2])
}

// Every field of an exchange must come back, one added later too.
func TestEveryFieldIsKept(t *testing.T) {
	p := shortCos(t)
	x := evidence.Exchange{
		Seq: 1, Probe: "count", Rule: "organisation", Twist: "so", Identity: `a "b"`, Replica: 2, Connection: 3, Method: "GET", Path: "/é",
		Attributes: map[string]string{"a": "b"}, Attempt: 4, Due: 5, Sent: 6, Received: 7, Tail: 8, Status: 200, Error: "e",
		Header: map[string][]string{"Age": {"0", "0"}}, Body: "<\n>", BodyCut: true,
	}
	for field, value := range reflect.ValueOf(x).Fields() {
		if value.IsZero() {
			t.Errorf("give %s a value here, and a place in the format", field.Name)
		}
	}
	r := expect(t, evidence.Fail, recording.Config{Policy: p}, write(p, recording.Head{Load: &gauge.Terms{}}, []evidence.Exchange{x}))
	if got := r.Findings[0].Evidence[0]; !reflect.DeepEqual(got, x) {
		t.Errorf("got %+v", got)
	}
}

func write(p *policies.Policy, head recording.Head, exchanges []evidence.Exchange) []byte {
	out := &memoryFile{}
	w := recording.NewWriter(out)
	head.Start = cmp.Or(head.Start, time.Unix(1e9, 0))
	head.Options.Scrub = strings.NewReplacer(key, "hidden").Replace
	w.Begin(p, head)
	w.Identity(&evidence.Identity{Label: exchanges[0].Identity, Attributes: map[string]string{"key": "<key 1>"}})
	for i := range exchanges {
		if x := &exchanges[i]; x.Tail > 0 { // Only load measures it.
			w.Sample(&gauge.Sample{Exchange: x})
		} else {
			w.Exchange(x)
		}
	}
	w.End(&evidence.History{})
	_ = w.Close() // Memory does not fail.
	return out.Bytes()
}

func TestShards(t *testing.T) {
	p := policytest.Parse(t, "identify: {key: {header: Authorization, scheme: Bearer}}\nrules: [{name: key, by: [key], algorithm: token-bucket, limit: 10, per: 1s}]")
	shards := func(served *policies.Policy, skew time.Duration) (files [][]byte) {
		hits := traffic(t, served, "", 400, key)
		for shard := range 2 {
			var own []evidence.Exchange
			for i, h := range hits {
				if i/100%2 == shard { // In turns of two seconds, so that a wrong clock makes them overlap.
					own = append(own, h.exchange(hits[0].at, len(own)))
				}
			}
			head := recording.Head{Start: hits[0].at.Add(-time.Duration(shard) * skew), Shard: shard, Shards: 2, Uncertainty: evidence.FromDuration(skew)}
			head.Options = conform.Options{Exclusive: true, Tolerance: conform.DefaultTolerance}
			files = append(files, write(p, head, own))
		}
		return files
	}
	config := recording.Config{Policy: p}
	files := shards(p, 500*time.Millisecond)
	if r := expect(t, evidence.Pass, config, files...); r.Totals.Requests != 400 {
		t.Errorf("%d requests", r.Totals.Requests)
	}
	expect(t, evidence.Pass, config, files[1])
	unsaid := bytes.Replace(files[1], []byte(`"clock_uncertainty_us":500000`), []byte(`"later":1`), 1)
	expect(t, evidence.Fail, config, bytes.Replace(files[0], []byte(`"clock_uncertainty_us":500000,`), nil, 1), unsaid)
	if _, err := check(config, files[0], files[0]); err == nil || !strings.Contains(err.Error(), "give each once") {
		t.Errorf("one shard twice: %v", err)
	}
	faster, _ := policies.ParseSetting("key.per=800ms")
	generous, _ := p.With(faster)
	files = shards(generous, time.Millisecond)
	expect(t, evidence.Fail, config, files...)
}

type fullDisk struct{ memoryFile }

var errFull = errors.New("full")

func (*fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestTheWriterFlushesByItselfAndTellsOfFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &memoryFile{}
		w, broken := recording.NewWriter(out), recording.NewWriter(&fullDisk{})
		for _, w := range []*recording.Writer{w, broken} {
			w.Begin(shortCos(t), recording.Head{Start: time.Now()})
			w.Exchange(&evidence.Exchange{Identity: "last"})
		}
		time.Sleep(200 * time.Millisecond)
		if synctest.Wait(); !strings.HasSuffix(out.String(), `"last"]`+"\n") {
			t.Errorf("not written: %q", out)
		}
		if err := broken.Close(); !errors.Is(err, errFull) {
			t.Errorf("got %v", err)
		}
	})
}

// The first release wrote this, and a later one may add what it marks.
const versionOne = `{"limitrig_recording":{"version":1,"policy":"p","headers":["Date"],"machine":"m","start":"2026-01-01T00:00:00Z","options":{"tolerance_ns":8000000,"timeout_ns":0}}}
{"identity":{"label":"given","attributes":{"ip":"this-machine"}}}
{"request":{"id":0,"method":"GET","path":"/"}}
{"response":{"id":0,"status":200,"header":{},"later":[{}]}}
[0,0,0,900,1,0,0,"given"]
{"later":1}
{"response":{"id":0,"status":429,"header":{"Date":["Thu, 01 Jan 2026 00:00:00 GMT"]}}}
[1,1000,1000,1900,1,0,0,"given","later"]
{"end":{"probes":null}}
`

const onePerMinute = "rules: [{name: ip, by: [ip], algorithm: sliding-log, limit: 1, per: 1m}]"

func TestVersionOneReadsAndDamageIsNamed(t *testing.T) {
	config := recording.Config{Policy: policytest.Parse(t, onePerMinute)}
	expect(t, evidence.Pass, config, []byte(versionOne))
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, "file1: line 1: the recording is of version 2"},
		{"[0,0,0,900,1,0,0", "[0,0,0,900,1,0,7", "line 5: no earlier line gives request 0 or response 7"},
		{"[0,0,0,900", "[0,0,901,900", "line 5: the times 0, 901 and 900"},
		{"[0,0,0,900", "[0,0,x,900", "line 5: an exchange is not"},
		{`"id":0,"method"`, `"id":9,"method"`, "line 3: the id 9"},
		{`"status":200`, `"status":2000`, "line 4: a response is not"},
		{`{"later":1}`, "garbage", "line 6: this is not a line"},
		{"null}}\n", "null}}\n" + versionOne, "line 10: something follows"},
		{`"label":"given"`, `"label":"other"`, `no line gives the identity "given"`},
		{versionOne, "", "the file is empty"},
		{versionOne, "hello", "not a recording, a HAR file or vegeta's results"},
	} {
		if _, err := check(config, []byte(strings.Replace(versionOne, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("want %q, got %v", c[2], err)
		}
	}
	c, _ := recording.NewChecker(config)
	err := c.Read(t.Context(), recording.File{Reader: io.MultiReader(strings.NewReader(strings.SplitAfter(versionOne, "\n")[0]), endless{})})
	if err == nil || !strings.Contains(err.Error(), "over 128 MiB") {
		t.Errorf("an endless line: %v", err)
	}
}

func TestALoadOfTheFirstReleaseIsMeasured(t *testing.T) {
	config := recording.Config{Policy: policytest.Parse(t, onePerMinute)}
	config.Thresholds, _ = gauge.ParseThresholds([]string{"admitted.max<500us"})
	if _, err := check(config, []byte(versionOne)); err == nil || !strings.Contains(err.Error(), "--threshold is for recordings of load") {
		t.Errorf("without load: %v", err)
	}
	load := strings.Replace(versionOne, `"timeout_ns":0`, `"timeout_ns":0,"load":true`, 1)
	if l := expect(t, evidence.Fail, config, []byte(load)).Load; l.Admitted.Max != 900 || l.Rejected.Count != 1 {
		t.Errorf("%+v", l)
	}
	// Another generator was given the same start.
	config.Thresholds = nil
	if r := expect(t, evidence.Fail, config, []byte(load), []byte(strings.Replace(load, "[0,0,0,900", "[0,0,7,950", 1))); r.Totals.Admitted != 2 {
		t.Errorf("%+v", r.Totals)
	}
}

func TestASettingThatHoldsASecretMustBeRepeated(t *testing.T) {
	p := policytest.Builtin(t, "cos", "description="+key)
	file := write(p, recording.Head{}, []evidence.Exchange{{Identity: "given"}})
	_, err := check(recording.Config{Policy: policytest.Builtin(t, "cos")}, file)
	if bytes.Contains(file, []byte("SECRET")) || err == nil || !strings.Contains(err.Error(), "--set description, whose value is not recorded") {
		t.Errorf("%v, from %s", err, file)
	}
	expect(t, evidence.Inconclusive, recording.Config{Policy: p}, file)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func fuzz(f *testing.F, p *policies.Policy, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if r, err := check(recording.Config{Policy: p}, file); err == nil && r.Verdict == evidence.Pass && (r.Totals.Admitted == 0 || r.Totals.Rejected == 0) {
			t.Errorf("a pass on %+v", r.Totals)
		}
	})
}

func FuzzRecording(f *testing.F) { fuzz(f, policytest.Parse(f, onePerMinute), []byte(versionOne)) }

// BenchmarkRecording gives the time for each exchange: where responses repeat, as
// rejections do, and where each is new.
func BenchmarkRecording(b *testing.B) {
	p := shortCos(b)
	for name, alike := range map[string]int{"alike": 1000, "distinct": 1} {
		exchanges := make([]evidence.Exchange, 200_000)
		for i := range exchanges {
			at := evidence.Micros(i * 20)
			exchanges[i] = evidence.Exchange{Seq: i, Identity: "given", Method: "GET", Path: "/v1/things", Due: at, Sent: at, Received: at + 400, Status: 200, Header: map[string][]string{
				"Date": {"Thu, 01 Jan 2026 00:00:00 GMT"}, "Content-Type": {"application/json"},
				"X-Ratelimit-Limit": {"60"}, "X-Ratelimit-Remaining": {fmt.Sprint(i / alike)}, "X-Ratelimit-Reset": {"1767225660"},
			}}
		}
		file := write(p, recording.Head{}, exchanges)
		for what, work := range map[string]func(){
			"write": func() { write(p, recording.Head{}, exchanges) },
			"read": func() {
				c, _ := recording.NewChecker(recording.Config{Policy: p})
				if err := c.Read(b.Context(), recording.File{Reader: bytes.NewReader(file)}); err != nil {
					b.Fatal(err)
				}
			},
		} {
			b.Run(what+"/"+name, func(b *testing.B) {
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(exchanges)), "ns/exchange")
			})
		}
	}
}
