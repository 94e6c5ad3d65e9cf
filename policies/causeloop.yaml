name: causeloop
description: "Causeloop without Redis: 600 in any 60 s for each address, counted on each replica"

identify:
  ip: {header: X-Forwarded-For, hop: first}

rules:
  - name: ip
    by: [ip]
    algorithm: sliding-log
    limit: 600
    per: 60s
    count-rejections: false
    hints:
      fixed-window: With Redis the text describes a fixed window; judge that deployment with causeloop-redis.

store:
  scope: per-replica

headers:
  X-RateLimit-Limit: limit
  X-RateLimit-Remaining: remaining
  Retry-After: {value: retry-after, accuracy: exact}

rejection:
  status: 429
  content-type: application/json
  body:
    error:
      code: rate_limited
      message: Too many requests
  absent: [trace_id, error.trace_id]

assumed:
  ip.algorithm:
    why: The text says only "sliding window".
    or: [sliding-counter]
  ip.count-rejections:
    why: The text does not say whether a rejection enters the log.
    or: [true]
  headers.Retry-After.accuracy:
    why: Only a wait that is too short, or longer than the window, is ruled out.
    or: [at-least]
  rejection.content-type: The text shows JSON and names no media type.
