package conform

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A Kind is what a response shows of the limiter's decision.
type Kind int

// The kinds.
const (
	// Unknown may or may not have been counted.
	Unknown Kind = iota
	Admitted
	Rejected
	// Unauthorized passed the limiter, and got the 401 that its key deserves.
	Unauthorized
)

// Count adds one response of this kind to t.
func (k Kind) Count(t *evidence.Totals) {
	t.Requests++
	switch k {
	case Admitted:
		t.Admitted++
	case Rejected:
		t.Rejected++
	case Unauthorized:
		t.Unauthorized++
	case Unknown:
		t.Unknown++
	}
}

// CacheHeaders are the headers by which Classify knows a cached response.
var CacheHeaders = []string{"Age", "Cache-Status", "Cf-Cache-Status", "X-Cache", "X-Cache-Status"}

var cacheHit = regexp.MustCompile(`(?i)(^|[^a-z])hit($|[^a-z=])|^[1-9]\d*$`)

// Classify says what a response shows. unauthorized says that the policy gives
// the request a 401.
func Classify(p *policies.Policy, x *evidence.Exchange, unauthorized bool) Kind {
	if cached(x.Header) {
		return Unknown
	}
	return classifyStatus(p, x, unauthorized)
}

func classifyStatus(p *policies.Policy, x *evidence.Exchange, unauthorized bool) Kind {
	status := int64(x.Status)
	switch {
	case status >= 500 && x.Error != "", status == 0:
		return Unknown
	case unauthorized && (status == p.Unauthorized.Status || status == http.StatusUnauthorized):
		return Unauthorized
	case status == http.StatusTooManyRequests || status >= http.StatusMultipleChoices && p.RejectsWith(status):
		return Rejected
	case p.Identify.Login.TurnsDown(x.Path, x.Status):
		return Admitted
	case unauthorized, status < 200, status/100 == 3, status >= 500, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Unknown
	case x.Probe == CheckSpelling && status >= 400: // This spelling missed the route.
		return Unknown
	}
	return Admitted
}

func cached(header map[string][]string) bool {
	for _, name := range CacheHeaders {
		if slices.ContainsFunc(header[name], cacheHit.MatchString) {
			return true
		}
	}
	return false
}
