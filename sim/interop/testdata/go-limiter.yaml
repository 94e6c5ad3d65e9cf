# What the headers of sethvargo/go-limiter would say, if they were right.
identify:
  key: {header: X-API-Key}
rules:
  - {name: client, by: [key], algorithm: fixed-window, limit: 10, per: 2s}
headers:
  X-RateLimit-Limit: limit
  X-RateLimit-Remaining: remaining
  X-RateLimit-Reset: {value: reset, as: http-date}
  Retry-After: {value: retry-after, as: http-date}
