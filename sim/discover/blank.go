package discover

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Blank returns the policy that a discovery starts from: it says where a key and
// an address are sent, and its one rule stands for the unknown one. If keyHeader
// is empty, it is the header among those given that looks like a key.
func Blank(keyHeader, ipHeader string, given http.Header) (*policies.Policy, error) {
	keyHeader = cmp.Or(keyHeader, likelyKeyHeader(given))
	for flag, name := range map[string]string{"key-header": keyHeader, "ip-header": ipHeader} {
		if !httpguts.ValidHeaderFieldName(name) { // Not quoted, as it may be a whole header with its secret.
			return nil, fmt.Errorf("--%s: this is not the name of a header; write the name alone, such as X-API-Key, and give any value with -H", flag)
		}
	}
	var scheme string
	if strings.EqualFold(keyHeader, "Authorization") {
		scheme = "Bearer"
		if value := given.Get(keyHeader); value != "" {
			scheme = strings.TrimSpace(schemeWord.FindString(value))
		}
	}
	return parse(fmt.Sprintf("identify: {key: %s, ip: {header: %s}}\nrules: {name: %s, by: [key], algorithm: fixed-window, limit: 1, per: 1s}",
		keySource(keyHeader, scheme), scalar(ipHeader), ruleName))
}

var (
	keyLike    = regexp.MustCompile(`(?i)^authorization$|api-?key|token|^x-.*key$`)
	schemeWord = regexp.MustCompile(`^[A-Za-z]+ `)
)

func likelyKeyHeader(given http.Header) string {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if keyLike.MatchString(name) && !strings.Contains(name, "Idempotency") {
			return respell(name)
		}
	}
	return "X-API-Key"
}

func parse(text string) (*policies.Policy, error) {
	return policies.Parse(yamlfile.Source{File: "discovered.yaml", Data: []byte(text)})
}
