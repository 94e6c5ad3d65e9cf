description: Do the documented Python and curl samples get 200 calls through, and is the pager ever refused?
policy: cos
duration: 5m

# Each waits for the next minute, in which 60 more fit.
traffic:
  - name: python               # three attempts
    request: GET /v1/organisations/1
    client: cos-python
    bursts: {at: 10s, count: 200}
  - name: curl                 # four
    request: GET /v1/organisations/2
    client: cos-curl
    bursts: {at: 10s, count: 200}
  - name: pager
    request: GET /v1/organisations/3/members
    client: cos-pager

expect:
  groups:
    python: {requests: 420, succeeded: 180, abandoned: 20, amplification: 2.1, p50: 50s, p99: 110s}
    curl: {requests: 440, succeeded: 200, abandoned: 0, p99: 170s}
    pager: {requests: 300, rejected: 0}
