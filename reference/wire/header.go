package wire

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/limiter"
)

// A Header is one header of a policy, ready to be written and parsed.
type Header struct {
	*policies.Header
	// Name is as the policy spells it, and Key as net/http does.
	Name, Key string
	Notation  Notation

	value []item
	each  []item
	// strict says that RFC 9651 governs its syntax, and rules is how many the policy has.
	strict bool
	rules  int
	waits  bool
	// below and above are what a time shown as 0 may stand for.
	below, above limiter.Time
}

// An item is one member of a list, as in RFC 9651: a head, then parameters.
type item []pattern

// A Statement is what a header, or one item of it, says about one rule.
type Statement struct {
	// Rule is the name that the statement gives, if any.
	Rule string
	// Listed marks an item of a list, which may be about any rule that applies.
	Listed bool
	Claims []Claim
}

// A Claim is one stated number: a count, or for a timed quantity microseconds.
type Claim struct {
	Quantity policies.Quantity
	Value    int64
	Text     string
}

var (
	members    = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|[^,])+`)
	parameters = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|[^;])+`)
)

func split(text string, pieces *regexp.Regexp) []string {
	found := pieces.FindAllString(text, -1)
	for i := range found {
		found[i] = strings.TrimSpace(found[i])
	}
	return found
}

func compileItems(t policies.Template) (items []item) {
	for _, member := range split(t.Source, members) {
		var it item
		for _, piece := range split(member, parameters) {
			part, _ := policies.ParseTemplate(piece) // The whole has parsed, and no quantity holds , or ;.
			it = append(it, compile(part))
		}
		items = append(items, it)
	}
	return items
}

// Due reports whether a response of this kind carries the header.
func (h *Header) Due(on policies.Occasion) bool { return slices.Contains(h.On, on) }

// Waits reports whether the header states when to retry.
func (h *Header) Waits() bool { return h.waits }

// Unrounded is that of the header's notation, worked out beforehand.
func (h *Header) Unrounded(shown limiter.Time) (least, greatest limiter.Time) {
	return shown + h.below, shown + h.above
}

func (h *Header) write(about *Facts, all []Facts) string {
	var items []string
	if about != nil && h.value != nil {
		if h.Accuracy == policies.WholeWindow {
			whole := *about
			whole.Reset, whole.Next, whole.Retry = whole.Now+whole.Period, whole.Now+whole.Period, max(whole.Retry, whole.Now+whole.Period)
			about = &whole
		}
		text := about.render(h.Value, h.Notation)
		if h.each == nil {
			return text
		}
		items = append(items, text)
	}
	for i := 0; h.each != nil && i < len(all); i++ {
		items = append(items, all[i].render(h.Each, h.Notation))
	}
	return strings.Join(items, ", ")
}

// Parse reads the lines of the header in one response. It is lenient: where it
// can tell what was meant it returns that, along with an error that completes a
// sentence about the value. Parameters and members that the policy does not
// mention are ignored.
func (h *Header) Parse(lines []string) ([]Statement, error) {
	if len(lines) == 0 {
		return nil, errors.New("is missing")
	}
	if q := h.Value.Sole(); q != "" && h.each == nil {
		statement, err := h.statement([]capture{{q, strings.TrimSpace(lines[0])}})
		if len(lines) > 1 || errors.Is(err, ErrUnreadable) && h.Notation.Unit != policies.AsHTTPDate && twice.MatchString(lines[0]) {
			return nil, errTwice
		}
		return []Statement{statement}, err
	}
	var problem error
	if h.strict {
		lines, problem = canonical(lines)
	}
	rest := split(strings.Join(lines, ","), members)
	var statements []Statement
	add := func(captures []capture, listed bool) {
		statement, err := h.statement(captures)
		statement.Listed = listed
		statements, problem = append(statements, statement), cmp.Or(problem, err)
	}
	var captures []capture
	for _, it := range h.value {
		i := slices.IndexFunc(rest, func(member string) bool { _, ok := it.match(member); return ok })
		if i < 0 {
			return nil, fmt.Errorf("does not have the form %s", h.Value.Source)
		}
		found, _ := it.match(rest[i])
		captures, rest = append(captures, found...), slices.Delete(rest, i, i+1)
	}
	if h.value != nil {
		add(captures, false)
	}
	seen := map[string]int{}
	for _, member := range rest {
		if seen[member]++; h.each != nil && seen[member] > h.rules {
			return nil, errTwice
		} else if h.each != nil {
			found, ok := h.each[0].match(member)
			if !ok {
				return nil, fmt.Errorf("has an item that is not of the form %s", h.Each.Source)
			}
			add(found, true)
		} else if slices.ContainsFunc(h.value, func(it item) bool { _, ok := it.match(member); return ok }) {
			return nil, errTwice
		}
	}
	if h.each != nil && len(rest) == 0 {
		return nil, fmt.Errorf("has no item of the form %s", h.Each.Source)
	}
	return statements, problem
}

var (
	twice    = regexp.MustCompile(`^\d[^,]*, \d`)
	errTwice = errors.New("is sent more than once")
)

func (it item) match(member string) ([]capture, bool) {
	pieces := split(member, parameters)
	if len(pieces) == 0 || len(it) == 0 {
		return nil, false
	}
	captures, ok := it[0].match(pieces[0])
	for _, parameter := range it[1:] {
		ok = ok && slices.ContainsFunc(pieces[1:], func(piece string) bool {
			found, ok := parameter.match(piece)
			captures = append(captures, found...)
			return ok
		})
	}
	return captures, ok
}

func (h *Header) statement(captures []capture) (s Statement, problem error) {
	for _, c := range captures {
		var value int64
		var err error
		switch {
		case c.quantity == policies.QRule:
			s.Rule = c.text
			continue
		case c.quantity.Timed():
			at, e := h.Notation.Read(c.text)
			value, err = int64(at), e
		case c.quantity.Numeric():
			count, e := readNumber(c.text, false)
			value, err = int64(max(min(count, 1<<60), -1<<60)), e
		default:
			continue
		}
		if !errors.Is(err, ErrUnreadable) {
			s.Claims = append(s.Claims, Claim{c.quantity, value, c.text})
		}
		problem = cmp.Or(problem, err)
	}
	return s, problem
}
