package sim

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/limitrig/limitrig/policies/policytest"
	"github.com/limitrig/limitrig/policies/yamlfile"
	"github.com/limitrig/limitrig/reference/lint"
	"github.com/limitrig/limitrig/scenarios"
)

// FuzzFiles checks that a policy and a scenario which load can be linted and run.
func FuzzFiles(f *testing.F) {
	policy, err := os.ReadFile("../policies/testdata/version-1.yaml")
	check(f, err)
	for _, text := range policytest.Texts(f, scenarios.Library) {
		if len(text) < 700 {
			f.Add(string(policy), string(text))
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, policy, scenario string) {
		if strings.Contains(policy, "extends") {
			t.Skip("it may name any file on this machine")
		}
		p, err := policytest.Try(policy)
		if err != nil {
			return
		}
		lint.Run(p, true)
		s, err := scenarios.Parse(yamlfile.Source{File: "s.yaml", Data: []byte(scenario), Builtin: true})
		if err != nil || s.Replays() || s.Clients() > 10_000 {
			return
		}
		check(t, os.WriteFile(dir+"/p.yaml", []byte(policy), 0o600))
		if p, err = s.LoadPolicy(dir + "/p.yaml"); err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if r, err := Run(ctx, s, p, Options{}); err == nil {
			if all := r.Totals; all.Admitted < 0 || all.Rejected < 0 || all.Admitted+all.Rejected+all.Unauthorized != all.Requests {
				t.Errorf("the totals do not add up: %+v", all)
			}
			asJSON(t, r)
		}
	})
}
