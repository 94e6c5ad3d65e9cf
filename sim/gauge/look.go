package gauge

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A look is the refusals with a status of 500 or more that seem to have one author.
// A limiter may refuse with 503, and so may a backend that fails.
type look struct {
	outline
	fit   fit
	first evidence.Micros
	// due counts those that came when some rule had cause to refuse, and slow those
	// that took as long as an admission.
	count, due, slow int64
	quickest         evidence.Micros
	// judged says that some were taken for the limiter's.
	judged bool
}

// An outline is what stays the same in one author's responses.
type outline struct {
	status       int
	media, words string
	waits        bool
}

// A fit is how much of a look the policy states.
type fit int

const (
	unstated fit = iota
	headersFit
	bodyFits
)

func outlineOf(f *wire.Format, x *evidence.Exchange) outline {
	media, _, _ := strings.Cut(strings.Join(x.Header["Content-Type"], ""), ";")
	_, waits := conform.Promised(f, x)
	return outline{x.Status, media, firstWords(x), waits}
}

// firstWords leaves out the path, numbers and identifiers, which change from one body to the next.
func firstWords(x *evidence.Exchange) string {
	const enough, longest = 80, 14
	body, words := x.Body[:min(len(x.Body), 512)], make([]byte, 0, enough+longest+1)
	if len(x.Path) > 1 {
		body = strings.ReplaceAll(body, x.Path, "")
	}
	for word := range strings.FieldsFuncSeq(body, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }) {
		if len(words) >= enough {
			break
		}
		if len(word) <= longest && !strings.ContainsFunc(word, unicode.IsDigit) {
			words = append(append(words, word...), ' ')
		}
	}
	return string(words)
}

// like lets a response without a body be of any look that its headers fit.
func (o outline) like(other outline) bool {
	if o.words == "" || other.words == "" {
		other.words = o.words
	}
	return o == other
}

func fitOf(f *wire.Format, x *evidence.Exchange, o outline) (best fit) {
	waits := slices.ContainsFunc(f.Headers, (*wire.Header).Waits)
	for _, r := range f.Rejections {
		switch {
		case int(r.Status) != o.status || r.CompareType(o.media) != nil:
		case r.Body != nil && x.Body != "" && r.CompareBody(x.Body, nil) == nil:
			return bodyFits
		case r.Body != nil && x.Body != "", waits && !o.waits:
		case waits || r.ContentType != "":
			best = headersFit
		}
	}
	return best
}

// credible reports that the policy states the look, or accounts for most of it.
func (l *look) credible() bool { return l.fit > unstated || 2*l.due >= l.count }

// akin reports looks that differ only in their words, as one limiter's may.
func (l *look) akin(other *look) bool {
	return l.media == other.media && l.waits == other.waits && l.fit == other.fit && !clearlyLonger(l.quickest, other.quickest)
}

func clearlyLonger(a, b evidence.Micros) bool { return a-b > max(b, evidence.Second/100) }

// likelier puts first the look that is more likely the limiter's. A backend fails
// later, as a rule, and is further away.
func likelier(a, b *look) int {
	if a.fit == b.fit && (a.first-b.first).Duration().Abs() > settling.Duration() && a.quickest < 2*b.quickest && b.quickest < 2*a.quickest {
		return cmp.Compare(a.first, b.first)
	}
	return cmp.Or(cmp.Compare(b.fit, a.fit), cmp.Compare(a.quickest, b.quickest))
}
