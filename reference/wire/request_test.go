package wire_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/reference/wire"
)

func TestForwardingHops(t *testing.T) {
	const peer = "192.0.2.1"
	three := []string{"198.51.100.1 ,198.51.100.2", "198.51.100.3"}
	for _, c := range []struct {
		hop   string
		lines []string
		want  string
	}{
		{"first", three, "198.51.100.1"},
		{"2", three, "198.51.100.2"},
		{"last", three, "198.51.100.3"},
		{"-3", three, "198.51.100.1"},
		{"4", three, peer},
		{"-4", three, peer},
		{"first", nil, peer},
		{"first", []string{", 198.51.100.2"}, peer},
		{"first", []string{"198.51.100.1:5555"}, "198.51.100.1"},
		{"first", []string{"[2001:DB8:0::1]:443"}, "2001:db8::1"},
		{"first", []string{"2001:db8:0:0:0:0:0:1"}, "2001:db8::1"},
		{"first", []string{"::ffff:198.51.100.1"}, "198.51.100.1"},
		{"first", []string{"unknown"}, "unknown"},
	} {
		p := policytest.Builtin(t, "causeloop", "identify.ip.hop="+c.hop)
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header["X-Forwarded-For"] = c.lines
		if got := wire.ReadRequest(p, r, nil).Attributes[policies.AttrIP]; got != c.want {
			t.Errorf("hop %s of %q is %s, want %s", c.hop, c.lines, got, c.want)
		}
		wire.SetAddress(p.Identify.IP, r, "203.0.113.7", "203.0.113.8", 2)
		if got := wire.ReadRequest(p, r, nil).Attributes[policies.AttrIP]; got != "203.0.113.7" {
			t.Errorf("hop %s of %q, as written, is %s", c.hop, r.Header, got)
		}
	}
}

func TestAKeyIsWrittenWhereItIsReadAndTheRestStays(t *testing.T) {
	for _, source := range []string{"{header: x-key}", "{header: Authorization, scheme: Bearer}", "{query: key}", "{cookie: key}", "{header: Host}"} {
		p := policytest.Parse(t, twoRules+"identify: {key: "+source+"}\nattributes: {page: {query: page}, theme: {cookie: theme}}")
		r := httptest.NewRequest(http.MethodGet, "/?key=old&page=2", nil)
		r.Header.Set("Cookie", "key=old; theme=dark")
		wire.SetKey(p.Identify.Key, r, "a+b&c=")
		if got := wire.ReadRequest(p, r, nil).Attributes; got[policies.AttrKey] != "a+b&c=" || got["page"] != "2" || got["theme"] != "dark" {
			t.Errorf("%s: read %v", source, got)
		}
	}
}

func TestRecipientsAreCountedInTheBody(t *testing.T) {
	p := policytest.Builtin(t, "coss")
	for body, want := range map[string]string{
		`{"to":"a"}`:                               "1",
		`{"to":["a","b"],"cc":"c","bcc":null}`:     "3",
		`{"emails":[{"to":["a","b"]},{"to":"c"}]}`: "3",
		`{"to":[]}`:                                "",
		`not JSON`:                                 "",
	} {
		if got := wire.ReadRequest(p, httptest.NewRequest(http.MethodPost, "/", nil), []byte(body)).Attributes["recipients"]; got != want {
			t.Errorf("%s has %q recipients, want %q", body, got, want)
		}
	}
}
