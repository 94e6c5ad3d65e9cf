package fault

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/server"
)

func rejection(what string, holds func(r policies.Response) bool) need {
	return need{what, func(s *site, l *reference.Limit) bool { return holds(s.policy.RejectionBy(l.Rule)) }}
}

// bodyHolds needs a rejection whose body, as YAML, matches an expression.
func bodyHolds(what, expression string) need {
	pattern := regexp.MustCompile(expression)
	return rejection(what, func(r policies.Response) bool {
		if r.Body == nil {
			return false
		}
		text, err := r.Body.Marshal()
		return err == nil && pattern.Match(text)
	})
}

var hasCode = bodyHolds("a JSON body with an error code", `code:`)

var bodyFaults = []Fault{
	{
		Name: "wrong-content-type", Summary: "rejections are sent as text/html",
		need:  rejection("a content type", func(r policies.Response) bool { return r.ContentType != "" }),
		plant: responds(policies.OnRejected, func(_ *site, r *server.Response) { r.Header.Set("Content-Type", "text/html") }),
	},
	{Name: "wrong-error-code", Summary: "rejections have another error code", need: hasCode, plant: replaces(`code":"`, `code":"not_`)},
	{Name: "missing-member", Summary: "rejections lack their error code", need: hasCode, plant: replaces(`code":`, `name":`)},
	{
		Name: "body-disagrees", Summary: "the wait in the body is not that in the header",
		need: statesRetry.and(bodyHolds("a wait in the body", `: ["']\{retry-after\}["']`)), plant: replaces(`(?i)(retry\w*":)`, `${1}1`),
	},
	{
		Name: "forbidden-member", Summary: "rejections have a member that the policy rules out",
		need: hasCode.and(rejection("a member that must be absent", func(r policies.Response) bool { return slices.ContainsFunc(r.Absent, topLevel) })),
		plant: responds(policies.OnRejected, func(s *site, r *server.Response) {
			absent := s.policy.RejectionBy(s.limits[0].Rule).Absent
			name, _ := json.Marshal(absent[slices.IndexFunc(absent, topLevel)]) // A string always encodes.
			r.Body = []byte(strings.Replace(string(r.Body), "{", "{"+string(name)+`:"abc",`, 1))
		}),
	},
}

func topLevel(path string) bool { return !strings.Contains(path, ".") }

func replaces(expression, replacement string) func(*site) {
	pattern := regexp.MustCompile(expression)
	return responds(policies.OnRejected, func(_ *site, r *server.Response) { r.Body = pattern.ReplaceAll(r.Body, []byte(replacement)) })
}
