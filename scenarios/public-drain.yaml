description: With a limit of 60 for each address, can one address still use up the public counter for everyone?
policy: cos-per-ip
duration: 3m

traffic:
  - name: flood                # takes all 60 in the first 3 s of each minute
    request: GET /v1/health
    credentials: missing
    rate: 20/s
  - name: monitors             # 30 a minute between them, at 5s, 15s and so on
    clients: 5
    request: GET /v1/health
    credentials: missing
    from: 5s
    rate: 1/10s

expect:
  groups:
    flood: {admitted: 180}
    monitors: {requests: 90, admitted: 0}
  rules:
    public-ip: {rejected: 3420}
    public: {rejected: 90}
