package recording_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server"
	"github.com/limitrig/limitrig/reference/server/fault"
	"github.com/limitrig/limitrig/sim/recording"
)

const target = "http://api.test/v1/things?token=SECRETquery"

// A hit is a request that took a millisecond.
type hit struct {
	at     time.Time
	header http.Header
	*httptest.ResponseRecorder
}

func (h hit) exchange(start time.Time, seq int) evidence.Exchange {
	sent := evidence.FromDuration(h.at.Sub(start))
	return evidence.Exchange{Seq: seq, Identity: "given", Method: "GET", Path: "/", Due: sent, Sent: sent, Received: sent + 1000, Status: h.Code, Header: h.Header()}
}

// traffic sends 50 requests a second. The keys take turns; one that begins with
// pro is on that plan, and one that is empty is not sent.
func traffic(t testing.TB, p *policies.Policy, planted string, n int, keys ...string) (hits []hit) {
	t.Helper()
	now := time.Unix(1_800_000_000, 100e6)
	config := server.Config{Policy: p, Now: func() time.Time { return now }}
	if len(p.Plans) > 0 {
		config.Identities = &policies.Identities{}
		for _, key := range keys {
			config.Identities.Identities = append(config.Identities.Identities, policies.Identity{Caller: policies.Caller{Key: key, Plan: map[bool]string{true: "pro"}[strings.HasPrefix(key, "pro")]}})
		}
	}
	if planted != "" {
		if err := fault.Plant(planted, &config); err != nil {
			t.Fatal(err)
		}
	}
	serve := echoing(server.New(config).Handler(0))
	for i := range n {
		h, r := hit{now, nil, httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, target, nil)
		if r.Header.Set("Accept", "*/*"); keys[i%len(keys)] != "" {
			r.Header.Set("Authorization", "Bearer "+keys[i%len(keys)])
		}
		serve.ServeHTTP(h, r)
		h.header, now = r.Header, now.Add(20*time.Millisecond)
		hits = append(hits, h)
	}
	return hits
}

func results(encoder func(w *bytes.Buffer) vegeta.Encoder, hits []hit) []byte {
	var file bytes.Buffer
	encode := encoder(&file)
	for i, h := range hits {
		_ = encode(&vegeta.Result{ // Memory does not fail.
			Seq: uint64(i), Code: uint16(h.Code), Timestamp: h.at, Latency: time.Millisecond, Error: "two\n\"lines\"", Body: h.Body.Bytes(), Method: "GET", URL: target, Headers: h.Header(),
		})
	}
	return file.Bytes()
}

func gob(w *bytes.Buffer) vegeta.Encoder       { return vegeta.NewEncoder(w) }
func jsonLines(w *bytes.Buffer) vegeta.Encoder { return vegeta.NewJSONEncoder(w) }
func commas(w *bytes.Buffer) vegeta.Encoder    { return vegeta.NewCSVEncoder(w) }

// har writes as browsers do: names in lower case, and a wait before connecting.
func har(hits []hit, more ...string) []byte {
	headers := func(header http.Header) string {
		var pairs []string
		for name, lines := range header {
			pairs = append(pairs, fmt.Sprintf(`{"name":%q,"value":%q}`, strings.ToLower(name), strings.Join(lines, "\n")))
		}
		return strings.Join(pairs, ",")
	}
	for _, h := range hits {
		more = append(more, fmt.Sprintf(`{"startedDateTime":%q,"time":501,"timings":{"blocked":500,"dns":-1,"connect":-1,"wait":1},`+
			`"request":{"method":"GET","url":%q,"headers":[%s]},"response":{"status":%d,"headers":[%s],"content":{"size":%d,"encoding":"base64","text":%q}}}`,
			h.at.Add(-500*time.Millisecond).In(time.FixedZone("", 3600)).Format("2006-01-02T15:04:05.000Z07:00"), target, headers(h.header),
			h.Code, headers(h.Header()), h.Body.Len(), base64.StdEncoding.EncodeToString(h.Body.Bytes())))
	}
	return []byte(`{"log":{"version":"1.2","pages":[],"entries":[` + strings.Join(more, ",\n") + `]}}`)
}

func exclusive(p *policies.Policy) recording.Config {
	return recording.Config{Policy: p, Adjust: func(o *conform.Options) { o.Exclusive = true }}
}

