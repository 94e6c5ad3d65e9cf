package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/limitrig/limitrig/policies/yamlfile"
)

func TestLimitsOnWork(t *testing.T) {
	numbered := func(format string, count int) string {
		var all strings.Builder
		for i := range count {
			fmt.Fprintf(&all, format, i)
		}
		return all.String()
	}
	const vast = "{name: r, by: ip, algorithm: sliding-log, limit: 1000000000, per: 1d}"
	for _, c := range []struct{ rules, traffic, want string }{
		{vast, "{rate: 1000/s, clients: 100}", "could hold 3.6e+08 requests"},
		{strings.Replace(vast, "1d", "1m", 1), "{rate: 1000/s, clients: 100}", ""},
		{strings.Replace(vast, "1000000000", "10000000", 1), "{rate: 1000/s, clients: 100, ip: 192.0.2.1}", ""},
		{vast, "{bursts: {at: 0s, count: 900000000}}", ""},
		{vast, "{rate: 1000/s, clients: 1000, client: {retries: 1000}}", "retries could bring"},
		{vast, strings.Repeat("{rate: 1/s, clients: 600, plans: {"+numbered("p%d: 1, ", 600)+"}}, ", 2), "there are 1200 groups"},
		{numbered("{name: r%d, by: ip, algorithm: token-bucket, limit: 1, per: 1s}, ", 1000), strings.Repeat("{rate: 1/s, mix: ["+strings.Repeat("{}, ", 100)+"]}, ", 51), "5100 kinds"},
	} {
		policy := filepath.Join(t.TempDir(), "p.yaml")
		check(t, os.WriteFile(policy, []byte("rules: ["+c.rules+"]"), 0o600))
		s, err := Parse(yamlfile.Source{File: "s.yaml", Data: []byte("duration: 1h\ntraffic: [" + c.traffic + "]")})
		if err == nil {
			_, err = s.LoadPolicy(policy)
		}
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.60s gave %v, want %q", c.traffic, err, c.want)
		}
	}
}
