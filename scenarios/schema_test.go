package scenarios

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

var update = flag.Bool("update", false, "rewrite the schema in docs/schemas")

const schemaPath = "../docs/schemas/scenario.json"

func TestSchemaIsCurrent(t *testing.T) {
	want, err := yamlfile.Schema[Scenario]("limitrig scenario")
	check(t, err)
	if *update {
		check(t, os.WriteFile(schemaPath, want, 0o644))
	}
	got, err := os.ReadFile(schemaPath)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is out of date; run go test ./scenarios -update", schemaPath)
	}
}

func TestSchemaAcceptsTheBuiltins(t *testing.T) {
	data, err := os.ReadFile(schemaPath)
	check(t, err)
	var schema jsonschema.Schema
	check(t, json.Unmarshal(data, &schema))
	resolved, err := schema.Resolve(nil)
	check(t, err)
	validate := func(text []byte) error {
		var document any
		check(t, yaml.Unmarshal(text, &document))
		data, err := json.Marshal(document) // Turns a timestamp into the string that an editor sees.
		check(t, err)
		check(t, json.Unmarshal(data, &document))
		return resolved.Validate(document)
	}
	for _, name := range Library.Names() {
		source, err := Library.Open(name, "")
		check(t, err)
		if err := validate(source.Data); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if validate([]byte("traffic: [{rates: 1/s}]")) == nil {
		t.Error("an unknown key was accepted")
	}
}
