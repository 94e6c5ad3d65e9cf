package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A Place is where a value was written. Line is 0 for one given on the command
// line, and File then holds the argument.
type Place struct {
	File         string
	Line, Column int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns an error at p. By habit the message names the value, then the
// fault, and after a semicolon the remedy.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Errorf returns an error at n, led by its key.
func (n *Node) Errorf(format string, args ...any) error {
	if n.Key == "" {
		return n.Place.Errorf(format, args...)
	}
	return n.Place.Errorf("%s: %w", n.Key, fmt.Errorf(format, args...))
}

// Invalid returns an error at n that leads with its key and its value.
func (n *Node) Invalid(format string, args ...any) error {
	return n.Errorf("%s %w", n.describe(), fmt.Errorf(format, args...))
}

// Suggest returns the remedy for a word that is not among the known: the one
// that was probably meant, or else all of them.
func Suggest(word string, known []string) string {
	if len(known) == 0 {
		return "there are none to choose from"
	}
	const longest, most = 100, 30
	if length := utf8.RuneCountInString(word); length <= longest {
		distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(s)) }
		best := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
		if distance(best) <= (length+2)/3 && distance(best) < length || length > 2 && strings.HasPrefix(best, word) {
			return fmt.Sprintf("did you mean %q?", best)
		}
	}
	if len(known) > most {
		known = append(known[:most:most], "...")
	}
	return "use one of: " + strings.Join(known, ", ")
}
