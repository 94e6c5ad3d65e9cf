package load

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/scenarios"
	"github.com/limitrig/limitrig/sim/attack"
)

// adapt replaces the scenario with a copy that holds what will really happen, so
// that its simulation can be set beside the run.
func (p *Plan) adapt() error {
	s, urls := *p.Scenario, p.cast.replicas
	p.Duration = cmp.Or(p.Duration, time.Duration(s.Duration))
	if !reflect.ValueOf(s.Expect).IsZero() && !s.Builtin {
		p.note("The scenario's expect holds for its simulation, and is not checked under load; state bounds with --threshold.")
	}
	s.Duration, s.Expect = policies.Duration(p.Duration), scenarios.Expect{}
	switch d := &s.Deployment; {
	case urls == 1 || urls == s.AllReplicas():
	case s.AllReplicas() > 1:
		return fmt.Errorf("the scenario has %d replicas, and %d URLs are given; pass one --url for each, or only that of their balancer", s.AllReplicas(), urls)
	default:
		d.Replicas, d.Weights, d.Skew, d.Drift = urls, slices.Repeat(d.Weights, urls), slices.Repeat(d.Skew, urls), slices.Repeat(d.Drift, urls)
	}
	s.Events = slices.DeleteFunc(slices.Clone(s.Events), func(e scenarios.Event) bool { return e.At >= s.Duration })
	events := len(s.Events)
	if s.Events = slices.DeleteFunc(s.Events, func(e scenarios.Event) bool { return !p.plays(&e) }); len(s.Events) < events {
		p.note("The scenario's events are left out where no command brings them about; see --outage-start and --on-event.")
	}
	if urls == 1 && !s.Deployment.Shared(p.Policy) && s.AllReplicas() > p.Replicas {
		p.note(fmt.Sprintf("The scenario has %d separate counters, and the target is judged as having %d; see --replicas.", s.AllReplicas(), p.Replicas))
	}
	p.Scenario = &s
	return nil
}

// pathPrefix returns the path of the URL given, if it ends in a slash. Any other is a
// request of its own, and the plan warns if the scenario has no use for it.
func (p *Plan) pathPrefix() string {
	path := p.client.Fill(attack.Order{}).HTTP.URL.Path
	if path == "" || strings.HasSuffix(path, "/") {
		return path
	}
	for _, g := range p.Scenario.Traffic {
		if slices.ContainsFunc(g.Mix, func(k *scenarios.Kind) bool {
			return g.Log == nil && !namesRequest(k) || strings.HasPrefix(k.Request.URL.Path, path)
		}) {
			return ""
		}
	}
	p.note(p.Scrub(fmt.Sprintf("The scenario's paths take the place of %s; to put that before them, end the URL in a slash.", path)))
	return ""
}

// namesRequest is false for a kind that sends what the user gave.
func namesRequest(k *scenarios.Kind) bool {
	return k.Request.Method != http.MethodGet || k.Request.URL.RequestURI() != "/"
}

func (p *Plan) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// noteSharing warns if clients who have counters of their own must share them.
func (p *Plan) noteSharing(keys, addresses int) {
	supplied := len(p.client.Supplied())
	for _, rule := range p.Policy.Rules {
		if _, met := p.met[rule]; !met || p.Listed != nil {
			continue
		}
		if !p.MintKey && keys > supplied && (slices.Contains(rule.By, policies.AttrKey) || slices.Contains(rule.By, policies.AttrOrganisation)) {
			p.note(fmt.Sprintf("The scenario's %d keys are sent as %d, so the prediction will differ; pass --mint key, or more --identities.", keys, supplied))
		}
		if !p.MintIP && addresses > supplied && slices.Contains(rule.By, policies.AttrIP) {
			p.note(fmt.Sprintf("The scenario's %d addresses are sent as %d, so the prediction may differ; see --mint ip.", addresses, supplied))
		}
	}
}
