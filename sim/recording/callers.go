package recording

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A caller is the requests of a file that cannot be told apart. Its attributes
// hold real keys, which the judge never shows.
type caller struct {
	evidence.Identity
	file *source
	// fixed lists attributes that are not known, and are the same for all its
	// requests: a plan. varying lists those that may differ: a key that is not shown.
	fixed, varying []string
	// stripped lists what Authorization and Cookie would give, had the request either.
	stripped []string
}

// callers are all those of the imported files.
type callers struct {
	Config
	byTraits map[string]*caller
	byLabel  map[string]*caller
	listed   map[string]policies.Identity // by key
	labels   numbering
}

// some stands for a value that is there, but is not known.
const some = "<unknown>"

func newCallers(config Config) *callers {
	c := &callers{Config: config, byTraits: map[string]*caller{}, byLabel: map[string]*caller{}, listed: map[string]policies.Identity{}}
	for _, id := range config.Identities.Listed() {
		if id.Key != "" {
			c.listed[id.Key] = id
		}
	}
	return c
}

// identify returns the label of an entry's caller, and what else the policy reads
// from its request.
func (c *callers) identify(file *source, u *url.URL, e *entry) (label string, attributes map[string]string) {
	header := http.Header{}
	maps.Copy(header, c.Header)
	maps.Copy(header, e.header)
	file.credentials = file.credentials || showsCredentials(e.header)
	peer := map[bool]string{true: ownAddress + "v6", false: ownAddress}[e.overIPv6]
	attributes = wire.ReadRequest(c.Policy, &http.Request{Method: e.method, URL: u, Host: u.Host, Header: header, RemoteAddr: peer}, e.body).Attributes
	key, ip := attributes[policies.AttrKey], attributes[policies.AttrIP]
	for name, value := range attributes {
		if name == policies.AttrKey || name == policies.AttrIP || value == "" {
			delete(attributes, name)
		} else if !c.Policy.Mentions(name, value) { // It may be a secret, and findings show it.
			attributes[name] = fmt.Sprintf("<%s %d>", name, c.labels.number(value)+1)
		}
	}
	if len(attributes) == 0 {
		attributes = nil
	}
	varying, stripped := c.unseen(e, header)
	traits := fmt.Sprintf("%p %q %q %q %q", file, key, ip, varying, stripped)
	if c.byTraits[traits] == nil {
		who := &caller{file: file, varying: varying, stripped: stripped}
		who.Label, who.Attributes = fmt.Sprint("caller-", len(c.byTraits)+1), c.listed[key].All()
		who.Attributes[policies.AttrKey], who.Attributes[policies.AttrIP] = key, ip
		c.byTraits[traits], c.byLabel[who.Label] = who, who
	}
	return c.byTraits[traits].Label, attributes
}

const ownAddress = "peer"

// unseen lists the attributes that an entry does not show, and those that it does
// not if its producer strips credentials.
func (c *callers) unseen(e *entry, header http.Header) (varying, stripped []string) {
	p := c.Policy
	sources := maps.Collect(maps.All(p.Attributes))
	if p.Identify.Key != nil {
		sources[policies.AttrKey] = policies.Source{Carrier: p.Identify.Key.Carrier}
	}
	if p.Identify.IP != nil {
		sources[policies.AttrIP] = policies.Source{Carrier: policies.Carrier{Header: p.Identify.IP.Header}}
	}
	if p.Idempotency != nil {
		sources[policies.AttrIdempotencyKey] = policies.Source{Carrier: policies.Carrier{Header: p.Idempotency.Header}}
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		s := sources[name]
		carrier := http.CanonicalHeaderKey(cmp.Or(s.Header, "Cookie"))
		switch {
		case (s.Body != "" || s.Count != nil) && e.bodyHidden:
			varying = append(varying, name)
		case s.Header == "" && s.Cookie == "", header[carrier] != nil, len(c.Header) > 0:
		case len(e.header) == 0:
			varying = append(varying, name)
		case carrier == "Authorization" || carrier == "Cookie":
			stripped = append(stripped, name)
		}
	}
	return varying, stripped
}

// settle completes the callers once all is read. sole is the user's word that the
// requests which cannot be told apart are one caller's.
func (c *callers) settle(sole bool) {
	files := map[*source]bool{}
	for _, who := range c.byLabel {
		files[who.file] = true
	}
	for _, who := range c.byLabel {
		if !who.file.credentials {
			who.varying = append(who.varying, who.stripped...)
		}
		if strings.HasPrefix(who.Attributes[policies.AttrIP], ownAddress) {
			if who.fixed = append(who.fixed, policies.AttrIP); who.file.mixed || len(files) > 1 {
				who.varying = append(who.varying, policies.AttrIP)
			}
		}
		if slices.Contains(who.varying, policies.AttrKey) {
			who.Attributes[policies.AttrKey] = some
		}
		if _, listed := c.listed[who.Attributes[policies.AttrKey]]; !listed {
			for _, name := range c.Policy.AttributeNames() {
				if ofCaller(name) && c.Policy.Attributes[name].Placeless() && name != policies.AttrIP {
					who.fixed = append(who.fixed, name)
				}
			}
		}
		if sole { // What each request costs is still not known.
			perRequest := func(name string) bool {
				return name != policies.AttrKey && name != policies.AttrIP && !countsBy(c.Policy, name)
			}
			who.fixed = append(who.fixed, who.varying...)
			who.varying = slices.DeleteFunc(who.varying, func(name string) bool { return !perRequest(name) })
		}
	}
}

func ofCaller(attribute string) bool {
	return attribute != policies.AttrMethod && attribute != policies.AttrPath
}

// mostGuesses bounds the work. With more, nothing is proven of a caller.
const mostGuesses = 2048

// guesses lists all that a caller may be, as far as the policy can tell, the
// likeliest first. It returns nil if there are too many.
func (c *callers) guesses(who *caller) []evidence.Identity {
	all := []evidence.Identity{who.Identity}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(who.fixed, who.varying)))) {
		before := all
		for _, value := range c.values(who, name) {
			for _, guess := range before {
				guess.Attributes = maps.Clone(guess.Attributes)
				if guess.Attributes[name] = value; len(all) == mostGuesses {
					return nil
				}
				all = append(all, guess)
			}
		}
	}
	for _, guess := range all {
		if guess.InvalidKey = true; guess.Attributes[policies.AttrKey] != "" {
			all = append(all, guess)
		}
	}
	return all
}

// values lists what else than its first guess an attribute of a caller may be.
func (c *callers) values(who *caller, name string) (values []string) {
	p := c.Policy
	if name == policies.AttrKey && who.Attributes[name] != some {
		return nil
	}
	for _, m := range p.Matches() {
		values = append(values, m.Where[name]...)
	}
	for _, o := range p.Overrides {
		if value, named := o.For[name]; named {
			values = append(values, value)
		}
	}
	switch {
	case name == policies.AttrKey:
		values = append(values, "")
	case name == policies.AttrPlan:
		values = slices.AppendSeq(values, maps.Keys(p.Plans))
	case name != policies.AttrIP && name != policies.AttrOrganisation && (len(values) > 0 || countsBy(p, name)):
		values = append(values, some)
	}
	slices.Sort(values)
	return slices.Compact(values)
}
