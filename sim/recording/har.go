package recording

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A harEntry is what is read of an entry of HAR 1.2, with the members that
// Chromium adds. Times are in milliseconds, and -1 where they do not apply.
type harEntry struct {
	StartedDateTime string
	Time            float64
	Timings         struct{ Blocked, DNS, Connect, SSL, Send, Wait, Receive float64 }
	ServerIPAddress string
	FromCache       json.RawMessage `json:"_fromCache"`
	Request         struct {
		Method, URL string
		Headers     harHeaders
		Cookies     harHeaders
		BodySize    float64
		PostData    *struct{ Text string }
	}
	Response struct {
		Status  int
		Headers harHeaders
		Content struct {
			Size     float64
			Text     *string
			Encoding string
		}
		ViaWorker bool `json:"_fetchedViaServiceWorker"`
		// TransferSize is 0, and Firefox's BodySize with it, for what a cache served.
		TransferSize *float64 `json:"_transferSize"`
		BodySize     *float64
	}
	Cache struct{ BeforeRequest, AfterRequest *struct{} }
}

type harHeaders []struct{ Name, Value string }

// read returns the headers as net/http would. Producers join the lines of a
// repeated header with line breaks, and an old server may fold one.
func (headers harHeaders) read() http.Header {
	header := make(http.Header, len(headers))
	for _, h := range headers {
		for line := range strings.SplitSeq(unfold.Replace(h.Value), "\n") {
			header.Add(h.Name, strings.TrimSpace(line))
		}
	}
	return header
}

var unfold = strings.NewReplacer("\r\n ", " ", "\r\n\t", " ", "\n ", " ", "\n\t", " ")

// readHAR holds one entry at a time.
func (im *importer) readHAR(in *input) error {
	decoder := json.NewDecoder(in)
	if !enter(decoder, "log") || !enter(decoder, "entries") || !opens(decoder, '[') {
		return cmp.Or(in.meter.err, errors.New("there is no list log.entries in it; export the HAR file again"))
	}
	for number := 1; decoder.More(); number++ {
		var e harEntry
		err := decoder.Decode(&e)
		if in.meter.spent = 0; ended(err) && number > 1 {
			break
		} else if err != nil {
			err = cmp.Or(in.meter.err, malformed(err))
		} else {
			err = im.addHAR(&e)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", number, err)
		}
	}
	in.cut = !opens(decoder, ']')
	return in.meter.err
}

func opens(decoder *json.Decoder, want json.Delim) bool {
	token, err := decoder.Token()
	return err == nil && token == want
}

// enter moves to the value of a member of the object that comes next.
func enter(decoder *json.Decoder, member string) bool {
	for inside := opens(decoder, '{'); inside && decoder.More(); inside = decoder.Decode(new(json.RawMessage)) == nil {
		if name, err := decoder.Token(); err != nil || name == member {
			return err == nil
		}
	}
	return false
}

func malformed(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s is a JSON %s, which HAR 1.2 does not allow there; export the file again", cmp.Or(wrong.Field, "it"), strings.Fields(wrong.Value)[0])
	}
	return errors.New("this is not JSON; export the file again")
}

func (im *importer) addHAR(e *harEntry) error {
	scheme, _, _ := strings.Cut(strings.ToLower(e.Request.URL), ":")
	if scheme != "http" && scheme != "https" && scheme != "" || e.cached() {
		im.file.unsent++
		return nil
	}
	read := entry{method: e.Request.Method, url: e.Request.URL, header: e.Request.Headers.read(), status: e.Response.Status, response: e.Response.Headers.read()}
	var err error
	if read.sent, read.received, err = e.times(); err != nil {
		return err
	}
	for _, cookie := range e.Request.Cookies {
		if read.header.Get("Cookie") == "" {
			read.header.Add("Cookie", cookie.Name+"="+cookie.Value)
		}
	}
	if read.bodyHidden = e.Request.BodySize != 0 && read.method != http.MethodGet; e.Request.PostData != nil && e.Request.PostData.Text != "" {
		read.body, read.bodyHidden = []byte(e.Request.PostData.Text), false
	}
	if read.status >= http.StatusBadRequest {
		read.text, read.cut = e.text()
	}
	// A browser asks for these by itself, and often something before the limiter answers.
	read.aside = read.header.Get("Access-Control-Request-Method") != "" || strings.HasSuffix(read.url, "/favicon.ico") ||
		slices.Contains([]string{"font", "image", "manifest", "script", "style"}, read.header.Get("Sec-Fetch-Dest"))
	read.overIPv6 = strings.Contains(e.ServerIPAddress, ":")
	return im.add(&read)
}

// cached reports a response that the server did not give at that time.
func (e *harEntry) cached() bool {
	zero := func(size *float64) bool { return size != nil && *size == 0 }
	r := &e.Response
	return len(e.FromCache) > 0 && !slices.Contains([]string{"null", "false", `""`}, string(e.FromCache)) || r.ViaWorker ||
		r.Status/100 == 2 && (zero(r.TransferSize) && r.Content.Size > 0 || zero(r.BodySize) && (e.Cache.BeforeRequest != nil || e.Cache.AfterRequest != nil) && r.Content.Size > 0)
}

// times bounds the decision. Queueing and connecting come before it, but producers
// differ in what each phase includes, so only the longest of them is taken off.
func (e *harEntry) times() (sent, received time.Time, err error) {
	started, err := time.Parse(time.RFC3339, e.StartedDateTime)
	if err != nil {
		if started, err = time.Parse("2006-01-02T15:04:05Z0700", e.StartedDateTime); err != nil {
			return sent, received, fmt.Errorf("startedDateTime: %s is not a time with a zone; write one such as 2026-01-31T12:00:00.000Z", yamlfile.Quote(e.StartedDateTime))
		}
	}
	t := e.Timings
	before := max(t.Blocked, t.DNS, t.Connect, 0)
	took := max(e.Time, max(t.Blocked, 0)+max(t.DNS, 0)+max(t.Connect, t.SSL, 0)+max(t.Send, 0)+max(t.Wait, 0)+max(t.Receive, 0))
	if took > float64(longestRun)/1000 {
		return sent, received, fmt.Errorf("time: %g ms is out of range; export the file again", took)
	}
	grain := 2 * time.Millisecond // The start and the phases are each rounded.
	if !strings.Contains(e.StartedDateTime, ".") {
		grain += time.Second
	}
	after := func(ms float64) time.Time { return started.Add(time.Duration(ms * float64(time.Millisecond))) }
	return after(before).Add(-grain), after(took).Add(grain), nil
}

func (e *harEntry) text() (text []byte, cut bool) {
	content := e.Response.Content
	if content.Text == nil {
		return nil, true
	}
	text = []byte(*content.Text)
	if content.Encoding != "" {
		var err error
		if text, err = base64.StdEncoding.DecodeString(*content.Text); err != nil || content.Encoding != "base64" {
			return nil, true
		}
	}
	packed := e.Response.Headers.read().Get("Content-Encoding") != "" && !json.Valid(text) // Some proxies leave it so.
	return text, len(text) == 0 || float64(len(text)) < content.Size || packed
}
