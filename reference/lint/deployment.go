package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/evidence"
)

// spoofable looks only at headers that proxies add to. Others, such as
// X-Real-IP, hold one address that the proxy writes over the caller's.
func (l *linter) spoofable() []evidence.Finding {
	ip := l.Identify.IP
	if ip == nil || ip.Hop < 0 || !strings.EqualFold(ip.Header, "Forwarded") && !strings.HasSuffix(strings.ToLower(ip.Header), "forwarded-for") {
		return nil
	}
	if !slices.ContainsFunc(l.Rules, func(r *policies.Rule) bool { return slices.Contains(r.By, policies.AttrIP) }) &&
		!slices.ContainsFunc(l.Matches(), func(m policies.Match) bool { return m.Where[policies.AttrIP] != nil }) {
		return nil
	}
	return []evidence.Finding{{
		Message: fmt.Sprintf("The caller chooses %s, so it can spoof its address: get a fresh counter at will, or spend someone else's.", hop(ip)),
		Clause:  "identify.ip",
		Hint:    "Count from the right, as far as your own proxies go: hop: last behind one, hop: -2 behind two.",
	}}
}

func (l *linter) perReplica() []evidence.Finding {
	if l.Store.Scope != policies.PerReplica {
		return nil
	}
	return []evidence.Finding{{
		Message: "Per-replica counters multiply every limit: 3 replicas admit 3 times as much.",
		Clause:  "store.scope: per-replica",
		Hint:    "Share the store, or send each caller to one replica.",
	}}
}

// failsOpen passes over a file that is silent about outages, as it has made no
// choice to warn of.
func (l *linter) failsOpen() []evidence.Finding {
	if !l.StatesStoreFailure() || l.Store.OnFailure != policies.FailOpen || l.Store.Scope != policies.Shared {
		return nil
	}
	return []evidence.Finding{{
		Message: "The policy fails open: an outage of the store lifts all limits.",
		Clause:  "store.on-failure: open",
		Hint:    "With on-failure: local, each replica keeps counting on its own.",
	}}
}

func (l *linter) earlyRetry() []evidence.Finding {
	for _, name := range slices.Sorted(maps.Keys(l.Headers)) {
		if h := l.Headers[name]; h.Value.Has(policies.QRetryAfter) && h.Round != policies.RoundUp && h.Accuracy == policies.Exact {
			return []evidence.Finding{{
				Message: name + " can name a time before the wait ends, so a client that obeys it is refused again.",
				Clause:  fmt.Sprintf("headers.%s.round: %s", name, h.Round),
				Hint:    "Round waits up.",
			}}
		}
	}
	return nil
}
