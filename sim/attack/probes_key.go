package attack

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/wire"
)

// counterOf names the subject's counter that a call meets, and says whether it
// meets one.
func (p *Plan) counterOf(s *subject, c call) (string, bool) {
	t := p.ticket(c)
	i := slices.IndexFunc(t.Charges, func(c reference.Charge) bool {
		return c.Limit.Rule == s.Rule && c.Limit.Role == reference.Allowance && !c.Gate
	})
	if i < 0 || t.Unauthorized != s.invalid {
		return "", false
	}
	return fmt.Sprint(t.Charges[i].Limit.ID, " ", t.Charges[i].Name), true
}

// relation reports whether b meets a counter of the subject, and the same as a.
func (p *Plan) relation(s *subject, a, b call) (meets, same bool) {
	first, _ := p.counterOf(s, a)
	second, meets := p.counterOf(s, b)
	return meets, meets && first == second
}

// keyProbe drains A, sees that B is served, and that A is still refused.
func (p *Plan) keyProbe(s *subject) *probe {
	if len(s.Rule.By) == 0 {
		return nil
	}
	const tries = 4
	probe := &probe{check: conform.CheckKey, stage: opening, requests: 2*p.drainRequests(s) + tries*glimpseRequests(s)}
	if s.Bucket == nil && s.period() < 10*time.Second { // Windows may keep ending while it goes on.
		probe.requests += tries * s.reach
	}
	other := (*prober).any
	if !s.minted {
		i := slices.IndexFunc(p.callers.supplied, func(other *caller) bool {
			meets, same := p.relation(s, call{caller: s.base, shape: s.shape}, call{caller: other, shape: s.shape})
			return meets && !same
		})
		if i < 0 {
			probe.skip = fmt.Sprintf("it needs a second %s; pass --identities or --mint", strings.Join(s.Rule.By, " or "))
			return probe
		}
		other = func(*prober) call { return call{caller: p.callers.supplied[i], shape: s.shape} }
	}
	probe.script = func(r *prober) {
		a := r.any()
		if r.detail = "one caller was served while another was refused"; s.Rule.Queue {
			r.drainTogether(r.fresh(), other(r))
			return
		}
		r.drain(a)
		for range tries {
			b := r.use(other(r), r.glimpse())
			again := r.drain(a)
			if (b.refused > 0 || again.passed > s.units()/2) && r.live() {
				r.haltIfProven()
			}
			// If A got much back, a window ended in between, and B proved nothing.
			if b.refused == 0 && b.passed > 0 && (s.Bucket != nil || again.passed <= s.units()/2) {
				return
			}
			if s.minted && r.slow() { // A new counter is drained in one wave, which leaves more of its window.
				a = r.any()
				r.drain(a)
			}
		}
		r.giveUp("the second caller was refused, or windows ended too often to compare the two")
	}
	if s.Rule.Queue {
		probe.wait = s.period() + s.restFirst()
	}
	return probe
}

// drainTogether fills two queues at once.
func (p *prober) drainTogether(a, b call) {
	half := *p.probe
	half.requests /= 2
	twin := &prober{run: p.run, probe: &half, subject: p.subject}
	p.probe = &half
	var both sync.WaitGroup
	both.Go(func() { twin.drain(b) })
	p.drain(a)
	both.Wait()
	if p.used += twin.used; twin.doubt != "" {
		p.giveUp("%s", twin.doubt)
	}
}

// sameKeyProbe drains a counter and then comes back looking different in ways
// that must not matter.
func (p *Plan) sameKeyProbe(s *subject) *probe {
	count := len(p.disguises(s, p.newCall(s)))
	return p.disguiseProbe(s, conform.CheckSameKey, opening, count, func(c call) []call { return p.disguises(s, c) })
}

