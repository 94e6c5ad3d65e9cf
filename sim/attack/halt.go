package attack

import (
	"fmt"
	"math/bits"
	"net/http"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
)

// A halt ends a run on purpose; its text is the reason.
type halt string

func (h halt) Error() string { return string(h) }

// OutOfTime is why a run ends at its longest duration.
func OutOfTime(limit time.Duration) error {
	return halt(fmt.Sprintf("The run reached its limit of %s; raise --max-duration.", limit))
}

// Unfit says why a target's first answer rules out probing it, or returns nil.
func Unfit(target string, x *evidence.Exchange, kind conform.Kind) error {
	switch status := x.Status; {
	case kind == conform.Rejected, kind == conform.Admitted && status != http.StatusNotFound:
	case status == 0:
		return halt(fmt.Sprintf("%s could not be reached: %s.", target, x.Error))
	case refusesCredentials(status):
		return halt(fmt.Sprintf("%s refused the credentials with status %d. Check -H or --identities; --mint needs a target that accepts any key. %s To discover a login's limit, pass --login %[2]d.",
			target, status, conform.LoginRemedy(x.Path, status)))
	case status/100 == 3:
		return halt(fmt.Sprintf("%s answered %d, and redirects are not followed. Give the final URL.", target, status))
	case status/100 == 2 && kind == conform.Unknown:
		return halt(fmt.Sprintf("%s was answered from a cache, so the limiter may not see it. Give a URL that is not cached.", target))
	case status >= http.StatusInternalServerError:
		return halt(fmt.Sprintf("%s answered %d, so the target or its backend is failing. Run again once it is up.", target, status))
	case status == http.StatusNotFound || kind == conform.Unknown:
		return halt(fmt.Sprintf("%s answered %d, which says nothing of its limiter. Check the URL and the method.", target, status))
	}
	return nil
}

func refusesCredentials(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// Troubles says which of the latest 64 responses were failures, one bit each.
type Troubles uint64

// Note adds a response, and returns an error once a run must stop to spare the target.
func (t *Troubles) Note(x *evidence.Exchange, kind conform.Kind) error {
	const mostInARow, most = 24, 48
	if *t <<= 1; kind == conform.Unknown {
		*t |= 1
	}
	if bits.TrailingZeros64(^uint64(*t)) >= mostInARow || bits.OnesCount64(uint64(*t)) >= most {
		return Failing(x)
	}
	return nil
}

// Failing is why a run stops to spare the target, given the last failure.
func Failing(x *evidence.Exchange) error {
	return halt(fmt.Sprintf("The run stopped to spare the target, which keeps failing or has banned us (last: %s).", describe(x)))
}
