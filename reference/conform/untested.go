package conform

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// LeftOut is the detail of a check that the user did not want.
const LeftOut = "left out on request"

// RuleCheck is the name by which all the probes of a rule are left out.
func RuleCheck(rule string) string { return "rule:" + rule }

// addUntested gives each rule that is in force a count check, skipped if nothing
// tested it, so that none is passed over in silence. Those that were met come first.
func (v *verdict) addUntested(p *pass) {
	amounts := p.policy.Amounts()
	var unmet []evidence.Check
	var inForce, untested []string
	for i, rule := range p.policy.Rules {
		if !slices.ContainsFunc(amounts[i], func(a policies.Amount) bool { return a.Limit != policies.Unlimited }) {
			continue
		}
		tally, c := &p.rules[i], evidence.Check{Name: CheckCount, Rule: rule.Name, Outcome: evidence.Skipped}
		at := slices.IndexFunc(v.checks, func(known evidence.Check) bool { return known.Name == c.Name && known.Rule == c.Rule })
		if inForce = append(inForce, rule.Name); at < 0 || v.checks[at].Outcome != evidence.Passed || tally.rejected == 0 {
			untested = append(untested, rule.Name)
		}
		switch {
		case at >= 0:
		case v.Rule != "" && v.Rule != rule.Name, slices.Contains(v.Ignore, RuleCheck(rule.Name)):
			c.Detail = LeftOut
			unmet = append(unmet, c)
		case tally.admitted+tally.rejected == 0:
			c.Detail = v.whyUnmet(rule)
			unmet = append(unmet, c)
		case v.history.Probes == nil:
			c.Detail = fmt.Sprintf("%s admitted %d and refused none; it takes traffic that passes its limit", rule.Name, tally.admitted)
			v.checks = append(v.checks, c)
		default:
			c.Detail = "no request is charged to " + rule.Name + "; " + v.remedy(rule, rule.ChargedBy)
			v.checks = append(v.checks, c)
		}
	}
	v.checks, v.coverage = append(v.checks, unmet...), coverage(len(inForce), untested)
}

// coverage says how many rules were brought to refuse, and which were not.
func coverage(rules int, untested []string) string {
	const mostNamed = 3
	text := fmt.Sprintf("Rules tested: %d of %d", rules-len(untested), rules)
	if len(untested) > 0 && len(untested) <= mostNamed {
		text += "; not " + strings.Join(untested, " or ")
	}
	return text + "."
}

func (v *verdict) whyUnmet(rule *policies.Rule) string {
	for _, x := range v.exchanges {
		if (x.Status == http.StatusUnauthorized || x.Status == http.StatusForbidden) && Classify(v.policy, x, false) == Unknown &&
			slices.ContainsFunc(rule.Match, func(m policies.Match) bool {
				return slices.ContainsFunc(m.Paths, func(p policies.Pattern) bool { return p.Matches(policies.CleanPath(x.Path)) })
			}) {
			return fmt.Sprintf("requests for %s got %d, which shows no decision. %s", rule.Name, x.Status, LoginRemedy(v.Scrub(x.Path), x.Status))
		}
	}
	return "no request met " + rule.Name + "; " + v.remedy(rule, rule.Match)
}

// LoginRemedy says how to have a 401 or a 403 count as an admission.
func LoginRemedy(path string, status int) string {
	return fmt.Sprintf("If that is a login's answer to a wrong password, add login: {paths: %s, status: %d} under identify in the policy.", path, status)
}

// remedy says what would meet the first of a rule's matches.
func (v *verdict) remedy(rule *policies.Rule, matches []policies.Match) string {
	how := "add --url '%s'"
	if v.history.Probes == nil && !v.Load {
		how = "record requests to %s"
	}
	var m policies.Match
	if len(matches) > 0 {
		m = matches[0]
	}
	var needs []string
	advice := "send a request that it counts"
	if len(m.Methods)+len(m.Paths) > 0 {
		method, path := append(slices.Clone(m.Methods), http.MethodGet)[0], append(slices.Clone(m.Paths), "/PATH")[0]
		advice = fmt.Sprintf(how, fmt.Sprint(method, " ", strings.Replace(string(path), "/**", "/...", 1)))
	}
	if m.Key != "" && m.Key != policies.KeyAny && m.Key != policies.KeyValid {
		needs = append(needs, fmt.Sprintf("a key that is %s", m.Key))
	}
	for name, values := range m.Where {
		needs = append(needs, name+" "+strings.Join(values, " or "))
	}
	for _, name := range rule.By {
		if m.Where[name] == nil && !v.seen(name) {
			needs = append(needs, "a value for "+name)
		}
	}
	if slices.Sort(needs); needs != nil {
		advice += ", with " + strings.Join(needs, " and ")
	}
	return advice
}

// seen reports whether some request had an attribute.
func (v *verdict) seen(name string) bool {
	return slices.Contains([]string{policies.AttrIP, policies.AttrMethod, policies.AttrPath}, name) ||
		name == policies.AttrOrganisation && v.seen(policies.AttrKey) || // A key is its own.
		slices.ContainsFunc(v.exchanges, func(x *evidence.Exchange) bool {
			return x.Attributes[name] != "" || v.caller(x).Attributes[name] != ""
		})
}

// strictSummary says why skipped checks fail a run. A rule that was not tested comes first.
func strictSummary(skipped []evidence.Check) string {
	c := skipped[max(slices.IndexFunc(skipped, func(c evidence.Check) bool { return c.Name == CheckCount }), 0)]
	what, name := c.Name+" was skipped", c.Name
	if c.Name == CheckCount {
		what, name = "the rule "+c.Rule+" was not tested", RuleCheck(c.Rule)
	}
	return fmt.Sprintf("Under --strict a skipped check fails, and %s: %s If you do not want it, pass --skip %s.", what, sentence(c.Detail), name)
}