func (p *Plan) disguiseProbe(s *subject, check string, stage stage, count int, disguises func(call) []call) *probe {
	// Several requests each, as a new connection may reach the same process.
	const spare, least = 2, 6
	probe := &probe{check: check, stage: stage, requests: (1+spare)*p.drainRequests(s) + (count+spare)*(2*glimpseRequests(s)+least+4)}
	if s.period() < 10*time.Second { // Windows may keep ending while it goes on.
		probe.requests += (count + spare) * s.reach
	}
	probe.script = func(r *prober) {
		c := r.any()
		r.drain(c)
		var tried []string
		for i, repeats := 0, 0; i < count && r.live(); i++ {
			disguised := disguises(c)[i]
			var t tally
			for t.refused+t.passed+t.odd < max(r.glimpse(), least) && t.passed < r.glimpse() && r.live() {
				t.add(r.wave(disguised, min(r.width(), r.glimpse())))
			}
			if t.refused > 0 {
				tried = append(tried, disguised.twist.name)
			}
			// If the plain request is served again too, the allowance has come back. On a new
			// connection that shows nothing, as the plain one must then have another.
			returned := r.drain(c).passed > 0 && (disguised.twist.name != conform.TwistConnection || t.passed < min(2, s.units()))
			if t.passed == 0 || returned || s.Bucket != nil || !r.live() || repeats > 0 && r.haltIfProven() || repeats == spare {
				continue
			}
			// A window may end at any moment and excuse what a disguise got, but not twice.
			c, i, repeats = r.any(), i-1, repeats+1
			r.drain(c)
		}
		if r.detail = "still refused " + strings.Join(slices.Compact(tried), "; "); tried == nil {
			r.detail = "none was served beyond the limit"
		}
	}
	return probe
}

// disguises lists the variants of a call that the policy counts with it.
func (p *Plan) disguises(s *subject, c call) (calls []call) {
	add := func(variant call, name string, apply func(*http.Request, int)) {
		if _, same := p.relation(s, c, variant); same {
			variant.twist, variant.crowd = &twist{name, apply}, nil
			calls = append(calls, variant)
		}
	}
	as := func(other *caller) call { return call{caller: other, shape: c.shape} }
	untouched := func(*http.Request, int) {}
	add(c, conform.TwistConnection, func(r *http.Request, _ int) { r.Close = true })
	if forwarded := p.Policy.Identify.IP; forwarded != nil && c.caller.ip != "" {
		add(c, conform.TwistProxy, func(r *http.Request, n int) { wire.SetAddress(forwarded, r, c.caller.ip, otherHop(1+n), 1) })
	}
	if p.callers.mintIP {
		add(as(p.callers.mint(c.caller, change{ip: true})), "from another address", untouched)
	}
	if p.callers.mintKey {
		add(as(p.callers.mint(c.caller, change{key: true, invalid: s.invalid})), "with another key", untouched)
	}
	const mostSiblings = 2
	for siblings, i := len(calls)+mostSiblings, 0; i < len(p.callers.supplied) && len(calls) < siblings; i++ {
		if other := p.callers.supplied[i]; other != s.base {
			add(as(other), "as "+other.Label, untouched)
		}
	}
	for _, shape := range p.shapes {
		if shape != c.shape && shape.template == nil && p.harmless(s, shape) {
			add(call{caller: c.caller, shape: shape}, conform.TwistURL, untouched)
		}
	}
	return calls
}

// spellingProbe comes back to a drained counter by other spellings of the path.
func (p *Plan) spellingProbe(s *subject) *probe {
	spellings := []struct {
		name  string
		spell func(string) string
	}{
		{"with a doubled slash", func(path string) string { return "/" + path }},
		{"in capitals", strings.ToUpper},
		{"with the last slash added or left out", func(path string) string {
			if short, cut := strings.CutSuffix(path, "/"); cut && short != "" {
				return short
			}
			return path + "/"
		}},
	}
	probe := p.disguiseProbe(s, conform.CheckSpelling, main, len(spellings), func(c call) (calls []call) {
		for _, spelling := range spellings {
			c.twist = &twist{spelling.name, func(r *http.Request, _ int) { r.URL.Path, r.URL.RawPath = spelling.spell(r.URL.Path), "" }}
			calls = append(calls, c)
		}
		return calls
	})
	if !p.allows(AllowPaths) {
		probe.skip = "it sends paths that were not given; pass --allow paths"
	}
	return probe
}

// harmless reports that a request of another shape, sent for s, meets no global
// counter and no quota that the run may not spend.
func (p *Plan) harmless(s *subject, other *shape) bool {
	caller := p.newCall(s).caller
	own := p.ticket(call{caller: caller, shape: s.shape}).Charges
	return !slices.ContainsFunc(p.ticket(call{caller: caller, shape: other}).Charges, func(c reference.Charge) bool {
		known := slices.ContainsFunc(own, func(mine reference.Charge) bool { return mine.Limit == c.Limit })
		return !known && c.Limit.Role == reference.Allowance &&
			(len(c.Limit.Rule.By) == 0 && !p.allows(AllowGlobal) || isQuota(c.Limit) && !p.allows(AllowQuota))
	})
}
