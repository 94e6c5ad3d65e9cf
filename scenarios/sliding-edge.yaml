description: Does a sliding log let twice the limit through around the edge of a minute, as a fixed window does?
policy: causeloop
duration: 2m

# Compare: limitrig sim sliding-edge --policy causeloop --policy causeloop-redis
traffic:
  - name: straddler            # the second 600 find the first still in the log
    request: GET /v1/issues
    bursts: [{at: 59s, count: 600}, {at: 60s, count: 600}]
  - name: trickler             # at 60s only the first request has left it
    request: GET /v1/issues
    credentials: missing       # counted all the same
    bursts: [{at: 0s, count: 1}, {at: 30s, count: 599}, {at: 60s, count: 2}]

expect:
  groups:
    straddler: {admitted: 600}
    trickler: {admitted: 601, rejected: 1}
  rules:
    ip: {peak: 600}
