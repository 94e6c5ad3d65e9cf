package policies

import (
	"cmp"
	"embed"
	"net/http"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

//go:embed *.yaml
var builtin embed.FS

// Library holds the built-in policies.
var Library = yamlfile.Library{Kind: "policy", Builtin: builtin}

// Load reads the policy that ref names, a built-in or a path, and applies the
// settings in order.
func Load(ref string, settings ...Setting) (*Policy, error) {
	source, err := Library.Open(ref, "")
	if err != nil {
		return nil, err
	}
	return Parse(source, settings...)
}

// Parse is Load for a file that has been read.
func Parse(source yamlfile.Source, settings ...Setting) (*Policy, error) {
	var files []string
	tree, err := readTree(source, &files)
	if err != nil {
		return nil, err
	}
	p, err := decodeWith(tree, settings)
	if err != nil {
		return nil, err
	}
	p.Files, p.Settings = files, settings
	return p, p.checkAlternatives()
}

// readTree returns the source merged onto whatever it extends. It adds the files
// that it reads to chain.
func readTree(source yamlfile.Source, chain *[]string) (*yamlfile.Node, error) {
	const longestChain = 16
	tree, err := source.Parse(Version)
	if err != nil {
		return nil, err
	}
	if tree.Get("name") == nil {
		tree.Put(&yamlfile.Node{Kind: yamlfile.Scalar, Key: "name", Text: source.Stem(), Place: tree.Place})
	}
	if n := tree.Get("traffic"); n != nil {
		return nil, n.KeyPlace.Errorf(`"traffic" belongs in a scenario, and a policy is wanted here; run this file with limitrig sim`)
	}
	if err := listRules(tree); err != nil {
		return nil, err
	}
	if !source.Builtin {
		*chain = append(*chain, source.File)
	}
	extends := tree.Get("extends")
	if extends == nil {
		return tree, nil
	}
	var ref string
	if err := extends.Decode(&ref); err != nil {
		return nil, err
	}
	parent, err := Library.Open(ref, source.Dir())
	if err != nil {
		return nil, extends.Errorf("%w", err)
	}
	if !parent.Builtin && slices.Contains(*chain, parent.File) || len(*chain) > longestChain {
		return nil, extends.Invalid("leads back to this file, or through more than %d; extend a policy that stands alone", longestChain)
	}
	base, err := readTree(parent, chain)
	if err != nil {
		return nil, err
	}
	tree.Delete("extends")
	return base, extend(base, tree)
}

// listRules makes a list of a rule that stands alone, and refuses what merging by
// name could not cope with.
func listRules(tree *yamlfile.Node) error {
	rules := tree.Get("rules")
	if rules != nil && rules.Kind == yamlfile.Map {
		*rules = yamlfile.Node{
			Kind: yamlfile.List, Place: rules.Place, Key: rules.Key, KeyPlace: rules.KeyPlace,
			Children: []*yamlfile.Node{{Kind: yamlfile.Map, Place: rules.Place, Children: rules.Children}},
		}
	}
	if len(rules.Members()) > maxRules {
		return errRuleCount(rules)
	}
	seen := map[string]bool{}
	for _, rule := range rules.Members() {
		if name := rule.Get("name"); name != nil && name.Kind == yamlfile.Scalar {
			if seen[name.Text] {
				return errRuleTwice(name)
			}
			seen[name.Text] = true
		}
	}
	return nil
}

func decode(tree *yamlfile.Node) (*Policy, error) {
	p := &Policy{tree: tree}
	if err := tree.Decode(p); err != nil {
		return nil, yamlfile.Join(err, p.checkByAlone())
	}
	p.fillDefaults()
	p.respell()
	return p, p.validate()
}

func (p *Policy) fillDefaults() {
	fill(&p.Identify.MissingKey, MissingShared)
	fill(&p.Store.Scope, Shared)
	fill(&p.Store.OnFailure, FailOpen)
	fill(&p.Store.Clock, ReplicaClock)
	fill(&p.Store.Timeout, Duration(250*time.Millisecond))
	fill(&p.Rejection.Status, http.StatusTooManyRequests)
	fill(&p.Unauthorized.Status, http.StatusUnauthorized)
	if p.Identify.IP != nil {
		fill(&p.Identify.IP.Hop, 1)
	}
	if p.Idempotency != nil {
		fill(&p.Idempotency.For, Duration(day))
	}
	for _, r := range p.Rules {
		if r.Algorithm == Concurrency {
			fill(&r.Per, Period{Length: time.Minute})
		}
		fill(&r.Align, Unspecified)
		fill(&r.Round, RoundUp)
		fill(&r.Cost, Cost{Fixed: 1})
		fill(&r.Report, ReportAlways)
	}
	for _, h := range p.Headers {
		fill(&h.As, AsSeconds)
		fill(&h.Round, RoundUp)
		fill(&h.Accuracy, Exact)
		switch {
		case h.On != nil:
		case h.Value.Has(QRetryAfter):
			h.On = []Occasion{OnRejected}
		default:
			h.On = []Occasion{OnAdmitted, OnRejected, OnUnauthorized}
		}
	}
}

func fill[T comparable](field *T, fallback T) { *field = cmp.Or(*field, fallback) }
