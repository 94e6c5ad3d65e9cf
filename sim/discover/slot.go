package discover

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/wire"
)

// A slot is one number or time in a header.
type slot struct {
	// label is the name that it goes by: its parameter's, or else the header's.
	label string
	// values is by exchange, and empty where the header was not sent.
	values []string
	// example is the value with the most digits after the point.
	example string
}

// hole stands for a slot in a template. No header can hold it.
const hole = "\x00"

var (
	// token finds a parameter that says nothing of a limit, a name, or a number with
	// the name of its parameter.
	token    = regexp.MustCompile(`;\s*[\w-]+=[^\d;,][^;,]*|"[^"]*"|(?:([A-Za-z][\w-]*)=)?(-?\d+(?:\.\d+)?)`)
	numbers  = regexp.MustCompile(`^(?:[\s,;/]|[A-Za-z][\w-]*=|"\{any\}"|\x00)*$`)
	listItem = regexp.MustCompile(`;\s*(?:w|r)=`)
	fraction = regexp.MustCompile(`\.(\d+)`)
)

func reads(unit policies.Unit, text string) bool {
	_, err := wire.Notation{Unit: unit, Decimals: 1}.Read(text)
	return !errors.Is(err, wire.ErrUnreadable)
}

// unitsOf lists the units that a value can be in, the likeliest first.
func unitsOf(text string) []policies.Unit {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		switch {
		case n > 1e11:
			return []policies.Unit{policies.AsEpochMilliseconds}
		case n > 5e8:
			return []policies.Unit{policies.AsEpoch}
		}
		return []policies.Unit{policies.AsSeconds, policies.AsMilliseconds}
	}
	return slices.DeleteFunc([]policies.Unit{policies.AsDuration, policies.AsHTTPDate, policies.AsRFC3339}, func(u policies.Unit) bool { return !reads(u, text) })
}

// add takes in what the header said in exchange i of n.
func (s *sample) add(i, n int, text string) {
	template, labels, values := hole, []string{s.key}, []string{text}
	if len(unitsOf(text)) == 0 {
		labels, values = nil, nil
		template = token.ReplaceAllStringFunc(text, func(found string) string {
			parts := token.FindStringSubmatch(found)
			if parts[2] == "" {
				return map[byte]string{'"': `"{any}"`}[found[0]]
			}
			labels, values = append(labels, parts[1]), append(values, parts[2])
			return strings.TrimSuffix(found, parts[2]) + hole
		})
	}
	const mostSlots = 8
	if !numbers.MatchString(template) || len(values) > mostSlots {
		values = nil
	}
	if s.items = max(s.items, len(listItem.FindAllString(text, -1))); s.slots == nil {
		s.template = template
		for j := range values {
			s.slots = append(s.slots, slot{label: strings.ToLower(labels[j]), values: make([]string, n), example: values[j]})
		}
	}
	if template != s.template || len(values) != len(s.slots) {
		s.fault = "changes its form"
		return
	}
	for j, value := range values {
		if s.slots[j].values[i] = value; decimals(value) > decimals(s.slots[j].example) {
			s.slots[j].example = value
		}
	}
}

func decimals(text string) int64 { return int64(max(len(fraction.FindString(text))-1, 0)) }

// names lists what a label may mean, the likeliest first. The first row that
// matches counts. A name narrows the choice, and behaviour makes it.
var names = []struct {
	pattern    *regexp.Regexp
	quantities []policies.Quantity
}{
	{regexp.MustCompile(`retry`), []policies.Quantity{policies.QRetryAfter, policies.QNext, policies.QReset}},
	{regexp.MustCompile(`reset|^t$`), []policies.Quantity{policies.QReset, policies.QNext}},
	{regexp.MustCompile(`remain|^r$`), []policies.Quantity{policies.QRemaining}},
	{regexp.MustCompile(`used|observed`), []policies.Quantity{policies.QUsed}},
	{regexp.MustCompile(`window|period|interval|^w$`), []policies.Quantity{policies.QWindow}},
	{regexp.MustCompile(`(^|-|limit)limit($|-\w+$)|burst|capacity|^q$`), []policies.Quantity{policies.QLimit, policies.QRate}},
	{regexp.MustCompile(``), []policies.Quantity{
		policies.QLimit, policies.QRemaining, policies.QUsed, policies.QRate, policies.QWindow, policies.QReset, policies.QNext,
	}},
}

func (sl slot) quantities() []policies.Quantity {
	for _, name := range names {
		if name.pattern.MatchString(sl.label) {
			return name.quantities
		}
	}
	return nil
}

// meanings lists what the slot may be, as a header of its own, the likeliest first.
func (sl slot) meanings(on []policies.Occasion) (meanings []policies.Header) {
	add := func(q policies.Quantity, unit policies.Unit, round policies.Rounding, accuracy policies.Accuracy) {
		m := policies.Header{As: unit, Round: round, Accuracy: accuracy, On: on}
		if m.Value, _ = policies.ParseTemplate("{" + string(q) + "}"); q.Timed() && unit != policies.AsDuration {
			m.Decimals = min(decimals(sl.example), 6)
		}
		meanings = append(meanings, m)
	}
	quantities := sl.quantities()
	for _, q := range quantities {
		if !q.Timed() {
			add(q, policies.AsSeconds, policies.RoundUp, policies.Exact)
		}
	}
	timed := slices.DeleteFunc(slices.Clone(quantities), func(q policies.Quantity) bool { return !q.Timed() })
	if len(timed) == 0 || len(unitsOf(sl.example)) == 0 {
		return meanings
	}
	for _, unit := range unitsOf(sl.example) {
		for _, round := range []policies.Rounding{policies.RoundUp, policies.RoundDown, policies.RoundNearest} {
			for i, q := range timed {
				if i == 0 || round != policies.RoundNearest && unit != policies.AsMilliseconds {
					add(q, unit, round, policies.Exact)
				}
			}
		}
	}
	for _, accuracy := range []policies.Accuracy{policies.WholeWindow, policies.AtLeast} {
		add(timed[0], unitsOf(sl.example)[0], policies.RoundUp, accuracy)
	}
	return meanings
}

// statedNumbers lists the whole numbers that some header never changes, by what
// they most likely are.
func statedNumbers(samples []*sample) map[policies.Quantity][]int64 {
	stated := map[policies.Quantity][]int64{}
	for _, s := range samples {
		for _, sl := range s.slots {
			varies := slices.ContainsFunc(sl.values, func(value string) bool { return cmp.Or(value, sl.example) != sl.example })
			if n, err := strconv.ParseInt(sl.example, 10, 64); err == nil && !varies {
				likeliest := sl.quantities()[0]
				stated[likeliest] = append(stated[likeliest], n)
			}
		}
	}
	return stated
}
