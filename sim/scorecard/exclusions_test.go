package scorecard

import (
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// probeOf names the check without which a fault, or a kind of them, cannot show.
var probeOf = map[string]string{
	"store-down": "outage", "shared-counter": "key", "no-refund": "refund", "double-refund": "refund",
	"retry-on-never-fits": "never-fits", "partial-charge": "all-or-nothing", "rejections-drain-shared": "all-or-nothing",
	"no-headers-on-404": "unknown-path", "no-headers-on-401": "invalid-key",
}

// legal lists the faults that a built-in policy's assumptions allow.
var legal = map[string][]string{
	"causeloop":        {"rejections-count", "retry-too-long", "retry-whole-window", "wrong-content-type"},
	"causeloop-redis":  {"retry-too-long", "retry-whole-window", "wrong-anchor", "wrong-content-type"},
	"coss":             {"reset-rounded-down", "headers-wrong-rule", "wrong-content-type"},
	"coss-cached-auth": {"reset-rounded-down", "headers-wrong-rule", "wrong-content-type"},
}

// exclusion says why a fault need not be found, or returns "". correct is the
// result on the same target without it.
func exclusion(p pair, correct *evidence.Result) string {
	name, probe := p.fault.Name, probeOf[p.fault.Name]+probeOf[p.fault.Kind]
	ran := slices.ContainsFunc(correct.Checks, func(c evidence.Check) bool { return c.Name == probe && c.Outcome == evidence.Passed })
	switch {
	case slices.Contains(legal[p.source], name):
		return "the specification leaves it open"
	case probe != "" && !ran:
		return "the target is attacked without what the check " + probe + " needs, and the report says so"
	case p.name == "lock-out" && (p.fault.Kind == "expiry" || p.fault.Kind == "algorithm" || name == "retry-too-long"):
		return "a lock-out longer than the window hides when the window ends"
	case p.name == "coss-risk" && (strings.HasPrefix(name, "one-too") || name == "retry-zero"):
		return "one token of a bucket that gains 500 a second is below the printed resolution"
	case p.name == "httprate" && slices.Contains([]string{"retry-zero", "retry-rounded-down", "retry-too-long"}, name):
		return "a wait of a whole window mostly hides it"
	case p.name == "nginx-queue" && (name == "one-too-many" || slices.Contains([]string{"expiry", "algorithm", "rejections", "races"}, p.fault.Kind) || name == "path-spelling"):
		return "a queue's delayed answers do not show when it decided"
	case name == "counter-per-url" && len(p.paths) < 2:
		return "one URL is given"
	case name == "wrong-hop" && p.mint == "":
		return "the attack is not told that the target believes a forwarding header"
	}
	return ""
}
