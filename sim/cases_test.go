package sim

import (
	"io"
	"slices"
	"testing"
)

// closedForms are scenarios whose expectations follow from arithmetic alone, each
// with words that a note must hold.
var closedForms = []struct{ name, note, text string }{
	{"a bucket admits its burst and then its rate", "", `
duration: 70s
traffic: {rate: 10/s}
expect: {requests: 700, admitted: 34, rules: {r: {peak: 7}}} # 5 + floor(69.9 * 3/7)
---
rules: {name: r, by: ip, algorithm: token-bucket, limit: 3, per: 7s, burst: 5}`},

	{"a sliding log has no edge", "", `
policy: causeloop
set: {ip.limit: 6}
duration: 2m
traffic: {bursts: [{at: 59s, count: 6}, {at: 60s, count: 6}, {at: 119s, count: 7}]}
expect: {admitted: 12, rules: {ip: {peak: 6}}}`},

	{"counters on each replica multiply the limit, and an outage does not touch them", "keeps its counters on each replica", `
policy: causeloop
set: {ip.limit: 10}
duration: 1m
deployment: {replicas: 3}
traffic: {rate: 1/s}
events: {at: 0s, redis: down}
expect: {admitted: 30, unenforced: 0, rules: {ip: {peak: 30}}}`},

	{"sticky balancing keeps to the limit", "", `
policy: causeloop
set: {ip.limit: 10}
duration: 1m
deployment: {replicas: 3, balance: sticky}
traffic: {clients: 2, rate: 1/s}
expect: {admitted: 20, rules: {ip: {peak: 10}}}`},

	{"a shared counter keeps to the limit", "", `
policy: causeloop-redis
set: {ip.limit: 10}
duration: 1m
deployment: {replicas: 3}
traffic: {rate: 1/s}
expect: {admitted: 10}`},

	{"failing to local counters admits the limit on each replica", "30 requests met the replicas' own counters", `
policy: causeloop-redis
set: {ip.limit: 10}
duration: 1m
deployment: {replicas: 2}
traffic: {rate: 1/s}
events: {at: 20s, for: 30s, redis: down}
expect: {admitted: 30, unenforced: 0}`},

	{"failing closed rejects by no rule", "in 2 outages, and 15 requests got 503", `
policy: cos
set: {store.on-failure: closed}
duration: 1m
traffic: {rate: 1/s}
events: [{at: 20s, for: 10s, redis: down}, {at: 55s, for: 1h, redis: down}]
expect: {admitted: 45, rejected: 15, rules: {organisation: {rejected: 0, charged: 45}}}`},

	{"an outage between requests is not noticed", "no request needed Redis", `
policy: cos
duration: 1m
traffic: {rate: 1/10s}
events: {at: 1s, for: 9s, redis: down}
expect: {admitted: 6, unenforced: 0}`},

	{"a clock behind keeps the last window open", "", `
policy: cos
set: {organisation.limit: 5}
duration: 1m
deployment: {replicas: 3, skew: [-3m, -1s, 0s]}
traffic: {bursts: {at: 0s, count: 30}}
expect: {admitted: 15}`},

	{"the store's clock undoes skew", "goes by the store's clock", `
policy: cos
set: {organisation.limit: 5, store.clock: store}
duration: 1m
deployment: {replicas: 2, skew: [-1s, 0s]}
traffic: {bursts: {at: 0s, count: 30}}
expect: {admitted: 5}`},

	{"months follow the calendar", "", `
start: 2028-02-28T00:00:00Z
duration: 3d
traffic: [{name: february, until: 2d, rate: 1/6h}, {name: march, from: 2d, rate: 1/6h}]
expect: {groups: {february: {admitted: 3}, march: {admitted: 3}}, rules: {r: {peak: 6}}}
---
rules: {name: r, by: [], algorithm: fixed-window, align: calendar, limit: 3, per: month}`},

	{"groups share the counters that they name", "", `
policy: cos
set: {organisation.limit: 5}
duration: 1m
traffic:
  - {name: own, clients: 3, bursts: &four {at: 0s, count: 4}}
  - {name: own-too, clients: 3, bursts: *four}
  - {name: acme, clients: 3, organisation: acme, bursts: *four}
  - {name: acme-too, organisation: acme, bursts: *four}
  - {name: one-key, clients: 3, key: k, bursts: *four}
expect:
  groups: {own: {admitted: 12}, own-too: {admitted: 12}, acme: {admitted: 5}, acme-too: {admitted: 0}, one-key: {admitted: 5}}`},

	{"plans and overrides set the amount", "No rule limits the requests of: exempt.", `
duration: 1m
traffic:
  - {name: default, clients: 2, bursts: &nine {at: 0s, count: 9}}
  - {name: gold, clients: 2, plan: gold, bursts: *nine}
  - {name: acme, clients: 2, organisation: acme, bursts: *nine}
  - {name: exempt, request: "/?mode=test", bursts: *nine}
expect:
  groups: {default: {admitted: 2}, gold: {admitted: 6}, acme: {admitted: 7}, exempt: {admitted: 9}}
  rules: {r: {peak: 7}}
---
identify: {key: {header: X-Key}}
attributes: {mode: {query: mode}}
exempt: {where: {mode: test}}
rules: {name: r, by: organisation, algorithm: sliding-counter, limit: 1, per: 1m}
plans: {gold: {r: 3}}
overrides: {for: {organisation: acme}, rules: {r: 7}}`},

	{"invalid keys empty the failure allowance of their address", "", `
policy: coss
duration: 1s
traffic:
  - {name: guessers, clients: 31, ip: 192.0.2.1, credentials: invalid, bursts: &one {at: 0s, count: 1}}
  - {name: neighbour, ip: 192.0.2.1, bursts: *one}
  - {name: keyless, credentials: missing, bursts: *one}
expect:
  groups: {guessers: {unauthorized: 30, rejected: 1}, neighbour: {rejected: 1}, keyless: {unauthorized: 1}}
  rules: {api.auth_failure: {rejected: 2, charged: 31}, api.read: {charged: 0}}`},

	{"each organisation has its own idempotency keys", "", `
policy: coss
duration: 1s
traffic: {clients: 3, request: POST /v1/emails, attributes: {recipients: 14}, idempotency-key: x, bursts: {at: 0s, count: 2}}
expect: {admitted: 6, replayed: 3, rules: {email.second: {admitted: 3, charged: 42, peak: 14}}}`},

	{"a later rule's refusal is refunded", "", `
duration: 1s
traffic: {bursts: {at: 0s, count: 5}}
expect: {rules: {quota: {admitted: 2, charged: 6, refunded: 9}, pace: {rejected: 3}}}
---
rules:
  - {name: quota, by: ip, algorithm: fixed-window, limit: 100, per: 1d, cost: 3, refund: true}
  - {name: pace, by: ip, algorithm: token-bucket, limit: 2, per: 1s}`},

	{"of rules that refuse together, the longest wait is blamed", "", `
duration: 1s
traffic: {bursts: {at: 0s, count: 3}}
expect: {rules: {second: {rejected: 0}, day: {rejected: 2}, minute: {rejected: 0}}}
---
rules:
  - {name: second, per: 1s, <<: &one {by: ip, algorithm: fixed-window, limit: 1, together: all}}
  - {name: day, per: 1d, <<: *one}
  - {name: minute, per: 1m, <<: *one}`},

	{"a breach locks out", "", `
duration: 13s
traffic: {clients: 2, rate: 1/s, bursts: {at: 0s, count: 1}}
expect: {admitted: 8, rules: {r: {rejected: 20, charged: 8}}} # each at 0s, and from 10s
---
rules: {name: r, by: ip, algorithm: fixed-window, limit: 1, per: 1s, lockout: 10s}`},
}

func TestClosedForms(t *testing.T) {
	for _, c := range slices.Concat(closedForms, eventForms) {
		t.Run(c.name, func(t *testing.T) {
			s := written(t, c.text)
			r := s.run(t, Options{})
			if traced := s.run(t, Options{Trace: io.Discard}); asJSON(t, traced) != asJSON(t, r) {
				t.Errorf("a trace changed the result to %+v", traced)
			}
			if wantPass(t, r); c.note != "" {
				wantNote(t, r, c.note)
			} else if len(r.Notes) > 0 {
				t.Errorf("got the notes %q", r.Notes)
			}
		})
	}
}
