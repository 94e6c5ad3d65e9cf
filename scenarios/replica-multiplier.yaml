description: Without Redis, how much does one address get from three replicas, and what does a restart add?
policy: causeloop
duration: 1m

deployment: {replicas: 3}

traffic:
  - name: steady               # fills each replica's log by 36s
    request: GET /v1/issues
    rate: 50/s

events:
  - {at: 48s, restart: 2}      # its log is lost, so it admits its third of the last 600

expect:
  during:
    - {until: 48s, admitted: 1800}
  replicas:
    "0": {admitted: 600}
    "2": {admitted: 800}
  rules:
    ip: {peak: 2000}
