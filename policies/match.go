package policies

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Match selects the requests that meet all its conditions. A list of them
// selects the requests that meet any.
type Match struct {
	Methods []Method            `yaml:"methods" doc:"HTTP methods."`
	Paths   []Pattern           `yaml:"paths" doc:"Path patterns: * or {name} is one segment, and a final ** is any number."`
	Key     KeyMatch            `yaml:"key" doc:"The state of the key. Left out of a rule's match, requests that get 401 are not matched."`
	Where   map[string][]string `yaml:"where" doc:"Attributes, each with the values that it may have."`
}

// Advice implements yamlfile.Adviser.
func (Match) Advice(key string) string {
	if key != "status" {
		return ""
	}
	return "list it as attributes: {status: {}}, and write where: {status: 401}"
}

// A KeyMatch selects requests by the state of their key.
type KeyMatch string

// The states. KeyInvalid is any request that gets 401.
const (
	KeyValid   KeyMatch = "valid"
	KeyInvalid KeyMatch = "invalid"
	KeyMissing KeyMatch = "missing"
	KeyAny     KeyMatch = "any"
)

// Choices implements yamlfile.Enum.
func (KeyMatch) Choices() []string { return yamlfile.Choices(KeyValid, KeyInvalid, KeyMissing, KeyAny) }

// A Method is an HTTP method, in capitals.
type Method string

// UnmarshalText reads a method in any letter case.
func (m *Method) UnmarshalText(text []byte) error {
	if !httpguts.ValidHeaderFieldName(string(text)) { // Both are tokens.
		return errors.New("is not an HTTP method; write one such as GET, or a list such as [GET, POST]")
	}
	*m = Method(strings.ToUpper(string(text)))
	return nil
}

// A Pattern matches paths, segment by segment.
type Pattern string

// UnmarshalText checks the pattern.
func (p *Pattern) UnmarshalText(text []byte) error {
	pattern := string(text)
	if !strings.HasPrefix(pattern, "/") || strings.ContainsAny(pattern, "? ") {
		return errors.New("is not a path; write one that begins with / and has no query or spaces, such as /v1/things/*")
	}
	pattern = path.Clean(pattern)
	for segment := range strings.SplitSeq(strings.TrimSuffix(pattern, "/**"), "/") {
		if segment != "*" && strings.Contains(segment, "*") {
			return errors.New("has * inside a segment or ** before its end; write * for one whole segment, and /** only last")
		}
		if strings.HasPrefix(segment, ":") {
			return errors.New("has a segment that begins with a colon; write * or {name} for any one segment")
		}
	}
	*p = Pattern(pattern)
	return nil
}

// CleanPath returns the one spelling of a path that rules see: in lower case,
// without dot segments, doubled slashes or a trailing slash.
func CleanPath(spelt string) string {
	if spelt == "" {
		return ""
	}
	return strings.ToLower(path.Clean(spelt))
}

// Wild reports whether a segment of a pattern stands for any one segment.
func Wild(segment string) bool {
	return segment == "*" || strings.HasPrefix(segment, "{") && strings.HasSuffix(segment, "}")
}

// Matches reports whether a path that CleanPath returned fits the pattern.
func (p Pattern) Matches(path string) bool {
	pattern := string(p)
	for {
		want, patternRest, patternGoesOn := strings.Cut(pattern, "/")
		got, pathRest, pathGoesOn := strings.Cut(path, "/")
		switch {
		case want != got && strings.ToLower(want) != got && (!Wild(want) || got == ""):
			return false
		case patternRest == "**":
			return true
		case !patternGoesOn || !pathGoesOn:
			return patternGoesOn == pathGoesOn
		}
		pattern, path = patternRest, pathRest
	}
}

// Matches lists every match in the policy, whatever it is for.
func (p *Policy) Matches() []Match {
	all := slices.Clone(p.Exempt)
	for _, r := range p.Rules {
		all = append(all, slices.Concat(r.Match, r.Except, r.ChargedBy)...)
	}
	return all
}

// respell gives the methods and paths that p names as attributes the spelling
// that rules see.
func (p *Policy) respell() {
	for attribute, spell := range map[string]func(string) string{AttrMethod: strings.ToUpper, AttrPath: CleanPath} {
		for _, m := range p.Matches() {
			for i, value := range m.Where[attribute] {
				m.Where[attribute][i] = spell(value)
			}
		}
		for _, o := range p.Overrides {
			if value, named := o.For[attribute]; named {
				o.For[attribute] = spell(value)
			}
		}
	}
}
