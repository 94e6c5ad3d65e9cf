package replay

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	requestLine = regexp.MustCompile(`^[A-Z]+ (/|https?://)`)
	hostName    = regexp.MustCompile(`^([\w-]+(\.[\w-]+)+|localhost)$`)
)

// commonFormat allows for fields between the time and the request, such as the host
// or, as S3 has it, the client.
func commonFormat(lines []string) *format {
	const request, furthest = 4, 12
	// The last is where the format that nginx ships with has that header.
	columns := strings.Fields("client ident remote_user time request status bytes referer user_agent http_x_forwarded_for")
	for _, line := range lines {
		cells := splitCommon(nil, line, furthest)
		at := slices.IndexFunc(cells, requestLine.MatchString)
		if at < request {
			continue
		}
		columns = slices.Insert(columns, request, make([]string, at-request)...)
		if cells[0] == "" && at > request { // The rest is no combined log's either.
			if columns = columns[:at+1]; holdsAddress(cells[request]) {
				columns[request] = "remote_ip"
			}
		}
		break
	}
	return &format{name: "common or combined", columns: columns, split: splitCommon, pairs: true}
}

// splitCommon cuts `client ident user [time] "request" ...`.
func splitCommon(cells []string, line string, width int) []string {
	const anonymous = " - - ["
	var client, time, rest string
	var whole bool
	ident, user := "-", "-"
	if i := strings.IndexByte(line, ' '); i > 0 && strings.HasPrefix(line[i:], anonymous) {
		client = line[:i]
		time, rest, whole = strings.Cut(line[i+len(anonymous):], "]")
	} else {
		var head string
		head, time, rest, whole = cutAtTime(line)
		client, ident, user = splitCommonHead(head)
	}
	if !whole { // A time that is cut off may have lost its zone.
		return cells
	}
	return splitWords(append(cells, withoutOrigin(client), ident, user, time), rest, width)
}

// cutAtTime cuts around the first brackets that hold a date and a time of day and
// that something precedes.
func cutAtTime(line string) (before, time, after string, found bool) {
	for from := 0; ; {
		i := strings.Index(line[from:], " [")
		if i < 0 {
			return "", "", "", false
		}
		from += i + len(" [")
		if time, after, found = strings.Cut(line[from:], "]"); !found || isTimeLike(time) {
			return line[:from-len(" [")], time, after, found
		}
		from += len(time)
	}
}

// isTimeLike tells a time from a level, a process, a pod or an address.
func isTimeLike(text string) bool {
	return strings.IndexByte(text, ':') > 0 && isDigit(text[0]) && strings.ContainsAny(text, "/- ")
}

// splitCommonHead allows for a virtual host or a collector's prefix before the client,
// a list of forwarded addresses in its place, and spaces in the user's name.
func splitCommonHead(head string) (client, ident, user string) {
	words := make([]string, 0, 16)
	for word := range strings.FieldsSeq(strings.ReplaceAll(head, ", ", ",")) {
		if last := len(words) - 1; last >= 0 && word != "-" && endsPrefix(words[last]) {
			words = words[:0]
		}
		words = append(words, word)
	}
	at := findClient(words)
	if at < 0 {
		return "", "", ""
	}
	if at+1 < len(words) {
		ident, user = words[at+1], unescape(strings.Join(words[at+2:], " "))
	}
	return words[at], ident, user
}

// endsPrefix reports whether a word is syslog's tag, or the bar of docker compose.
func endsPrefix(word string) bool { return word == "|" || word[len(word)-1] == ':' }

// findClient returns the position of the client among the words before the time, or
// -1 if they are not those of a common log.
func findClient(words []string) int {
	undashed := -1 // The last word that a dash follows: it is the client in the standard form.
	for i := 0; i+1 < len(words); i++ {
		if words[i] != "-" && words[i+1] == "-" {
			if undashed = i; holdsAddress(withoutOrigin(words[i])) {
				return i
			}
		}
	}
	for i, word := range slices.Backward(words) {
		if (undashed < 0 || i == undashed-1) && holdsAddress(withoutOrigin(word)) {
			return i
		}
	}
	if undashed < 0 && (len(words) == 1 || len(words) == 3) && hostName.MatchString(words[0]) {
		return 0
	}
	return undashed
}

// holdsAddress reports whether a word is an address or a list of them, with any port.
func holdsAddress(word string) bool {
	first, _, _ := strings.Cut(word, ",")
	_, err := netip.ParseAddr(plainClient(first, false))
	return err == nil
}

// withoutOrigin drops the file's name and the line's number that grep joins to a client.
func withoutOrigin(word string) string {
	for range 2 {
		if strings.IndexByte(word, ':') < 0 || holdsAddress(word) {
			break
		}
		origin, rest, _ := strings.Cut(word, ":")
		if isNumber(rest) || !isNumber(origin) && !strings.ContainsAny(origin, "./") && !strings.Contains(origin, "log") {
			break // It is a name such as user:17.
		}
		word = rest
	}
	return word
}

func isNumber(text string) bool {
	_, rest := digits(text)
	return rest == ""
}
