description: What does a caller gain by making up the first address in X-Forwarded-For?
policy: causeloop
duration: 1m

# The cure: --set identify.ip.hop=last
traffic:
  - name: honest
    request: GET /v1/issues
    rate: 25/s
  - name: forger               # 500 for each of three addresses
    request: GET /v1/issues
    rate: 25/s
    spoof: 3

expect:
  groups:
    honest: {admitted: 600}
    forger: {admitted: 1500, rejected: 0}
