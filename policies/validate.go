package policies

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Limits on one policy, far above real use.
const (
	maxRules      = 1000
	maxHeaders    = 100
	maxPlans      = 100
	maxAmounts    = 200_000 // overridden rules, times the plans that differ on each
	maxHeaderText = 1000
	maxBodyValues = 200
	maxBodyText   = 16 << 10
)

// validate checks what the types alone cannot, and returns the first fault.
func (p *Policy) validate() error {
	for _, check := range []func() error{p.checkIdentify, p.checkStore, p.checkRules, p.checkPlans, p.checkHeaders, p.checkResponses, p.completeLogin} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) checkIdentify() error {
	n := p.tree.At("identify")
	if key := p.Identify.Key; key != nil {
		if key.places() != 1 {
			return n.At("key").Errorf("the key needs exactly one place; give one of header, query and cookie")
		}
		if scheme := n.At("key").Get("scheme"); key.Scheme != "" && !httpguts.ValidHeaderFieldName(key.Scheme) {
			return scheme.Invalid("is not one word; write the word alone, such as Bearer")
		}
		if err := checkHeaderName(n.At("key")); err != nil {
			return err
		}
	} else if p.Identify.MissingKey == MissingUnauthorized {
		return n.At("missing-key").Invalid("needs a key to look for; add key: {header: X-API-Key} beside it")
	}
	if err := cmp.Or(checkHeaderName(n.Get("ip")), checkHeaderName(p.tree.Get("idempotency"))); err != nil {
		return err
	}
	for _, a := range p.tree.Get("attributes").Members() {
		switch source := p.Attributes[a.Key]; {
		case slices.Contains([]string{AttrKey, AttrIP, AttrMethod, AttrPath, AttrIdempotencyKey}, a.Key):
			return a.KeyPlace.Errorf("%s is built in; choose another name, or set it under identify", yamlfile.Quote(a.Key))
		case source.places()+min(len(source.Body), 1)+min(len(source.Count), 1) > 1:
			return a.Errorf("an attribute has one place; keep one of header, query, cookie, body and count")
		default:
			if err := checkHeaderName(a); err != nil {
				return err
			}
		}
	}
	return p.checkMatches(p.tree.At("exempt"), p.Exempt)
}

func (p *Policy) checkStore() error {
	for _, n := range []*yamlfile.Node{p.tree.Get("store").Get("timeout"), p.tree.Get("idempotency").Get("for")} {
		var written Duration // The policy holds the default in place of 0.
		if n != nil && n.Decode(&written) == nil && written == 0 {
			return n.Invalid("is no time at all; write 1ms or more")
		}
	}
	if p.Store.Fallback == Concurrency {
		return p.tree.At("store", "fallback-algorithm").Invalid("cannot stand in for a rate; write another, such as sliding-log")
	}
	if p.Store.Fallback != "" && p.Store.OnFailure != FailLocal {
		return p.tree.At("store", "fallback-algorithm").Invalid("is never used; add on-failure: local, or remove it")
	}
	return nil
}

func (c Carrier) places() int {
	return min(len(c.Header), 1) + min(len(c.Query), 1) + min(len(c.Cookie), 1)
}

// checkHeaderName checks the member "header" of a map, if there is one.
func checkHeaderName(parent *yamlfile.Node) error {
	if n := parent.Get("header"); n != nil && !httpguts.ValidHeaderFieldName(n.Text) {
		return n.Invalid("is not a header name; write the name alone, such as Authorization")
	}
	return nil
}

func (p *Policy) checkMatches(n *yamlfile.Node, matches []Match) error {
	for i, m := range matches {
		item := n.Item(i)
		if err := cmp.Or(checkNotEmpty(item.Members()...), checkNotEmpty(item.Get("where").Members()...), p.checkValues(item.Get("where"))); err != nil {
			return err
		}
		if m.Key != "" && m.Key != KeyAny && p.Identify.Key == nil {
			return item.At("key").Invalid("needs a key to look for; add identify: {key: {header: X-API-Key}}")
		}
	}
	return nil
}

func checkNotEmpty(lists ...*yamlfile.Node) error {
	for _, n := range lists {
		if n != nil && n.Kind == yamlfile.List && len(n.Children) == 0 {
			return n.Errorf("an empty list matches no request; add an item, or remove the key")
		}
	}
	return nil
}

