package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

func (l *linter) explainRules() (rules []evidence.Rule) {
	usual := l.where(func(on plan) bool { return on.name == l.DefaultPlan })[0]
	for i, r := range l.Rules {
		rules = append(rules, evidence.Rule{Name: r.Name, Limit: l.clause(i, usual), Explanation: &evidence.Explanation{
			Applies: l.applies(i), Charging: charging(r), WorstCase: worstCase(usual.limits[i]) + l.heldBack(i, usual), Others: l.others(i, usual),
		}})
	}
	return rules
}

// heldBack names the rules that keep a caller from another's worst case.
func (l *linter) heldBack(rule int, on plan) string {
	if on.traffic == nil || !on.limits[rule].counts() {
		return ""
	}
	var names []string
	for _, j := range on.guards[rule] {
		if guard := on.limits[j]; guard.paces() && guard.atOnce() < on.limits[rule].atOnce() && l.bounds(on, rule, j) {
			names = append(names, guard.rule.Name)
		}
	}
	if names == nil {
		return ""
	}
	return ", were it not for " + list(names, "and")
}

func (l *linter) applies(rule int) string {
	r := l.Rules[rule]
	text := "all requests"
	if r.Match != nil {
		text = requests(r.Match)
	}
	if r.Except != nil {
		text += ", except " + requests(r.Except)
	}
	var earlier []string
	for _, first := range l.Rules[:rule] {
		if r.OneOf != "" && first.OneOf == r.OneOf {
			earlier = append(earlier, first.Name)
		}
	}
	if earlier != nil {
		text += ", unless " + list(earlier, "or") + " applies"
	}
	return text
}

func requests(matches []policies.Match) string {
	var texts []string
	for _, m := range matches {
		text := strings.TrimSpace(list(m.Methods, "or") + " requests")
		if m.Paths != nil {
			text += " to " + list(m.Paths, "or")
		}
		text += map[policies.KeyMatch]string{
			policies.KeyValid: " with a valid key", policies.KeyInvalid: " that get 401",
			policies.KeyMissing: " served without a key", policies.KeyAny: " with any key or none",
		}[m.Key]
		var conditions []string
		for _, name := range slices.Sorted(maps.Keys(m.Where)) {
			values := list(m.Where[name], "or")
			if name == policies.AttrKey {
				values = "listed" // Keys reach no output.
			}
			conditions = append(conditions, " whose "+name+" is "+values)
		}
		texts = append(texts, text+strings.Join(conditions, " and"))
	}
	return list(texts, "and")
}

func charging(r *policies.Rule) string {
	var parts []string
	say := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	say(r.Cost.Fixed > 1, fmt.Sprint("a request costs ", r.Cost.Fixed))
	say(r.ChargedBy != nil, "spent only by "+requests(r.ChargedBy))
	say(r.Together != "", "all or nothing with the other rules of "+r.Together)
	say(r.CountRejections, "refused requests count too")
	say(r.Refund, "refunded if the request is refused later")
	say(r.Lockout > 0, fmt.Sprint("a refusal locks the caller out for ", r.Lockout))
	return strings.Join(parts, "; ")
}

// others says where plans and overrides differ from the usual amount.
func (l *linter) others(rule int, usual plan) string {
	var parts []string
	said := []limit{usual.limits[rule]}
	for _, on := range l.plans {
		if r := on.limits[rule]; !slices.Contains(said, r) {
			amount, _, _ := strings.Cut(r.String(), ", "+r.rule.Algorithm.Words())
			same := l.where(func(on plan) bool { return on.limits[rule] == r })
			parts, said = append(parts, amount+" on "+planNames(same)), append(said, r)
		}
	}
	if n := l.overridden[l.Rules[rule].Name]; n > 0 {
		parts = append(parts, counted(n, "override"))
	}
	return strings.Join(parts, "; ")
}

// acrossBoundary is the most that a fixed window admits around one of its ends.
// A window from the first request has spent one on opening.
func acrossBoundary(l limit) int64 {
	most := 2 * l.stretched()
	if l.rule.Align == policies.FirstRequest {
		most--
	}
	return most
}

// worstCase says the most that one counter admits, leaving other rules aside.
func worstCase(l limit) string {
	most := l.stretched()
	upTo := func(n int64) string { return strings.TrimSpace(fmt.Sprint("up to ", n, " ", l.rule.Cost.Attribute)) }
	switch algorithm := l.rule.Algorithm; {
	case l.Limit == policies.Unlimited:
		return "no limit"
	case l.Limit == 0:
		return "nothing is admitted"
	case algorithm == policies.FixedWindow:
		return fmt.Sprintf("%s in %s, across the end of a window", upTo(acrossBoundary(l)), span(min(2*time.Second, l.Per.Length)))
	case algorithm == policies.SlidingCounter:
		return fmt.Sprintf("%s at once, and close to %d in %s if the first come at the end of a window", upTo(most), 2*most, span(l.Per.Length))
	case algorithm == policies.SlidingLog:
		return fmt.Sprintf("%s at once, and no more in any %s", upTo(most), span(l.Per.Length))
	case algorithm == policies.TokenBucket && l.rule.Queue:
		return fmt.Sprintf("%s in the queue, served at %d in %s", upTo(most), l.Limit, span(l.Per.Length))
	case algorithm == policies.TokenBucket:
		return fmt.Sprintf("%s at once, and %d in %s", upTo(most), most+int64(l.Limit), span(l.Per.Length))
	default:
		return upTo(most) + " in progress at once, at any rate"
	}
}

// explainPolicy says what holds for all the rules.
func explainPolicy(p *policies.Policy) (notes []string) {
	if key := p.Identify.Key; key != nil {
		place := cmp.Or(labelled("header", key.Header), labelled("query parameter", key.Query), labelled("cookie", key.Cookie))
		if key.Scheme != "" || strings.EqualFold(key.Header, "Authorization") {
			place += ", after " + cmp.Or(key.Scheme, "no scheme (for Bearer, add scheme: Bearer)")
		}
		notes = append(notes, fmt.Sprintf("The key is read from the %s. Requests without one %s.", place, map[policies.MissingKey]string{
			policies.MissingShared: "share one counter", policies.MissingSkip: "skip the rules counted by key", policies.MissingUnauthorized: "get 401",
		}[p.Identify.MissingKey]))
	}
	if p.Identify.Public != nil {
		notes = append(notes, "No key is needed for "+list(p.Identify.Public, "and")+".")
	}
	if p.Identify.IP != nil {
		notes = append(notes, "The address is "+hop(p.Identify.IP)+", or else the peer's.")
	}
	if p.Exempt != nil {
		notes = append(notes, "No rule applies to "+requests(p.Exempt)+".")
	}
	if len(p.Assumed) > 0 {
		notes = append(notes, fmt.Sprintf("The file marks %s as assumed.", counted(len(p.Assumed), "value")))
	}
	return append(notes, explainStore(p))
}

func explainStore(p *policies.Policy) string {
	switch {
	case p.Store.Scope == policies.PerReplica:
		return "Each replica counts on its own, so each worst case holds for one replica."
	case !p.StatesStoreFailure():
		return "Replicas share their counters. The file does not say what an outage of the store does, so it is taken to admit everything."
	}
	return "Replicas share their counters. While the store is down, " + map[policies.OnFailure]string{
		policies.FailOpen: "everything is admitted.", policies.FailClosed: "limited requests get 503.", policies.FailLocal: "each replica counts on its own.",
	}[p.Store.OnFailure]
}
