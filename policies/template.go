package policies

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A Quantity is something that a header or a body can state.
type Quantity string

// The quantities.
const (
	QLimit      Quantity = "limit"     // the capacity: for a bucket, its burst
	QRate       Quantity = "rate"      // the rule's limit for each period
	QWindow     Quantity = "window"    // the period, in seconds
	QRemaining  Quantity = "remaining" // after this request
	QUsed       Quantity = "used"
	QReset      Quantity = "reset" // the window ends, or the bucket or log is as new
	QNext       Quantity = "next"  // remaining next rises
	QRetryAfter Quantity = "retry-after"
	QRule       Quantity = "rule"
	QPath       Quantity = "path"
	QAny        Quantity = "any" // served as the rule's name; live, any text
)

var quantities = yamlfile.Choices(QLimit, QRate, QWindow, QRemaining, QUsed, QReset, QNext, QRetryAfter, QRule, QPath, QAny)

// Timed reports whether q is an instant, which a Unit can express.
func (q Quantity) Timed() bool { return q == QReset || q == QNext || q == QRetryAfter }

// Numeric reports whether q is a number or an instant, and not text.
func (q Quantity) Numeric() bool { return q != QRule && q != QPath && q != QAny && q != "" }

// A Template is text with quantities in braces: "Retry after {retry-after}
// {second|seconds}." A pair of words follows the number before it.
type Template struct {
	Source string
	Parts  []Part
}

// A Part is a Quantity, or else Text, which Plural replaces unless it is empty
// or the number before is 1.
type Part struct {
	Quantity     Quantity
	Text, Plural string
}

var placeholder = regexp.MustCompile(`\{([A-Za-z_-]+)(?:\|([A-Za-z_-]+))?\}`)

// ParseTemplate reads a template. Braces around anything but a word are text.
func ParseTemplate(source string) (Template, error) {
	t, end := Template{Source: source}, 0
	for _, m := range placeholder.FindAllStringSubmatchIndex(source, -1) {
		if m[0] > end {
			t.Parts = append(t.Parts, Part{Text: source[end:m[0]]})
		}
		end = m[1]
		switch word := source[m[2]:m[3]]; {
		case m[4] >= 0:
			t.Parts = append(t.Parts, Part{Text: word, Plural: source[m[4]:m[5]]})
		case slices.Contains(quantities, word):
			t.Parts = append(t.Parts, Part{Quantity: Quantity(word)})
		default:
			return Template{}, fmt.Errorf("holds the unknown quantity {%s}; %s", word, yamlfile.Suggest(word, quantities))
		}
	}
	if end < len(source) {
		t.Parts = append(t.Parts, Part{Text: source[end:]})
	}
	return t, nil
}

var bareWord = regexp.MustCompile(`^[A-Za-z_ -]*$`)

// UnmarshalText reads a header's value: a template, or one quantity without its
// braces.
func (t *Template) UnmarshalText(text []byte) (err error) {
	source := string(text)
	if bareWord.MatchString(source) {
		if !slices.Contains(quantities, source) {
			return fmt.Errorf("is not a quantity; %s", yamlfile.Suggest(source, quantities))
		}
		source = "{" + source + "}"
	}
	*t, err = ParseTemplate(source)
	return err
}

// Has reports whether t states q.
func (t Template) Has(q Quantity) bool {
	return slices.ContainsFunc(t.Parts, func(p Part) bool { return p.Quantity == q })
}

// Sole returns the quantity of a template that is nothing else, or "".
func (t Template) Sole() Quantity {
	if len(t.Parts) == 1 {
		return t.Parts[0].Quantity
	}
	return ""
}
