package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Place is where a value was written. Line is 0 for one given on the command
// line, and File then holds the argument.
type Place struct {
	File         string
	Line, Column int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns an error at p. By habit the message names the value, then the
// fault, and after a semicolon the remedy.
func (p Place) Errorf(format string, args ...any) error {
	return placed{p, fmt.Errorf(format, args...)}
}

type placed struct {
	at    Place
	cause error
}

func (e placed) Error() string { return fmt.Sprint(e.at, ": ", e.cause) }
func (e placed) Unwrap() error { return e.cause }

// Errorf returns an error at n, led by its key.
func (n *Node) Errorf(format string, args ...any) error {
	if n.Key == "" {
		return n.Place.Errorf(format, args...)
	}
	return n.Place.Errorf("%s: %w", n.Key, fmt.Errorf(format, args...))
}

// Invalid returns an error at n that leads with its key and its value.
func (n *Node) Invalid(format string, args ...any) error {
	return n.Errorf("%s %w", n.describe(), fmt.Errorf(format, args...))
}

// Faults are errors that do not depend on each other. The zero value holds none.
type Faults struct {
	all []error
	// seen also counts those that an alias repeats.
	seen int
}

// The most faults that are shown, and that are kept to choose them from.
const maxFaults, maxKept = 10, 50

// Add takes in the errors that are not nil.
func (f *Faults) Add(errs ...error) {
	for _, err := range errs {
		if several, ok := err.(*joined); ok { //nolint:errorlint // One that is wrapped has become part of another message.
			f.Add(several.all...)
		} else if err != nil {
			f.keep(err)
		}
	}
}

func (f *Faults) keep(err error) {
	if f.seen++; f.seen <= maxKept && !slices.ContainsFunc(f.all, func(other error) bool { return other.Error() == err.Error() }) {
		f.all = append(f.all, err)
	}
}

// Enough reports whether it is time to stop looking for more.
func (f *Faults) Enough() bool { return f.seen > maxFaults }

// Err returns nil, or an error with a line for each fault, in the order of each file.
func (f *Faults) Err() error {
	if f.all == nil {
		return nil
	}
	slices.SortStableFunc(f.all, func(a, b error) int {
		x, _ := errors.AsType[placed](a)
		y, _ := errors.AsType[placed](b)
		return cmp.Or(cmp.Compare(x.at.File, y.at.File), cmp.Compare(x.at.Line, y.at.Line), cmp.Compare(x.at.Column, y.at.Column))
	})
	return &joined{f.all}
}

// Join is Faults.Err for these errors.
func Join(errs ...error) error {
	var f Faults
	f.Add(errs...)
	return f.Err()
}

type joined struct{ all []error }

func (j *joined) Error() string {
	var lines []string
	for _, err := range j.all[:min(len(j.all), maxFaults)] {
		lines = append(lines, err.Error())
	}
	if len(j.all) > maxFaults {
		lines = append(lines, "There are more faults; mend these first.")
	}
	return strings.Join(lines, "\n")
}

func (j *joined) Unwrap() []error { return j.all }
