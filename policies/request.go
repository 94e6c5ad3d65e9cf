package policies

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A RequestTemplate is a further request that attack may send, to the hosts of
// its URLs. In its body and header values, {cost} stands for a number that the
// probe chooses, and {cost*TEXT} for that many of TEXT, separated by commas.
type RequestTemplate struct {
	Method  Method            `yaml:"method" need:"POST" doc:"The HTTP method."`
	Path    string            `yaml:"path" doc:"The path; that of the first URL if left out."`
	Headers map[string]string `yaml:"headers" doc:"Further headers."`
	Body    string            `yaml:"body" doc:"The body, as text."`
	Refused bool              `yaml:"refused" doc:"The backend turns this request down with a 4xx after the limiter admits it."`
}

var costPlaceholder = regexp.MustCompile(`\{cost(?:\*((?:[^{}]|\{[^{}]*\})+))?\}`)

// Sized reports whether the template has a cost to fill in.
func (t *RequestTemplate) Sized() bool {
	for _, value := range t.Headers {
		if costPlaceholder.MatchString(value) {
			return true
		}
	}
	return costPlaceholder.MatchString(t.Body)
}

// Size fills in the cost of a template's text.
func Size(text string, cost int64) string {
	return costPlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		if item := costPlaceholder.FindStringSubmatch(placeholder)[1]; item != "" {
			return item + strings.Repeat(","+item, int(cost-1))
		}
		return strconv.FormatInt(cost, 10)
	})
}

// Placeless reports that no request gives the attribute.
func (s Source) Placeless() bool { return s.places() == 0 && s.Body == "" && s.Count == nil }

// Mentions reports whether the value of an attribute matters to p in itself, as
// a cost, a plan or a value that it names, and not only as the name of a counter.
func (p *Policy) Mentions(attribute, value string) bool {
	names := func(m Match) bool { return slices.Contains(m.Where[attribute], value) }
	_, isPlan := p.Plans[value]
	return attribute == AttrPlan && isPlan || value == p.Attributes[attribute].Default || slices.ContainsFunc(p.Exempt, names) ||
		slices.ContainsFunc(p.Overrides, func(o Override) bool { return o.For[attribute] == value }) ||
		slices.ContainsFunc(p.Rules, func(r *Rule) bool {
			return r.Cost.Attribute == attribute || slices.ContainsFunc(slices.Concat(r.Match, r.Except, r.ChargedBy), names)
		})
}

// StatesStoreFailure reports whether the file says what a failed store does.
func (p *Policy) StatesStoreFailure() bool { return p.tree.Get("store").Get("on-failure") != nil }
