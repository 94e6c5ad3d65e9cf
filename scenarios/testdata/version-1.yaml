# Every key of the first format. Files like this are in use, so it never changes.
version: 1
name: launch
description: Does every key load?
policy: ../../policies/testdata/version-1.yaml
set: {all.limit: 400}
start: 2026-03-14 13:00:00+01:00
duration: 2m
seed: 7
deployment:
  replicas: 2
  balance: weighted
  weights: [3, 1]
  skew: [0s, -200ms]
  drift: [0, 50ppm]
  store: {latency: 1ms, counting: atomic}
  backend: {service-time: 20ms, distribution: exponential, capacity: 8, queue: 16}
traffic:
  - name: regulars
    clients: 10
    plans: {free: 80%, pro: 20%}
    environment: live
    sub-account: north
    attributes: {region: eu}
    spoof: 2
    rate: 30/min
    arrivals: poisson
    zipf: 1.1
    changes: [{at: 30s, over: 10s, rate: 1/s}]
    on: 20s
    off: 5s
    daily: {peak: 14h, low: 20%}
    mix:
      - {weight: 3, request: GET /v1/things}
      - {request: POST /v1/sms, attributes: {messages: 2}, downstream: refuse, scheduled: 5s, idempotency-key: once}
      - {websocket: true}
      - {credentials: invalid}
    client: {like: full-jitter, retries: 2, retry-on: [429], retry-after: ignore, delay: 2s, backoff: double, max-wait: 5s, jitter: 100ms}
  - {name: launch, ip: 198.51.100.7, key: k, organisation: acme, plan: pro, from: 10s, until: 50s, bursts: [{at: 20s, count: 100, over: 10s}]}
  - {name: pager, client: {pause: 1s, slow-below: 10, slowest: 2s}}
  - name: real
    replay: {logs: [version-1.csv], speed: 2, begin: 2026-03-04T12:00:00Z, methods: [GET], columns: {client: who}, time-zone: Europe/Paris, dates: day-first, spread: true}
events:
  - {at: 10s, for: 5s, redis: down, replicas: [0]}
  - {at: 20s, for: 5s, redis: slow, latency: 300ms}
  - {at: 30s, restart: [1]}
  - {at: 40s, add: 1}
  - {at: 50s, remove: [0]}
  - {at: 60s, jump: -2s}
  - {at: 70s, rule: per-key, limit: 20, burst: 40}
expect:
  requests: {min: 1, max: 5000}
  admitted: {min: 1}
  rejected: {max: 5000}
  unauthorized: {max: 5000}
  unenforced: 0
  refused-downstream: {max: 5000}
  replayed: {max: 5000}
  overloaded: {max: 5000}
  delayed: {max: 5000}
  succeeded: {min: 1}
  abandoned: {max: 5000}
  unfinished: {max: 5000}
  retries: {max: 5000}
  amplification: {max: 2.5}
  p50: {max: 1s}
  p99: {max: 1m}
  messages: {min: 1}
  most-affected: {max: 5000}
  backend-peak: {max: 24}
  during: [{from: 20s, until: 50s, admitted: {min: 1}}]
  groups: {launch: {requests: {exactly: 100}}}
  replicas: {0: {requests: {min: 1}}}
  rules: {daily: {charged: {min: 1}, refunded: {max: 5000}, peak: {min: 1}}}
