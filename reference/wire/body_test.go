package wire_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/wire"
)

func TestBodiesAreWrittenAndMatchThemselves(t *testing.T) {
	for _, c := range []struct{ rejection, contentType, body string }{
		{`{status: 403}`, "", ""},
		{`{body: "Wait {retry-after} {second|seconds} of {limit} {slot|slots}."}`, "text/plain; charset=utf-8", "Wait 1 second of 10 slots."},
		{`{body: 429, content-type: text/html}`, "text/html", "429"},
		{`{body: {status: 429, at: "{path}"}, content-type: application/problem+json}`, "application/problem+json", `{"status":429,"at":"/a"}`},
		{
			`{body: {n: "{limit}", s: "429", ok: False, none: null, hex: 0x10, list: [1.5, {id: "{any}"}], empty: {}}}`, "application/json",
			`{"n":10,"s":"429","ok":false,"none":null,"hex":"0x10","list":[1.5,{"id":"burst"}],"empty":{}}`,
		},
	} {
		format, header, body := refusal(t, "rejection: "+c.rejection, "/a")
		r := format.Rejections[0]
		differences := append(r.CompareType(header.Get("Content-Type")), r.CompareBody(body, nil)...)
		if header.Get("Content-Type") != c.contentType || body != c.body || differences != nil {
			t.Errorf("%s: %v %s %v, want %s %s", c.rejection, header, body, differences, c.contentType, c.body)
		}
	}
}

func TestCompareBody(t *testing.T) {
	const problem = `{body: {error: {code: slow, wait: "{retry-after}", note: hi}, at: "{path}"}, optional: error.note, absent: trace}`
	known := map[policies.Quantity]string{policies.QRetryAfter: "3", policies.QPath: "/a%20b"}
	for _, c := range []struct{ rejection, body, want string }{
		{problem, `{"at":"/a%20b","more":1,"error":{"wait":3.0,"code":"slow"}}`, ""},
		{problem, `{"at":"/a b","error":{"wait":3,"code":"slow","note":7}}`, ""},
		{problem, `{"at":"/a","error":{"wait":"3","code":"fast"}}`, `body.error.code: "slow"; body.error.wait: the number 3; body.at: "/a%20b"`},
		{problem, `{"at":"/a b","error":{"wait":4},"trace":null}`, `body.error.code missing: "slow"; body.error.wait: the number 3; absent: no member trace`},
		{problem, `{"at":"/a b","error":"slow"}`, "body.error: an object"},
		{problem, `<html>`, "body: JSON"},
		{`{body: "Wait {retry-after} s"}`, "Wait 3 s\n", ""},
		{`{body: "Wait {retry-after} s"}`, "Wait 4 s", "body: Wait {retry-after} s"},
		{`{body: "Limit {limit}"}`, "Limit many", "body: Limit {limit}"},
		{`{body: Slow down}`, "", "body: Slow down"},
		{`{}`, "anything", ""},
	} {
		format, _, _ := refusal(t, "rejection: "+c.rejection, "/")
		var got []string
		for _, d := range format.Rejections[0].CompareBody(c.body, known) {
			got = append(got, d.Field+map[bool]string{true: " missing"}[d.Missing]+": "+d.Want)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: differences %q, want %s", c.body, got, c.want)
		}
	}
}

func TestCompareTypeIgnoresParametersAndCase(t *testing.T) {
	format, _, _ := refusal(t, "rejection: {content-type: application/problem+json}", "/")
	for contentType, want := range map[string]int{"Application/Problem+JSON; charset=utf-8": 0, "application/json": 1, "": 1} {
		if got := format.Rejections[0].CompareType(contentType); len(got) != want {
			t.Errorf("%q: %v, want %d differences", contentType, got, want)
		}
	}
}

func TestAHostilePathStaysText(t *testing.T) {
	const path = "/\",\"admin\":true,\"x\":\"<script>{limit}\\\n\x00"
	_, _, body := refusal(t, `rejection: {body: {at: "{path}"}}`, path)
	var members map[string]string
	if err := json.Unmarshal([]byte(body), &members); err != nil || len(members) != 1 || members["at"] != path || strings.Contains(body, "<") {
		t.Errorf("JSON body %s (%v)", body, err)
	}
	_, _, body = refusal(t, `rejection: {content-type: text/html, body: "<p>{path}</p>"}`, (&url.URL{Path: path}).EscapedPath())
	if want := "<p>/%22,%22admin%22:true,%22x%22:%22%3Cscript%3E%7Blimit%7D%5C%0A%00</p>"; body != want {
		t.Errorf("text body %s, want %s", body, want)
	}
}

func TestA401ThatNoRuleCountedKnowsItsPath(t *testing.T) {
	format := wire.New(reference.New(policytest.Parse(t, twoRules+`unauthorized: {body: {at: "{path}"}}`)))
	reply := format.Reply(&reference.Ticket{}, reference.Decision{Outcome: reference.Unauthorized}, "/a")
	if body := string(format.Write(http.Header{}, &reply)); body != `{"at":"/a"}` {
		t.Errorf("body %s", body)
	}
}
