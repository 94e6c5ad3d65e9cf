package report

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestJSONRoundTrip(t *testing.T) {
	want := withText(strings.ToValidUTF8(hostile, "") + "\U000e0001")
	want.Verdict = evidence.Fail
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		got, err := Read(transform.NewReader(strings.NewReader(render(t, JSON, want)), saved.NewEncoder()))
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("in %v, got %+v, want %+v", saved, got, want)
		}
	}
}

func TestJSONWritesEmptyLists(t *testing.T) {
	wantAll(t, render(t, JSON, &evidence.Result{}), `"rules": []`, `"checks": []`, `"findings": []`)
}

func TestReadRefuses(t *testing.T) {
	const head = `{"version": 1, "mode": "sim"`
	for _, c := range []struct{ input, want string }{
		{" \n", "it is empty"},
		{"name: shop", "line 1, column 2"},
		{"\x1b[2J", "line 1, column 1"},
		{"[]", "array, not an object"},
		{"null", `no "version"`},
		{`{"version": "1.2.0"}`, `"version" cannot hold this string`},
		{`{"version": 1}`, `"mode" is ""`},
		{`{"version": 1, "mode": "discover"}`, "save it with discover -o"},
		{`{"version": 99, "totals": "retyped"}`, "version 99, and this limitrig reads up to version 1; upgrade"},
		{head, "unexpected end"},
		{head + "}\n{}", "line 2, column 1"},
		{head + `, "verdict": "\u001b"}`, `"verdict" is "\x1b"`},
		{head + `, "start": "noon"}`, `"start" is "noon"`},
		{head + ",\n" + `"totals": {"requests": 1.5}}`, `line 2, column 26: "totals.requests" cannot hold this number 1.5`},
		{head + "}" + strings.Repeat(" ", maxResultMB<<20), "larger than 16 MB"},
	} {
		_, err := Read(strings.NewReader(c.input))
		if err == nil || !strings.Contains(err.Error(), c.want) || Plain(err.Error()) != err.Error() {
			t.Errorf("Read(%.60q) = %v, want a plain error with %q", c.input, err, c.want)
		}
	}
}
