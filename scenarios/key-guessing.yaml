description: How many keys can one address try, and what happens to a good key at the same address?
policy: coss
duration: 1m

traffic:
  - name: guesser              # 30, and then one every 2 s
    ip: 198.51.100.1
    request: GET /v1/domains
    credentials: invalid
    rate: 10/s
  - name: neighbour            # the guesser takes each failure as soon as it is allowed
    ip: 198.51.100.1
    request: GET /v1/domains
    from: 10s
    rate: 1/s
  - name: elsewhere
    request: GET /v1/domains
    rate: 1/s

expect:
  groups:
    guesser: {unauthorized: 59}
    neighbour: {admitted: 0}
    elsewhere: {rejected: 0}
  rules:
    api.read: {charged: 60}
