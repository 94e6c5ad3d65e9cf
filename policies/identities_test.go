package policies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
)

func loadIdentities(t *testing.T, text string) (*policies.Identities, error) {
	t.Helper()
	return policies.LoadIdentities(write(t, t.TempDir(), "ids.yaml", text), policytest.Builtin(t, "coss"))
}

func TestIdentities(t *testing.T) {
	t.Setenv("KEY", " from-env\n")
	t.Setenv("OWNER", "acme")
	file, err := loadIdentities(t, "\ufeff"+strings.ReplaceAll(`identities:
  - {name: shop, key: "${KEY}", organisation: "${OWNER}", plan: free, attributes: {sandbox: True}}
  - {key: 007$KEY, headers: {X-Team: "team ${OWNER}"}}
requests:
  - {method: post, path: /v1/a%20b, headers: {X-Owner: "${OWNER}", X-Count: "{cost}"}}
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	first, second, request := file.Identities[0], file.Identities[1], file.Requests[0]
	equal(t, fmt.Sprint(first.All()), "map[key:from-env organisation:acme plan:free sandbox:true]")
	equal(t, second.Name+" "+second.Key+" "+second.Headers["X-Team"], "identity-2 007$KEY team acme")
	equal(t, fmt.Sprintf("%s %s %v", request.Method, request.Path, request.Headers), "POST /v1/a b map[X-Count:{cost} X-Owner:acme]")
}

func TestAFileMayHoldOnlyRequests(t *testing.T) {
	file, err := loadIdentities(t, `requests: {method: POST, body: '{"n": {cost}, "all": [{cost*{"to": "a"}}]}'}`)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, len(file.Listed()), 0)
	equal(t, file.Requests[0].Sized(), true)
	equal(t, policies.Size(file.Requests[0].Body, 2), `{"n": 2, "all": [{"to": "a"},{"to": "a"}]}`)
}

var badIdentities = []struct{ text, value, remedy string }{
	{"^SECRET", "key: value", "identities: ["},
	{"^SECRET: acme", "unknown key", "identities"},
	{"^version: 1", "no identity", "identities: ["},
	{"identities: ^[]\nrequests: {method: GET}", "no identity", "identities: ["},
	{"identities: [^SECRET]", "not a map", "name, key"},
	{"identities: [{^key SECRET}]", "unknown key", "key"},
	{"identities: [{^kee: SECRET}]", "unknown key", `did you mean "key"?`},
	{"identities: [{key: ^[SECRET]}]", "a list", "one value"},
	{"identities: [{key: ^*SECRET}]", "not valid YAML", "quote"},
	{"identities: [{key: ^!SECRET x}]", "tag", "quote"},
	{"identities: [{key: ^\"SECRET\\nmore\"}]", "line break", "remove"},
	{"identities: [{key: ^'SECRET${UNSET_NAME}'}]", "${UNSET_NAME} is not set", "export"},
	{"identities: [{key: SECRET}, {key: ^SECRET}]", "same key", "once"},
	{"identities: [{name: a}, {name: ^a}]", `"a"`, "rename"},
	{"identities: {key: SECRET, plan: ^fre}", `"fre"`, `did you mean "free"?`},
	{"identities: {plan: ^'${HIDDEN}'}", "not a plan", "use one of"},
	{"identities: [{ip: ^1.2.3}]", `"1.2.3"`, "198.51.100.7"},
	{"identities: [{organisation: a}, {organisation: a, plan: ^free}]", `"free" here and on "pro"`, "same plan"},
	{"identities: [{attributes: {^sandbx: true}}]", `"sandbx"`, `did you mean "sandbox"?`},
	{"identities: [{attributes: {sandbox: ^on}}]", `"on"`, "true or false"},
	{"identities: [{attributes: {SECRET^}}]", "value is missing", "write one"},
	{"identities: [{headers: {SECRET^}}]", "value is missing", "write one"},
	{"identities: [{headers: ^'Authorization: SECRET'}]", "not a map", "name: value"},
	{"identities: [{headers: {^Bearer SECRET: x}}]", "not a header name", "Name: value"},
	{"identities: [{headers: {SECRET: a, ^SECRET: b}}]", "given twice", "keep one"},
	{"requests: [^{path: /a}]", `"method" is missing`, "POST"},
	{"requests: [{method: POST, path: ^'https://u:SECRET@example.com/a'}]", "does not begin with /", "--url"},
	{"requests: [{method: POST, path: ^'/a?key=SECRET'}]", "query", "--url"},
	{"requests: [{method: POST, path: ^/SECRET%zz}]", "escape", "%25"},
	{"requests: [{method: POST, body: ^{key: SECRET}}]", "a map", "quotes"},
	{"requests: [{method: POST, headers: {^Bearer SECRET: x}}]", "not a header name", "Name: value"},
	{"requests: [{method: POST, headers: {A: SECRET, ^a: SECRET}}]", "given twice", "keep one"},
	{"requests: [{method: POST, headers: {A: ^'SECRET ${UNSET_NAME}'}}]", "${UNSET_NAME}", "export"},
}

func TestNoErrorQuotesASecret(t *testing.T) {
	t.Setenv("HIDDEN", "SECRET")
	for _, c := range badIdentities {
		text, at := place(c.text)
		_, err := loadIdentities(t, text)
		refused(t, err, "ids.yaml"+at, c.value, c.remedy)
		if strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("%v quotes the secret", err)
		}
	}
}
