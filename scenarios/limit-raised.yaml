description: Does raising a limit in the middle of a window help at once, and does a flush of Redis?
policy: cos
duration: 1m

traffic:
  - name: steady
    request: GET /v1/organisations/1
    rate: 5/s

events:
  - {at: 20s, rule: organisation, limit: 120}
  - {at: 50s, redis: flushed}

expect:
  during:
    - {until: 20s, admitted: 60}
    - {from: 20s, until: 50s, admitted: 20}   # the 40 rejections were counted too
    - {from: 50s, until: 1m, rejected: 0}
