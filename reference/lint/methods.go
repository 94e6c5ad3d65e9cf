package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/evidence"
)

var (
	usualMethods = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE")
	// rareMethods are in real use, and near enough to the usual ones to look misspelt.
	rareMethods = strings.Fields("COPY LIST REPORT TRACK")
)

// unknownMethods finds methods that are probably slips. Any word may be a method, so
// such a policy loads.
func (l *linter) unknownMethods() (found []evidence.Finding) {
	var methods []policies.Method
	for _, m := range l.Matches() {
		methods = append(methods, m.Methods...)
	}
	slices.Sort(methods)
	for _, method := range slices.Compact(methods) {
		var hint string
		switch name := string(method); {
		case name == "*" || name == "ALL" || name == "ANY":
			hint = "To match every method, leave out methods."
		case !slices.Contains(usualMethods, name) && !slices.Contains(rareMethods, name):
			hint = yamlfile.Guess(name, usualMethods...)
		}
		if hint != "" {
			found = append(found, evidence.Finding{
				Clause: "methods: " + string(method), Hint: capitalised(hint),
				Message: fmt.Sprintf("%s is no method of HTTP, so real requests do not match it.", method),
			})
		}
	}
	return found
}
