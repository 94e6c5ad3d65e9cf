package attack

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/sim/secret"
)

// Targets lists the requests that the run is given, without secrets.
func (p *Plan) Targets() (targets []string) {
	seen := map[string]bool{}
	for _, s := range p.shapes {
		for _, u := range s.urls {
			if target := p.Scrub(s.method + " " + secret.Display(u)); !seen[target] {
				targets, seen[target] = append(targets, target), true
			}
		}
	}
	return targets
}

// Remote reports whether the run would send anything to a host other than loopback.
func (p *Plan) Remote() bool {
	return p.Requests > 0 && slices.ContainsFunc(p.shapes, func(s *shape) bool {
		return slices.ContainsFunc(s.urls, p.Route.Remote)
	})
}

// Describe writes the plan for a person to approve. In detail it lists each probe.
func (p *Plan) Describe(w io.Writer, detail bool) {
	fmt.Fprintf(w, "Plan: at most %d requests, about %s, to %s\n", p.Requests, roughly(p.Duration), strings.Join(p.Targets(), ", "))
	spent := map[string]int64{}
	var quotas []string
	for _, probe := range p.probes {
		if !runs(probe) {
			continue
		}
		for _, name := range probe.subject.quotas {
			if spent[name] == 0 {
				quotas = append(quotas, name)
			}
			spent[name] += int64(probe.requests)*probe.subject.cost + 2*probe.subject.Capacity()
		}
	}
	for i, name := range quotas {
		quotas[i] = fmt.Sprintf("at most %d of %s", spent[name], name)
	}
	fmt.Fprintf(w, "Daily or monthly quota spent: %s\n", cmp.Or(strings.Join(quotas, ", "), "none"))
	for _, probe := range p.probes {
		switch name := strings.TrimSpace(probe.check + " " + probe.rule()); {
		case !detail:
		case runs(probe):
			fmt.Fprintf(w, "  %s: at most %d requests, %s of waiting\n", name, probe.requests, roughly(probe.wait))
		default:
			fmt.Fprintf(w, "  %s: skipped: %s\n", name, probe.skip)
		}
	}
}

func roughly(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
