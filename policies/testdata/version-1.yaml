# Every key of the first format. Files like this are in use, so it never changes.
version: 1
name: shop
description: Every key of the format
identify:
  key: {header: Authorization, scheme: Bearer}
  missing-key: unauthorized
  public: [/status]
  ip: {header: X-Forwarded-For, hop: last}
attributes:
  messages: {count: [to], default: 1}
  region: {query: region}
  team: {cookie: team}
  channel: {body: message.channel}
exempt: {paths: /health}
rules:
  - name: per-key
    one-of: pace
    match: {methods: [GET, POST], paths: ["/v1/{id}/**"], key: valid, where: {region: [eu]}}
    except: {paths: /v1/bulk}
    by: [key]
    algorithm: token-bucket
    limit: 10
    per: 1s
    burst: 30
    queue: true
    overshoot: 5%
    hints: {fixed-window: Use a bucket.}
  - name: daily
    by: [organisation]
    algorithm: fixed-window
    align: calendar
    limit: 1,000
    per: 1d
    cost: messages
    together: quota
    refund: true
    rejection: {status: 402, body: {error: quota}}
  - {name: monthly, by: [organisation], algorithm: fixed-window, limit: 20000, per: month, together: quota, refund: true, report: on-refusal}
  - name: guesses
    match: {key: any}
    charged-by: {key: invalid}
    by: [ip]
    algorithm: sliding-log
    limit: 5
    per: 1m
    lockout: 10m
    count-rejections: true
    locked: true
    report: never
  - {name: all, by: [], algorithm: sliding-counter, round: down, align: first-request, limit: 500, per: 10s}
  - {name: at-once, by: [team], algorithm: concurrency, limit: 4}
default-plan: free
plans:
  free: {}
  pro: {daily: 100000, per-key: {limit: 50, per: 2s, burst: 100}}
overrides:
  - {for: {organisation: acme}, rules: {daily: unlimited}}
idempotency: {header: Idempotency-Key, for: 12h}
store: {scope: shared, on-failure: local, fallback-algorithm: sliding-log, clock: store, timeout: 100ms}
headers:
  RateLimit-Remaining: remaining
  RateLimit-Policy: {each: "{limit};w={window}"}
  X-Daily-Reset: {value: reset, as: epoch, round: nearest, decimals: 3, rule: daily, on: [admitted, rejected]}
  Retry-After: {value: retry-after, accuracy: at-least}
rejection:
  status: 429
  content-type: application/json
  body: {error: rate_limited, message: "Try again in {retry-after} {second|seconds}."}
  absent: [stack]
  optional: [message]
unauthorized: {status: 401, report: per-key}
assumed:
  all.limit: The text gives no value.
  guesses.algorithm: {why: The text says only "sliding"., or: [sliding-counter]}
