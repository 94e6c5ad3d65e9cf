// Package replay reads access logs as traffic.
//
// Read gives a Table: one Row of integers for each request, in time order, with
// each distinct caller and route stored once beside them. To run a policy, match
// each pair of a caller and a class of routes once, from Table.Attributes and
// Table.Classes, and decide on the handles from then on.
package replay

import (
	"cmp"
	"iter"
	"strings"
)

// A Table is the requests of one or more logs. It never changes, so any number of
// goroutines may read it at once. Handles count up from 0 in the order that the
// logs first name them.
type Table struct {
	// Callers is indexed by Row.Caller, and Routes by Row.Route.
	Callers []Caller
	Routes  []Route
	// Clients holds addresses or host names, and Keys labels such as "<key 3>".
	// Both are free of secrets, but like paths they may hold any character.
	Clients, Keys []string
	// Files says what became of each log. Show their unreadable lines.
	Files []File

	rows       rows
	attributes [][]attribute // by caller
	// labels stands in for the secrets that attributes holds.
	labels map[attribute]string
	// has holds the attributes that some request has.
	has map[string]bool
	// likely lists, by attribute, the unread columns that seem to hold it.
	likely map[string][]string
	// plans lists the callers on each plan.
	plans map[string][]int32
}

// A Row is one request.
type Row struct {
	// Time is in microseconds since the Unix epoch, and is positive.
	Time          int64
	Caller, Route int32
}

// A Caller is one combination of client, key and other attributes, cost included.
// Several may share a client or a key.
type Caller struct {
	// Client indexes Table.Clients and Key indexes Table.Keys. One may be None.
	Client, Key int32
}

// None is the handle of a client or key that the log does not give.
const None = -1

// A Route is a method in capitals and a decoded path without its query. Either is
// empty if the log does not give it.
type Route struct{ Method, Path string }

func (r Route) String() string { return strings.TrimSpace(r.Method + " " + r.Path) }

// A File is the account of one log.
type File struct {
	Name, Format string
	// Columns names the column that supplied the time, the client and each
	// attribute, where it was first found.
	Columns map[string]string
	// Every line that is not blank is a request, is unreadable, or is skipped as a
	// title, header or comment.
	Requests, Unreadable, Skipped int
	// Problems describes the first few unreadable lines.
	Problems []Problem
	// WholeSeconds says that no time has a fraction, so Options.Spread applies.
	WholeSeconds bool
}

// A Problem is a line that could not be used.
type Problem struct {
	// Line counts from 1. In HAR and other JSON that is not in lines it counts entries.
	Line   int
	Reason string
	// Shape is the start of the line with each letter as x and each digit as 9,
	// since any part of a line that was not understood may be a secret.
	Shape string
}

type attribute struct{ name, value string }

// Len is the number of requests, at least 1.
func (t *Table) Len() int { return t.rows.len }

// Row returns request i in time order. Equal times keep the order of the logs.
func (t *Table) Row(i int) Row { return *t.rows.at(i) }

// All yields the rows in order.
func (t *Table) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for i := range t.rows.len {
			if !yield(t.Row(i)) {
				return
			}
		}
	}
}

// Attributes returns a new map of what the engine may know of a caller, with the
// client as "ip". A secret is replaced by its label, unless the policy needs the
// value itself, as in an override or a cost: so show Clients, Keys and Shown, not these.
func (t *Table) Attributes(caller int32) map[string]string {
	values := make(map[string]string, len(t.attributes[caller]))
	for _, a := range t.attributes[caller] {
		values[a.name] = a.value
	}
	return values
}

// Shown is Attributes with every secret replaced by its label.
func (t *Table) Shown(caller int32) map[string]string {
	values := t.Attributes(caller)
	for name, value := range values {
		values[name] = cmp.Or(t.labels[attribute{name, value}], value)
	}
	return values
}
