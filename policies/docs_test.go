package policies_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

func manual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// examples returns the policies and the identities files that the manual shows.
func examples(t *testing.T) (policyFiles, identityFiles [][]byte) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		if strings.HasPrefix(block[1], "identities:") {
			identityFiles = append(identityFiles, []byte(block[1]))
		} else {
			policyFiles = append(policyFiles, []byte(block[1]))
		}
	}
	if len(policyFiles) == 0 || len(identityFiles) == 0 {
		t.Fatal("the manual lacks its examples")
	}
	return policyFiles, identityFiles
}

func TestTheManualsExamplesLoad(t *testing.T) {
	t.Setenv("SHOP_KEY", "a")
	t.Setenv("BLOG_KEY", "b")
	policyFiles, identityFiles := examples(t)
	for _, text := range policyFiles {
		policytest.Parse(t, string(text))
	}
	for _, text := range identityFiles {
		if _, err := loadIdentities(t, string(text)); err != nil {
			t.Error(err)
		}
	}
	dialects := regexp.MustCompile("(?m)^\\| [^|`]+ \\| `([\\w-]+: .+)` \\|$").FindAllStringSubmatch(manual(t), -1)
	if len(dialects) == 0 {
		t.Error("the manual lacks its dialects")
	}
	for _, row := range dialects {
		policytest.Parse(t, "extends: causeloop\nheaders:\n  "+row[1])
	}
}

func TestTheManualNamesEveryKey(t *testing.T) {
	text := manual(t)
	for _, key := range slices.Concat(
		yamlfile.Keys[policies.Policy](), yamlfile.Keys[policies.Rule](), yamlfile.Keys[policies.Match](), yamlfile.Keys[policies.Identify](),
		yamlfile.Keys[policies.Source](), yamlfile.Keys[policies.Store](), yamlfile.Keys[policies.Header](), yamlfile.Keys[policies.Unauthorized](),
		yamlfile.Keys[policies.Identity](), yamlfile.Keys[policies.RequestTemplate](), policies.FixedWindow.Choices(), policies.AsEpoch.Choices(),
	) {
		if !strings.Contains(text, "`"+key+"`") {
			t.Errorf("docs/policy.md does not name %q", key)
		}
	}
}

func TestSchemas(t *testing.T) {
	policyFiles, identityFiles := examples(t)
	policytest.Schema[policies.Policy](t, "../docs/schemas/policy.json", "limitrig policy",
		append(policyFiles, policytest.Texts(t, policies.Library)...), "rules: [{limits: 1}]")
	policytest.Schema[policies.Identities](t, "../docs/schemas/identities.json", "limitrig identities", identityFiles, "identities: [{keys: a}]")
}
