description: Which of the stacked buckets stops each kind of burst?
policy: coss
duration: 2s

# Compare: limitrig sim stacked-buckets --policy coss --policy coss-cached-auth
traffic:
  - name: writes               # 30, and one more 100 ms later
    request: POST /v1/domains
    bursts: [{at: 0s, count: 31}, {at: 100ms, count: 2}]
  - name: reads                # authentication holds as many as api.read, and comes first
    request: GET /v1/domains
    bursts: {at: 0s, count: 101}
  - name: risk                 # never reaches the 1,000 of risk.limit
    request: POST /v1/risk/limit
    bursts: {at: 0s, count: 300}
  - name: one-address          # three keys, each within its own bucket
    clients: 3
    ip: 198.51.100.1
    request: GET /v1/domains
    bursts: {at: 0s, count: 70}

expect:
  groups:
    writes: {admitted: 31}
    reads: {admitted: 100}
    risk: {admitted: 100}
    one-address: {admitted: 200}
  rules:
    api.write: {rejected: 2}
    api.authentication.key: {rejected: 201}
    api.authentication.ip: {rejected: 10}
    api.read: {rejected: 0}
    risk.limit: {rejected: 0}
