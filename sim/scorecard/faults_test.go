package scorecard

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/server/fault"
)

const remainingHeader = "header:[^ ]*Remaining|header:RateLimit: In RateLimit, remaining"

// causes gives, for each fault or else for its kind, the checks under which all
// its findings must fall. After a colon come words that the finding must hold.
var causes = map[string]string{
	"count":              "count",
	"not-enforced":       "count: .*never refuses one. (Its headers count down to 0,|Check that this URL and this identity are limited at all.)",
	"never-accumulates":  "count: .*never refuses one. (Its headers never count below|Check that this URL and this identity are limited at all.)",
	"remaining-before":   remainingHeader,
	"limit-header-wrong": "header:[^ ]*Limit|header:RateLimit-Policy",

	"retry-after": "header:Retry-After|retry-after",

	"reset-remaining":          "header:[^ ]*Reset|header:RateLimit: In RateLimit, reset",
	"reset-epoch-milliseconds": "header:[^ ]*Reset: .*milliseconds[.,]",
	"reset-wrong-unit":         "header:.*: .*a wait(,| in [a-z]*[.,])|header:.*: .*milliseconds[.,]",
	"reset-local-time":         "header:[^ ]*Reset: .*It is off by about 1h,",
	"reset-is-next":            "header:.*write next in place of reset",
	"window-milliseconds":      "header:RateLimit-Policy: .*It looks like milliseconds,",
	"remaining-negative":       remainingHeader + "|header:RateLimit: RateLimit is negative.",
	"remaining-stuck":          remainingHeader,

	"presence":   "header:.*",
	"status-503": "status",
	"body":       "body",

	"expiry":       "refill|idle: After a pause, a caller gets less|count: .*a wrong rate can look the same.",
	"forgets-idle": "idle",
	"overfills":    "idle|count: The target admits (at least )?[0-9]+ where", // Where it was idle before the run.

	"algorithm":            "refill|count: .*a wrong rate can look the same.",
	"refill-a-little-slow": "refill: .*[Tt]he bucket gains|count: .*a wrong rate can look the same.",
	"sliding-is-fixed":     "algorithm",
	"fixed-is-sliding":     "algorithm",
	"window-is-bucket":     "algorithm",
	"wrong-anchor":         "algorithm",

	"rejections":              "refill",
	"rejections-drain-shared": "all-or-nothing",
	"races":                   "race",

	"replicas":            "replicas",
	"counter-per-process": "replicas|same-key|count: .*processes may each keep a counter",

	"key":               "same-key",
	"wrong-hop":         "same-key: .*X-Forwarded-For",
	"shared-counter":    "key",
	"key-includes-port": "same-key|count: .*may include the client's port.",
	"path-spelling":     "spelling",

	"no-refund":           "refund: A request refused downstream is not refunded.",
	"double-refund":       "refund: A refund gives back more",
	"replay-charged":      "replay",
	"partial-charge":      "all-or-nothing",
	"retry-on-never-fits": "header:Retry-After",
	"store-down":          "outage",
}

// facts gives, for words that state a cause as fact, the only faults of which they are true.
var facts = map[string]string{
	"^Rejections use up":                           "rejections-count",
	"^Rejections put the refill off":               "rejections-count|refill-drops-fractions",
	"^A caller that keeps sending":                 "hits-renew|rejections-count|refill-drops-fractions",
	"^The bucket gains":                            "refill-(too|a-little)-.*|period-in-minutes",
	"^The window is":                               "window-too-.*|period-in-minutes|count-survives",
	"^The target behaves like":                     ".*-is-.*",
	"^Requests that arrive together":               "read-then-write",
	"^Several counters|^Each replica keeps":        "counter-per-process",
	"^Each connection|count each connection apart": "key-includes-port",
}

// misleads reports a finding that states as fact a cause other than the fault.
func misleads(f fault.Fault, result *evidence.Result) bool {
	for words, faults := range facts {
		stated := func(f evidence.Finding) bool {
			if strings.Contains(f.Hint, "would look the same") {
				return false
			}
			return regexp.MustCompile(words).MatchString(f.Message + " " + f.Hint)
		}
		if slices.ContainsFunc(result.Findings, stated) && !regexp.MustCompile("^("+faults+")$").MatchString(f.Name) {
			return true
		}
	}
	return false
}

