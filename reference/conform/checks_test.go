package conform_test

import (
	"os"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/wire"
)

func TestEachCheckHasARowInTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range conform.Checks(&wire.Format{Headers: []*wire.Header{{Name: "NAME"}}}) {
		if !strings.Contains(string(page), "\n| `"+name+"` |") {
			t.Errorf("docs/checks.md has no row for %s", name)
		}
	}
}
