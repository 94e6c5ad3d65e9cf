// Package policytest loads policies, and checks schemas, for tests.
package policytest

import (
	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// T is the part of a test that the package needs; a rapid.T has it too.
type T interface {
	Helper()
	Fatal(args ...any)
}

// Try loads text as the file p.yaml, with settings written as for --set.
func Try(text string, settings ...string) (*policies.Policy, error) {
	parsed := make([]policies.Setting, len(settings))
	for i, argument := range settings {
		var err error
		if parsed[i], err = policies.ParseSetting(argument); err != nil {
			return nil, err
		}
	}
	return policies.Parse(yamlfile.Source{File: "p.yaml", Data: []byte(text)}, parsed...)
}

// Parse is Try for a policy that must load.
func Parse(t T, text string, settings ...string) *policies.Policy {
	t.Helper()
	p, err := Try(text, settings...)
	must(t, err)
	return p
}

// Builtin returns a built-in policy, with settings written as for --set.
func Builtin(t T, name string, settings ...string) *policies.Policy {
	t.Helper()
	return Parse(t, "{name: "+name+", extends: "+name+"}", settings...)
}