func rightCause(f fault.Fault, result *evidence.Result) bool {
	cause, ok := causes[f.Name]
	if !ok {
		cause = causes[f.Kind]
	}
	pattern := regexp.MustCompile("^(" + cause + `)(:|;| |$)`)
	return !slices.ContainsFunc(result.Findings, func(f evidence.Finding) bool { return !pattern.MatchString(f.Check + ": " + f.Message + " " + f.Hint) })
}

// A pair is a fault that touches a rule which an attack on the target tests.
type pair struct {
	*target
	fault fault.Fault
}

// pairs returns those that must be found, and the others by the reason why not.
func pairs(t *testing.T) (due []pair, excluded map[string][]string) {
	t.Helper()
	excluded = map[string][]string{}
	for _, target := range targets(t) {
		if target.crowded || target.balanced {
			const reason = "other traffic, or several counters behind one URL, leave only loose bounds"
			excluded[reason] = append(excluded[reason], "every fault on "+target.name)
			continue
		}
		correct := trial{target: target}.run(t)
		for _, f := range fault.All {
			tested := slices.ContainsFunc(correct.Checks, func(c evidence.Check) bool {
				return c.Name == "count" && c.Outcome == evidence.Passed && f.Touches(target.served(), c.Rule)
			})
			switch reason := exclusion(pair{target, f}, correct); {
			case !tested || !regexp.MustCompile(target.only).MatchString(f.Name) || !regexp.MustCompile(*onlyFault).MatchString(f.Name):
			case reason != "":
				excluded[reason] = append(excluded[reason], f.Name+" on "+target.name)
			default:
				due = append(due, pair{target, f})
			}
		}
	}
	return due, excluded
}

func TestFaultsAreFound(t *testing.T) {
	due, excluded := pairs(t)
	faults := map[string]fault.Fault{}
	for _, p := range due {
		faults[p.fault.Name] = p.fault
	}
	for _, f := range fault.All {
		if _, tried := faults[f.Name]; !tried && *onlyTarget+*onlyFault == "" {
			t.Errorf("%s is tried on no target", f.Name)
		}
	}
	for _, lag := range []time.Duration{5 * time.Millisecond, 40 * time.Millisecond} {
		binding := lag == 5*time.Millisecond
		if !binding && !*full {
			break
		}
		var trials []trial
		seen := map[string]int{}
		for _, p := range due {
			// CI tries each fault on its first few targets.
			if seen[p.fault.Name]++; seen[p.fault.Name] > 3 && !*full && *scale == 0 {
				continue
			}
			for seed := range uint64(p.runs(1, 2)) {
				seed += *firstSeed + 100*uint64(slices.IndexFunc(fault.All, func(f fault.Fault) bool { return f.Name == p.fault.Name }))
				trials = append(trials, trial{target: p.target, fault: p.fault.Name, seed: seed, lag: lag, offset: 10 * time.Second})
			}
		}
		found, named, missed := 0, 0, map[string]int{}
		runAll(t, trials, func(tr trial, result *evidence.Result) {
			failed := result.Verdict == evidence.Fail
			right := failed && rightCause(faults[tr.fault], result) && !misleads(faults[tr.fault], result)
			if failed {
				found++
			} else {
				missed[tr.fault]++
			}
			if right {
				named++
			} else if binding {
				t.Errorf("%s: %s", tr, explain(result))
			}
		})
		score("Faults found, with up to %s of lag each way: %d in %d runs, %d under the right check (%d faults, %d pairs of fault and target).%s",
			lag, found, len(trials), named, len(faults), len(due), describeMisses(missed))
	}
	for _, reason := range slices.Sorted(maps.Keys(excluded)) {
		score("Excluded, as %s: %s.", reason, strings.Join(excluded[reason], ", "))
	}
}

func describeMisses(missed map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(missed)) {
		text += fmt.Sprintf(" Missed %s %d times.", name, missed[name])
	}
	return text
}
