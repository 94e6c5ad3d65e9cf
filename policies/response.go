package policies

import (
	"cmp"
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Header is one rate-limit header. Its name never tells its unit.
type Header struct {
	Value    Template   `yaml:"value" doc:"A quantity, such as remaining, or a template, such as \"{used}/{limit}\"."`
	Each     Template   `yaml:"each" doc:"A template for a list with one item for each rule that applies, after any value."`
	As       Unit       `yaml:"as" doc:"How reset, next and retry-after are written; seconds if left out."`
	Round    Rounding   `yaml:"round" doc:"How a time is rounded; up if left out."`
	Decimals int64      `yaml:"decimals" doc:"Digits after the point, up to 6; 0 if left out."`
	Accuracy Accuracy   `yaml:"accuracy" doc:"exact; at-least for a wait that may be longer, up to one window; or window for one that is a whole window, unless that is too short."`
	On       []Occasion `yaml:"on" doc:"The responses that carry it; all if left out, or rejected for retry-after."`
	Rule     string     `yaml:"rule" doc:"The one rule that it describes; the reported rule if left out."`
}

// ShortField implements yamlfile.Shorthand.
func (Header) ShortField() string { return "value" }

// A Unit is a way to write an instant.
type Unit string

// The units. The first three count from now.
const (
	AsSeconds           Unit = "seconds"
	AsMilliseconds      Unit = "milliseconds"
	AsDuration          Unit = "duration" // 6m0s, 12ms
	AsEpoch             Unit = "epoch"
	AsEpochMilliseconds Unit = "epoch-milliseconds"
	AsHTTPDate          Unit = "http-date"
	AsRFC3339           Unit = "rfc3339"
)

// Choices implements yamlfile.Enum.
func (Unit) Choices() []string {
	return yamlfile.Choices(AsSeconds, AsMilliseconds, AsDuration, AsEpoch, AsEpochMilliseconds, AsHTTPDate, AsRFC3339)
}

// Absolute reports whether u names an instant on the server's clock.
func (u Unit) Absolute() bool { return u != AsSeconds && u != AsMilliseconds && u != AsDuration }

// Accuracy says how close to the truth a stated time is.
type Accuracy string

// The accuracies.
const (
	Exact       Accuracy = "exact"
	AtLeast     Accuracy = "at-least"
	WholeWindow Accuracy = "window"
)

// Choices implements yamlfile.Enum.
func (Accuracy) Choices() []string { return yamlfile.Choices(Exact, AtLeast, WholeWindow) }

// An Occasion is a kind of response.
type Occasion string

// The occasions.
const (
	OnAdmitted     Occasion = "admitted"
	OnRejected     Occasion = "rejected"
	OnUnauthorized Occasion = "unauthorized"
)

// Choices implements yamlfile.Enum.
func (Occasion) Choices() []string { return yamlfile.Choices(OnAdmitted, OnRejected, OnUnauthorized) }

// A Response is the status and body of a refusal.
type Response struct {
	Status      int64          `yaml:"status" doc:"The HTTP status."`
	ContentType string         `yaml:"content-type" doc:"The media type; free if left out."`
	Body        *yamlfile.Node `yaml:"body" doc:"A map for JSON, or text; strings are templates. Free if left out."`
	Absent      []string       `yaml:"absent" doc:"Dotted paths of JSON members that must not be there."`
	Optional    []string       `yaml:"optional" doc:"Dotted paths of members that are served but not checked."`
}

// Unauthorized is the response to a request that needs a valid key and has none.
type Unauthorized struct {
	Response
	Report string `yaml:"report" doc:"The rule whose full allowance the headers show, when none counted the request."`
}

// RejectionBy is the policy's rejection with r's differences applied. JSON
// bodies are merged member by member.
func (p *Policy) RejectionBy(r *Rule) Response {
	base, own := p.Rejection, r.Rejection
	return Response{
		Status:      cmp.Or(own.Status, base.Status),
		ContentType: cmp.Or(own.ContentType, base.ContentType),
		Body:        mergeBody(base.Body, own.Body),
		Absent:      slices.Concat(base.Absent, own.Absent),
		Optional:    slices.Concat(base.Optional, own.Optional),
	}
}

func mergeBody(base, own *yamlfile.Node) *yamlfile.Node {
	if base == nil || own == nil || base.Kind != yamlfile.Map || own.Kind != yamlfile.Map {
		return cmp.Or(own, base)
	}
	merged := base.Clone()
	for _, member := range own.Children {
		merged.Put(mergeBody(merged.Get(member.Key), member))
	}
	return merged
}