func TestABackendsFailuresAreNotTheLimiters(t *testing.T) {
	p := policytest.Builtin(t, "nginx", "zone.limit=25")
	hits := traffic(t, p, "", 300, key)
	for _, h := range hits[100:] {
		if h.Code == http.StatusOK {
			h.Code, h.Body = http.StatusServiceUnavailable, bytes.NewBufferString("<h1>Down for maintenance</h1>")
			h.Header().Set("Content-Type", "text/html")
		}
	}
	if r, err := check(exclusive(p), results(gob, hits)); err != nil || len(r.Findings) > 0 || r.Totals.Unknown != 100 {
		t.Errorf("%v, %s", err, asJSON(r))
	}
}

func TestEveryKindGivesOneResult(t *testing.T) {
	p := shortCos(t)
	hits := traffic(t, p, "", 200, key)[3:]
	var zipped bytes.Buffer
	packer := gzip.NewWriter(&zipped)
	_, _ = packer.Write(results(gob, hits))
	_ = packer.Close()
	lines := results(jsonLines, hits)
	for name, file := range map[string][]byte{
		"gob": results(gob, hits), "gzip": zipped.Bytes(), "csv": results(commas, hits), "har": har(hits), "json": lines,
		"no last newline": bytes.TrimSpace(lines), "blank lines and a mark": append([]byte("\ufeff"), bytes.ReplaceAll(lines, []byte("\n"), []byte("\r\n\r\n"))...),
	} {
		for _, config := range []recording.Config{{Policy: p}, exclusive(p)} {
			if r := expect(t, evidence.Pass, config, file); r.Totals != (evidence.Totals{Requests: 197, Admitted: 17, Rejected: 180}) {
				t.Errorf("%s: %+v", name, r.Totals)
			}
			if r := expect(t, evidence.Pass, config, file[:len(file)*2/3]); r.Totals.Requests < 20 || !strings.Contains(asJSON(r.Notes), "cut off") {
				t.Errorf("%s, cut off: %+v, %v", name, r.Totals, r.Notes)
			}
		}
	}
	if r := expect(t, evidence.Pass, exclusive(p), results(gob, hits), lines); r.Totals.Requests != 197 {
		t.Errorf("one run in two files: %+v", r.Totals)
	}
	expect(t, evidence.Inconclusive, exclusive(p), results(gob, hits[:5]))
	expect(t, evidence.Inconclusive, exclusive(p), har(nil))
}

func TestWhatEachKindProves(t *testing.T) {
	p := shortCos(t)
	for planted, single := range map[string]bool{
		"limit-header-wrong": true, "no-headers-on-429": true, "wrong-error-code": true, "status-503": true, "retry-milliseconds": true, "headers-twice": true,
		"one-too-many": false, "charges-twice": false,
	} {
		t.Run(planted, func(t *testing.T) {
			one, mixed := traffic(t, p, planted, 100, key), traffic(t, p, planted, 100, key, "SECRET-2", "SECRET-3")
			expect(t, evidence.Fail, exclusive(p), results(gob, one))
			expect(t, evidence.Fail, exclusive(p), har(mixed))
			expect(t, map[bool]evidence.Verdict{true: evidence.Fail, false: evidence.Inconclusive}[single], recording.Config{Policy: p}, results(gob, mixed))
		})
	}
	given := recording.Config{Policy: p, Header: http.Header{"Authorization": {"Bearer " + key}}}
	if r := expect(t, evidence.Fail, given, results(gob, traffic(t, p, "one-too-many", 100, key))); !strings.Contains(r.Summary, "admits 11") {
		t.Error(r.Summary)
	}
	expect(t, evidence.Inconclusive, given, results(gob, traffic(t, p, "charges-twice", 100, key))) // Others may be using the key.
	for _, by := range []string{"[ip]", "[]"} {
		shared := policytest.Parse(t, keyed+"rules: [{name: all, by: "+by+", algorithm: sliding-log, limit: 10, per: 1m}]")
		expect(t, evidence.Fail, recording.Config{Policy: shared}, results(gob, traffic(t, shared, "one-too-many", 50, key, "SECRET-2")))
	}
}

const (
	keyed = "headers: {X-Limit: limit, X-Remaining: remaining, Retry-After: retry-after}\nidentify:\n  key: {header: Authorization, scheme: Bearer}\n"
	byKey = "{name: key, by: [key], algorithm: token-bucket, limit: 5, per: 1s}"
)

