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
	if guess := cmp.Or(translate(word, known), Guess(word, known...), complete(word, known)); guess != "" {
		return guess
	}
	if len(known) > most {
		known = append(known[:most:most], "...")
	}
	return "use one of: " + strings.Join(known, ", ")
}

// otherWords gives, for words that other tools use, those that mean the same here.
var otherWords = []struct{ theirs, ours string }{
	{"window period interval duration window-size time-window ttl", "per"},
	{"max max-requests requests quota rate points", "limit"},
	{"capacity bucket-size", "burst"},
	{"key keys key-by group-by scope", "by"},
	{"type strategy", "algorithm"},
	{"weight", "cost"},
	{"ban block block-duration penalty", "lockout"},
	{"tiers", "plans"},
	{"tier", "plan"},
	{"org tenant customer", "organisation"},
	{"api-key apikey", "key"},
	{"sliding sliding-window rolling rolling-window moving-window", "sliding-log sliding-counter"},
	{"sliding-window-log", "sliding-log"},
	{"sliding-window-counter", "sliding-counter"},
	{"gcra leaky-bucket bucket", "token-bucket"},
	{"exponential exponential-backoff backoff", "double full-jitter decorrelated-jitter"},
	{"users count", "clients"},
	{"rps qps", "rate"},
	{"path url endpoint method", "request"},
	{"max-retries", "retries"},
	{"instances pods servers", "replicas"},
}

// translate is Guess for one of the otherWords.
func translate(word string, known []string) string {
	word = strings.ReplaceAll(strings.ToLower(word), "_", "-")
	for _, entry := range otherWords {
		meant := slices.DeleteFunc(strings.Fields(entry.ours), func(ours string) bool { return !slices.Contains(known, ours) })
		if len(meant) > 0 && slices.Contains(strings.Fields(entry.theirs), word) {
			return `did you mean "` + strings.Join(meant, `" or "`) + `"?`
		}
	}
	return ""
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
