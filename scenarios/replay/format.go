package replay

import (
	"regexp"
	"slices"
	"strings"
)

// A format cuts the lines of one log into cells, and knows what each cell holds.
type format struct {
	name    string
	columns []string
	layout  *layout // if a line shows the format by itself
	// split appends the cells of a line. It may stop once it has width of them.
	split func(cells []string, line string, width int) []string
	// header is the line that names the columns; the first skip lines end with it.
	header string
	skip   int
	// delimiter is set where a quoted cell may hold line breaks.
	delimiter byte
	// keys is set for JSON, which has any column that is asked for.
	keys *jsonKeys
	// only is what the line of a request holds, where other lines name a client too.
	only string
	// pairs says that a line may end in name=value fields, and utc that its times
	// are in UTC although they do not say so.
	pairs, utc bool
	// ported says that the client always ends in a port.
	ported bool

	// inner is set where a collector has put each line of a log in the cell message.
	inner   *format
	message source

	sources [][]source // by field
	// width is how many cells a line needs, and widest how many if the first source
	// of its client is empty.
	width, widest int
}

const (
	w3cHeader = "#Fields:"

	albColumns = `time elb client target request_processing_time target_processing_time response_processing_time
		elb_status_code target_status_code received_bytes sent_bytes request user_agent ssl_cipher ssl_protocol`
	laterALBColumns = ` target_group_arn trace_id domain_name chosen_cert_arn matched_rule_priority request_creation_time actions_executed
		redirect_url error_reason target:port_list target_status_code_list classification classification_reason conn_trace_id`

	envoyHead    = `\[\d{4}-\d\d-\d\dT[^\]]+\] "[^"]*" \d+ [A-Za-z,-]+ `
	envoyColumns = " bytes_received bytes_sent duration upstream_service_time x_forwarded_for user_agent request_id authority upstream_host"
)

// A layout is a format that a line shows by itself. But for a load balancer's, which
// is stored as it is, anything may stand before the line.
type layout struct {
	line *regexp.Regexp
	// of returns the format of a log that has these lines.
	of func(lines []string) *format
}

// layouts has the particular before the general.
var layouts = []layout{
	{regexp.MustCompile(`^\s*\{`), jsonFormat},
	{regexp.MustCompile(`^(\S+:)?(https?|h2|grpcs|wss?) \d{4}-\d\d-\d\dT\S+ \S+ \S+:\d`),
		fixed(format{name: "ALB", split: splitALB, ported: true}, "type "+albColumns+laterALBColumns)},
	{regexp.MustCompile(`^\d{4}-\d\d-\d\dT\S+Z \S+ \S+:\d+ \S+ -?\d`),
		fixed(format{name: "Classic ELB", split: splitWords, ported: true}, albColumns)},
	{regexp.MustCompile(envoyHead + `\d+ \d+ \d+ \S+ "`),
		fixed(format{name: "Envoy", split: splitEnvoy}, "start_time request response_code response_flags"+envoyColumns)},
	{regexp.MustCompile(envoyHead + `\S+ \S+ "[^"]*" \d+ \d+ \d+ \S+ "`),
		fixed(format{name: "Istio", split: splitEnvoy}, "start_time request response_code response_flags response_code_details "+
			"connection_termination_details upstream_transport_failure_reason"+envoyColumns+" upstream_cluster upstream_local_address "+
			"downstream_local_address downstream_remote_address requested_server_name route_name")},
	{regexp.MustCompile(`:\d+ \[\d\d/\w{3}/\d{4}:[\d:]+\.\d{3}\] [^"]`),
		fixed(format{name: "HAProxy", split: splitHAProxy, ported: true}, "client time request frontend backend capture1 capture2 capture3 capture4 capture5")},
	{regexp.MustCompile(`^\s*[^\s"]+ [^"\t]*\[\d[^\]]*\d:\d\d[^\]]*\]( |$)`), commonFormat},
	{regexp.MustCompile(`\{ *"[^"]+" *:`), jsonFormat},
}

func fixed(f format, columns string) func([]string) *format {
	return func([]string) *format {
		fresh := f
		fresh.columns = strings.Fields(columns)
		return &fresh
	}
}

func w3cFormat(line string, number int) *format {
	return &format{name: "CloudFront or W3C", columns: strings.Fields(line[len(w3cHeader):]), split: splitW3C, header: line, skip: number, utc: true}
}

// tableFormats lists the ways to take a line as a header, the widest first.
func tableFormats(line string, number int) (formats []*format) {
	const widest = 2000
	for _, delimiter := range []byte("\t,;|") {
		f := &format{name: "CSV", header: line, skip: number, delimiter: delimiter}
		if delimiter == '\t' {
			f.name = "TSV"
		}
		f.split = f.splitDelimited
		f.columns = f.split(nil, line, widest)
		if len(f.columns) > 1 && slices.Max(f.columns) != "" || delimiter == ',' && f.find(messageColumns...) != nil {
			formats = append(formats, f)
		}
	}
	slices.SortStableFunc(formats, func(a, b *format) int { return len(b.columns) - len(a.columns) })
	return formats
}

// messageColumns are where Docker, journald, Loki, Splunk and the clouds keep a line.
var messageColumns = []string{"log", "message", "textPayload", "line", "_raw"}

// unwrap returns the line that a collector's line holds. It uses cells as its buffer.
func (f *format) unwrap(cells []string, line string) string {
	return trimLine(uncolour(f.message.read(line, f.split(cells[:0], line, f.message.cell+1))))
}

// trimLine drops the line end, and the mark that a joined file may start with.
func trimLine(line string) string {
	for line != "" && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return strings.TrimPrefix(line, "\ufeff")
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

func coloured(text string) bool {
	return strings.IndexByte(text, '\x1b') >= 0 || strings.IndexByte(text, 0) >= 0
}

// uncolour drops a terminal's colour codes, and the NULs that a crash or padding leaves.
func uncolour(line string) string {
	if !coloured(line) {
		return line
	}
	return colourCode.ReplaceAllLiteralString(strings.ReplaceAll(line, "\x00", ""), "")
}
