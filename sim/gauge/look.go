package gauge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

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

var word = regexp.MustCompile(`[\w-]+`)

func outlineOf(f *wire.Format, x *evidence.Exchange) outline {
	const mostWords, longest = 12, 14
	media, _, _ := strings.Cut(strings.Join(x.Header["Content-Type"], ""), ";")
	body := x.Body[:min(len(x.Body), 512)]
	if len(x.Path) > 1 {
		body = strings.ReplaceAll(body, x.Path, "")
	}
	// Numbers and identifiers change from one response to the next.
	words := slices.DeleteFunc(word.FindAllString(body, 4*mostWords), func(w string) bool { return len(w) > longest || strings.ContainsAny(w, "0123456789") })
	_, waits := conform.Promised(f, x)
	return outline{x.Status, media, strings.Join(words[:min(len(words), mostWords)], " "), waits}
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

// likelier puts first the look that is more likely the limiter's. A backend fails
// later, as a rule, and is further away.
func likelier(a, b *look) int {
	if a.fit == b.fit && (a.first-b.first).Duration().Abs() > settling.Duration() && a.quickest < 2*b.quickest && b.quickest < 2*a.quickest {
		return cmp.Compare(a.first, b.first)
	}
	return cmp.Or(cmp.Compare(b.fit, a.fit), cmp.Compare(a.quickest, b.quickest))
}
