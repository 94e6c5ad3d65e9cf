package policies

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

func (p *Policy) checkHeaders() error {
	if len(p.Headers) > maxHeaders {
		return p.tree.At("headers").Errorf("there are %d; write at most %d", len(p.Headers), maxHeaders)
	}
	seen := map[string]bool{"Date": true, "Content-Type": true, "Content-Length": true, "Transfer-Encoding": true, "Connection": true}
	for _, n := range p.tree.Get("headers").Members() {
		h, name := p.Headers[n.Key], http.CanonicalHeaderKey(n.Key)
		switch text := h.Value.Source + h.Each.Source; {
		case !httpguts.ValidHeaderFieldName(n.Key):
			return n.KeyPlace.Errorf("%s is not a header name; use letters, digits and -", yamlfile.Quote(n.Key))
		case seen[name]:
			return n.KeyPlace.Errorf("%s is already sent (letter case does not count); remove this entry", yamlfile.Quote(n.Key))
		case text == "":
			return n.Errorf(`"value" is missing; add one such as value: remaining`)
		case !httpguts.ValidHeaderFieldValue(text) || strings.Contains(text, "{path}"):
			return n.At("value").Invalid("cannot be sent in a header; remove any line break, control character or {path}")
		case len(text) > maxHeaderText:
			return n.At("value").Invalid("is too long; write at most %d characters", maxHeaderText)
		case strings.Contains(h.Each.Source, ","):
			return n.At("each").Invalid("is more than one item; separate its parts with ; and not with a comma")
		case h.As == AsHTTPDate && (h.Value.Sole() == "" || h.Each.Source != ""):
			return n.At("as").Invalid("holds a comma, so it must stand alone; make the value one quantity, or use rfc3339")
		case h.Decimals > 6 || h.Decimals > 0 && h.As != AsSeconds && h.As != AsEpoch && h.As != AsRFC3339:
			return n.At("decimals").Invalid("is out of range; write up to 6, with as: seconds, epoch or rfc3339")
		case h.Rule != "" && p.Rule(h.Rule) == nil:
			return n.At("rule").Invalid("is not a rule; %s", yamlfile.Suggest(h.Rule, p.RuleNames()))
		}
		seen[name] = true
	}
	return nil
}

func (p *Policy) checkResponses() error {
	if name := p.Unauthorized.Report; name != "" && p.Rule(name) == nil {
		return p.tree.At("unauthorized", "report").Invalid("is not a rule; %s", yamlfile.Suggest(name, p.RuleNames()))
	}
	err := cmp.Or(checkResponse(p.tree.Get("rejection"), p.Rejection), checkResponse(p.tree.Get("unauthorized"), p.Unauthorized.Response))
	for i, r := range p.Rules {
		err = cmp.Or(err, checkResponse(p.tree.At("rules").Item(i).Get("rejection"), r.Rejection))
	}
	return err
}

func checkResponse(n *yamlfile.Node, r Response) error {
	if status := n.Get("status"); status != nil {
		var written int64
		if status.Decode(&written) != nil || written < 400 || written > 599 {
			return status.Invalid("is not an error status; write one from 400 to 599")
		}
	}
	if media, _, err := mime.ParseMediaType(r.ContentType); r.ContentType != "" && (err != nil || !strings.Contains(media, "/")) {
		return n.At("content-type").Invalid("is not a media type; write one such as application/json")
	}
	if values, text := measure(r.Body); values > maxBodyValues || text > maxBodyText {
		return r.Body.Errorf("it holds %d values and %d bytes; write at most %d and %d", values, text, maxBodyValues, maxBodyText)
	}
	return checkBody(r.Body)
}

func measure(n *yamlfile.Node) (values, text int) {
	if n == nil {
		return 0, 0
	}
	values, text = 1, len(n.Key)+len(n.Text)
	for _, child := range n.Children {
		v, t := measure(child)
		values, text = values+v, text+t
	}
	return values, text
}

func checkBody(n *yamlfile.Node) error {
	if n != nil && n.Kind == yamlfile.Scalar {
		if _, err := ParseTemplate(n.Text); err != nil {
			return n.Invalid("%w", err)
		}
	}
	for _, child := range n.Members() {
		if len(n.Children) == 1 && child.Kind == yamlfile.Null && slices.Contains(quantities, child.Key) {
			return n.Errorf(`YAML reads {%s} as a map; put it in quotes: "{%[1]s}"`, child.Key)
		}
		if err := checkBody(child); err != nil {
			return err
		}
	}
	return nil
}
