package policytest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var key = regexp.MustCompile(`[\s{]([a-z][a-z-]{2,}):\s`)

// Misspell swaps two letters in each key of a file in turn. load must then suggest the
// key, unless it is among those that the file is free to name.
func Misspell(t *testing.T, text string, load func(string) error, free ...string) {
	t.Helper()
	must(t, load(text))
	for _, at := range key.FindAllStringSubmatchIndex(text, -1) {
		right := text[at[2]:at[3]]
		if right[0] == right[1] || slices.Contains(free, right) {
			continue
		}
		err := load(text[:at[2]] + right[1:2] + right[:1] + text[at[2]+2:])
		if err == nil || !strings.Contains(err.Error(), "did you mean "+strconv.Quote(right)) {
			t.Errorf("misspelling %s on line %d gave %v", right, strings.Count(text[:at[2]], "\n")+1, err)
		}
	}
}
