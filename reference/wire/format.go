package wire

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A Format is how one policy shows on the wire. It never changes.
type Format struct {
	// Headers are in order of name.
	Headers []*Header
	// Rejections is indexed like the policy's rules.
	Rejections []*Refusal
	// Fallback is the limit whose full allowance a 401 shows, or nil.
	Fallback *reference.Limit
	// DescribesAll says that some header needs rules besides the reported one.
	DescribesAll bool

	unauthorized *Refusal
}

// New compiles the engine's policy.
func New(e *reference.Engine) *Format {
	p := e.Policy
	f := &Format{Fallback: e.Base(p.Unauthorized.Report), unauthorized: newRefusal(p.Unauthorized.Response)}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		h := p.Headers[name]
		header := &Header{
			Header: h, Name: name, Key: http.CanonicalHeaderKey(name),
			Notation: Notation{Unit: h.As, Round: h.Round, Decimals: int(h.Decimals)},
			value:    compileItems(h.Value), each: compileItems(h.Each), rules: len(p.Rules),
		}
		header.below, header.above = header.Notation.Unrounded(0)
		header.waits = h.Value.Has(policies.QRetryAfter)
		header.strict, f.Headers = header.structured(), append(f.Headers, header)
		f.DescribesAll = f.DescribesAll || h.Rule != "" || h.Each.Source != ""
	}
	for _, r := range p.Rules {
		f.Rejections = append(f.Rejections, newRefusal(p.RejectionBy(r)))
	}
	return f
}

// A Reply is a decision on its way to the wire.
type Reply struct {
	On policies.Occasion
	// Refusal is nil for an admitted request.
	Refusal *Refusal
	// Reported is the rule that headers describe, and Refused the one that says
	// when to retry. Either may be nil.
	Reported, Refused *Facts
	// All holds every rule that applies, if the format describes them.
	All []Facts

	path string
}

// Reply gathers what the response to a decision says. path is the request's, as
// it was escaped.
func (f *Format) Reply(t *reference.Ticket, d reference.Decision, path string) Reply {
	facts := func(l *reference.Limit, status limiter.Status) *Facts {
		facts := NewFacts(l, status, d.At)
		facts.Path = path
		return &facts
	}
	r := Reply{On: policies.OnAdmitted, path: path}
	if c := t.Reported(d); c != nil {
		r.Reported = facts(c.Limit, c.Status)
	}
	switch d.Outcome {
	case reference.Rejected:
		r.On, r.Refusal, r.Refused = policies.OnRejected, f.Rejections[d.Refused.Limit.RuleIndex], facts(d.Refused.Limit, d.Refused.Status)
	case reference.Unauthorized:
		r.On, r.Refusal = policies.OnUnauthorized, f.unauthorized
		if r.Reported == nil && f.Fallback != nil {
			r.Reported = facts(f.Fallback, f.Fallback.Unused(d.At))
		}
	default:
	}
	for i := 0; f.DescribesAll && i < len(t.Charges); i++ {
		if c := &t.Charges[i]; c.Reached && c.Limit.Role == reference.Allowance {
			r.All = append(r.All, *facts(c.Limit, c.Status))
		}
	}
	return r
}

// Respell gives the headers the letter case that the policy does. Header.Get no
// longer finds them, so it is the last step before they go to a socket.
func (f *Format) Respell(header http.Header) {
	for _, h := range f.Headers {
		if values, sent := header[h.Key]; sent && h.Name != h.Key {
			delete(header, h.Key)
			header[h.Name] = values
		}
	}
}

// Write sets the reply's headers, and returns its body.
func (f *Format) Write(header http.Header, r *Reply) (body []byte) {
	values := make([]string, 0, len(f.Headers)+1) // One allocation serves all.
	set := func(key, value string) {
		values = append(values, value)
		header[key] = slices.Clip(values[len(values)-1:])
	}
	for _, h := range f.Headers {
		if !h.Due(r.On) {
			continue
		}
		about := r.Reported
		if h.Waits() && r.Refused != nil {
			about = r.Refused
		}
		if h.Rule != "" {
			about = nil
			if i := slices.IndexFunc(r.All, func(f Facts) bool { return f.Rule == h.Rule }); i >= 0 {
				about = &r.All[i]
			}
		}
		if h.Waits() && about != nil && about.Retry == limiter.Never {
			continue // No wait would help.
		}
		if text := h.write(about, r.All); text != "" {
			set(h.Key, text)
		}
	}
	if r.Refusal == nil {
		return nil
	}
	contentType, body := r.Refusal.render(cmp.Or(r.Refused, r.Reported, &Facts{Path: r.path}))
	if contentType != "" {
		set("Content-Type", contentType)
	}
	return body
}
