package report

import (
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/evidence"
)

func TestPlain(t *testing.T) {
	for in, want := range map[string]string{
		`naïve 制限 "<a>" \ �`:  `naïve 制限 "<a>" \ �`,
		"a\r\nb\tc":           "a  b c",
		"\x1b[2J\x00\x7f":     `\x1b[2J\x00\x7f`,
		"\u009b\u202e\u2066":  `\u009b\u202e\u2066`,
		"\u2028\uffff":        `\u2028\uffff`,
		"\xff\xe2\x80 broken": `\xff\xe2\x80 broken`,
	} {
		if got := Plain(in); got != want || Plain(got) != got {
			t.Errorf("Plain(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestClipCountsCharacters(t *testing.T) {
	for in, want := range map[string]string{"ééééé": "ééééé", "éééééé": "éééé…", "\x1b\x1b": `\x1b…`, "a\r\n": "a"} {
		if got := clip(in, 5); got != want {
			t.Errorf("clip(%q, 5) = %q, want %q", in, got, want)
		}
	}
}

func TestSpan(t *testing.T) {
	for in, want := range map[evidence.Micros]string{
		0: "0s", 1500: "1.5ms", 10 * second: "10s", minute: "1m", 90 * second: "1m30s", 10 * minute: "10m",
		hour: "1h", 90 * minute: "1h30m", day: "24h", 60 * hour: "2.5d", 30 * day: "30d",
	} {
		if got := span(in); got != want {
			t.Errorf("span(%d) = %q, want %q", in, got, want)
		}
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func TestPlainKeepsJoiners(t *testing.T) {
	const word = "درخواست\u200cها"
	if got := Plain(word); got != word {
		t.Errorf("got %q", got)
	}
}
