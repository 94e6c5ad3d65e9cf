description: How far over the limit do three replicas go that share their counts once a second?
policy: cos
duration: 1m

deployment:
  replicas: 3
  store: {sync: 1s}

traffic:
  - name: within-a-second      # 60 on each, before any hears of the others
    request: GET /v1/organisations/1
    bursts: {at: 0s, count: 300, over: 900ms}
  - name: steady               # 45 in the first second, so each has room for 15 more
    request: GET /v1/organisations/2
    from: 10s
    until: 20s
    rate: 45/s

expect:
  groups:
    within-a-second: {admitted: 180}
    steady: {admitted: 90}
