package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the remedy for a word that is not among the known: the one
// that was probably meant, or else all of them.
func Suggest(word string, known []string) string {
	const most = 30
	if len(known) == 0 {
		return "there are none to choose from"
	}
	if guess := cmp.Or(Guess(word, known...), complete(word, known)); guess != "" {
		return guess
	}
	if len(known) > most {
		known = append(known[:most:most], "...")
	}
	return "use one of: " + strings.Join(known, ", ")
}

// Guess asks whether the known word was meant that this one misspells, or returns "".
func Guess(word string, known ...string) string {
	const longest = 100
	length := utf8.RuneCountInString(word)
	if length > longest || len(known) == 0 {
		return ""
	}
	best := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(slips(word, a), slips(word, b)) })
	if n := slips(word, best); n > (length+2)/3 || n >= length {
		return ""
	}
	return didYouMean(best)
}

// complete is Guess for the beginning of just one known word.
func complete(word string, known []string) string {
	const shortest = 3
	begun := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
		first, _, _ := strings.Cut(name, "-")
		return !strings.HasPrefix(strings.ToLower(name), strings.ToLower(word)) && (len(word) > len(name) || slips(word, first) > 1)
	})
	if len(word) < shortest || len(begun) != 1 {
		return ""
	}
	return didYouMean(begun[0])
}

func didYouMean(word string) string { return fmt.Sprintf("did you mean %q?", word) }

// slips counts the edits between two words, in any letter case. A swap of two letters is one.
func slips(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	n := levenshtein.ComputeDistance(a, b)
	if n == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return n
}
