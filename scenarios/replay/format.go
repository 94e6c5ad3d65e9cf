package replay

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A format cuts the lines of one log into cells, and knows what each cell holds.
type format struct {
	name    string
	columns []string
	// split appends the cells of a line. It may stop once it has width of them.
	split func(cells []string, line string, width int) []string
	// header is the line that names the columns; the first skip lines end with it.
	header string
	skip   int
	// delimiter is set where a quoted cell may hold line breaks.
	delimiter byte
	// keys is set for JSON, which has any column that is asked for.
	keys *jsonKeys
	// pairs says that a line may end in name=value fields, and utc that its times
	// are in UTC although they do not say so.
	pairs, utc bool
	// ported says that the client always ends in a port.
	ported bool

	sources [][]source // by field
	width   int
}

const w3cHeader = "#Fields:"

var (
	commonLine = regexp.MustCompile(`^[^\s"]+ [^"\t]*\[\d[^\]]*\d:\d\d[^\]]*\]( |$)`)
	albLine    = regexp.MustCompile(`^(https?|h2|grpcs|wss?) \d{4}-\d\d-\d\dT\S+ \S+ \S+:\d`)

	// The tenth field is where the format that nginx ships with has that header.
	commonColumns = strings.Fields("client ident remote_user time request status bytes referer user_agent http_x_forwarded_for")
	albColumns    = strings.Fields(`type time elb client target request_processing_time target_processing_time response_processing_time
		elb_status_code target_status_code received_bytes sent_bytes request user_agent ssl_cipher ssl_protocol target_group_arn
		trace_id domain_name chosen_cert_arn matched_rule_priority request_creation_time actions_executed redirect_url error_reason
		target:port_list target_status_code_list classification classification_reason conn_trace_id`)
)

// detect picks the format of the first line that shows one.
func detect(head string, fields []field) (*format, error) {
	const furthest = 200
	if !strings.Contains(head, "\n") && strings.Contains(strings.TrimSpace(head), "\r") {
		return nil, errors.New("its lines end in a bare carriage return; save it with LF or CRLF line ends")
	}
	var nearest *format
	number := 0
	for line := range strings.Lines(head) {
		if number++; number > furthest {
			break
		}
		line = trimLine(line)
		if f := serverFormat(line, number); f != nil {
			f.bind(fields)
			return f, f.lacks(fields)
		}
		for _, f := range tableFormats(line, number) {
			if f.bind(fields); f.lacks(fields) == nil {
				return f, nil
			}
			if nearest == nil || len(f.columns) > len(nearest.columns) {
				nearest = f
			}
		}
	}
	switch {
	case strings.Contains(head, "\x00"):
		return nil, errors.New("it is not text; unpack or export it first (only gzip is read as it is)")
	case nearest != nil:
		return nil, fmt.Errorf("taking line %d as the header: %w", nearest.skip, nearest.lacks(fields))
	}
	first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
	return nil, fmt.Errorf("it is in no known format, and begins like %q; give a common, combined, ALB or CloudFront log, JSON lines, HAR, or CSV with a header", shape(first))
}

func serverFormat(line string, number int) *format {
	switch {
	case strings.HasPrefix(strings.TrimSpace(line), "{"):
		keys := &jsonKeys{cells: map[string]int{}}
		return &format{name: "JSON", split: keys.split, keys: keys}
	case strings.HasPrefix(line, w3cHeader):
		return &format{name: "CloudFront or W3C", columns: strings.Fields(line[len(w3cHeader):]), split: splitW3C, header: line, skip: number, utc: true}
	case albLine.MatchString(line):
		return &format{name: "ALB", columns: albColumns, split: splitALB, ported: true}
	case commonLine.MatchString(line):
		return &format{name: "common or combined", columns: commonColumns, split: splitCommon, pairs: true}
	}
	return nil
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
		if f.columns = f.split(nil, line, widest); len(f.columns) > 1 && slices.Max(f.columns) != "" {
			formats = append(formats, f)
		}
	}
	slices.SortStableFunc(formats, func(a, b *format) int { return len(b.columns) - len(a.columns) })
	return formats
}

// trimLine drops the line end, and the mark that a joined file may start with.
func trimLine(line string) string {
	for line != "" && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return strings.TrimPrefix(line, "\ufeff")
}