// checkValues checks a map from attributes to the values that they must have.
func (p *Policy) checkValues(n *yamlfile.Node) error {
	for _, attribute := range n.Members() {
		if err := p.checkAttribute(attribute.KeyPlace, attribute.Key); err != nil {
			return err
		}
		for _, value := range attribute.Items() {
			if err := p.checkValue(attribute.Key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkValue refuses a value that no request can have.
func (p *Policy) checkValue(attribute string, n *yamlfile.Node) error {
	switch attribute {
	case AttrPlan:
		if _, listed := p.Plans[n.Text]; !listed && len(p.Plans) > 0 {
			return errNoPlan(n, p)
		}
	case AttrIP:
		if addr, err := netip.ParseAddr(n.Text); err != nil || addr.Unmap().String() != n.Text {
			return n.Invalid("is not one address in its shortest form; write one such as 198.51.100.7 or 2001:db8::7")
		}
	}
	return nil
}

func (p *Policy) checkAttribute(at yamlfile.Place, name string) error {
	_, declared := p.Attributes[name]
	if !declared && strings.Contains(name, ",") {
		return at.Errorf("%s is read as one name; write a list in brackets, such as [ip, path]", yamlfile.Quote(name))
	}
	if !declared && !slices.Contains(builtinAttributes, name) {
		return at.Errorf("%s is not built in or listed under attributes; %s", yamlfile.Quote(name), yamlfile.Suggest(name, p.AttributeNames()))
	}
	if !declared && p.Identify.Key == nil && !slices.Contains([]string{AttrIP, AttrMethod, AttrPath}, name) {
		return at.Errorf("%s comes from the API key, and the policy does not say where that is sent; add identify: {key: {header: X-API-Key}}", yamlfile.Quote(name))
	}
	return nil
}

var ruleName = regexp.MustCompile(`^[\pL\pN][\pL\pN._:/-]*$`)

// maxRuleName is kept out of the pattern, which would take milliseconds to compile.
const maxRuleName = 100

func errRuleCount(list *yamlfile.Node) error {
	return list.Errorf("there are %d; write from 1 to %d rules", len(list.Children), maxRules)
}

func errRuleTwice(name *yamlfile.Node) error { return name.Invalid("names two rules; rename one") }

func (p *Policy) checkRules() error {
	list := p.tree.At("rules")
	if len(p.Rules) == 0 || len(p.Rules) > maxRules {
		return errRuleCount(list)
	}
	for i, r := range p.Rules {
		n, earlier := list.Item(i), p.Rules[:i]
		sameGroup := func(other *Rule) bool { return other.Together == r.Together }
		switch {
		case !ruleName.MatchString(r.Name) || utf8.RuneCountInString(r.Name) > maxRuleName:
			return n.At("name").Invalid("cannot name a rule; use up to 100 letters, digits and . _ : / -")
		case p.Rule(r.Name) != r:
			return errRuleTwice(n.At("name"))
		case r.Before != "":
			return n.At("before").Invalid("places a rule among inherited ones, and this file extends nothing; move the rule instead")
		case r.Together == "" || !slices.ContainsFunc(earlier, sameGroup):
		case !sameGroup(earlier[i-1]):
			return n.At("together").Invalid("labels rules that are not adjacent; move this one up to the others")
		case earlier[i-1].Refund != r.Refund:
			return n.At("together").Invalid("labels rules that differ in refund; give them all the same")
		}
		if err := cmp.Or(p.checkSelection(n, r), checkAlgorithm(n, r), checkAmount(n, r, r.Amount())); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) checkSelection(n *yamlfile.Node, r *Rule) error {
	for i, name := range r.By {
		if err := p.checkAttribute(n.At("by").Item(i).Place, name); err != nil {
			return err
		}
	}
	if name := r.Cost.Attribute; name != "" {
		source, declared := p.Attributes[name]
		if !declared {
			return n.At("cost").Invalid("is not a number or listed under attributes; add it there, with the place that a request gives it")
		}
		if _, err := parseCount(cmp.Or(source.Default, "1")); err != nil {
			return p.tree.At("attributes", name, "default").Invalid("%w", err)
		}
	}
	return cmp.Or(checkNotEmpty(n.Get("match")), p.checkMatches(n.At("match"), r.Match),
		p.checkMatches(n.At("except"), r.Except), p.checkMatches(n.At("charged-by"), r.ChargedBy))
}

func checkAlgorithm(n *yamlfile.Node, r *Rule) error {
	if r.Per.Length == 0 {
		return n.Errorf(`"per" is missing; add a line such as per: 1m`)
	}
	if r.Algorithm == Concurrency && r.Refund {
		return n.At("algorithm").Invalid("frees each place when its request ends; remove refund")
	}
	for _, field := range algorithmFields {
		if given := n.Get(field.key); given != nil && !slices.Contains(field.takes, r.Algorithm) {
			return given.Invalid("means nothing to a %s; remove it, or use algorithm: %s", r.Algorithm.Words(), field.takes[0])
		}
	}
	for _, hint := range n.Get("hints").Members() {
		if known := r.Algorithm.Choices(); !slices.Contains(known, hint.Key) {
			return hint.KeyPlace.Errorf("%s is not an algorithm; %s", yamlfile.Quote(hint.Key), yamlfile.Suggest(hint.Key, known))
		}
	}
	if r.Refund && r.CountRejections {
		return n.At("count-rejections").Invalid("contradicts refund, which gives back what a refused request was charged; keep one")
	}
	return nil
}

// checkAmount checks a rule's own amount, or one changed by the node n.
func checkAmount(n *yamlfile.Node, r *Rule, a Amount) error {
	burst := n.Get("burst")
	switch {
	case burst != nil && r.Algorithm != TokenBucket:
		return burst.Invalid("means nothing to a %s; remove it", r.Algorithm.Words())
	case burst != nil && (a.Burst < 1 || a.Burst > MaxCount):
		return burst.Invalid("is out of range; burst is the whole capacity, so write from 1 to %d", int64(MaxCount))
	case a.Per.Month && (r.Algorithm != FixedWindow || r.Align == FirstRequest):
		return n.At("per").Invalid("needs a fixed window on the calendar; use that, or write 30d")
	case a.FillsTooSlowly():
		return n.At("burst").Invalid("gives a bucket that takes over ten years to fill; lower the burst or raise the limit")
	}
	return nil
}
