package sim

// eventForms are closed forms of deployments, events, the backend and clients.
var eventForms = []struct{ name, note, text string }{
	{"weights share out the requests", "", `
policy: causeloop
set: {ip.limit: 20}
duration: 40s
deployment: {replicas: 2, balance: weighted, weights: [3, 1]}
traffic: {rate: 1/s}
expect: {replicas: {0: {requests: 30, admitted: 20}, 1: {requests: 10, rejected: 0}}}`},

	{"replicas come and go", "", `
policy: causeloop
set: {ip.limit: 4}
duration: 40s
traffic: {rate: 1/s}
events: [{at: 10s, add: 1}, {at: 20s, for: 4s, restart: 1}, {at: 30s, remove: 0}]
expect: {replicas: {0: {requests: 22, admitted: 4}, 1: {requests: 18, admitted: 8}}}`},

	{"a clock that drifts opens its window early", "", `
policy: cos
set: {organisation.limit: 1}
duration: 1m
deployment: {drift: 10%}
traffic: {rate: 1/s}
expect: {admitted: 2, during: {from: 55s, until: 56s, admitted: 1}} # 55 s shows as 60.5 s`},

	{"a clock that jumps back finds the old window spent", "", `
policy: cos
set: {organisation.limit: 2}
duration: 200s
traffic: {rate: 1/10s}
events: {at: 150s, jump: -150s}
expect: {admitted: 6}`},

	{"a replica that is cut off fails alone", "to some replicas, and 5 requests", `
policy: cos
set: {organisation.limit: 2}
duration: 20s
deployment: {replicas: 2}
traffic: {rate: 1/s}
events: {at: 10s, redis: down, replicas: 1}
expect: {replicas: {0: {admitted: 1}, 1: {admitted: 6, unenforced: 5}}}`},

	{"a slow store delays, and past the timeout fails", "and 2 requests passed", `
policy: cos
duration: 10s
deployment: {store: {latency: 2ms}}
traffic: [{name: well, until: 4s, rate: 1/s}, {name: slow, from: 4s, until: 8s, rate: 1/s}, {name: late, from: 8s, rate: 1/s}]
events: [{at: 4s, redis: slow, latency: 200ms}, {at: 8s, redis: slow, latency: 1s}]
expect: {groups: {well: {p99: 2ms}, slow: {p50: 200ms, unenforced: 0}, late: {p50: 250ms, unenforced: 2}}}`},

	{"stacked rules each take a round trip", "latency took requests past the timeout", `
policy: coss
duration: 1s
deployment: {store: {latency: 60ms}}
traffic: [{name: read, rate: 1/s}, {name: send, request: POST /v1/emails, rate: 1/s}]
expect: {groups: {read: {p50: 240ms, unenforced: 0}, send: {unenforced: 1}}, rules: {api.send: {charged: 1}, email.day: {charged: 0}}}`},

	{"atomic counting holds the limit under latency", "", `
policy: cos
duration: 1s
deployment: {replicas: 3, store: {latency: 10ms}}
traffic: {bursts: {at: 0s, count: 100}}
expect: {admitted: 60}`},

	{"a racing refund follows its charge", "", `
duration: 2s
deployment: {store: {latency: 10ms, counting: read-then-write}}
traffic: [{key: k, downstream: refuse, bursts: {at: 0s, count: 2}}, {name: later, key: k, bursts: {at: 1s, count: 5, over: 1s}}]
expect: {groups: {later: {admitted: 2}}}
---
identify: {key: {header: K}}
rules: {name: r, by: key, algorithm: sliding-log, limit: 2, per: 1m, refund: true}`},

	{"replicas that synchronise catch up after an outage", "caught up afterwards", `
policy: cos
set: {organisation.limit: 10}
duration: 30s
deployment: {replicas: 2, store: {sync: 1s}}
traffic: {bursts: [{at: 0s, count: 8}, {at: 5s, count: 8}, {at: 20s, count: 8}]}
events: {at: 0s, for: 10s, redis: down}
expect: {admitted: 16, unenforced: 0}`},

	{"a bucket keeps what it has used when its amount changes", "changes during the run", `
duration: 2s
traffic: {clients: 2, bursts: [{at: 0s, count: 8}, {at: 1s, count: 30}]}
events: {at: 1s, rule: r, limit: 100, burst: 20}
expect: {during: {from: 1s, until: 2s, admitted: 26}} # each lacks 7 of the new 20
---
rules: {name: r, by: ip, algorithm: token-bucket, limit: 1, per: 1s, burst: 10}`},

	{"a log that is lowered waits for its entries to leave", "changes during the run", `
policy: causeloop
set: {ip.limit: 10}
duration: 70s
traffic: {rate: 1/s}
events: {at: 5s, rule: ip, limit: 2}
expect: {admitted: 7, during: {from: 63s, until: 65s, admitted: 2}}`},

	{"a bucket that queues serves at its rate", "", `
duration: 10s
traffic: {bursts: {at: 0s, count: 12}}
expect: {admitted: 10, delayed: 9, p50: 2s, p99: 4500ms, rules: {r: {peak: 2}}}
---
rules: {name: r, by: ip, algorithm: token-bucket, limit: 2, per: 1s, burst: 10, queue: true}`},

	{"a backend serves in order, and what it has no room for is refunded", "", `
policy: coss
duration: 10s
deployment: {backend: {service-time: 1s, capacity: 2, queue: 4}}
traffic: {request: POST /v1/emails, bursts: {at: 0s, count: 10}}
expect: {overloaded: 4, succeeded: 6, abandoned: 4, p50: 2s, p99: 3s, backend-peak: 6, rules: {email.day: {charged: 6, refunded: 4}}}`},

	{"a place is freed by a later refusal and by a 401", "", `
duration: 2s
deployment: {backend: {service-time: 10s}}
traffic:
  - {name: bad, ip: 192.0.2.1, credentials: invalid, bursts: {at: 0s, count: 5}}
  - {name: good, ip: 192.0.2.1, bursts: [{at: 0s, count: 5}, {at: 1s, count: 5}]}
expect: {unauthorized: 5, admitted: 2, unfinished: 2, rules: {pace: {rejected: 4}, busy: {rejected: 4, peak: 2, refunded: 0}}}
---
identify: {key: {header: K}, missing-key: unauthorized}
rules:
  - {name: busy, match: {key: any}, by: ip, algorithm: concurrency, limit: 2}
  - {name: pace, by: ip, algorithm: fixed-window, limit: 1, per: 1s}`},

	{"without Retry-After, each client does as it was written", "Clients get no Retry-After", `
duration: 5m
traffic:
  - {name: python, client: cos-python, bursts: &two {at: 0s, count: 2}}
  - {name: curl, client: cos-curl, bursts: *two}
  - {name: sdk, client: coss-sdk, bursts: *two}
  - {name: hasty, client: immediate, bursts: *two}
  - {name: fixed, client: fixed-delay, bursts: *two}
  - {name: doubling, client: {backoff: double}, bursts: *two}
expect:
  groups:
    python: {requests: 3, p99: 60s}
    curl: {requests: 5, p99: 6s}
    sdk: {requests: 2, abandoned: 1}
    hasty: {requests: 5, abandoned: 1, amplification: 2.5}
    fixed: {requests: 5, abandoned: 1}
    doubling: {requests: 5, p99: 7s}
---
rules: {name: r, by: ip, algorithm: fixed-window, limit: 1, per: 5s}`},

	{"a wait that is rounded down brings the retry too early", "", `
policy: cos
set: {organisation.limit: 1, headers.Retry-After.round: down}
duration: 2m
traffic: {client: cos-python, bursts: {at: 500ms, count: 2}}
expect: {rejected: 3, abandoned: 1}`},

	{"a forged address is wasted on the last hop", "Forged addresses change nothing", `
policy: causeloop
set: {ip.limit: 2, identify.ip.hop: last}
duration: 10s
traffic: {spoof: 5, rate: 1/s}
expect: {admitted: 2}`},

	{"each plan has its share of the clients", "", `
policy: coss
duration: 1s
traffic: {name: all, clients: 10, plans: {free: 7, pro: 3}, request: POST /v1/emails, bursts: {at: 0s, count: 20}}
expect: {most-affected: 18, groups: {all/free: {admitted: 14}, all/pro: {admitted: 42}}}`},
}
