package yamlfile

import (
	"cmp"
	"encoding"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// An Enum is a string type with a closed set of values. Letter case is free.
type Enum interface{ Choices() []string }

// Choices returns what the method of an Enum with these values does.
func Choices[T ~string](values ...T) []string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	return words
}

// A Shorthand is a struct that may be written as the value of one field alone.
type Shorthand interface{ ShortField() string }

var nodeType = reflect.TypeFor[*Node]()

// Decode fills the struct that out points to, as far as it can, and returns the faults.
//
// A field is read if it has a `yaml` tag. Its `need` tag makes it required and
// gives an example. Unknown keys are errors. One value stands for a list of
// one. A *Node field takes any value. A scalar type may implement
// encoding.TextUnmarshaler; its error completes a sentence that begins with the
// quoted value, and ends with a remedy.
func (n *Node) Decode(out any) error { return n.decode(reflect.ValueOf(out).Elem()) }

func (n *Node) decode(v reflect.Value) error {
	if v.Type() == nodeType {
		v.Set(reflect.ValueOf(n))
		return nil
	}
	if _, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		return n.decodeScalar(v)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return n.decode(v.Elem())
	case reflect.Struct:
		return n.decodeStruct(v)
	case reflect.Slice:
		return n.decodeList(v)
	case reflect.Map:
		return n.decodeMap(v)
	default:
		return n.decodeScalar(v)
	}
}

func (n *Node) decodeStruct(v reflect.Value) error {
	fields := fieldsOf(v.Type())
	members := n.Children
	if short, ok := reflect.TypeAssert[Shorthand](v); ok && n.Kind == Scalar {
		return n.decode(v.FieldByIndex(fields.find(short.ShortField()).Index))
	} else if n.Kind != Map {
		return n.Invalid("is not a map; write key: value pairs from: %s", strings.Join(fields.keys(), ", "))
	}
	var faults Faults
	misspelt := false // An unknown key may be the one that is missing.
	for i := 0; i < len(members) && !faults.Enough(); i++ {
		if f := fields.find(members[i].Key); f != nil {
			faults.Add(members[i].decode(v.FieldByIndex(f.Index)))
		} else {
			misspelt = true
			faults.Add(members[i].errUnknown(v, fields))
		}
	}
	for _, f := range fields {
		if example, needed := f.Tag.Lookup("need"); needed && !misspelt && n.Get(f.key) == nil {
			faults.Add(n.Errorf("%q is missing; add a line such as %s: %s", f.key, f.key, example))
		}
	}
	return faults.Err()
}

// An Adviser is a struct that has remedies for some keys that people give it and it lacks.
type Adviser interface{ Advice(key string) string }

func (n *Node) errUnknown(in reflect.Value, known fields) error {
	var advice string
	if adviser, ok := reflect.TypeAssert[Adviser](in); ok {
		advice = adviser.Advice(n.Key)
	}
	return n.KeyPlace.Errorf("unknown key %s; %s", n.QuoteKey(), cmp.Or(advice, Suggest(n.Key, known.keys())))
}

func (n *Node) decodeList(v reflect.Value) error {
	items := n.Items()
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	var faults Faults
	for i, item := range items {
		if item.Kind != Map {
			item.Key = n.Key // So that an error about an item names its list.
		}
		if faults.Add(item.decode(v.Index(i))); faults.Enough() {
			break
		}
	}
	return faults.Err()
}

func (n *Node) decodeMap(v reflect.Value) error {
	if n.Kind != Map {
		return n.Invalid("is not a map; write name: value pairs")
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Children)))
	var faults Faults
	for _, member := range n.Children {
		value, shown := reflect.New(v.Type().Elem()).Elem(), member
		if member.Secret { // The key is free text, and may be a secret that lacks its colon.
			shown = member.Clone()
			shown.Key = n.Key
		}
		if faults.Add(shown.decode(value)); faults.Enough() {
			break
		}
		v.SetMapIndex(reflect.ValueOf(member.Key).Convert(v.Type().Key()), value)
	}
	return faults.Err()
}

func (n *Node) decodeScalar(v reflect.Value) error {
	switch n.Kind {
	case Null:
		return n.Errorf("the value is missing; write one, or remove the key")
	case Map:
		return n.Invalid("stands where one value belongs; write one value, in quotes if it begins with {")
	case List:
		return n.Invalid("stands where one value belongs; write one value")
	default:
		if err := setScalar(v, n.Text); err != nil {
			return n.Invalid("%w", err)
		}
		return nil
	}
}

func setScalar(v reflect.Value, text string) error {
	if u, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		return u.UnmarshalText([]byte(strings.TrimSpace(text)))
	}
	if enum, ok := reflect.TypeAssert[Enum](v); ok {
		word := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(text)))
		if !slices.Contains(enum.Choices(), word) {
			return errors.New("is not known; " + Suggest(word, enum.Choices()))
		}
		text = word
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		value, known := map[string]bool{"true": true, "yes": true, "false": false, "no": false}[strings.ToLower(text)]
		if !known {
			return errors.New("is not a truth value; write true or false")
		}
		v.SetBool(value)
	default:
		whole, err := ParseWhole(text)
		if err != nil {
			return err
		}
		v.SetInt(whole)
	}
	return nil
}

type field struct {
	reflect.StructField
	key string
}

type fields []field

var fieldCache sync.Map // reflect.Type to fields

func fieldsOf(t reflect.Type) fields {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(fields)
	}
	var all fields
	for _, f := range reflect.VisibleFields(t) {
		if key, ok := f.Tag.Lookup("yaml"); ok {
			all = append(all, field{f, key})
		}
	}
	fieldCache.Store(t, all)
	return all
}

func (fs fields) find(key string) *field {
	if i := slices.IndexFunc(fs, func(f field) bool { return f.key == key }); i >= 0 {
		return &fs[i]
	}
	return nil
}

func (fs fields) keys() []string {
	keys := make([]string, len(fs))
	for i, f := range fs {
		keys[i] = f.key
	}
	return keys
}

// Keys lists the keys that a file may give for the struct type T.
func Keys[T any]() []string { return fieldsOf(reflect.TypeFor[T]()).keys() }
