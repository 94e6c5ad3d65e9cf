description: When replicas fall back to their own counters, how much more than the shared limit gets through?
policy: causeloop-redis
duration: 1m

deployment: {replicas: 3}

traffic:
  - name: steady
    request: GET /v1/issues
    rate: 50/s

events:
  - {at: 15s, for: 40s, redis: down}

expect:
  unenforced: 0
  during:
    - {until: 15s, admitted: 600}              # one counter for all three
    - {from: 15s, until: 55s, admitted: 1800}  # three logs, each empty at first
    - {from: 55s, until: 1m, admitted: 0}      # Redis has kept the minute's count
