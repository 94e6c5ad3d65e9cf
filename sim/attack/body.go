package attack

import (
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim/secret"
)

// readBody fills in each ${NAME} from the environment, and notes the secrets. One
// that is not set stays, as it may be meant for the target.
func (p *Plan) readBody(body string, header http.Header, hidden secret.Set) string {
	escape := escaperFor(body, header.Get("Content-Type"))
	body = policies.EnvReference.ReplaceAllStringFunc(body, func(name string) string {
		value, err := policies.ExpandEnv(name)
		if err != nil {
			p.warn("a body is sent with %s as it stands: %v", name, err)
			return name
		}
		hidden.Add(value)
		return escape(value)
	})
	hidden.AddBody(policies.Size(body, 1))
	return body
}

// escaperFor returns what keeps a value text, in a body of this kind.
func escaperFor(body, contentType string) func(string) string {
	switch body = strings.TrimLeft(body, "\uFEFF \t\r\n"); {
	case strings.Contains(strings.ToLower(contentType), "x-www-form-urlencoded"):
		return url.QueryEscape
	case strings.HasPrefix(body, "{"), strings.HasPrefix(body, "["):
		return func(value string) string {
			quoted, _ := json.Marshal(value) // A string always encodes.
			return string(quoted[1 : len(quoted)-1])
		}
	case strings.HasPrefix(body, "<"):
		return html.EscapeString
	}
	return func(value string) string { return value }
}
