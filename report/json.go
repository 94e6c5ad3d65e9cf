package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/sim/discover"
)

// JSON writes all of r, indented. Rules, checks and findings are arrays even
// when there are none. It fails if a Sample holds NaN or an infinity.
func JSON(w io.Writer, r *evidence.Result) error {
	whole := *r
	whole.Rules, whole.Checks, whole.Findings = orEmpty(r.Rules), orEmpty(r.Checks), orEmpty(r.Findings)
	return encode(w, whole)
}

// Discovery writes what discover found, as JSON.
func Discovery(w io.Writer, r *discover.Result) error { return encode(w, r) }

// A Plan is what a dry run shows.
type Plan struct {
	Version int `json:"version"`
	// Requests is the most that would be sent, or 0 for a load that only Duration bounds.
	Requests int64           `json:"requests"`
	Duration evidence.Micros `json:"duration_us"`
	// Remote says that the target is not on loopback.
	Remote bool     `json:"remote"`
	Lines  []string `json:"plan"`
}

// DryRun writes a plan as JSON.
func DryRun(w io.Writer, p Plan) error {
	p.Version = evidence.Version
	return encode(w, p)
}

func encode[T any](w io.Writer, whole T) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(whole); err != nil {
		return fmt.Errorf("writing the result as JSON: %w", err)
	}
	_, err := io.WriteString(w, escapeInvisible(b.String()))
	return err
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// escapeInvisible escapes the C1 controls and bidi overrides that encoding/json
// lets through, because JSON is printed on terminals too. The value is unchanged.
func escapeInvisible(document string) string {
	var b strings.Builder
	for _, r := range document {
		if r == '\n' || unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
