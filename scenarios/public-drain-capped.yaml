description: What does a limit of 20 for each address buy, under the same flood as public-drain?
policy: cos-per-ip
set:
  public-ip.limit: 20
duration: 3m

traffic:
  - name: flood                # held to 20 a minute; what is refused never reaches the public counter
    request: GET /v1/health
    credentials: missing
    rate: 20/s
  - name: monitors             # their 30 a minute fit in the 40 that are left
    clients: 5
    request: GET /v1/health
    credentials: missing
    from: 5s
    rate: 1/10s

expect:
  groups:
    flood: {admitted: 60}
    monitors: {requests: 90, admitted: 90}
  rules:
    public-ip: {rejected: 3540}
    public: {rejected: 0, charged: 150}
