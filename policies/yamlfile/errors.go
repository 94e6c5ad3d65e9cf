package yamlfile

import "fmt"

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
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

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
