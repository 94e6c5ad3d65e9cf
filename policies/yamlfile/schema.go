package yamlfile

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Not         *schema            `json:"not,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Additional  *schema            `json:"additionalProperties,omitempty"`
	removable   bool
}

// Schema returns a JSON Schema for the files that Decode reads into T, with the
// `doc` tags as descriptions. It requires no key, since a file that extends
// another may leave out any.
func Schema[T any](title string) ([]byte, error) {
	s := schemaOf(reflect.TypeFor[T]())
	if s.Properties["extends"] != nil {
		s.allowNull(2)
	}
	s.Dialect, s.Title = "https://json-schema.org/draft/2020-12/schema", title
	data, err := json.MarshalIndent(s, "", "  ")
	return append(data, '\n'), err
}

// allowNull lets the members of s be null, which removes an inherited value, down
// to the depth at which files are merged.
func (s *schema) allowNull(depth int) {
	if s == nil || depth == 0 {
		return
	}
	for _, form := range append(s.AnyOf, s.Items) {
		form.allowNull(depth)
	}
	for _, member := range append(slices.Collect(maps.Values(s.Properties)), s.Additional) {
		if member == nil || member.Not != nil || member.removable {
			continue
		}
		member.allowNull(depth - 1)
		given := *member
		given.Description = ""
		*member = schema{Description: member.Description, AnyOf: []*schema{&given, {Type: []string{"null"}}}, removable: true}
	}
}

func schemaOf(t reflect.Type) *schema {
	if t == nodeType {
		return &schema{}
	}
	switch zero := reflect.New(t).Interface().(type) {
	case encoding.TextUnmarshaler:
		return &schema{Type: []string{"string", "number"}}
	case Enum:
		return &schema{Enum: zero.Choices()}
	case Shorthand:
		short := fieldsOf(t).find(zero.ShortField())
		return &schema{AnyOf: []*schema{schemaOf(short.Type), structSchema(t)}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return structSchema(t)
	case reflect.Slice:
		item := schemaOf(t.Elem())
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
	case reflect.Map:
		return &schema{Type: []string{"object"}, Additional: schemaOf(t.Elem())}
	case reflect.String:
		return &schema{Type: []string{"string", "number", "boolean"}}
	case reflect.Bool:
		return &schema{Type: []string{"boolean"}}
	default:
		return &schema{Type: []string{"integer"}}
	}
}

func structSchema(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Additional: &schema{Not: &schema{}}}
	for _, f := range fieldsOf(t) {
		s.Properties[f.key] = schemaOf(f.Type)
		s.Properties[f.key].Description = f.Tag.Get("doc")
	}
	return s
}
