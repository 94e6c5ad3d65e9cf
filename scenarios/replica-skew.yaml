description: How much gets through at one instant when the replicas' clocks disagree?
policy: cos
duration: 3m

deployment:
  replicas: 3
  balance: round-robin
  skew: [-1s, 0s, 3s]

traffic:
  # Replica 2 is already in the second minute, and spends it for everyone.
  - name: early
    organisation: acme
    request: GET /v1/organisations/1
    bursts: {at: 58s, count: 240}
  # So when that minute truly begins, nothing is left of it.
  - name: punctual
    organisation: acme
    request: GET /v1/organisations/1
    bursts: {at: 62s, count: 60}

expect:
  groups:
    early: {admitted: 120}     # 60 of the 160 on replicas 0 and 1, and 60 of the 80 on replica 2
    punctual: {admitted: 0}
  rules:
    organisation: {peak: 120}
