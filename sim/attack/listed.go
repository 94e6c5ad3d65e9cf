package attack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/sim/secret"
)

// mostListed bounds a file of targets.
const mostListed = 100_000

// ReadTargets reads a file of vegeta's targets, in either of its formats. Its
// errors quote nothing, as any line may hold a secret.
func ReadTargets(path string) (targets []vegeta.Target, _ error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, fmt.Errorf("--targets: %w; give the path of a file of vegeta's targets", err)
	}
	tidy := strings.TrimSpace(spaced(lineEnds.Replace(string(text)))) + "\n"
	next, form := vegeta.NewJSONTargeter(strings.NewReader(tidy), nil, nil), "one JSON object on each line, with method and url"
	if tidy[0] != '{' && tidy[0] != '[' {
		next, form = vegeta.NewHTTPTargeter(strings.NewReader(tidy), nil, nil), "a line such as GET http://127.0.0.1:8080/, then any headers, then @FILE for a body"
	}
	for len(targets) <= mostListed {
		var t vegeta.Target
		err := next(&t)
		missing, unread := errors.AsType[*fs.PathError](err)
		switch {
		case errors.Is(err, vegeta.ErrNoTargets) && targets != nil:
			return targets, nil
		case unread:
			return nil, fmt.Errorf("%s: the body of target %d: %w; paths count from the working folder", path, len(targets)+1, missing)
		case err != nil || !sendable(&t):
			return nil, fmt.Errorf("%s: target %d is missing or malformed; write %s", path, len(targets)+1, form)
		}
		targets = append(targets, t)
	}
	return nil, fmt.Errorf("%s: there are over %d targets; list fewer", path, mostListed)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// spaced drops comments, and puts an empty line before each request. vegeta would
// take a request that follows a comment or a header for one more header.
func spaced(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		switch {
		case len(words) > 0 && words[0][0] == '#':
		case len(words) > 1 && httpguts.ValidHeaderFieldName(words[0]) && strings.Contains(words[1], "://"):
			fmt.Fprintf(&out, "\n%s %s\n", strings.ToUpper(words[0]), strings.Join(words[1:], " "))
		default:
			out.WriteString(line)
		}
	}
	return out.String()
}

func sendable(t *vegeta.Target) bool {
	_, err := parseURL(t.URL)
	valid := err == nil && !strings.Contains(t.URL, " ") && httpguts.ValidHeaderFieldName(t.Method)
	for name, values := range t.Header {
		valid = valid && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(strings.Join(values, ""))
	}
	return valid
}

// listedShape lays a target over the header and the body that all requests have.
func (p *Plan) listedShape(t *vegeta.Target, common http.Header, hidden secret.Set) (*shape, error) {
	s, own := &shape{method: t.Method, header: common.Clone(), body: t.Body}, http.Header{}
	if hidden.AddBody(string(s.body)); len(s.body) == 0 {
		s.body = p.Body
	}
	for name, values := range t.Header {
		for _, value := range values {
			own.Add(name, value)
			hidden.AddHeader(name, value)
		}
	}
	maps.Copy(s.header, own)
	u, err := p.readURL(t.URL, hidden)
	s.urls = append(s.urls, u)
	return s, err
}

// identifyListed gives each listed request the caller that its own headers make it.
func (p *Plan) identifyListed() {
	callers := map[[2]string]*caller{}
	for _, s := range p.shapes[:len(p.Listed)] {
		sample, _ := p.build(context.Background(), call{shape: s}, 0)
		c := p.callers.supply(policies.Identity{Name: fmt.Sprint("listed-", len(callers)+1)}, sample)
		key := [2]string{c.Attributes[policies.AttrKey], c.Attributes[policies.AttrIP]}
		if callers[key] == nil {
			callers[key] = c
		}
		s.caller = callers[key]
	}
}