func TestUnknownCallersRaiseNoAlarm(t *testing.T) {
	plans := policytest.Parse(t, keyed+"default-plan: free\nplans: {free: {}, pro: {key: {limit: 12}}}\nrules: ["+byKey+"]")
	for name, p := range map[string]*policies.Policy{
		"cos": shortCos(t), "coss": policytest.Builtin(t, "coss", "api.read.burst=5", "api.read.limit=5"), "plans": plans,
		"keyless are free":   policytest.Parse(t, keyed+"  missing-key: skip\nrules: ["+byKey+"]"),
		"keyless by address": policytest.Parse(t, keyed+"  missing-key: skip\nrules: ["+byKey+", {name: ip, match: {key: missing}, by: [ip], algorithm: sliding-log, limit: 7, per: 2s}]"),
	} {
		for _, keys := range [][]string{{key, "SECRET-2"}, {key, "pro-SECRET"}, {"pro-SECRET"}, {key, "", "invalid-SECRET"}, {""}} {
			hits := traffic(t, p, "", 150, keys...)
			stripped, thinned := slices.Clone(hits), []hit(nil)
			for i := range stripped {
				if stripped[i].header = (http.Header{"Accept": {"*/*"}}); i%3 != 1 {
					thinned = append(thinned, hits[i])
				}
			}
			for i, file := range [][]byte{results(gob, hits), har(hits), har(stripped), har(thinned)} {
				if r, err := check(recording.Config{Policy: p}, file); err != nil || r.Verdict == evidence.Fail {
					t.Errorf("%s, keys %q, file %d: %v %s", name, keys, i, err, asJSON(r.Findings))
				}
			}
		}
	}
	expect(t, evidence.Pass, recording.Config{Policy: plans}, results(gob, traffic(t, plans, "", 100, "pro-SECRET")))
	expect(t, evidence.Fail, recording.Config{Policy: plans}, results(gob, traffic(t, plans, "retry-missing", 100, key, "pro-SECRET")))
	listed := recording.Config{Policy: plans, Identities: &policies.Identities{Identities: []policies.Identity{{Caller: policies.Caller{Key: "pro-SECRET", Plan: "pro"}}}}}
	expect(t, evidence.Pass, listed, har(traffic(t, plans, "", 100, key, "pro-SECRET")))
}

func TestWhatElseABrowserSaves(t *testing.T) {
	p := shortCos(t)
	hits := traffic(t, p, "", 30, key)
	other := func(url, request, more string, status int) string {
		return fmt.Sprintf(`{"startedDateTime":"2027-01-15T08:00:00.150Z","time":1,%s"request":{"method":"GET","url":%q,"headers":[{"name":"authorization","value":"Bearer %s"}%s]},`+
			`"response":{"status":%d,"headers":[{"name":"server","value":"a\r\n b"}]}}`, more, url, key, request, status)
	}
	noise := []string{
		other(target, "", `"_fromCache":"disk",`, 200), other(target, "", "", 0), other(target, "", "", 301), other("data:text/plain,hi", "", "", 200),
		other("https://cdn.test/100%", "", "", 200), other("http://api.test/app.js", `,{"name":"sec-fetch-dest","value":"script"}`, "", 200),
		other(target, `,{"name":"access-control-request-method","value":"GET"}`, "", 204),
	}
	if r := expect(t, evidence.Pass, exclusive(p), har(hits, noise...)); r.Totals != (evidence.Totals{Requests: 34, Admitted: 10, Rejected: 20, Unknown: 4}) {
		t.Errorf("%+v", r.Totals)
	}
	two := har(hits, other("https://other.test/", "", "", 429))
	if _, err := check(exclusive(p), two); err == nil || !strings.Contains(err.Error(), "(https://other.test, http://api.test); name it with --url") {
		t.Errorf("two hosts: %v", err)
	}
	expect(t, evidence.Pass, recording.Config{Policy: p, URLs: []string{"API.test/v1/"}}, two)
	for damage, want := range map[[2]string]string{
		{`"time":501`, `"time":"SECRET"`}: "entry 1: Time is a JSON string",
		{"T08:59:59.600+01:00", " 9:00"}:  `entry 1: startedDateTime: "2027-01-15 9:00" is not a time`,
		{`"entries"`, `"things"`}:         "no list log.entries",
	} {
		if _, err := check(exclusive(p), bytes.Replace(har(hits), []byte(damage[0]), []byte(damage[1]), 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzHAR(f *testing.F) { fuzz(f, shortCos(f), har(traffic(f, shortCos(f), "", 12, key)[9:])) }

func FuzzVegeta(f *testing.F) {
	hits := traffic(f, shortCos(f), "", 12, key)[9:]
	fuzz(f, shortCos(f), results(gob, hits), results(jsonLines, hits), results(commas, hits))
}
