package load

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/limitrig/limitrig/scenarios"
)

// few is how much of a list a plan shows, unless it is asked for in detail.
const few = 8

// Describe writes the plan for a person to approve. In detail it lists every target and event.
func (p *Plan) Describe(w io.Writer, detail bool) {
	shown := func(list []string) []string {
		if len(list) > few && !detail {
			return append(list[:few:few], fmt.Sprint("and ", len(list)-few, " more"))
		}
		return list
	}
	f := p.forecast()
	fmt.Fprintf(w, "Plan: %s in %s, at most %d at once, to %s\n", p.amount(f), p.Duration, p.Workers, strings.Join(shown(p.targets), ", "))
	if f != nil {
		fmt.Fprintf(w, "At its peak it sends %s a second. If the target follows the policy, about %.0f in all reach the backend, up to %s a second.\n",
			rounded(f.peak), f.admitted, rounded(f.admittedPeak))
	}
	p.describeQuotas(w)
	if commands := p.commands(); commands != nil {
		fmt.Fprintf(w, "Commands run: %s\n", strings.Join(shown(commands), "; "))
	}
	if wait := time.Until(p.start(time.Now())); wait >= time.Second {
		fmt.Fprintf(w, "It begins in %s%s.\n", wait.Round(time.Second),
			map[bool]string{true: ", at the scenario's place in the calendar window; --start-at now does not wait"}[p.StartAt.IsZero()])
	}
	for _, note := range p.notes {
		fmt.Fprintln(w, "Note:", note)
	}
}

func rounded(rate float64) string {
	if rate < 10 {
		return fmt.Sprintf("%.2g", rate)
	}
	return fmt.Sprintf("%.0f", rate)
}

func (p *Plan) amount(f *forecast) string {
	switch {
	case p.Requests == 0:
		return "as many requests as it answers"
	case p.Scenario == nil, p.Requests == int64(p.Budget) && (f == nil || f.requests >= float64(p.Budget)):
		return fmt.Sprintf("at most %d requests", p.Requests)
	case f == nil:
		return fmt.Sprintf("up to about %d requests", p.Requests)
	case p.cast.reacts: // Its clients do as the target tells them.
		return fmt.Sprintf("about %.0f requests, or up to about %.0f if the target departs from the policy,", f.requests, max(float64(p.Requests), f.requests))
	case p.Shard.Count > 1:
		return fmt.Sprintf("about %.0f requests", f.requests)
	}
	return fmt.Sprintf("at most %.0f requests", f.requests)
}

func (p *Plan) describeQuotas(w io.Writer) {
	var quotas []string
	for _, rule := range p.Policy.Rules {
		cost, met := p.met[rule]
		if met && len(rule.By) == 0 {
			fmt.Fprintf(w, "It spends from %s, which all callers share, so others may be refused.\n", rule.Name)
		}
		switch {
		case !met || !rule.Per.Month && rule.Per.Length < 24*time.Hour:
		case math.IsInf(cost, 1):
			quotas = append(quotas, "up to all of "+rule.Name)
		default:
			quotas = append(quotas, fmt.Sprintf("at most %.0f of %s", cost, rule.Name))
		}
	}
	fmt.Fprintf(w, "Daily or monthly quota spent: %s\n", cmp.Or(strings.Join(quotas, ", "), "none"))
}

// commands lists when each of the user's is run. It names their flags, as a command may hold a secret.
func (p *Plan) commands() (list []string) {
	if p.Scenario == nil || p.Shard.Index > 0 {
		return nil
	}
	add := func(at time.Duration, e *scenarios.Event, phase string) {
		kind, _ := kindOf(e)
		command := fmt.Sprintf("--on-event (%s, %s)", kind, phase)
		if e.Redis == scenarios.Down && p.StartOutage != nil {
			command = "--outage-" + phase
		}
		list = append(list, fmt.Sprintf("%s at %s", command, at))
	}
	for _, m := range p.Scenario.Moments() {
		if m.At < p.Duration {
			add(m.At, m.Event, map[bool]string{false: "start", true: "end"}[m.Ends])
		}
	}
	for i := range p.Scenario.Events {
		if e := &p.Scenario.Events[i]; lasts(e) && (e.For == 0 || time.Duration(e.At+e.For) >= p.Duration) {
			add(p.Duration, e, "end")
		}
	}
	return list
}
