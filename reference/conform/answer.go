package conform

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// An answer is what has been read from one set of response headers. Under load,
// responses that are alike share one set.
type answer struct {
	// header is kept so that its address is not used again.
	header map[string][]string
	cached bool
	// The rest is filled in once read is set.
	read   bool
	fields []answerField // by header
	// capacity is the one that is stated, or -1.
	capacity    int64
	contentType string
	// comparisons holds, by rule, how the last body to come with these headers compared.
	comparisons []comparison
}

type answerField struct {
	lines   []string
	*parsed // nil until it is needed
}

type parsed struct {
	statements []wire.Statement
	err        error
}

// answers holds the latest answers, by the address of their headers.
type answers [256]answer

func (all *answers) find(header map[string][]string) *answer {
	const mapSize = 48
	at := reflect.ValueOf(header).Pointer()
	a := &all[at/mapSize%uintptr(len(all))]
	if reflect.ValueOf(a.header).Pointer() != at {
		a.header, a.cached, a.read = header, cached(header), false
	}
	return a
}

// answerOf reads the headers of x. The result lasts until the next exchange is looked at.
func (c *compiled) answerOf(x *evidence.Exchange) *answer {
	a := c.answers.find(x.Header)
	if a.read {
		return a
	}
	a.read, a.fields, a.capacity, a.contentType = true, a.fields[:0], -1, strings.Join(x.Header["Content-Type"], ", ")
	a.comparisons = slices.Grow(a.comparisons[:0], len(c.format.Rejections))[:len(c.format.Rejections)]
	clear(a.comparisons)
	for _, h := range c.format.Headers {
		a.fields = append(a.fields, answerField{lines: x.Header[h.Key]})
	}
	if i := c.limitHeader; i >= 0 && len(a.fields[i].lines) > 0 {
		if n, err := strconv.ParseInt(a.fields[i].lines[0], 10, 64); err == nil {
			a.capacity = n
		}
	}
	return a
}

// parse returns what one header of an answer says.
func (c *compiled) parse(a *answer, header int) ([]wire.Statement, error) {
	f := &a.fields[header]
	if f.parsed == nil {
		c.key = appendTexts(c.key[:0], f.lines...)
		f.parsed = c.parsed[header].get(c.key, func() *parsed {
			statements, err := c.format.Headers[header].Parse(f.lines)
			return &parsed{statements, err}
		})
	}
	return f.statements, f.err
}
