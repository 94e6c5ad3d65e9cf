package wire

import (
	"errors"
	"slices"

	"github.com/dunglas/httpsfv"

	"github.com/limitrig/limitrig/reference/limiter"
)

// ietfFields are defined as structured fields: RateLimit-Policy as a list, and
// RateLimit as a dictionary in draft 7 and a list since.
var ietfFields = []string{"Ratelimit", "Ratelimit-Policy"}

// A client that follows RFC 9651 ignores the whole of a field that does not parse.
var errUnstructured = errors.New("is not a structured field, as RFC 9651 defines it")

// structured reports that the header has a name of the IETF's, and that the
// policy's own form of it is a structured field.
func (h *Header) structured() bool {
	if !slices.Contains(ietfFields, h.Key) {
		return false
	}
	sample := Facts{Rule: "rule", Period: limiter.Second}
	_, err := canonical([]string{h.write(&sample, []Facts{sample})})
	return err == nil
}

// canonical returns a list as RFC 9651 would write it, with each parameter once.
// It returns a dictionary as it came, so that a key sent twice still shows.
func canonical(lines []string) ([]string, error) {
	if list, err := httpsfv.UnmarshalList(lines); err == nil {
		text, err := httpsfv.Marshal(list)
		return []string{text}, err
	}
	if _, err := httpsfv.UnmarshalDictionary(lines); err != nil {
		return lines, errUnstructured
	}
	return lines, nil
}
