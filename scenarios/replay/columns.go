package replay

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// usual lists the names that servers and people give to each field, best first.
// A time of arrival goes before a time of logging.
var usual = map[string]string{
	"time": "request_creation_time StartUTC StartLocal start_time started_at startedDateTime EdgeStartTimestamp msec timestamp(ms) timestamp ts " +
		"time_iso8601 time_local datetime time time_utc timestamp_utc epoch unix_time event_time requested_at created_at date request_time",
	"date":   "date day",
	"method": "method request_method http_method cs-method verb http.method http.request.method httpRequest.requestMethod ClientRequestMethod req.method",
	"path": "request_uri RequestPath path uri url cs-uri-stem cs-uri request_url x-envoy-origin-path url.path http.url httpRequest.requestUrl " +
		"ClientRequestURI request request_line endpoint route resource url.original req.url resourcePath",
	"client": "request.client_ip client_ip ClientHost remote_addr remote_ip request.remote_ip request.remote_addr c-ip ip ip_address " +
		"downstream_remote_address client_addr client_address remote_address remote_host source_ip src_ip httpRequest.remoteIp req.remoteAddress " +
		"client x_forwarded_for http_x_forwarded_for client_id user_id user caller",
	"key":          "api_key key x_api_key http_x_api_key api_key_id key_id api_token token",
	"organisation": "organisation organization org organisation_id organization_id org_id",
}

var queryColumns = []string{"cs-uri-query", "query_string", "query", "args"}

// secretColumn matches the folded names of columns whose values are never shown.
var secretColumn = regexp.MustCompile(`key|token|secret|passw|auth$|authorization|cookie|session|credential|query|^arg|refer|ur[il]$|path$|request$`)

func usualColumns(p *policies.Policy, f *field) []string {
	carrier := p.Attributes[f.name].Carrier
	switch {
	case f.name == policies.AttrKey && p.Identify.Key != nil:
		carrier = p.Identify.Key.Carrier
	case f.name == policies.AttrIdempotencyKey && p.Idempotency != nil:
		carrier.Header = p.Idempotency.Header
	case f.name == "forwarded" && p.Identify.IP != nil:
		carrier.Header = p.Identify.IP.Header
	}
	columns := append(carrierColumns(carrier), strings.Fields(usual[f.name])...)
	if usual[f.name] == "" && f.name != "forwarded" {
		columns = append(columns, f.name)
	}
	if f.cost {
		columns = append(columns, "cost")
	}
	return columns
}

// carrierColumns gives the names of a part of a request in nginx, Caddy, Traefik
// and W3C logs.
func carrierColumns(c policies.Carrier) []string {
	switch {
	case c.Header != "":
		return []string{c.Header, "http_" + c.Header, "request.headers." + c.Header, "request_" + c.Header, "headers." + c.Header, "cs(" + c.Header + ")"}
	case c.Query != "":
		return []string{"?" + c.Query, "arg_" + c.Query}
	case c.Cookie != "":
		return []string{";" + c.Cookie, "cookie_" + c.Cookie}
	}
	return nil
}

// fold drops the letter case and punctuation of a column's name.
func fold(name string) string { return string(appendFolded(nil, name)) }

