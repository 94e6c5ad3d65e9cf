package policies

import (
	"errors"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A Match selects the requests that meet all its conditions. A list of them
// selects the requests that meet any.
type Match struct {
	Methods []Method            `yaml:"methods" doc:"HTTP methods."`
	Paths   []Pattern           `yaml:"paths" doc:"Path patterns: * or {name} is one segment, and a final ** is any number."`
	Key     KeyMatch            `yaml:"key" doc:"The state of the key. Left out of a rule's match, requests that get 401 are not matched."`
	Where   map[string][]string `yaml:"where" doc:"Attributes, each with the values that it may have."`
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
func (KeyMatch) Choices() []string { return choices(KeyValid, KeyInvalid, KeyMissing, KeyAny) }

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

// Matches reports whether path, exactly as spelt, fits the pattern.
func (p Pattern) Matches(path string) bool {
	pattern := string(p)
	for {
		want, patternRest, patternGoesOn := strings.Cut(pattern, "/")
		got, pathRest, pathGoesOn := strings.Cut(path, "/")
		wild := want == "*" || strings.HasPrefix(want, "{") && strings.HasSuffix(want, "}")
		switch {
		case want != got && (!wild || got == ""):
			return false
		case patternRest == "**":
			return true
		case !patternGoesOn || !pathGoesOn:
			return patternGoesOn == pathGoesOn
		}
		pattern, path = patternRest, pathRest
	}
}
