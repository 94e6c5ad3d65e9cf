package policies

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Caller is what is known of whoever sends a request.
type Caller struct {
	Key          string            `yaml:"key" doc:"The API key."`
	IP           string            `yaml:"ip" doc:"The address."`
	Organisation string            `yaml:"organisation" doc:"Whom the key belongs to; each key is its own if left out."`
	Plan         string            `yaml:"plan" doc:"One of the policy's plans; its default if left out."`
	Environment  string            `yaml:"environment" doc:"The environment of the key."`
	SubAccount   string            `yaml:"sub-account" doc:"The sub-account of the key."`
	Attributes   map[string]string `yaml:"attributes" doc:"Values of the attributes that the policy lists."`
}

// All returns every attribute that is set, by name.
func (c Caller) All() map[string]string {
	all := map[string]string{
		AttrKey: c.Key, AttrIP: c.IP, AttrOrganisation: c.Organisation,
		AttrPlan: c.Plan, AttrEnvironment: c.Environment, AttrSubAccount: c.SubAccount,
	}
	maps.Copy(all, c.Attributes)
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// CheckCaller returns an error if c, written at n, names a plan that p lacks or
// a value of the wrong kind. Strict also refuses attributes that p does not list.
func (p *Policy) CheckCaller(n *yamlfile.Node, c Caller, strict bool) error {
	if _, known := p.Plans[c.Plan]; c.Plan != "" && !known && (strict || len(p.Plans) > 0) {
		return n.At("plan").Invalid("is not a plan of %s; %s", p.Name, yamlfile.Suggest(c.Plan, slices.Sorted(maps.Keys(p.Plans))))
	}
	for _, a := range n.Get("attributes").Members() {
		if _, listed := p.Attributes[a.Key]; !listed && strict {
			return a.KeyPlace.Errorf("%s is not an attribute of %s; %s", yamlfile.Quote(a.Key), p.Name, yamlfile.Suggest(a.Key, slices.Sorted(maps.Keys(p.Attributes))))
		}
		if truth := []string{"true", "false"}; slices.Contains(truth, p.Attributes[a.Key].Default) && !slices.Contains(truth, a.Text) {
			return a.Invalid("is not a truth value; write true or false")
		}
		if slices.ContainsFunc(p.Rules, func(r *Rule) bool { return r.Cost.Attribute == a.Key }) {
			if _, err := parseCount(a.Text); err != nil && costRange.MatchString(a.Text) {
				return a.Invalid("is not one cost; in a scenario, list several under mix, as in mix: [{weight: 9, attributes: {%s: 200}}, {attributes: {%[1]s: 4000}}]", a.Key)
			} else if err != nil {
				return a.Invalid("%w", err)
			}
		}
	}
	return nil
}

var costRange = regexp.MustCompile(`\w *(\.\.|-|–|to) *\d`)

// An Identity is a named caller with real credentials.
type Identity struct {
	Name string `yaml:"name" doc:"The label that output shows in place of the key."`
	Caller
	Headers map[string]string `yaml:"headers" doc:"Further headers that attack sends as this identity."`
}

// Identities is the identities file.
type Identities struct {
	Version    int64             `yaml:"version" doc:"The format version; 1 if left out."`
	Identities []Identity        `yaml:"identities" doc:"The callers. ${NAME} in any value but the name is read from the environment."`
	Requests   []RequestTemplate `yaml:"requests" doc:"Further requests that attack may send, to test costs and refunds."`
}

// Listed returns the identities. There are none if f is nil or holds only requests.
func (f *Identities) Listed() []Identity {
	if f == nil {
		return nil
	}
	return f.Identities
}

const exampleIdentity = "{name: first, key: '${API_KEY}'}"

// LoadIdentities reads an identities file for use with p. No error quotes a key
// or a header's value.
func LoadIdentities(path string, p *Policy) (*Identities, error) {
	data, err := yamlfile.ReadFile(path, yamlfile.MaxBytes)
	if err != nil {
		return nil, err
	}
	tree, err := yamlfile.Source{File: path, Data: data, Secret: true, Example: "identities: [" + exampleIdentity + "]"}.Parse(Version)
	if err != nil {
		return nil, err
	}
	if err := expandAttributes(tree.Get("identities")); err != nil {
		return nil, err
	}
	var file Identities
	if err := tree.Decode(&file); err != nil {
		return nil, err
	}
	if len(file.Identities) == 0 && (len(file.Requests) == 0 || tree.Get("identities") != nil) {
		return nil, tree.At("identities").Errorf("no identity is listed; write identities: [%s]", exampleIdentity)
	}
	for i := range file.Requests {
		if err := completeTemplate(tree.At("requests").Item(i), &file.Requests[i]); err != nil {
			return nil, err
		}
	}
	names, keys, plans := map[string]bool{}, map[string]bool{}, map[string]string{}
	for i := range file.Identities {
		id, n := &file.Identities[i], tree.At("identities").Item(i)
		fill(&id.Name, fmt.Sprint("identity-", i+1))
		if err := p.completeIdentity(n, id); err != nil {
			return nil, err
		}
		if names[id.Name] {
			return nil, n.At("name").Errorf("%s names two identities; rename one", yamlfile.Quote(id.Name))
		}
		if keys[id.Key] && id.Key != "" {
			return nil, n.At("key").Errorf("an earlier identity has the same key; list each key once")
		}
		// Each amount has its own counters, so two plans would split the organisation's.
		plan := cmp.Or(id.Plan, p.DefaultPlan)
		if other, seen := plans[id.Organisation]; seen && other != plan && id.Organisation != "" {
			return nil, n.At("plan").Errorf("the organisation is on the plan %q here and on %q earlier; give all its identities the same plan", plan, other)
		}
		names[id.Name], keys[id.Key], plans[id.Organisation] = true, true, plan
	}
	return &file, nil
}

// expandAttributes fills in the environment's values in what describes each
// identity. Errors may quote such a value only where the file itself gives it.
func expandAttributes(identities *yamlfile.Node) error {
	for _, id := range identities.Items() {
		values := slices.Clone(id.Get("attributes").Members())
		for _, name := range []string{AttrIP, AttrOrganisation, AttrPlan, AttrEnvironment, AttrSubAccount} {
			if n := id.Get(name); n != nil {
				values = append(values, n)
			}
		}
		for _, n := range values {
			text, err := ExpandEnv(n.Text)
			if err != nil {
				return n.Errorf("%w", err)
			}
			n.Text, n.Secret = text, text != n.Text || n.Kind != yamlfile.Scalar
		}
	}
	return nil
}

func (p *Policy) completeIdentity(n *yamlfile.Node, id *Identity) (err error) {
	if id.Key, err = ExpandSecret(id.Key); err != nil {
		return n.At("key").Errorf("%w", err)
	}
	if id.Key != "" && p.Identify.Key == nil {
		return n.At("key").Errorf("%s does not say where a key is sent; add identify.key to it, or give the key here under headers", p.Name)
	}
	if _, err := netip.ParseAddr(id.IP); id.IP != "" && err != nil {
		return n.At("ip").Invalid("is not an address; write one such as 198.51.100.7")
	}
	return cmp.Or(expandHeaders(n, id.Headers), p.CheckCaller(n, id.Caller, true))
}

func completeTemplate(n *yamlfile.Node, t *RequestTemplate) error {
	if written := n.Get("path"); written != nil {
		path, err := url.PathUnescape(t.Path)
		switch {
		case !strings.HasPrefix(t.Path, "/"):
			return written.Invalid("does not begin with /; write the path alone, such as /v1/emails, as the host comes from --url")
		case strings.ContainsAny(t.Path, "?#"):
			return written.Invalid("holds a query or a fragment; write the path alone, as the query comes from --url")
		case err != nil:
			return written.Invalid("holds a %% that begins no escape; write it as %%25")
		}
		t.Path = path
	}
	return expandHeaders(n, t.Headers)
}

// expandHeaders checks the member "headers" of a map, and fills in the
// environment's values.
func expandHeaders(parent *yamlfile.Node, headers map[string]string) (err error) {
	seen := map[string]bool{}
	for _, h := range parent.Get("headers").Members() {
		name := strings.ToLower(h.Key)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return h.KeyPlace.Errorf("this is not a header name; write Name: value, with letters, digits and - in the name")
		case seen[name]:
			return h.KeyPlace.Errorf("this header is given twice (letter case does not count); keep one")
		}
		if headers[h.Key], err = ExpandSecret(h.Text); err != nil {
			return h.Errorf("%w", err)
		}
		seen[name] = true
	}
	return nil
}

// ExpandSecret returns a key or a header's value as it goes into a request. Its errors
// quote none of it.
func ExpandSecret(text string) (string, error) {
	text, err := ExpandEnv(text)
	if text = strings.TrimSpace(text); err == nil && !httpguts.ValidHeaderFieldValue(text) {
		err = errors.New("the value holds a line break or a control character; remove it")
	}
	return text, err
}

// EnvReference finds each ${NAME}.
var EnvReference = regexp.MustCompile(`\$\{\w+\}`)

// ExpandEnv replaces each ${NAME} with that environment variable, which must not
// be empty. A $ without braces stays, as keys may hold one.
func ExpandEnv(text string) (expanded string, err error) {
	expanded = EnvReference.ReplaceAllStringFunc(text, func(ref string) string {
		value, set := os.LookupEnv(ref[2 : len(ref)-1])
		if !set {
			err = fmt.Errorf("%s is not set in the environment; export it first", ref)
		} else if value == "" {
			err = fmt.Errorf("%s is empty in the environment; give it its value (CI often withholds secrets from a fork's jobs)", ref)
		}
		return value
	})
	return expanded, err
}
