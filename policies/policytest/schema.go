package policytest

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Schema checks that the file at path is the JSON Schema of F, having written it
// first if UPDATE_SCHEMAS is set. The schema must accept each good file, and not
// the bad one.
func Schema[F any](t *testing.T, path, title string, good [][]byte, bad string) {
	t.Helper()
	want, err := yamlfile.Schema[F](title)
	must(t, err)
	if os.Getenv("UPDATE_SCHEMAS") != "" {
		must(t, os.WriteFile(path, want, 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is out of date; run this test with UPDATE_SCHEMAS=1", path)
	}
	var schema jsonschema.Schema
	must(t, json.Unmarshal(got, &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	for _, text := range good {
		if err := resolved.Validate(asJSON(t, text)); err != nil {
			t.Errorf("%.60q: %v", text, err)
		}
	}
	if resolved.Validate(asJSON(t, []byte(bad))) == nil {
		t.Errorf("%q was accepted", bad)
	}
}

// Texts returns the files of a library.
func Texts(t T, library yamlfile.Library) (texts [][]byte) {
	t.Helper()
	for _, name := range library.Names() {
		source, err := library.Open(name, "")
		must(t, err)
		texts = append(texts, source.Data)
	}
	return texts
}

// asJSON returns a document as an editor sees it, where a timestamp is a string.
func asJSON(t T, text []byte) (document any) {
	t.Helper()
	must(t, yaml.Unmarshal(text, &document))
	data, err := json.Marshal(document)
	must(t, err)
	must(t, json.Unmarshal(data, &document))
	return document
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
