# throttled.RateQuota{MaxRate: throttled.PerSec(5), MaxBurst: 10}
#
#   MaxRate              limit and per
#   MaxBurst: 10         burst: 11, as throttled does not count the first request
#   VaryBy               by: [ip] for RemoteAddr, [key] for Headers, [] for none
name: throttled
description: "throttled for Go: 5 a second and 11 at once for each address"

identify:
  key: {header: X-API-Key}

rules:
  - name: quota
    by: [ip]
    algorithm: token-bucket
    limit: 5
    per: 1s
    burst: 11

store:
  scope: per-replica

headers:
  X-RateLimit-Limit: limit
  X-RateLimit-Remaining: remaining
  X-RateLimit-Reset: reset # seconds until the bucket is full
  Retry-After: retry-after
