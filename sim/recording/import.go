package recording

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// An entry is a request and its response, as another program saw them.
type entry struct {
	sent, received time.Time
	method, url    string
	// header is nil if the file does not show it. bodyHidden says that there may
	// have been a body that it does not show.
	header     http.Header
	body       []byte
	bodyHidden bool
	overIPv6   bool
	// aside says that the limiter need not have seen the request.
	aside bool

	status   int
	response http.Header
	text     []byte
	cut      bool
}

// An importer turns the entries of other programs' files into one history.
type importer struct {
	Config
	options conform.Options
	format  *wire.Format
	kept    []string
	only    []*url.URL

	files []*source
	file  *source // the one being read
	size  int
	sites map[string]*site
	// callers holds who sent the requests, and seen what was made of each request
	// whose headers are not shown.
	callers *callers
	seen    map[requestKey]*sighting
	veil    veil
	// The last response's header and body serve the next, if it is alike.
	header map[string][]string
	body   string
}

// A source is one file.
type source struct {
	name      string
	exchanges pile[evidence.Exchange] // timed from the Unix epoch, with the site's number for a replica
	// unsent counts the entries that never reached a server.
	unsent int
	// gaps says that requests are missing, and mixed that several programs sent them.
	gaps, mixed bool
	// credentials says that the file keeps Authorization and Cookie, which browsers
	// leave out unless asked.
	credentials bool
}

// A site is one scheme, host and port.
type site struct {
	origin  string
	number  int
	targets []string
	// limited says that some response has a header of the policy, or is a rejection.
	limited bool
}

type requestKey struct {
	method, url string
	bodyHidden  bool
}

// A sighting is the request's part of an exchange. Its site is nil if it is not wanted.
type sighting struct {
	site       *site
	path       string
	identity   string
	attributes map[string]string
}

func newImporter(config Config, options conform.Options, format *wire.Format) (*importer, error) {
	im := &importer{Config: config, options: options, format: format, kept: conform.HeadersRead(format), sites: map[string]*site{}, callers: newCallers(config)}
	for _, text := range config.URLs {
		if !strings.Contains(text, "://") {
			text = "//" + text
		}
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Host == "" {
			return nil, errors.New("--url: this is not the beginning of a URL; write one such as https://api.example.com/v1/")
		}
		im.only = append(im.only, u)
	}
	im.veil.addHeaders(config.Header)
	return im, nil
}

func (im *importer) read(name string, in *input) (err error) {
	im.file, im.seen = &source{name: name}, map[requestKey]*sighting{}
	im.files = append(im.files, im.file)
	if in.kind == harKind {
		err = im.readHAR(in)
	} else {
		err = im.readVegeta(in)
	}
	im.file.gaps = im.file.gaps || in.cut
	return err
}

func (im *importer) add(e *entry) error {
	switch year := e.sent.Year(); {
	case year < 1970 || year > 2200 || e.received.Before(e.sent) || e.received.Sub(e.sent) > longestRun.Duration():
		return fmt.Errorf("a request at %s that took %s is out of range; write the file again", e.sent.Format(time.RFC3339), e.received.Sub(e.sent))
	case im.size >= mostExchanges:
		return errTooMany
	}
	s, err := im.sight(e)
	if err != nil || s.site == nil {
		return err
	}
	x := evidence.Exchange{
		Identity: s.identity, Replica: s.site.number, Method: e.method, Path: s.path, Attributes: s.attributes,
		Sent: evidence.Micros(e.sent.UnixMicro()), Received: evidence.Micros(e.received.UnixMicro() + 1),
	}
	im.respond(&x, e)
	limited := slices.ContainsFunc(im.format.Headers, func(h *wire.Header) bool { return x.Header[h.Key] != nil }) ||
		x.Status >= http.StatusBadRequest && conform.Classify(im.Policy, &x, false) == conform.Rejected
	switch s.site.limited = s.site.limited || limited; {
	case e.status <= 0:
		x.Status, x.Error = 0, "no response" // The file's own words may hold the URL.
	case !limited && (e.aside || len(e.response) == 0 && len(im.format.Headers) > 0):
		x.Status, x.Error = 0, "not judged"
	}
	im.size++
	im.file.exchanges.add(x)
	return nil
}

// respond fills in the response.
func (im *importer) respond(x *evidence.Exchange, e *entry) {
	const mostBody = 64 << 10
	if im.header == nil || slices.ContainsFunc(im.kept, func(name string) bool { return !slices.Equal(im.header[name], e.response[name]) }) {
		im.header = map[string][]string{}
		for _, name := range im.kept {
			for _, line := range e.response[name] {
				im.header[name] = append(im.header[name], strings.Clone(line))
			}
		}
	}
	im.veil.addCookies(e.response["Set-Cookie"])
	if x.Status, x.Header = e.status, im.header; e.status >= http.StatusBadRequest {
		if text := e.text[:min(len(e.text), mostBody)]; im.body != string(text) {
			im.body = string(text)
		}
		x.Body, x.BodyCut = im.body, e.cut || len(e.text) > mostBody
	}
}

func (im *importer) sight(e *entry) (*sighting, error) {
	const mostRemembered, mostTargets = 1 << 16, 3
	key := requestKey{e.method, e.url, e.bodyHidden}
	if s := im.seen[key]; s != nil {
		return s, nil
	}
	u, err := url.Parse(e.url)
	if err != nil { // Browsers send a stray % as it is.
		u, err = url.Parse(strings.ReplaceAll(e.url, "%", "%25"))
	}
	if err != nil || u.Host == "" || e.method == "" {
		return nil, errors.New("the request lacks a method or a whole URL; write the file again, with vegeta from version 12.8 on")
	}
	s := &sighting{path: cmp.Or(u.Path, "/")}
	if im.wanted(u) {
		im.veil.addRequest(u, e)
		s.identity, s.attributes = im.callers.identify(im.file, u, e)
		if s.site = im.siteOf(u); s.site.number >= mostReplicas {
			return nil, fmt.Errorf("there are more than %d hosts; choose some with --url", mostReplicas)
		}
		if target := e.method + " " + s.site.origin + s.path; len(s.site.targets) < mostTargets && !slices.Contains(s.site.targets, target) {
			s.site.targets = append(s.site.targets, target)
		}
	}
	if e.header == nil && len(im.seen) < mostRemembered {
		im.seen[key] = s
	}
	return s, nil
}

func (im *importer) wanted(u *url.URL) bool {
	return im.only == nil || slices.ContainsFunc(im.only, func(want *url.URL) bool {
		return (want.Scheme == "" || want.Scheme == u.Scheme) && strings.EqualFold(host(want), host(u)) && strings.HasPrefix(cmp.Or(u.Path, "/"), want.Path)
	})
}

func host(u *url.URL) string { return strings.TrimSuffix(strings.TrimSuffix(u.Host, ":443"), ":80") }

func (im *importer) siteOf(u *url.URL) *site {
	origin := u.Scheme + "://" + strings.ToLower(host(u))
	if im.sites[origin] == nil {
		im.sites[origin] = &site{origin: origin, number: len(im.sites)}
	}
	return im.sites[origin]
}
