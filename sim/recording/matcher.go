package recording

import (
	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
)

// A matcher finds the rules that the exchanges of a history met.
type matcher struct {
	policy  *policies.Policy
	engine  *reference.Engine
	format  *wire.Format
	rule    *policies.Rule
	callers map[string]*evidence.Identity
}

func newMatcher(p *policies.Policy, h *evidence.History, options conform.Options) *matcher {
	m := &matcher{policy: p, engine: reference.New(p), rule: p.Rule(options.Rule), callers: map[string]*evidence.Identity{}}
	m.format = wire.New(m.engine)
	for i := range h.Identities {
		m.callers[h.Identities[i].Label] = &h.Identities[i]
	}
	return m
}

func (m *matcher) match(x *evidence.Exchange) *reference.Ticket {
	return m.engine.Match(conform.Request(x, m.callers[x.Identity], m.rule))
}
