package wire

import (
	"encoding/json"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Refusal is the status and body of a rejection or a 401, ready to be written
// and compared.
type Refusal struct {
	policies.Response
	body *value
	// script writes a body that is JSON.
	script script
}

// A value is a node of a body.
type value struct {
	node     *yamlfile.Node
	literal  string // the JSON of a number, a boolean or null
	template policies.Template
	pattern  pattern
	children []*value
}

func newRefusal(r policies.Response) *Refusal {
	refusal := &Refusal{Response: r}
	if r.Body != nil && r.Body.Kind != yamlfile.Null {
		refusal.body = compileValue(r.Body)
		refusal.script.addValue(refusal.body)
	}
	return refusal
}

func compileValue(n *yamlfile.Node) *value {
	v := &value{node: n}
	switch lower := strings.ToLower(n.Text); {
	case n.Kind == yamlfile.Null:
		v.literal = "null"
	case n.Literal && gjson.Valid(lower):
		v.literal = lower
	case n.Kind == yamlfile.Scalar:
		v.template, _ = policies.ParseTemplate(n.Text) // Loading the policy has checked it.
		v.pattern = compile(v.template)
	}
	for _, child := range n.Children {
		v.children = append(v.children, compileValue(child))
	}
	return v
}

func (r *Refusal) isText() bool { return r.body != nil && r.body.node.Kind == yamlfile.Scalar }

// render returns the content type and the body.
func (r *Refusal) render(f *Facts) (contentType string, body []byte) {
	switch {
	case r.body == nil:
		return r.ContentType, nil
	case r.isText():
		contentType, body = "text/plain; charset=utf-8", []byte(f.render(r.body.template, seconds)+r.body.literal)
	default:
		contentType, body = "application/json", r.script.write(f)
	}
	if r.ContentType != "" {
		contentType = r.ContentType
	}
	return contentType, body
}

// A Difference is one way in which a response is not the refusal that it should be.
type Difference struct {
	// Field is where the policy states it, below the rejection: "content-type",
	// "absent", "body" or "body.error.code".
	Field     string
	Want, Got string
	// Missing says that a member is not there at all.
	Missing bool
}

// CompareType compares a response's Content-Type, parameters aside.
func (r *Refusal) CompareType(contentType string) []Difference {
	want, _, _ := mime.ParseMediaType(r.ContentType)
	if got, _, _ := mime.ParseMediaType(contentType); r.ContentType != "" && got != want {
		return []Difference{{Field: "content-type", Want: want, Got: contentType}}
	}
	return nil
}

// CompareBody compares a whole body. Members that the policy does not mention
// are free. known gives the text that a quantity must have, where the rest of
// the exchange says.
func (r *Refusal) CompareBody(body string, known map[policies.Quantity]string) []Difference {
	c := comparison{known: known, optional: r.Optional}
	switch {
	case r.isText():
		if !c.matches(r.body, body) && !c.matches(r.body, strings.TrimSpace(body)) {
			return []Difference{{Field: "body", Want: r.body.node.Text, Got: body}}
		}
	case r.body != nil && !json.Valid([]byte(body)):
		return []Difference{{Field: "body", Want: "JSON", Got: body}}
	case r.body != nil:
		c.compare(r.body, gjson.Parse(body), "body")
	}
	for _, path := range r.Absent {
		if member := gjson.Get(body, path); member.Exists() {
			c.differences = append(c.differences, Difference{Field: "absent", Want: "no member " + path, Got: path + ": " + member.Raw})
		}
	}
	return c.differences
}

type comparison struct {
	known       map[policies.Quantity]string
	optional    []string
	differences []Difference
}

func (c *comparison) compare(want *value, got gjson.Result, field string) {
	var same bool
	switch kind := want.node.Kind; {
	case slices.Contains(c.optional, strings.TrimPrefix(field, "body.")):
		return
	case !got.Exists():
	case kind == yamlfile.Map && got.IsObject():
		members := got.Map()
		for _, child := range want.children {
			c.compare(child, members[child.node.Key], field+"."+child.node.Key)
		}
		return
	case kind == yamlfile.List && got.IsArray():
		for i, child := range want.children {
			c.compare(child, got.Get(strconv.Itoa(i)), field+"."+strconv.Itoa(i))
		}
		return
	case want.literal != "":
		literal := gjson.Parse(want.literal)
		same = literal.Type == got.Type && literal.Num == got.Num
	case want.template.Sole().Numeric():
		same = got.Type == gjson.Number && c.matches(want, strconv.FormatFloat(got.Num, 'f', -1, 64))
	case kind == yamlfile.Scalar:
		same = got.Type == gjson.String && c.matches(want, got.Str)
	}
	if !same {
		c.differences = append(c.differences, Difference{Field: field, Want: c.describe(want), Got: got.Raw, Missing: !got.Exists()})
	}
}

func (c *comparison) matches(want *value, text string) bool {
	if want.literal != "" {
		return want.literal == text
	}
	captures, ok := want.pattern.match(text)
	for _, found := range captures {
		if known, isKnown := c.known[found.quantity]; isKnown {
			ok = ok && (found.text == known || found.quantity == policies.QPath && (escapes(found.text, known) || escapes(known, found.text)))
		} else if found.quantity.Numeric() {
			_, err := readNumber(found.text, true)
			ok = ok && err == nil
		}
	}
	return ok
}

// escapes reports whether escaped is a spelling of path.
func escapes(escaped, path string) bool {
	unescaped, err := url.PathUnescape(escaped)
	return err == nil && unescaped == path
}

func (c *comparison) describe(want *value) string {
	switch {
	case want.node.Kind == yamlfile.Map:
		return "an object"
	case want.node.Kind == yamlfile.List:
		return "a list"
	case want.literal != "":
		return want.literal
	}
	var pairs []string
	for q, known := range c.known {
		pairs = append(pairs, "{"+string(q)+"}", known)
	}
	text := strings.NewReplacer(pairs...).Replace(want.template.Source)
	if want.template.Sole().Numeric() {
		return "the number " + text
	}
	return strconv.Quote(text)
}
