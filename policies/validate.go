package policies

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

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

// validate checks what the types alone cannot, and returns the first fault of each section and rule.
func (p *Policy) validate() error {
	amounts := p.checkRules()
	if amounts == nil {
		amounts = p.checkPlans()
	}
	if err := yamlfile.Join(p.checkIdentify(), p.checkStore(), amounts, p.checkHeaders(), p.checkResponses()); err != nil {
		return err
	}
	return p.completeLogin()
}

// checkByAlone checks what the rules count by, in a policy that did not decode, if that can be known.
func (p *Policy) checkByAlone() error {
	unsure := func(section *yamlfile.Node) bool {
		return !slices.Contains(yamlfile.Keys[Policy](), section.Key) || section.Key == "identify" && section.Decode(&p.Identify) != nil ||
			section.Key == "attributes" && section.Decode(&p.Attributes) != nil
	}
	if slices.ContainsFunc(p.tree.Children, unsure) {
		return nil
	}
	var faults yamlfile.Faults
	for _, rule := range ruleNodes(p.tree) {
		for _, name := range rule.Get("by").Items() {
			if name.Kind == yamlfile.Scalar && !faults.Enough() {
				faults.Add(p.checkAttribute(name.Place, name.Text))
			}
		}
	}
	return faults.Err()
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
