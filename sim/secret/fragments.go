package secret

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// A fragment is hidden from this many bytes, or from gramSize if it mixes letters
// and digits, as ordinary words do not.
const longFragment = 12

// A gram is gramSize bytes of text, folded.
type gram uint64

const gramSize = 8

// folded makes one of both letter cases, and of both alphabets of base64.
var folded = func() (table [256]byte) {
	for i := range table {
		table[i] = byte(i)
	}
	for c := byte('A'); c <= 'Z'; c++ {
		table[c] = c - 'A' + 'a'
	}
	table['+'], table['/'] = '-', '_'
	return table
}()

// then drops the first byte, and adds c.
func (g gram) then(c byte) gram { return g<<8 | gram(folded[c]) }

func grams(text string, visit func(gram)) {
	var g gram
	for i := range len(text) {
		if g = g.then(text[i]); i >= gramSize-1 {
			visit(g)
		}
	}
}

// An index finds the fragments of any number of secrets in one pass over a text.
type index struct {
	// encoded holds every gram, and says whether it is base64 or hex.
	encoded map[gram]bool
	// sieve has a bit set for each, and spares most grams of a text the map.
	sieve []uint64
}

func (x *index) add(text string, encoded bool) {
	grams(text, func(g gram) { x.encoded[g] = encoded })
}

// addSecret covers a secret in its spellings, and wherever it stands in what a
// target encodes.
func (x *index) addSecret(secret string, spellings []string) {
	const inBase64, inHex = gramSize * 3 / 4, gramSize / 2
	for _, spelling := range spellings {
		x.add(spelling, false)
	}
	for i := 0; i+inBase64 <= len(secret); i++ {
		x.add(base64.StdEncoding.EncodeToString([]byte(secret[i:i+inBase64])), true)
	}
	for i := 0; i+inHex <= len(secret); i += inHex {
		x.add(hex.EncodeToString([]byte(secret[i:i+inHex])), true)
	}
}

// seal leaves out what is public, and makes the index ready.
func (x *index) seal(public string) {
	grams(public, func(g gram) { delete(x.encoded, g) })
	x.sieve = make([]uint64, 1+len(x.encoded))
	for g := range x.encoded {
		word, bit := x.slot(g)
		*word |= bit
	}
}

func (x *index) slot(g gram) (word *uint64, bit uint64) {
	hash := uint64(g * 0x9E3779B97F4A7C15)
	return &x.sieve[hash>>32*uint64(len(x.sieve))>>32], 1 << (hash >> 26 % 64)
}

// A span is text[from:to].
type span struct{ from, to int }

// find returns the parts of a text to hide, in order of their ends.
func (x *index) find(text string) (found []span) {
	var g gram
	var run span // of grams that follow each other
	for i := range len(text) {
		g = g.then(text[i])
		if word, bit := x.slot(g); *word&bit == 0 || i < gramSize-1 {
			continue
		}
		encoded, known := x.encoded[g]
		if !known {
			continue
		}
		here := span{i + 1 - gramSize, i + 1}
		if run.to != i {
			run.from = here.from
		}
		run.to = here.to
		switch last := len(found) - 1; {
		case last >= 0 && found[last].from <= run.from && found[last].to >= i:
			found[last].to = max(found[last].to, run.to)
		case encoded:
			found = append(found, here.widen(text, inEncoding))
		case run.to-run.from >= longFragment || mixed(text[run.from:run.to]):
			found = append(found, run)
		}
	}
	return found
}

// hide replaces each fragment.
func (x *index) hide(text string) string {
	found := x.find(text)
	if found == nil {
		return text
	}
	var clean strings.Builder
	done := -1
	for _, s := range found {
		if s = s.widen(text, func(c byte) bool { return c >= utf8.RuneSelf }); s.from > done {
			clean.WriteString(text[max(done, 0):s.from] + Redacted)
		}
		done = max(done, s.to)
	}
	return clean.String() + text[done:]
}

func (s span) widen(text string, over func(byte) bool) span {
	for s.from > 0 && over(text[s.from-1]) {
		s.from--
	}
	for s.to < len(text) && over(text[s.to]) {
		s.to++
	}
	return s
}

const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"

func inEncoding(c byte) bool { return strings.IndexByte(letters+digits+"-_", folded[c]) >= 0 }

func mixed(text string) bool {
	return strings.ContainsAny(text, digits) && strings.ContainsAny(text, letters)
}
