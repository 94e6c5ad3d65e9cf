package replay

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Options says how to read logs. The zero value suits most.
type Options struct {
	// Columns maps time, date, client, method, path, cost or an attribute of the
	// policy to a column: its name, its number from 1, a dotted path in JSON, or
	// ?NAME for a query parameter. It is the flag --column NAME=COLUMN.
	Columns map[string]string
	// Zone is that of times that state none; UTC if nil. It is --time-zone.
	Zone *time.Location
	// Dates is how to read 03/04/2026; as the file shows if empty. It is --dates.
	Dates DateOrder
	// Spread moves the requests of a file that has only whole seconds to random
	// instants within their seconds, drawn from Seed. It is --spread.
	Spread bool
	Seed   uint64
	// Stdin is read for the name "-".
	Stdin io.Reader
}

// A DateOrder says which number of a date such as 03/04/2026 is the day.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

// Choices implements yamlfile.Enum.
func (DateOrder) Choices() []string { return yamlfile.Choices(DayFirst, MonthFirst) }

// The fields that every request has a place for, by position. Attributes follow.
const (
	timeField = iota
	dateField
	methodField
	pathField
	forwardedField
	clientField
	keyField
)

// A field is something to learn from each line.
type field struct {
	name string
	// columns lists where to look, best first; mapped says that the user chose.
	columns []string
	mapped  bool
	cost    bool
}

// fieldsFor lists what p can use of a log, and where to look for each.
func fieldsFor(p *policies.Policy, mapping map[string]string) ([]field, error) {
	fields := []field{{name: "time"}, {name: "date"}, {name: policies.AttrMethod}, {name: policies.AttrPath}, {name: "forwarded"}, {name: "client"}}
	for _, name := range p.AttributeNames() { // The key comes first.
		if name != policies.AttrIP && name != policies.AttrMethod && name != policies.AttrPath {
			fields = append(fields, field{name: name})
		}
	}
	if p.Idempotency != nil {
		fields = append(fields, field{name: policies.AttrIdempotencyKey})
	}
	for i := range fields {
		f := &fields[i]
		f.cost = slices.ContainsFunc(p.Rules, func(r *policies.Rule) bool { return r.Cost.Attribute == f.name })
		f.columns = usualColumns(p, f)
	}
	for _, name := range slices.Sorted(maps.Keys(mapping)) {
		if err := mapField(fields, name, strings.TrimSpace(mapping[name])); err != nil {
			return nil, fmt.Errorf("--column %s: %w", name, err)
		}
	}
	if fields[clientField].mapped && !fields[forwardedField].mapped {
		fields[forwardedField].columns = nil
	}
	return fields, nil
}

func mapField(fields []field, name, column string) error {
	if fold(column) == "" {
		return errors.New("names no column; write NAME=COLUMN, such as key=api_key")
	}
	known, found := []string{"cost"}, false
	for i := range fields {
		f := &fields[i]
		known = append(known, f.name)
		if strings.EqualFold(name, f.name) || f.cost && strings.EqualFold(name, "cost") || i == clientField && strings.EqualFold(name, policies.AttrIP) {
			f.columns, f.mapped, found = []string{column}, true, true
		}
	}
	switch {
	case found:
		return nil
	case strings.EqualFold(name, "cost"):
		return errors.New("no rule takes its cost from an attribute; declare one under attributes, and name it as the rule's cost")
	}
	return errors.New("is not a part of a request or an attribute of the policy; " + yamlfile.Suggest(name, known))
}
