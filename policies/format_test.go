package policies_test

import (
	"os"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/policytest"
)

func TestFilesOfTheFirstFormatLoad(t *testing.T) {
	t.Setenv("SHOP_KEY", "secret")
	p, err := policies.Load("testdata/version-1-extending.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, describe(p), `per-key: 10 per 1s, burst 30, token bucket, by key
login: 5 per 1m, sliding log, by ip
daily: 600 messages per 1d, fixed window, by organisation
monthly: 20000 per month, fixed window, by organisation
guesses: 5 per 1m, sliding log, by ip
all: 500 per 10s, sliding counter, for everyone together
at-once: 4 at once, concurrency, by team`)
	equal(t, len(p.Headers), 3)
	equal(t, len(p.Readings()), 2)
	equal(t, len(p.Files), 2)
	file, err := policies.LoadIdentities("testdata/version-1-identities.yaml", p)
	if err != nil {
		t.Fatal(err)
	}
	id, request := file.Identities[0], file.Requests[0]
	equal(t, strings.Join([]string{id.Name, id.Key, id.IP, id.Organisation, id.Plan, id.Environment, id.SubAccount, id.Attributes["region"], id.Headers["X-Team"]}, " "),
		"shop secret 198.51.100.7 acme pro live north eu blog")
	equal(t, string(request.Method)+request.Path+policies.Size(request.Body, 2), `POST/v1/sms{"to": ["a","a"]}`)
	equal(t, request.Refused, true)
}

func TestAMisspeltKeyIsCorrected(t *testing.T) {
	t.Setenv("SHOP_KEY", "secret")
	read := func(name string) string {
		text, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	policy := read("version-1.yaml")
	policytest.Misspell(t, policy, func(text string) error {
		_, err := policytest.Try(text)
		return err
	}, "messages", "region", "team", "channel", "free", "pro", "error", "message")
	p, dir := policytest.Parse(t, policy), t.TempDir()
	policytest.Misspell(t, read("version-1-identities.yaml"), func(text string) error {
		_, err := policies.LoadIdentities(write(t, dir, "ids.yaml", text), p)
		return err
	})
}
