package replay

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

// value returns a field from the first of its sources that has it.
func (b *block) value(field int, line string) (value string, secret bool) {
	sources := b.inner.sources[field]
	for i := range sources {
		if value := sources[i].read(line, b.cells); value != "" {
			b.note(field, &sources[i])
			return value, sources[i].secret
		}
	}
	return "", false
}

func (b *block) note(field int, s *source) {
	if b.found[field] == "" {
		b.found[field] = s.column
	}
}

func (b *block) readTime(line string) (at stamp, reason string) {
	reason = "it has no time; if the log does, name it with --column time=COLUMN"
	sources, tried := b.inner.sources[timeField], false
	for i := range sources {
		text := sources[i].read(line, b.cells)
		if text == "" {
			continue
		}
		if len(text) > 2 && (text[1] == ':' || text[2] == ':') {
			date, _ := b.value(dateField, line)
			text = date + " " + text
		}
		if at, ok := b.clock.read(text); ok {
			b.note(timeField, &sources[i])
			return at, ""
		}
		if !tried && len(b.problems) < shownProblems {
			reason = fmt.Sprintf("its time, shaped %q, is not a date and time of day; write it as 2026-03-04T10:05:00Z or in seconds since 1970, "+
				"or give --time-zone for a zone's abbreviation", shape(text))
		}
		tried = true
	}
	return stamp{}, reason
}

func (b *block) readClient(line string) (client string, secret bool) {
	position := policies.Hop(1)
	if forwarded := b.policy.Identify.IP; forwarded != nil {
		position = forwarded.Hop
	}
	for i, s := range b.inner.sources[forwardedField] {
		if client = plainClient(position.In(s.read(line, b.cells)), false); client != "" {
			if _, err := netip.ParseAddr(client); err == nil {
				b.note(clientField, &b.inner.sources[forwardedField][i])
				return client, false
			}
		}
	}
	if client, secret = b.value(clientField, line); secret {
		return client, true
	}
	if strings.IndexByte(client, ',') >= 0 && strings.ContainsAny(client, ".:") {
		client = cmp.Or(position.In(client), policies.Hop(1).In(client))
	}
	return plainClient(client, b.inner.ported), false
}

// addCaller appends the client and each attribute that the line has.
func (b *block) addCaller(line string) (key, reason string) {
	client, secret := b.readClient(line)
	b.addValue(clientField, client, secret)
	for i := keyField; i < len(b.fields); i++ {
		if b.inner.sources[i] == nil {
			continue
		}
		value, secret := b.value(i, line)
		if i == keyField {
			value = bareKey(value, b.policy.Identify.Key)
			key, secret = value, true
		}
		if b.fields[i].cost && value != "" {
			if !isCost(value) {
				return "", "its " + b.fields[i].name + " is not a number; write digits alone, or name the right column with --column cost=COLUMN"
			}
			if b.inner.delimiter == ';' {
				b.notePoint(value)
			}
		}
		b.addValue(i, value, secret)
	}
	if client == "" && key == "" {
		return "", "it has no client; if the log does, name it with --column client=COLUMN"
	}
	return key, ""
}

func isCost(text string) bool {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return n >= 0
	}
	_, ok := policies.ParseCost(text)
	return ok
}

// addValue appends a field's number and secrecy, its length and its text.
func (b *block) addValue(field int, value string, secret bool) {
	if value == "" {
		return
	}
	tag := uint64(field) * 2
	if secret {
		tag++
	}
	b.names = append(binary.AppendUvarint(binary.AppendUvarint(b.names, tag), uint64(len(value))), value...)
}

// addRoute appends the method, a space and the path.
func (b *block) addRoute(line, key string) {
	const shortestSecret = 8 // A shorter key would match innocent parts of paths.
	target, _ := b.value(pathField, line)
	method, path := splitTarget(target)
	switch own, _ := b.value(methodField, line); {
	case own != "" && isMethod(own):
		method = own
	case method == "" && len(own) < shortestSecret && !strings.Contains(own, " "):
		method = own // So that a warning can show it.
	}
	if len(key) >= shortestSecret {
		path = strings.ReplaceAll(path, key, "{key}")
	}
	b.names = append(append(append(b.names, strings.ToUpper(method)...), ' '), path...)
}
