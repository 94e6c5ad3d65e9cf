description: How far over the limit does a limiter go that reads its counter and then writes it?
policy: cos
duration: 1m

deployment:
  replicas: 3
  store: {latency: 10ms, counting: read-then-write}

traffic:
  - name: at-once              # all read 0 before any write lands
    request: GET /v1/organisations/1
    bursts: {at: 1s, count: 200}
  - name: every-millisecond    # each misses the nine before it
    request: GET /v1/organisations/2
    bursts: {at: 1s, count: 200, over: 200ms}
  - name: unhurried
    request: GET /v1/organisations/3
    bursts: {at: 1s, count: 200, over: 20s}

expect:
  groups:
    at-once: {admitted: 200}
    every-millisecond: {admitted: 69}
    unhurried: {admitted: 60}
