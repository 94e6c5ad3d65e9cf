package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/width"

	"github.com/limitrig/limitrig/reference/evidence"
)

// The most characters shown of a name, of a table cell and of prose.
const (
	nameLength  = 64
	cellLength  = 400
	proseLength = 1000
)

// Plain returns s made safe for one line of a terminal, and for XML. Tabs and
// line breaks become spaces. Other control characters, invisible ones such as
// bidi overrides, and invalid UTF-8 become visible escapes: \x1b, \u202e, \xff.
// The joiners that Persian and emoji are spelt with stay.
// It never shortens s, and applying it twice changes nothing more.
func Plain(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			b.WriteByte(' ')
		case !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) || r == utf8.RuneError && size == 1:
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		default:
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// clip returns s as Plain text of at most limit characters.
func clip(s string, limit int) string {
	// Cutting first spares escaping megabytes that are then thrown away.
	head := fmt.Sprintf("%.*s", limit+1, strings.TrimSpace(s))
	runes := []rune(Plain(head))
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	return string(runes)
}

// abridge is like clip, and leaves out the middle: long names often differ at the end.
func abridge(s string, limit int) string {
	runes := []rune(prose(s))
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}

// columns is the width of s in a fixed-width font.
func columns(s string) (n int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Join_Control):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

func name(s string) string  { return abridge(s, nameLength) }
func prose(s string) string { return clip(s, proseLength) }

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

var english = message.NewPrinter(language.English)

// number writes n with thousands separators.
func number[N int | int64](n N) string { return english.Sprintf("%d", n) }

// counted writes "1 request" or "2 requests".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// The units of time.
const (
	millisecond = evidence.Second / 1000
	second      = evidence.Second
	minute      = 60 * second
	hour        = 60 * minute
	day         = 24 * hour
)

// span writes a length of time as a policy would: "1m", not "1m0s".
func span(m evidence.Micros) string {
	if m >= 2*day || m <= -2*day {
		return strings.TrimSuffix(english.Sprintf("%.1f", float64(m)/float64(day)), ".0") + "d"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(m.String())
}

// instant writes an offset from the start of the run, to the millisecond.
func instant(m evidence.Micros) string { return fmt.Sprintf("%.3fs", m.Seconds()) }

// first returns up to limit items, and a remark on the rest if there are any.
func first[T any](items []T, limit int, noun string) (kept []T, rest string) {
	if len(items) <= limit {
		return items, ""
	}
	return items[:limit], counted(len(items)-limit, "more "+noun) + " in the JSON result."
}
