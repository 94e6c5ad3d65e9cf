package policies

import (
	"cmp"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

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
	var faults yamlfile.Faults
	for i := 0; i < len(p.Rules) && !faults.Enough(); i++ {
		n, r := list.Item(i), p.Rules[i]
		faults.Add(p.checkPosition(n, r, p.Rules[:i]), p.checkSelection(n, r), cmp.Or(checkAlgorithm(n, r), checkAmount(n, r, r.Amount())))
	}
	return faults.Err()
}

// checkPosition checks a rule's name, and its place among the others.
func (p *Policy) checkPosition(n *yamlfile.Node, r *Rule, earlier []*Rule) error {
	sameGroup := func(other *Rule) bool { return other.Together == r.Together }
	switch {
	case !ruleName.MatchString(r.Name) || utf8.RuneCountInString(r.Name) > maxRuleName:
		return n.At("name").Invalid("cannot name a rule; use up to 100 letters, digits and . _ : / -")
	case p.Rule(r.Name) != r:
		return errRuleTwice(n.At("name"))
	case r.Before != "":
		return n.At("before").Invalid("places a rule among inherited ones, and this file extends nothing; move the rule instead")
	case r.Together == "" || !slices.ContainsFunc(earlier, sameGroup):
	case !sameGroup(earlier[len(earlier)-1]):
		return n.At("together").Invalid("labels rules that are not adjacent; move this one up to the others")
	case earlier[len(earlier)-1].Refund != r.Refund:
		return n.At("together").Invalid("labels rules that differ in refund; give them all the same")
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
