package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// The files in testdata are as users have saved them. Add to them; never write them
// again to make this pass.
func savedResults(t *testing.T) map[string][]byte {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no saved results")
	}
	all := map[string][]byte{}
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(path)] = saved
	}
	return all
}

func TestSavedResultsStillOpen(t *testing.T) {
	for name, saved := range savedResults(t) {
		t.Run(name, func(t *testing.T) {
			r, err := Read(bytes.NewReader(saved))
			if err != nil {
				t.Fatal(err)
			}
			wantSound(t, r)
			wantAll(t, render(t, Terminal, r), prose(r.Summary))
			var before, after any
			if json.Unmarshal(saved, &before) != nil || json.Unmarshal([]byte(render(t, JSON, r)), &after) != nil {
				t.Fatal("the result is not JSON")
			}
			wantKept(t, "", before, after)
		})
	}
}

// wantKept checks that every value before is still there after. Fields may be added.
func wantKept(t *testing.T, path string, before, after any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			wantKept(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			t.Fatalf("%s had %d items, and has %d", path, len(before), len(items))
		}
		for i := range before {
			wantKept(t, fmt.Sprint(path, ".", i), before[i], items[i])
		}
	default:
		if before != after {
			t.Errorf("%s was %v, and is %v", path, before, after)
		}
	}
}
