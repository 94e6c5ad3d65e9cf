description: Does a limit on requests in progress keep one caller from filling a slow backend?
policy: causeloop
set: {ip.algorithm: concurrency, ip.limit: 4}
duration: 30s

deployment:
  backend: {service-time: 2s, capacity: 6}

# Without it: --set ip.algorithm=sliding-log --set ip.limit=600
traffic:
  - name: greedy               # 4 every 2 s
    request: GET /v1/exports/1
    rate: 10/s
  - name: modest
    request: GET /v1/issues
    rate: 1/s

expect:
  overloaded: 0
  backend-peak: 6
  groups:
    greedy: {admitted: 60}
    modest: {rejected: 0, p99: 2s}
  rules:
    ip: {peak: 4}
