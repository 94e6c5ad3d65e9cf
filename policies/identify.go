package policies

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// The attributes that every policy knows.
const (
	AttrKey          = "key"
	AttrIP           = "ip"
	AttrOrganisation = "organisation"
	AttrPlan         = "plan"
	AttrEnvironment  = "environment"
	AttrSubAccount   = "sub-account"
	AttrMethod       = "method"
	AttrPath         = "path"
	// AttrIdempotencyKey holds the value of the policy's idempotency header.
	AttrIdempotencyKey = "idempotency-key"
)

var builtinAttributes = []string{AttrKey, AttrIP, AttrOrganisation, AttrPlan, AttrEnvironment, AttrSubAccount, AttrMethod, AttrPath}

// AttributeNames lists what rules of p can match, count by or charge.
func (p *Policy) AttributeNames() []string {
	names := slices.Clone(builtinAttributes)
	for _, name := range slices.Sorted(maps.Keys(p.Attributes)) {
		if !slices.Contains(builtinAttributes, name) {
			names = append(names, name)
		}
	}
	return names
}

// Identify says how callers are told apart.
type Identify struct {
	Key        *KeySource `yaml:"key" doc:"Where the API key is sent."`
	MissingKey MissingKey `yaml:"missing-key" doc:"Without a key: share one counter, skip the rules counted by key, or get 401. shared if left out."`
	Public     []Pattern  `yaml:"public" doc:"Paths that need no valid key."`
	Login      *Login     `yaml:"login" doc:"A login whose answer to a wrong password counts as admitted."`
	IP         *Forwarded `yaml:"ip" doc:"The forwarding header that gives the address; the peer's address if left out or not sent."`
}

// A Carrier is one place in a request.
type Carrier struct {
	Header string `yaml:"header" doc:"A request header."`
	Query  string `yaml:"query" doc:"A query parameter."`
	Cookie string `yaml:"cookie" doc:"A cookie."`
}

// A KeySource says where the API key is sent.
type KeySource struct {
	Carrier
	Scheme string `yaml:"scheme" doc:"The word before the key, such as Bearer."`
}

// A Source says where an attribute comes from. With no place named, it comes
// from the identity alone.
type Source struct {
	Carrier
	Body    string   `yaml:"body" doc:"A dotted path into the JSON body."`
	Count   []string `yaml:"count" doc:"Dotted paths into the JSON body; the attribute is the number of values found."`
	Default string   `yaml:"default" doc:"The value when the request gives none."`
}

// Forwarded names the hop of a forwarding header that holds the address.
type Forwarded struct {
	Header string `yaml:"header" need:"X-Forwarded-For" doc:"A header that lists addresses, separated by commas."`
	Hop    Hop    `yaml:"hop" doc:"first, last, or a position: 2 counts from the left and -2 from the right. first if left out."`
}

// A Hop is a position in a list of addresses: 1 is the first, and -1 the last.
type Hop int

// UnmarshalText reads first, last or a position.
func (h *Hop) UnmarshalText(text []byte) error {
	const furthest = 16
	n, err := strconv.Atoi(strings.NewReplacer("first", "1", "last", "-1").Replace(strings.ToLower(string(text))))
	if err != nil || n == 0 || max(n, -n) > furthest {
		return misspelt(errors.New("is not a hop; write first, last, or a position up to 16 such as 2 or -2"), string(text), "first", "last")
	}
	*h = Hop(n)
	return nil
}

// In returns that address of a list with commas, or "" if the list is too short.
func (h Hop) In(list string) string {
	i := int(h) - 1
	if h < 0 {
		i = strings.Count(list, ",") + 1 + int(h)
	}
	for address := range strings.SplitSeq(list, ",") {
		if i--; i == -1 {
			return strings.TrimSpace(address)
		}
	}
	return ""
}

// MissingKey says what a request without a key does.
type MissingKey string

// The ways to treat a missing key.
const (
	MissingShared       MissingKey = "shared"
	MissingSkip         MissingKey = "skip"
	MissingUnauthorized MissingKey = "unauthorized"
)

// Choices implements yamlfile.Enum.
func (MissingKey) Choices() []string {
	return yamlfile.Choices(MissingShared, MissingSkip, MissingUnauthorized)
}
