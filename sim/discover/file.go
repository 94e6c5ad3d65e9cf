package discover

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// A page is a policy file being written.
type page struct{ strings.Builder }

// quote writes any text as a YAML string, whose escapes include Go's.
func quote(text string) string { return strconv.Quote(strings.ToValidUTF8(text, "\uFFFD")) }

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][\w./+-]*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// scalar quotes a text only if it has to.
func scalar(text string) string {
	if plainWord.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return quote(text)
}

func keySource(header, scheme string) string {
	if scheme == "" {
		return fmt.Sprintf("{header: %s}", scalar(header))
	}
	return fmt.Sprintf("{header: %s, scheme: %s}", scalar(header), scalar(scheme))
}

// comment writes a paragraph. Nothing in the text can end the comment.
func (p *page) comment(indent, text string) {
	const width = 110
	line := indent + "#"
	for word := range strings.FieldsSeq(text) {
		if escaped := quote(word); !strconv.CanBackquote(word) || strings.Contains(escaped, `\u`) {
			word = escaped
		}
		if len(line)+len(word) > width && len(line) > width/2 {
			p.WriteString(line + "\n")
			line = indent + "#  "
		}
		line += " " + word
	}
	p.WriteString(line + "\n")
}

// field writes a key of the rule, and why it has its value.
func (p *page) field(key string, value any, why string) {
	p.WriteString(strings.TrimSuffix(fmt.Sprintf("    %s: %v # %s", key, value, why), " # ") + "\n")
}

func (r *run) write(result *Result, found *finding) File {
	var p page
	p.comment("", fmt.Sprintf("Written by limitrig discover on %s, from %d requests in %s to %s",
		r.start.UTC().Format(time.DateOnly), result.Totals.Requests, result.Duration.Duration().Round(time.Second), result.Target))
	for _, line := range result.Lines() {
		p.comment("", line)
	}
	if found == nil {
		return File(p.String())
	}
	r.writeIdentify(&p)
	r.writeRule(&p, found)
	writeHeaders(&p, found.headers)
	fmt.Fprintf(&p, "\nrejection:\n  status: %d\n", r.refusal)
	if found.body.contentType != "" {
		fmt.Fprintf(&p, "  content-type: %s\n", found.body.contentType)
	}
	if found.body.body != "" {
		fmt.Fprintf(&p, "  body: %s\n", found.body.body)
	}
	writeRepairs(&p, found.headers)
	return File(p.String())
}

func (r *run) writeIdentify(p *page) {
	identify := r.Policy.Identify
	keyed := r.MintKey || r.client.Supplied()[0].Attributes[policies.AttrKey] != ""
	if keyed || r.keying.hop != "" || identify.Login != nil {
		p.WriteString("\nidentify:\n")
	}
	if identify.Login != nil {
		fmt.Fprintf(p, "  login: {paths: %s, status: %d}\n", quote(r.Scrub(r.lanes[0].waves[0].exchanges[0].Path)), identify.Login.Status)
	}
	if keyed {
		fmt.Fprintf(p, "  key: %s\n", keySource(identify.Key.Header, identify.Key.Scheme))
	}
	if r.keying.hop != "" {
		fmt.Fprintf(p, "  ip: {header: %s, hop: %s}\n", scalar(identify.IP.Header), r.keying.hop)
	}
}

func (r *run) writeRule(p *page, found *finding) {
	c, hull := found.rule, found.group.hull
	capacity := "measured: " + hull.capacity.String()
	if hull.capacity.width() == 0 {
		capacity = "measured: exactly " + hull.capacity.String()
	}
	fmt.Fprintf(p, "\nrules:\n  - name: %s\n", ruleName)
	p.field("by", "["+strings.Join(r.keying.by, ", ")+"]", r.keying.why)
	if c.bucket() && c.amount.Burst == 1 {
		p.field("algorithm", c.algorithm, "with room for one request, a sliding log or a window from the first request is the same")
	} else {
		p.field("algorithm", c.algorithm, "")
	}
	if found.align != "" {
		p.field("align", found.align, found.whyAlign)
	}
	if c.bucket() {
		p.field("limit", c.amount.Limit, "measured: "+rates(hull.period))
		p.field("per", c.amount.Per, "")
		p.field("burst", c.amount.Burst, capacity)
	} else {
		p.field("limit", c.amount.Limit, capacity)
		p.field("per", c.amount.Per, "measured: "+lengths(hull.period))
	}
	if c.round != "" && slices.ContainsFunc(found.group.families, func(fam *family) bool { return fam.round != c.round }) {
		p.field("round", c.round, "another rounding fits too")
	} else if c.round != "" {
		p.field("round", c.round, "")
	}
	if c.algorithm == policies.FixedWindow {
		p.comment("    ", "Whether rejections count makes no difference to a fixed window.")
	} else {
		p.field("count-rejections", c.counts, "")
	}
}

func writeHeaders(p *page, headers []header) {
	if slices.ContainsFunc(headers, func(h header) bool { return h.fault == "" }) {
		p.WriteString("\nheaders:\n")
	}
	for _, h := range headers {
		if h.fault == "" {
			fmt.Fprintf(p, "  %s: %s\n", scalar(h.name), h.yaml())
		}
	}
}

// writeRepairs makes legal what a header will say once its fault is mended.
func writeRepairs(p *page, headers []header) {
	heading := "\nassumed: # Once the target is mended, take these out, here and from the headers.\n"
	allow := func(h header, field string, mended any, why string) {
		fmt.Fprintf(p, "%s  %s: {why: %s, or: [%s]}\n", heading, scalar("headers."+h.name+"."+field), quote(why), mended)
		heading = ""
	}
	for _, h := range headers {
		if h.fault != "" || !h.Value.Has(policies.QRetryAfter) {
			continue
		}
		if h.Round != policies.RoundUp {
			allow(h, "round", policies.RoundUp, "A wait that is not rounded up brings a client back too early.")
		}
		if h.Accuracy == policies.WholeWindow {
			allow(h, "accuracy", policies.Exact, "A wait of a whole window keeps a client away longer than it need be.")
		}
	}
}

// yaml leaves out each key that has its default.
func (h header) yaml() string {
	value := quote(h.Value.Source)
	if q := h.Value.Sole(); q != "" {
		value = string(q)
	}
	var keys []string
	add := func(key string, value any, differs bool) {
		if differs {
			keys = append(keys, fmt.Sprint(key, ": ", value))
		}
	}
	add("as", h.As, h.As != policies.AsSeconds)
	add("round", h.Round, h.Round != policies.RoundUp)
	add("decimals", h.Decimals, h.Decimals > 0)
	add("accuracy", h.Accuracy, h.Accuracy != policies.Exact)
	usual := []policies.Occasion{policies.OnAdmitted, policies.OnRejected}
	if h.Value.Has(policies.QRetryAfter) {
		usual = usual[1:]
	}
	add("on", strings.ReplaceAll(fmt.Sprint(h.On), " ", ", "), !slices.Equal(h.On, usual))
	if keys == nil {
		return value
	}
	return fmt.Sprintf("{value: %s, %s}", value, strings.Join(keys, ", "))
}