func appendFolded(to []byte, name string) []byte {
	for i := range len(name) {
		switch c := name[i]; {
		case c >= utf8.RuneSelf || isDigit(c):
			to = append(to, c)
		case isLetter(c):
			to = append(to, c|0x20)
		}
	}
	return to
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// wholeLine stands for a cell's position in a source that searches the line.
const wholeLine = -1

// A source is a place in a line: a cell, or a name=value pair within one.
type source struct {
	column          string
	cell            int
	pair, separator string
	secret          bool
}

func (s *source) read(line string, cells []string) string {
	value := line
	if s.cell >= len(cells) {
		return ""
	} else if s.cell != wholeLine {
		value = cells[s.cell]
	}
	if s.pair != "" {
		value = s.readPair(value)
	}
	switch value {
	case "-", "NULL", "null", `\N`, "N/A", "n/a", "#N/A", "REDACTED": // Caddy and Traefik write the last for every credential.
		return ""
	}
	return value
}

func (s *source) readPair(list string) string {
	if s.separator == "&" {
		list, _, _ = strings.Cut(list[strings.IndexByte(list, '?')+1:], " ")
	}
	for pair := range strings.SplitSeq(list, s.separator) {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); name == s.pair {
			if decoded, err := url.QueryUnescape(value); err == nil && s.separator == "&" {
				return decoded
			}
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// bind finds the sources of each field in a format.
func (f *format) bind(fields []field) {
	f.sources = make([][]source, len(fields))
	for i, field := range fields {
		columns := field.columns
		if i == clientField && !field.mapped && f.keys == nil {
			columns = f.clientColumns(columns)
		}
		for _, column := range columns {
			found := f.locate(column, fields)
			if found == nil && field.mapped && f.pairs {
				found = []source{{column: column, cell: wholeLine, pair: column, separator: " ", secret: secretColumn.MatchString(fold(column))}}
			}
			f.sources[i] = append(f.sources[i], found...)
		}
		for rank, s := range f.sources[i] {
			if f.widest = max(f.widest, s.cell+1); i != clientField || rank == 0 {
				f.width = max(f.width, s.cell+1)
			}
		}
	}
}

// clientColumns adds the names that mean the client only in some tables: a host is
// the server, unless it stands alone or among the common log's columns.
func (f *format) clientColumns(usual []string) []string {
	columns := slices.Insert(slices.Clone(usual), slices.Index(usual, "client"), "address", "remote")
	if f.find(columns...) == nil || f.find("ident", "identity", "logname", "rfc931") != nil {
		return slices.Insert(columns, slices.Index(columns, "client_id"), "host", "hostname")
	}
	return columns
}

func (f *format) locate(column string, fields []field) []source {
	var lists []source
	separator := column[:1]
	switch separator {
	case "?":
		lists, separator = f.find(slices.Concat(queryColumns, fields[pathField].columns)...), "&"
	case ";":
		lists = f.find(carrierColumns(policies.Carrier{Header: "Cookie"})...)
	default:
		return f.find(column)
	}
	for i, list := range lists {
		lists[i] = source{column: column, cell: list.cell, pair: column[1:], separator: separator, secret: true}
	}
	return lists
}

// find returns the sources of those columns that the format has.
func (f *format) find(columns ...string) (found []source) {
	const furthest = 10_000
	for _, column := range columns {
		name := fold(column)
		cell := slices.IndexFunc(f.columns, func(c string) bool { return fold(c) == name })
		if f.keys != nil {
			cell = f.keys.want(name)
		} else if n, err := strconv.Atoi(column); cell < 0 && err == nil && n >= 1 && n <= furthest {
			cell = n - 1
		}
		if cell >= 0 && cell < len(f.columns) {
			column = f.columns[cell]
		}
		if cell >= 0 {
			found = append(found, source{column: column, cell: cell, secret: secretColumn.MatchString(fold(column))})
		}
	}
	return found
}

// lacks says which column that is needed the format does not have, if any.
func (f *format) lacks(fields []field) error {
	for i, field := range fields {
		switch {
		case f.sources[i] != nil:
		case field.mapped:
			return fmt.Errorf("--column %s: there is no column %s; %s", field.name, yamlfile.Quote(field.columns[0]), yamlfile.Suggest(field.columns[0], f.shownColumns()))
		case i == timeField, i == clientField && f.sources[keyField] == nil:
			return fmt.Errorf("no column is known as the %s; name it with --column %[1]s=COLUMN, and %s", field.name, yamlfile.Suggest("", f.shownColumns()))
		}
	}
	return nil
}

// mayBeData reports whether the header has what looks like a time.
func (f *format) mayBeData() bool { return slices.ContainsFunc(f.columns, manyDigits.MatchString) }

// shownColumns masks the header if it may be a line of data.
func (f *format) shownColumns() []string {
	var names []string
	masked := f.mayBeData()
	for _, name := range f.columns {
		if masked {
			name = shape(name)
		}
		names = append(names, strings.Trim(yamlfile.Quote(name), `"`))
	}
	return names
}

var manyDigits = regexp.MustCompile(`\d{5}|\d:\d`)

// shape shows how a text is laid out and nothing of what it says.
func shape(text string) string {
	const longest = 100
	if len(text) > longest {
		return shape(text[:longest]) + "..."
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r < ' ' || r > '~':
			return '?'
		case isDigit(byte(r)):
			return '9'
		case isLetter(byte(r)):
			return 'x'
		}
		return r
	}, text)
}
