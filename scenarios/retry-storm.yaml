description: When Redis fails open and a runaway client reaches the backend, what do retries cost everyone else?
policy: cos
duration: 1m

deployment:
  backend: {service-time: 250ms, distribution: exponential, capacity: 5, queue: 10}   # 20 a second

traffic:
  - name: regulars             # 5 a second between them
    clients: 20
    request: GET /v1/organisations/1
    rate: 15/min
    arrivals: poisson
    client: full-jitter
  - name: runaway
    request: GET /v1/organisations/2
    rate: 2/s
    changes: {at: 10s, over: 10s, rate: 30/s}
    until: 45s
    client: immediate

events:
  - {at: 25s, for: 15s, redis: down}

expect:
  backend-peak: 15
  groups:
    regulars: {rejected: 0, overloaded: {min: 10}, p99: {min: 1s}}
    runaway: {amplification: {min: 2.5, max: 4}}
